"""Tables on which many operators are constant."""

import math

import numpy as np
import pytest
from bitlore import best_basis, write_basis_files


@pytest.mark.parametrize(("n_rows", "n"), [(1, 40), (10, 200), (30, 300), (41, 40)])
def test_independent_rows_are_singled_out(n_rows, n):
    X = np.random.default_rng(n).random((n_rows, n)) < 0.5
    X[:, : n_rows - 1] = np.tri(n_rows, n_rows - 1, -1)
    basis, p = best_basis(X), 1 / n_rows
    # The rank forces n_rows - 1 operators to vary, and none can do so on less than one row.
    best = (n_rows - 1) * (p * math.log(p) + (1 - p) * math.log(1 - p or 1))
    assert (basis.log_likelihood_per_row, basis.is_optimal) == (pytest.approx(best), True)
    assert np.array_equal(basis.inverse_transform(basis.transform(X)), X)


@pytest.mark.parametrize("seed", range(4))
def test_dependent_rows_fit_no_worse_than_by_a_varying_search(seed, tmp_path):
    rng = np.random.default_rng(seed)
    X = rng.random((45, 60)) < 0.3
    X[-5:] = X[:5] ^ X[5:10] ^ X[10:15]
    basis = best_basis(X)
    assert basis.log_likelihood_per_row >= best_basis(X, "varying").log_likelihood_per_row - 1e-9
    assert np.array_equal(basis.counts, basis.transform(X).sum(axis=0))
    assert write_basis_files(basis, X, tmp_path, "x", trace=True).name == "x-var-kmax4"


@pytest.mark.parametrize("prior", ["uniform", "sparse"])
def test_copies_and_constants_are_set_aside(prior):
    rng = np.random.default_rng(0)
    X = rng.random((300, 8)) < 0.3
    X[:, 7] ^= X[:, 0] ^ X[:, 1]
    wide = np.hstack([np.tile(X, 10), ~X, np.ones((300, 50), bool)])
    basis = best_basis(wide, prior=prior)
    assert basis.is_optimal
    assert sorted(map(len, basis.operators[:130])) == [1] * 50 + [2] * 80
    assert basis.counts[130:].clip(max=300 - basis.counts[130:]).tolist() == sorted(
        min(count, 300 - count) for count in best_basis(X, prior=prior).counts
    )
