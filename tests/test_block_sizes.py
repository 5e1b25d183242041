"""Brute force on inputs that fill several of the blocks that we ship.

The Rust tests run with smaller blocks, so that their tiny inputs cross the edges between them.
"""

import numpy as np
import pytest
from bitlore import best_basis, best_mcm
from scipy.special import gammaln


def linked_columns(n_rows, n):
    rng = np.random.default_rng(n)
    X = rng.random((n_rows, n)) < rng.uniform(0.15, 0.5, n)
    for column in rng.permutation(n):
        for source in {*rng.integers(n, size=2)} - {column}:
            X[:, column] ^= X[:, source]
    return X


def test_a_basis_beats_every_operator():
    # Past 2^21 cells in a tile, 4,096 operators in a batch and one chunk of the transform.
    n_rows, n = 100_000, 22
    X = linked_columns(n_rows, n)
    sums = np.bincount(X @ (1 << np.arange(n)), minlength=2**n).astype(np.int32)
    for bit in range(n):
        low, high = sums.reshape(-1, 2, 2**bit).swapaxes(0, 1)
        low[:], high[:] = low + high, low - high
    strengths, orders = abs(sums), np.bitwise_count(np.arange(2**n, dtype=np.int32))

    for method, order in [("exhaustive", None), ("fixed", 5)]:
        basis = best_basis(X, method, order)
        found = abs(n_rows - 2 * basis.counts)
        masks = [sum(1 << column for column in operator) for operator in basis.operators]
        assert np.array_equal(found, strengths[masks])
        left = np.flatnonzero((strengths >= found.min()) & (orders <= (order or n)))
        left = left[np.argsort(-strengths[left])]
        best, rests = [], left.copy()
        # Take the strongest that is independent of those before, and eliminate it from the others.
        while rests.any():
            first = (rests > 0).argmax()
            best.append(strengths[left[first]])
            rests = np.minimum(rests, rests ^ rests[first])
        assert found.tolist() == best


def test_an_exact_model_beats_every_partition():
    # Past the 12 variables of one task.
    n_rows, n = 300, 13
    X = linked_columns(n_rows, n)
    patterns, scores, best = X @ (1 << np.arange(n)), np.zeros(2**n), np.zeros(2**n)
    subsets = np.arange(2**n)
    for subset in range(1, 2**n):
        counts, half_cells = np.unique_counts(patterns & subset)[1], 2.0 ** (subset.bit_count() - 1)
        scores[subset] = (gammaln(counts + 0.5) - gammaln(0.5)).sum()
        scores[subset] += gammaln(half_cells) - gammaln(n_rows + half_cells)
        parts = np.flatnonzero(subsets[: subset + 1] & ~subset == 0)[1:]
        best[subset] = (scores[parts] + best[subset ^ parts]).max()
    model = best_mcm(X, "original", "exact", prior="uniform")
    assert model.log_evidence == pytest.approx(best[-1])
