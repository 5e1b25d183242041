"""The sparse prior, and which operators are significant."""

import math
from itertools import combinations

import numpy as np
import pytest
from bitlore import Basis, InputError, best_basis


def loss(X, operator):
    """The nats that an operator takes to describe its values and itself, from the definition."""
    (n_rows, n), k = X.shape, len(operator)
    odd = (X[:, operator].sum(axis=1) % 2).sum()
    fit = -sum(count * math.log(count / n_rows) for count in (odd, n_rows - odd) if count)
    return fit + (math.log(math.comb(n, min(k, n // 2)) * k * (k - 1)) + 3 if k > 1 else 0)


def with_parities(rng, n_rows, n, parities, noise=0.1):
    X = rng.random((n_rows, n)) < 0.5
    for *sources, last in parities:
        X[:, last] = (X[:, sources].sum(axis=1) + (rng.random(n_rows) < noise)) % 2
    return X


def long_operators(basis):
    return {operator for operator in basis.operators if len(operator) > 1}


@pytest.mark.parametrize("seed", range(5))
def test_no_basis_has_a_higher_posterior(seed):
    X = with_parities(np.random.default_rng(seed), 25, 4, [(0, 1), (0, 2, 3)], noise=0.15)
    operators = [each for k in range(1, 5) for each in combinations(range(4), k)]
    losses = {each: loss(X, each) for each in operators}
    least = min(
        sum(map(losses.get, chosen))
        for chosen in combinations(operators, 4)
        if round(np.linalg.det([[j in each for j in range(4)] for each in chosen])) % 2
    )
    basis = best_basis(X, prior="sparse")
    assert sum(map(losses.get, basis.operators)) == pytest.approx(least)
    assert (basis.prior, basis.is_optimal) == ("sparse", True)


def test_planted_parities_are_found_and_are_all_that_is_significant():
    planted = {(0, 1), (2, 9, 17), (4, 5, 20, 39), (10, 11, 30)}
    X = with_parities(np.random.default_rng(0), 400, 40, planted)
    assert long_operators(best_basis(X, prior="sparse")) == planted
    likeliest = best_basis(X)
    assert len(long_operators(likeliest)) > 30
    flags = zip(likeliest.operators, likeliest.is_significant, strict=True)
    assert {operator for operator, is_significant in flags if is_significant} == planted


def test_an_unknown_prior_is_refused(X):
    with pytest.raises(InputError, match="prior"):
        best_basis(X, prior="flat")


@pytest.mark.parametrize(("n_rows", "n"), [(10, 200), (21, 60), (100, 12), (300, 30)])
@pytest.mark.parametrize("share", [0.5, 0.3, 0.03])
def test_independent_columns_are_hardly_ever_joined(n_rows, n, share):
    tables = np.random.default_rng(n).random((20, n_rows, n)) < share
    assert sum(bool(long_operators(best_basis(X, prior="sparse"))) for X in tables) <= 1


def test_hardly_any_operator_of_fair_coins_is_significant():
    bases = [best_basis(X) for X in np.random.default_rng(1).random((40, 200, 14)) < 0.5]
    assert all(map(long_operators, bases))
    assert sum(basis.is_significant.any() for basis in bases) <= 2


def test_an_operator_is_not_significant_for_the_bias_of_its_columns():
    X = np.random.default_rng(2).random((2000, 3)) < [0.05, 0.1, 0.5]
    basis = Basis([[0], [0, 1], [2]]).rescore(X)
    assert basis.bias[1] > 0.3
    assert basis.is_significant.tolist() == [True, False, False]


def test_significance_needs_the_counts_of_the_columns():
    basis = Basis([[0], [0, 1]], counts=[3, 1], n_rows=10)
    with pytest.raises(InputError, match="rescore"):
        basis.is_significant  # noqa: B018
