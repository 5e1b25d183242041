"""Statistics of a table's columns, two at a time and all at once, for the plots."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitlore.mcm.coding import GAP

Floats: TypeAlias = NDArray[np.float64]

_CELLS_PER_STEP = 1 << 22


class Rows(NamedTuple):
    """Each cell's state or `GAP`, each column's number of states, and each row's weight."""

    codes: NDArray[np.uint8]
    sizes: NDArray[np.intp]
    weights: Floats

    def columns(self, columns: Sequence[int]) -> "Rows":
        return Rows(self.codes.take(columns, axis=1), self.sizes[list(columns)], self.weights)

    @property
    def is_binary(self) -> bool:
        return bool(self.sizes.max() <= 2)

    @property
    def n_indicators(self) -> int:
        """The side of the matrix that counts its pairs."""
        return len(self.sizes) if self.is_binary and self.codes.max() < 2 else int(self.sizes.sum())


def information(rows: Rows) -> Floats:
    """The mutual information of each two columns in nats, from the rows that show both.

    What chance adds to it, (r - 1)(c - 1) / 2N for r and c states seen, is taken off.
    """
    counts, starts = _pair_counts(rows)
    margins = np.add.reduceat(counts, starts, 1)
    totals = np.add.reduceat(margins, starts, 0, np.float64)
    alone = np.add.reduceat(_x_log_x(margins), starts, 0)
    # One column at a time stays in the cache.
    by_state = [_x_log_x(own).sum(0) for own in np.split(counts, starts[1:])]
    joint = np.add.reduceat(np.array(by_state), starts, 1)
    plain = joint - alone - alone.T + _x_log_x(totals)
    seen = np.add.reduceat(margins > 0, starts, 0, np.float64)
    chance = (seen - 1) * (seen.T - 1) / 2
    return np.asarray(np.maximum(plain - chance, 0) / np.where(totals > 0, totals, 1))


def correlations(rows: Rows) -> Floats:
    """Of each two binary columns, from the rows that show both. A constant column has none."""
    counts = _pair_counts(rows._replace(sizes=np.full(len(rows.sizes), 2)))[0].astype(np.float64)
    (a, b), (c, d) = ([counts[first::2, second::2] for second in (0, 1)] for first in (0, 1))
    spreads = np.sqrt((a + b) * (c + d) * (a + c) * (b + d))
    return np.asarray((a * d - b * c) / np.where(spreads > 0, spreads, 1))


def usual_states(rows: Rows) -> NDArray[np.uint8]:
    counts = (np.bincount(column, rows.weights, GAP)[:GAP] for column in rows.codes.T)
    return np.array([own.argmax() for own in counts], np.uint8)


def shares_by_count(is_counted: NDArray[np.bool_], weights: Floats) -> Floats:
    """P(K): the share of the rows in which K cells are counted, for each K from 0."""
    shares = weights / weights.sum()
    return np.bincount(is_counted.sum(1), shares, is_counted.shape[1] + 1).astype(np.float64)


def _pair_counts(rows: Rows) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """The weight of the rows with each two states, and where each column's states start."""
    n = len(rows.sizes)
    if rows.is_binary and rows.n_indicators == n:
        # The ones alone give all four counts, for a quarter of the work.
        both = _weighted_products(rows, np.arange(n), np.ones(n, np.uint8)).astype(np.float64)
        ones, total = both.diagonal(), rows.weights.sum()
        counts = np.empty((2 * n, 2 * n), np.float32)
        counts[::2, ::2], counts[::2, 1::2] = total - ones - ones[:, None] + both, ones - both
        counts[1::2, ::2], counts[1::2, 1::2] = ones[:, None] - both, both
        return np.maximum(counts, 0), 2 * np.arange(n)
    starts, owners = np.cumsum(rows.sizes) - rows.sizes, np.repeat(np.arange(n), rows.sizes)
    states = (np.arange(len(owners)) - starts[owners]).astype(np.uint8)
    return _weighted_products(rows, owners, states), starts


def _weighted_products(
    rows: Rows, columns: NDArray[np.intp], states: NDArray[np.uint8]
) -> NDArray[np.float32]:
    products = np.zeros((len(columns),) * 2, np.float32)
    step, roots = max(2048, _CELLS_PER_STEP // len(columns)), np.sqrt(rows.weights)
    for first in range(0, len(rows.codes), step):
        part = slice(first, first + step)
        is_state = rows.codes[part].take(columns, axis=1) == states
        indicators = is_state * roots[part, None].astype(np.float32)
        products += indicators.T @ indicators
    return products


def _x_log_x(values: NDArray[np.floating]) -> Floats:
    return np.asarray(np.multiply(values, np.log(np.maximum(values, 1e-30)), dtype=np.float64))
