import numpy as np
import pandas as pd
import polars as pl
import pytest
from bitlore import Basis, InputError, LimitError, best_basis
from scipy import sparse

NAMES = list("abcde")
DTYPES = [
    "?",
    "u1",
    "i1",
    "u2",
    "i2",
    "u4",
    "i4",
    "u8",
    "i8",
    "f2",
    "f4",
    "f8",
    ">i4",
    "g",
    "D",
    "O",
]
FORMS = {
    **{dtype: lambda X, dtype=dtype: X.astype(dtype) for dtype in DTYPES},
    "by column": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "unaligned": lambda X: np.frombuffer(b"\0" + X.astype("i8").tobytes(), "i8", offset=1).reshape(
        X.shape
    ),
    "spins": lambda X: 2.0 * X - 1,
    "int8 spins": lambda X: 2 * X.astype(np.int8) - 1,
    "lists": lambda X: X.tolist(),
    "masked": np.ma.masked_array,
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES),
    "pandas mixed": lambda X: pd.DataFrame(X, columns=NAMES).astype(
        {"a": bool, "b": "Int64", "c": "boolean", "d": "category", "e": float}
    ),
    "polars": lambda X: pl.DataFrame(X, schema=NAMES).with_columns(pl.col("a").cast(bool)),
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "dok": sparse.dok_array,
    "sparse spins": lambda X: sparse.coo_array(2.0 * X - 1),
}


def identity(n):
    return Basis([column] for column in range(n))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_bits(form, X):
    table = FORMS[form](X)
    assert np.array_equal(identity(5).transform(table), X)
    assert best_basis(table).names == (
        tuple(NAMES) if form.startswith(("pandas", "polars")) else None
    )


def test_a_large_table_in_either_order():
    X = np.random.default_rng(0).integers(0, 2, (40_001, 67), np.uint8)
    assert np.array_equal(identity(67).transform(X), X)
    assert np.array_equal(identity(67).transform(np.asfortranarray(X)), X)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[0, 1], [1, 2]], "row 1, column 1 holds 2,"),
        ([[0, 1], [257, 1]], "row 1, column 0 holds 257,"),
        (np.array([[1, 255]], np.uint8), "row 0, column 1 holds 255,"),
        ([[0, np.nan], [1, 0]], "row 0, column 1 holds nan"),
        ([[0, 0.5]], "column 1 holds 0.5"),
        ([[0, 1], [1, -1]], "row 1, column 1 holds -1"),
        ([[0, 1], [1, None]], "row 1, column 1 holds None"),
        ([[0, 1], [1, "x"]], "row 1, column 1 holds 'x'"),
        ([[0, 1], [1, [0]]], r"row 1, column 1 holds \[0\]"),
        ([[0, 1j]], "column 1 holds 1j"),
        (np.asfortranarray([[0, 3], [4, 0]]), "row 0, column 1 holds 3"),
        (np.ma.masked_equal([[0, 1]], 1), "row 0, column 1 holds masked"),
        (pd.DataFrame({"a": [0, 1], "b": pd.array([True, None])}), r"row 1, column 1 \('b'\)"),
        (pd.DataFrame({"id": [*"pqr"], "b": [0, 1, 0]}), r"row 2, column 0 \('id'\) holds 'r'"),
        (pl.DataFrame({"a": [0, None]}), r"row 1, column 0 \('a'\)"),
        (sparse.coo_array(([1, 1], ([1, 1], [0, 0])), shape=(2, 2)), "row 1, column 0 holds 2"),
        ([[0, 1], [1]], "row 1 has 1 columns, but row 0 has 2"),
        ([], "no rows"),
        (np.zeros((3, 0)), "no columns"),
        (pd.DataFrame(), "no rows"),
        ([0, 1, 1], r"shape is \(3,\)"),
        (pd.Series([0, 1]), r"shape is \(2,\)"),
        (np.zeros((2, 2, 2)), r"shape is \(2, 2, 2\)"),
        (None, "rows and columns"),
        ("data.csv", "read_data"),
    ],
)
def test_bad_tables_name_the_place(table, message):
    with pytest.raises(InputError, match=message):
        best_basis(table)


def test_a_huge_sparse_matrix_is_refused_before_it_is_packed():
    with pytest.raises(LimitError):
        best_basis(sparse.coo_array((10**7, 10**7)))
