import numpy as np
import pandas as pd
import pytest
from bitlore import Basis, InputError, best_basis, load


def test_the_inverse_is_the_matrix_inverse(X):
    basis = best_basis(X)
    forward, backward = (
        np.array([np.isin(range(5), columns) for columns in each.operators], int)
        for each in (basis, basis.inverse)
    )
    assert np.array_equal(backward @ forward % 2, np.eye(5))
    assert basis.coordinates(basis.operators) == tuple((i,) for i in range(5))


def test_rescore_counts_other_rows_in_the_same_order(X):
    basis, weights = best_basis(X), np.arange(50)
    other = basis.rescore(1 - X[:50], weights)
    assert other.operators == basis.operators
    assert np.array_equal(other.counts, weights @ basis.transform(1 - X[:50]))
    assert (other.n_rows, other.is_optimal) == (weights.sum(), False)


def test_repr_and_a_basis_without_counts(X):
    assert repr(best_basis([[0, 1], [0, 0]])) == (
        "<Basis of 2 variables, order up to 1, log-likelihood -0.693147 per row, optimal>"
    )
    basis = Basis([[1, 0], [1]])
    assert (basis.operators, repr(basis)) == (
        ((0, 1), (1,)),
        "<Basis of 2 variables, order up to 2>",
    )
    with pytest.raises(InputError, match="no counts"):
        basis.bias  # noqa: B018


def test_data_must_have_the_same_columns(X):
    frame = pd.DataFrame(X, columns=list("abcde"))
    basis = best_basis(frame)
    assert np.array_equal(basis.transform(frame), basis.transform(X))
    assert np.array_equal(basis.transform(frame[list("edcba")].assign(f=7)), basis.transform(X))
    with pytest.raises(InputError, match="'z' stands where training had 'a'"):
        basis.transform(frame.rename(columns={"a": "z"}))
    with pytest.raises(InputError, match="basis has 5 variables, but the data has 4"):
        basis.inverse_transform(X[:, :4])


@pytest.mark.parametrize(
    ("operators", "arguments", "message"),
    [
        ([], {}, "at least one operator"),
        ([[0, 1], [1, 0]], {}, "not independent"),
        ([[0], []], {}, "not independent"),
        ([[0], [2]], {}, "column 2, but there are only 2"),
        ([[0, 0]], {}, "column 0 twice"),
        ([[-1]], {}, "column indices from 0 up"),
        ([[0]], {"names": ["a", "b"]}, "2 names for 1"),
        ([[0]], {"counts": [3], "n_rows": 2}, "counts must be"),
        ([[0]], {"counts": [0]}, "counts must be"),
    ],
)
def test_what_is_no_basis_is_refused(operators, arguments, message):
    with pytest.raises(InputError, match=message):
        Basis(operators, **arguments)


@pytest.mark.parametrize("name", ["basis.gz", "basis.bitlore.XZ"])
def test_a_basis_saved_under_a_compressed_name_loads(name, X, tmp_path):
    basis = best_basis(X)
    basis.save(tmp_path / name)
    assert load(tmp_path / name) == basis
