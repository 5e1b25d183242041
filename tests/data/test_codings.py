"""A binary method takes any column of two values."""

import bitlore
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from bitlore import ART1, InputError, Vocabulary, best_basis

PAIRS = [("no", "yes"), (1, 2), ("female", "male"), (False, True), ("n", "y")]


@pytest.fixture
def answers(X):
    return pd.DataFrame({name: np.take(PAIRS[at], X[:, at]) for at, name in enumerate("abcde")})


@pytest.mark.parametrize("kind", ["pandas", "category", "polars", "arrow", "lists", "file"])
def test_two_values_are_bits(kind, answers, X, load):
    table = {
        "pandas": lambda: answers,
        "category": lambda: answers.astype("category"),
        "polars": lambda: pl.from_pandas(answers),
        "arrow": lambda: pa.table(answers),
        "lists": lambda: answers.to_numpy().tolist(),
        "file": lambda: load(answers.to_csv(index=False)),
    }[kind]()
    basis, plain = best_basis(table), best_basis(X)
    assert (basis.operators, basis.states) == (plain.operators, tuple(PAIRS))
    assert np.array_equal(basis.transform(table), plain.transform(X))


def test_a_saved_basis_gives_back_the_users_values(answers, tmp_path):
    best_basis(answers).save(tmp_path / "basis.bitlore")
    basis = bitlore.load(tmp_path / "basis.bitlore")
    bits = basis.transform(answers)
    assert basis.inverse_transform(bits).tolist() == answers.to_numpy().tolist()
    # One row shows only one value of each column, and here the columns are in another order.
    assert np.array_equal(basis.transform(answers.iloc[:1, ::-1]), bits[:1])


def test_art1_takes_two_values_as_bits(X):
    model = ART1().fit(X + 1)
    assert np.array_equal(model.labels_, ART1().fit(X).labels_)
    assert np.array_equal(model.predict(X[:1] + 1), model.predict(X + 1)[:1])


@pytest.mark.parametrize(("column", "stray"), [("a", "yse"), ("b", 3), ("a", None)])
def test_a_stray_value_is_refused_by_its_cell(answers, column, stray):
    answers.loc[77, column] = stray
    with pytest.raises(InputError, match=rf"row 77, column \d \('{column}'\)"):
        best_basis(answers)


def test_a_polars_column_of_truth_values_stays_one():
    frame = pl.DataFrame({"tame": [True, False], "legs": [4, 2]})
    assert Vocabulary.of(frame).bit_names == ("tame=true", "tame=false", "legs=4", "legs=2")
