import bitlore
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from bitlore import ART1, ART1Classifier, InputError, InputWarning
from sklearn.model_selection import cross_val_score

PETS = {
    "coat": ["fur", "feathers", None, "fur", "scales", "feathers"] * 2,
    "legs": [4, 2, 2, None, 4, 2] * 2,
    "flies": [False, True, True, False, None, False] * 2,
}
KINDS = ["cat", "bird", "bird", "cat", "newt", "bird"] * 2


def from_file(columns):
    pd.DataFrame(columns).to_csv("pets.csv", index=False)
    return bitlore.read_data("pets.csv")


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).astype("category"),
        pl.DataFrame,
        lambda columns: pl.DataFrame(columns).cast({"coat": pl.Categorical}),
        pa.table,
        lambda columns: pa.table(columns | {"coat": pa.array(columns["coat"]).dictionary_encode()}),
        from_file,
    ],
)
def test_words_with_gaps_get_a_bit_for_each_value(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, bits = form(PETS), pd.get_dummies(pd.DataFrame(PETS), columns=[*PETS], dummy_na=True)
    for model in (ART1(n_clusters=2), ART1Classifier()):
        expected = model.fit(bits, KINDS).predict(bits).tolist()
        model.fit(table, KINDS).save("model")
        assert len(model.vocabulary_) == bits.shape[1]
        assert model.predict(table).tolist() == expected
        assert bitlore.load("model").predict(pd.DataFrame(PETS).iloc[:, ::-1]).tolist() == expected


def test_folds_and_parts_may_bring_the_first_gap():
    frame = pd.DataFrame(PETS)
    assert cross_val_score(ART1Classifier(), frame, KINDS, cv=2).tolist() == [1, 1]
    model = ART1().partial_fit(frame.iloc[:2])
    assert model.partial_fit(frame.iloc[2:4]).labels_.tolist() == [1, 0]


def test_yes_and_no_are_bits_and_other_pairs_are_categories():
    model = ART1().fit([["yes", "no"], ["no", "yes"]])
    assert model.cluster_centers_.tolist() == [[1, 0], [0, 1]]
    assert model.predict([[None, "yes"], [None, None]]).tolist() == [1, -1]
    with pytest.raises(InputError, match="'maybe'"):
        model.predict([["maybe", "yes"]])
    assert ART1().fit_predict([["cat", "female"], ["dog", "male"]]).tolist() == [0, 1]


def test_a_column_of_measurements_gets_a_warning():
    with pytest.warns(InputWarning, match="column age has 30 values"):
        ART1().fit(pd.DataFrame({"town": ["Bath", "York"] * 30, "age": np.arange(60) // 2}))
