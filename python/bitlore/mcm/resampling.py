"""Splitting a table's rows for refits, and shuffling its columns, by rows or by whole trials."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitlore._base.arguments import positive_count
from bitlore._base.errors import InputError
from bitlore.data.codes import as_bytes
from bitlore.data.converting import as_array
from bitlore.data.dataset import Dataset

# A label for each row, the name of the column that holds those, or the rows in each trial.
Blocks: TypeAlias = ArrayLike | str | int | None
Indices: TypeAlias = NDArray[np.intp]

N_FOLDS = 5
# Rows that count several times are written out for a shuffle, up to so many rows and cells.
_MOST_SHUFFLED_ROWS, _MOST_SHUFFLED_CELLS = 2**18, 2**25


def split_trials(data: Dataset, blocks: Blocks) -> tuple[Dataset, Indices | None]:
    """The table without a column of blocks, and each row's trial as a number from 0."""
    if blocks is None:
        return data, None
    if isinstance(blocks, Integral):
        return data, np.arange(len(data)) // positive_count("blocks", blocks)
    if isinstance(blocks, str):
        if data.shape[1] == 1:
            raise InputError("the table has no column besides its blocks")
        data, blocks = data.split(blocks)
    if (labels := as_array(blocks)).ndim != 1:
        raise InputError("blocks must be a label for each row, a column's name or a trial's length")
    if len(labels) != len(data):
        raise InputError(f"there are {len(labels)} labels in blocks for {len(data)} rows")
    trials = Dataset.of_array(labels[:, None], None).codes[:, 0].astype(np.intp)
    if trials.min() < 0:
        raise InputError(f"the block of {data.place(int(trials.argmin()))} is missing")
    return data, trials


def positions_in(trials: Indices) -> Indices:
    """For each row, how many rows of its trial come before it."""
    order, positions = np.argsort(trials, kind="stable"), np.empty_like(trials)
    positions[order] = np.arange(len(trials)) - np.searchsorted(trials[order], trials[order])
    return positions


def distinct_rows(data: Dataset) -> tuple[Dataset, Indices]:
    """A table of the rows that differ, and each row's place in it. A sparse one stays whole."""
    if data.is_sparse:
        return Dataset.of_array(data.array.tocsr(), None), np.arange(len(data))
    small = None if data.array is None else as_bytes(data.array)
    cells = np.ascontiguousarray(data.codes if small is None else small)
    keys = np.packbits(cells, axis=1) if small is not None and cells.max() < 2 else cells
    _, first, places = np.unique(keys.view(f"V{keys[0].nbytes}")[:, 0], True, True)
    if small is None:
        return Dataset(data.codes[first], data.states, data.names), places
    return Dataset.of_array(cells[first], data.names, data._pairs), places


@dataclass(frozen=True)
class Design:
    """How a table's rows were collected. Each array has an entry for each row that counts.

    Attributes:
        table: The distinct rows.
        patterns: The row's place among those.
        weights: What it counts as.
        copies: The separate observations that share that weight.
        trials: Its trial, numbered from 0. Without blocks this is None.
        positions: Its position in that trial.
    """

    table: Dataset
    patterns: Indices
    weights: NDArray[np.float64]
    copies: NDArray[np.int64]
    trials: Indices | None
    positions: Indices

    @property
    def n_units(self) -> int:
        """The number of things that are resampled: trials, or else observations."""
        return int(self.copies.sum() if self.trials is None else self.trials.max() + 1)

    @property
    def n_folds(self) -> int:
        return min(N_FOLDS, self.n_units)

    def held_out(self, fold: int, rng: np.random.Generator) -> NDArray[np.float64]:
        """The share of each row that is in one fold. Generators of one seed split alike."""
        if self.trials is None and self.copies.max() > 1:
            parts = rng.multinomial(self.copies, [1 / self.n_folds] * self.n_folds)
            return np.asarray(parts[:, fold] / self.copies)
        is_held = rng.permutation(self.n_units) % self.n_folds == fold
        return np.asarray(is_held if self.trials is None else is_held[self.trials], np.float64)

    def mean_and_error(self, values: NDArray[np.float64]) -> tuple[float, float]:
        """The weighted mean of a value for each row, and its standard error among the units."""
        shares = self.weights / self.weights.sum()
        mean = float((shares * values).sum())
        deviations = shares * (values - mean)
        if self.trials is None:
            squares = np.square(deviations) / self.copies
        else:
            squares = np.square(np.bincount(self.trials, deviations))
        return mean, float(np.sqrt(squares.sum() * self.n_units / (self.n_units - 1)))

    def shuffled(self, rng: np.random.Generator) -> tuple[Dataset, NDArray[np.float64]]:
        """A table in which each cell comes from the same position in any trial, and its weights."""
        table, n_columns = self.table, self.table.shape[1]
        most = max(len(self.copies), min(_MOST_SHUFFLED_ROWS, _MOST_SHUFFLED_CELLS // n_columns))
        kept = rng.binomial(self.copies, min(1, most / self.copies.sum()))
        rows = np.repeat(np.arange(len(kept)), kept)
        trials = np.arange(len(rows)) if self.trials is None else self.trials[rows]
        # A position that only one trial reaches cannot be shuffled.
        is_shared = np.bincount(self.positions)[self.positions[rows]] > (self.trials is not None)
        rows, trials = rows[is_shared], trials[is_shared]
        order = np.lexsort((trials, self.positions[rows]))
        rows, trials = rows[order], trials[order]
        sources = _permutations(trials, self.positions[rows], n_columns, rng)
        patterns, weights = self.patterns[rows], (self.weights / self.copies)[rows]
        if table.is_sparse:
            return Dataset.of_array(_moved(table.array[patterns].tocsc(), sources), None), weights
        columns = np.ascontiguousarray((table.codes if table.array is None else table.array).T)
        cells = np.array([own[patterns[at]] for own, at in zip(columns, sources, strict=True)]).T
        if table.array is None:
            return Dataset(np.ascontiguousarray(cells), table.states, table.names), weights
        return Dataset.of_array(cells, table.names, table._pairs), weights


def _permutations(
    trials: Indices, positions: Indices, n_columns: int, rng: np.random.Generator
) -> Iterator[Indices]:
    """For each column, the rows with their trials in another order. They come by position.

    A trial moves whole, so that slow changes within it stay too.
    """
    n_trials, n_rows = int(trials.max()) + 1, len(trials)
    is_grid = n_rows % n_trials == 0 and (trials.reshape(-1, n_trials) == np.arange(n_trials)).all()
    circle, turns = rng.permutation(n_trials), rng.permutation(n_trials)
    for column in range(n_columns):
        # Turns of one circle never leave two columns in the same trial.
        is_turned = n_columns <= n_trials
        order = np.roll(circle, turns[column]) if is_turned else rng.permutation(n_trials)
        if is_grid:
            yield (np.arange(0, n_rows, n_trials)[:, None] + order).ravel()
        else:
            yield np.argsort(positions * n_trials + np.argsort(order)[trials], kind="stable")


def _moved(matrix: Any, permutations: Iterator[Indices]) -> Any:
    """A matrix of compressed columns, with each one's entries taken from these rows."""
    for column, sources in enumerate(permutations):
        targets = np.empty_like(sources)
        targets[sources] = np.arange(len(sources))
        rows = matrix.indices[matrix.indptr[column] : matrix.indptr[column + 1]]
        rows[:] = targets[rows]
    return matrix.tocsr()
