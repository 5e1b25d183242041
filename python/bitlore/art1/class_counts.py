"""How many members of each class each cluster has."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
# Files and JSON list a larger table's cells that are not 0, instead of all.
_MOST_CELLS_SHOWN = 10**6


@dataclass(frozen=True, eq=False)
class ClassCounts:
    """A sparse table, since there may be as many clusters and classes as rows."""

    shape: tuple[int, int] = (0, 1)
    # A row for each count above 0: the cluster, the class and the count, sorted.
    cells: Integers = field(default_factory=lambda: np.zeros((0, 3), np.int64))

    @classmethod
    def of_dense(cls, counts: Integers) -> Self:
        n_clusters, n_classes = counts.shape
        return cls(
            (n_clusters, n_classes), np.column_stack([*counts.nonzero(), counts[counts != 0]])
        )

    @property
    def is_small(self) -> bool:
        """Whether the table is one to show whole."""
        return self.shape[0] * self.shape[1] <= _MOST_CELLS_SHOWN

    def fits(self, shape: tuple[int, int]) -> bool:
        """Whether a table from a file has this shape, and its cells lie within it."""
        has_shape = self.shape == shape and self.cells.shape[1:] == (3,)
        return bool(has_shape and (self.cells >= 0).all() and (self.cells[:, :2] < shape).all())

    def rows(self, clusters: NDArray[Any]) -> Integers:
        """These clusters' counts, with a column for each class. The cluster -1 gets zeros."""
        distinct, positions = np.unique(clusters, return_inverse=True)
        own = self.cells[np.isin(self.cells[:, 0], distinct)]
        table = np.zeros((len(distinct), self.shape[1]), np.int64)
        table[distinct.searchsorted(own[:, 0]), own[:, 1]] = own[:, 2]
        return table if np.array_equal(distinct, clusters) else table[positions]

    @cached_property
    def sizes(self) -> Integers:
        return self._sums(0)

    @cached_property
    def class_sizes(self) -> Integers:
        return self._sums(1)

    def _sums(self, axis: int) -> Integers:
        return np.bincount(self.cells[:, axis], self.cells[:, 2], self.shape[axis]).astype(np.int64)

    @cached_property
    def largest(self) -> Integers:
        """Each cluster's largest count."""
        largest = np.zeros(self.shape[0], np.int64)
        np.maximum.at(largest, self.cells[:, 0], self.cells[:, 2])
        return largest

    @cached_property
    def majorities(self) -> Integers:
        """Each cluster's commonest class, the first on a tie."""
        best = self.cells[self.cells[:, 2] == self.largest[self.cells[:, 0]]]
        firsts = best[np.diff(best[:, 0], prepend=-1) > 0]
        majorities = np.zeros(self.shape[0], np.int64)
        majorities[firsts[:, 0]] = firsts[:, 1]
        return majorities

    def among(self, n_classes: int, positions: NDArray[Any]) -> Self:
        """The table with its classes at these rising positions among more."""
        cells = self.cells.copy()
        cells[:, 1] = positions[cells[:, 1]]
        return replace(self, shape=(self.shape[0], n_classes), cells=cells)

    def plus(self, clusters: NDArray[Any], classes: NDArray[Any], n_clusters: int) -> Self:
        """The table with one more member for each pair of a cluster and a class."""
        width = self.shape[1]
        new, counts = np.unique(clusters.astype(np.int64) * width + classes, return_counts=True)
        cells = np.vstack([self.cells, np.column_stack([*np.divmod(new, width), counts])])
        return self._added_up(cells, n_clusters)

    def pooled(self, groups: NDArray[Any]) -> Self:
        """The table with a row for each group of clusters."""
        cells = np.column_stack([groups[self.cells[:, 0]], self.cells[:, 1:]])
        return self._added_up(cells, int(groups.max()) + 1)

    def _added_up(self, cells: Integers, n_clusters: int) -> Self:
        width = self.shape[1]
        keys = cells[:, 0] * width + cells[:, 1]
        order = keys.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        sums = np.add.reduceat(cells[order, 2], starts)
        cells = np.column_stack([*np.divmod(keys[order][starts], width), sums])
        return replace(self, shape=(n_clusters, width), cells=cells)
