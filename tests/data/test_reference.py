"""Real surveys, beside pandas."""

import warnings

import bitlore
import pandas as pd
import pytest

SURVEYS = {
    "surveys/bfi.csv": (["rownames"], (2800, 28), 731),
    "surveys/CES11.csv": (["rownames", "id"], (2231, 8), 0),
    "art1/house-votes-84.data": ([], (435, 17), 392),
}


@pytest.mark.parametrize("name", SURVEYS)
def test_names_states_and_gaps(name, reference_data):
    labels, shape, n_gaps = SURVEYS[name]
    frame = pd.read_csv(reference_data / name, na_values="?", skipinitialspace=True).drop(
        columns=labels
    )
    with warnings.catch_warnings(action="ignore", category=bitlore.InputWarning):
        data = bitlore.read_data(reference_data / name)
    assert (data.shape, (data.codes < 0).sum(), len(data.notes)) == (shape, n_gaps, len(labels))
    assert data.names == tuple(frame.columns)
    for states, codes, column in zip(data.states, data.codes.T, frame, strict=True):
        assert {*states} == {*frame[column].dropna()}
        assert codes.tolist() == pd.Categorical(frame[column], states).codes.tolist()
