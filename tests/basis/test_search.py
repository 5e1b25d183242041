import math
from itertools import combinations

import bitlore
import numpy as np
import pytest
from bitlore import InputError, LimitError, best_basis


def brute_force(X, max_order, weights):
    """The operators and their counts, straight from the definition."""
    n, total = X.shape[1], weights.sum()
    subsets = [s for k in range(1, min(max_order, n) + 1) for s in combinations(range(n), k)]
    counts = {s: int(weights @ (X[:, s].sum(axis=1) % 2)) for s in subsets}
    masks = {s: sum(1 << (n - 1 - column) for column in s) for s in subsets}
    subsets.sort(key=lambda s: (min(counts[s], total - counts[s]), len(s), masks[s]))
    chosen, echelon = [], []
    for subset in subsets:
        mask = masks[subset]
        for row in echelon:
            mask = min(mask, mask ^ row)
        if mask:
            echelon.append(mask)
            chosen.append(subset)
    return tuple(chosen), [counts[subset] for subset in chosen]


def random_table(rng, n, n_rows):
    X = rng.random((n_rows, n)) < rng.choice([0, 0.1, 0.3, 0.5, 0.9, 1], n)
    for column in range(1, n):
        for source in rng.integers(column, size=rng.integers(3)):
            X[:, column] ^= X[:, source]
    return X.astype(np.int64)


@pytest.mark.parametrize("seed", range(60))
def test_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    n, n_rows, order = rng.integers(1, 11), rng.choice([1, 2, 9, 70, 600]), rng.integers(1, 13)
    X = random_table(rng, n, n_rows)
    weights = rng.integers(1, 50 if seed % 2 else 2, n_rows)
    for method, max_order in [("exhaustive", None), ("auto", None), ("fixed", order)]:
        basis = best_basis(X, method, max_order, weights if seed % 2 else None)
        operators, counts = brute_force(X, max_order or n, weights)
        assert (basis.operators, basis.counts.tolist()) == (operators, counts)
        assert basis.is_optimal == ((max_order or n) >= n)
        shares = [count / weights.sum() for count in counts]
        assert basis.bias == pytest.approx([abs(p - 0.5) for p in shares])
        terms = [q * math.log(q) for p in shares for q in (p, 1 - p) if q]
        assert basis.log_likelihood_per_row == pytest.approx(sum(terms))


@pytest.mark.parametrize("n", [1, 63, 64, 65, 127, 128])
def test_widths_at_the_ends_of_words(n):
    X = random_table(np.random.default_rng(n), n, 90)
    basis = best_basis(X, "fixed", 2)
    assert (basis.operators, basis.counts.tolist()) == brute_force(X, 2, np.ones(90, int))
    Z = basis.transform(X)
    assert np.array_equal(Z.T, [X[:, columns].sum(axis=1) % 2 for columns in basis.operators])
    assert np.array_equal(basis.inverse_transform(Z), X)


def test_a_scan_too_large_for_one_table_finds_planted_operators():
    rng = np.random.default_rng(1)
    X = rng.integers(0, 2, (300, 128), np.uint8)
    planted = {(0, 1, 2, 3, 127), (5, 63, 64, 65, 100), (120, 121, 122, 123, 124)}
    for *sources, last in planted:
        X[:, last] = X[:, sources].sum(axis=1) % 2
    assert set(best_basis(X, "fixed", 5).operators[:3]) == planted


def test_exhaustive_search_over_many_chunks_recovers_a_planted_basis():
    rng, n = np.random.default_rng(2), 27
    mixing = np.tril(rng.integers(0, 2, (n, n)), -1) + np.eye(n, dtype=int)
    planted = bitlore.Basis(np.flatnonzero(row) for row in mixing)
    X = planted.inverse_transform(rng.random((20_000, n)) < np.linspace(0.2, 0.28, n))
    assert set(best_basis(X, "exhaustive").operators) == set(planted.operators)


def test_weights_equal_repeated_rows(X):
    weights = np.random.default_rng(3).integers(0, 300, len(X))
    repeated = best_basis(np.repeat(X, weights, axis=0), "varying")
    assert best_basis(X, "varying", weights=weights) == repeated
    assert best_basis(X, "varying", weights=weights.astype(float).tolist()) == repeated
    assert best_basis(X, weights=weights * 10**11).operators == repeated.operators


@pytest.mark.parametrize(("method", "n"), [("exhaustive", 23), ("varying", 70), ("auto", 40)])
def test_threads_and_vector_levels_change_nothing(method, n, monkeypatch):
    X = random_table(np.random.default_rng(4), n, 40_000)
    first = best_basis(X, method, n_threads=1)
    for level, n_threads in zip(bitlore.simd_levels(), [5, 2, 3], strict=False):
        monkeypatch.setenv("BITLORE_SIMD", level)
        assert bitlore.simd_level() == level
        assert best_basis(X, method, n_threads=n_threads) == first


def test_auto_is_exhaustive_up_to_26_and_then_no_worse_than_varying():
    X = random_table(np.random.default_rng(5), 45, 500)
    assert best_basis(X[:, :26]).is_optimal
    assert not best_basis(X[:, :27]).is_optimal
    varying = [best_basis(X, "varying", order).log_likelihood_per_row for order in (3, 4)]
    assert best_basis(X).log_likelihood_per_row >= max(varying)


def test_long_searches_are_refused_with_the_estimate_and_the_remedy():
    X = np.random.default_rng(6).integers(0, 2, (1000, 100))
    for table, method, order in [(X[:, :50], "exhaustive", None), (X, "varying", 11)]:
        with pytest.raises(LimitError, match=r"\d+ (days|years).*24 hours.*max_hours"):
            best_basis(table, method, order)
    with pytest.raises(LimitError):
        best_basis(X[:, :22], "exhaustive", max_hours=1e-9)
    with pytest.raises(LimitError, match=r"1025 variables.*1024"):
        best_basis(np.zeros((2, 1025)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "best"}, "method must be one of 'auto'"),
        ({"max_order": 0}, "max_order must be a whole number"),
        ({"max_order": 2.5}, "max_order must be a whole number"),
        ({"method": "exhaustive", "max_order": 2}, "takes no max_order"),
        ({"max_hours": math.nan}, "max_hours must be"),
        ({"n_threads": 0}, "n_threads must be"),
        ({"weights": [1, 2]}, "2 weights for 3 rows"),
        ({"weights": [1, 0.5, 1]}, "row 1 has 0.5"),
        ({"weights": [1, 1, -1]}, "row 2 has -1"),
        ({"weights": [math.nan, 1, 1]}, "row 0 has nan"),
        ({"weights": [[1], [1], [1]]}, "one whole number for each row"),
        ({"weights": [0, 0, 0]}, "every weight is 0"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        best_basis([[0, 1], [1, 1], [0, 0]], **arguments)
