"""Columns that share a prime number of states."""

import pickle
from itertools import product

import bitlore
import numpy as np
import pandas as pd
import pytest
from bitlore import BasisTransformer, InputError, LimitError, ModularBasis, best_basis


def entropy(values):
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return -shares @ np.log(shares)


def planted(q, n=6, n_rows=500):
    """Fair dice, except that x0 + 2 x1 + x4 is mostly 0."""
    rng = np.random.default_rng(q)
    X = rng.integers(q, size=(n_rows, n))
    X[:, 4] = np.where(rng.random(n_rows) < 0.8, -X[:, 0] - 2 * X[:, 1], X[:, 4]) % q
    return X


@pytest.mark.parametrize(("q", "n"), [(3, 5), (5, 4), (11, 2)])
def test_equals_brute_force(q, n):
    rng = np.random.default_rng(q)
    X = (rng.geometric(0.5, (80, n)) @ rng.integers(q, size=(n, n))) % q
    span, least = {(0,) * n}, []
    for form in sorted(product(range(q), repeat=n), key=lambda form: entropy(X @ form % q)):
        if form not in span:
            span = {tuple((np.multiply(k, form) + old) % q) for old in span for k in range(q)}
            least.append(entropy(X @ form % q))
    basis = best_basis(X, n_states=q)
    assert -basis.log_likelihoods == pytest.approx(least)
    assert (basis.method, basis.is_optimal, basis.n_rows) == ("exhaustive", True, 80)
    Z = basis.transform(X)
    assert np.array_equal(Z, X @ basis.coefficients.T % q)
    assert basis.counts.tolist() == [np.bincount(z, minlength=q).tolist() for z in Z.T]
    assert np.array_equal(basis.inverse_transform(Z), X)
    assert np.array_equal(basis.coordinates(basis.coefficients), np.eye(n))


def test_the_value_of_mcmpy(reference, expected):
    [run] = [r for r in expected["mcmpy_runs"]["runs"] if (r["what"], r["q"]) == ("bexh", 5)]
    basis = best_basis(bitlore.read_data(reference / run["file"], 4), n_states=5)
    assert basis.log_likelihood_per_row == pytest.approx(run["logL_per_row"], abs=1e-12)


@pytest.mark.parametrize("q", [3, 5, 13])
def test_a_planted_form_is_all_that_is_significant(q):
    sparse, likeliest = (best_basis(planted(q), prior=p, n_states=q) for p in ("sparse", "uniform"))
    assert sparse.operator_names[0] == likeliest.operator_names[0] == "x0+2*x1+x4"
    assert list(map(len, sparse.operators)) == [3, 1, 1, 1, 1, 1]
    assert likeliest.is_significant.tolist() == [True] + [False] * 5


@pytest.mark.parametrize(("q", "n_rows", "n"), [(3, 12, 8), (5, 200, 5), (31, 40, 3)])
def test_fair_dice_show_hardly_anything(q, n_rows, n):
    tables = np.random.default_rng(0).integers(q, size=(30, n_rows, n))
    bases = [best_basis(X, n_states=q, prior="sparse") for X in tables]
    assert sum(basis.is_significant.any() for basis in bases) <= 2


def test_weights_equal_repeated_rows():
    X, weights = planted(3), np.random.default_rng(0).integers(0, 9, 500)
    repeated = best_basis(np.repeat(X, weights, axis=0), n_states=3)
    assert best_basis(X, weights=weights, n_states=3) == repeated
    assert np.array_equal(repeated.rescore(X, weights).counts, repeated.counts)


def test_words_names_and_saving(tmp_path):
    frame = pd.DataFrame(np.array(["agree", "disagree", "unsure"])[planted(3)], columns=[*"abcdef"])
    transformer = BasisTransformer(n_states=3).fit(frame)
    transformer.save(tmp_path / "saved")
    for copy in (bitlore.load(tmp_path / "saved"), pickle.loads(pickle.dumps(transformer))):
        assert copy.basis_ == transformer.basis_
        assert copy.basis_.is_significant[0]
        assert copy.get_feature_names_out()[0] == "a+2*b+e"
        assert np.array_equal(copy.inverse_transform(copy.transform(frame.iloc[:, ::-1])), frame)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: best_basis(X, n_states=6), "prime"),
        (lambda X: best_basis(X, n_states=1), "prime"),
        (lambda X: best_basis(X, n_states=257), "below 256"),
        (lambda X: best_basis(X, n_states=3), "states of a column are 3"),
        (lambda X: best_basis(X, "thorough", n_states=5), "only binary"),
        (lambda X: best_basis(X, n_states=5).transform(X + 1), "holds 5"),
        (lambda X: best_basis(X, n_states=5).inverse_transform(X + 1), "holds 5"),
        (lambda X: ModularBasis([[1, 2], [3, 1]], 5), "not independent"),
        (lambda X: ModularBasis([[1, 2]], 5), "n coefficients"),
        (lambda X: ModularBasis([[0.5]], 5), "whole numbers"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call(planted(5))


def test_a_hopeless_search_is_refused():
    with pytest.raises(LimitError, match="max_hours"):
        best_basis(planted(5, 40), "exhaustive", n_states=5)
