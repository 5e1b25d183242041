"""Merging a network's many small clusters into a given number."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bitlore import _core
from bitlore._base.memory import check_memory
from bitlore.data.encoding import Rows, rows_shape

_N_STARTS = 10
_CELLS_PER_STEP = 1 << 22
# k-means is faster on a dense table once this share of its cells is not 0.
_DENSE = 0.1
# A count and its column, in the parts, in their sum and in the means that k-means copies.
_BYTES_PER_COUNT = 48


@dataclass(frozen=True, eq=False)
class Merging:
    """Which clusters are merged, and what it takes to merge them anew after more rows."""

    n_wanted: int
    # A sparse matrix: how many of each cluster's members have each bit.
    ones: Any
    # The merged cluster of each cluster.
    groups: NDArray[np.int32]

    @classmethod
    def start(cls, n_wanted: int, n_bits: int) -> Self:
        from scipy.sparse import csr_array

        return cls(n_wanted, csr_array((0, n_bits), dtype=np.float32), np.zeros(0, np.int32))

    @property
    def n_groups(self) -> int:
        return int(self.groups.max(initial=-1)) + 1

    def after(self, rows: Rows, labels: NDArray[np.int32], sizes: NDArray[np.int64]) -> Self:
        """The merging once these rows have joined their clusters, which now have these sizes."""
        from scipy.sparse import coo_array

        parts, shape = [self.ones.tocoo()], (len(sizes), self.ones.shape[1])
        for members, bits in _by_cluster(rows, labels):
            parts.append(_add_rows(bits, members, len(sizes)).tocoo())
            n_bytes = _BYTES_PER_COUNT * sum(part.nnz for part in parts)
            check_memory(n_bytes, f"merging {len(sizes)} clusters", "lower the vigilance")
        counts, *places = map(np.hstack, zip(*((p.data, *p.coords) for p in parts), strict=True))
        parts.clear()
        ones = coo_array((counts, tuple(each.astype(np.int32) for each in places)), shape).tocsr()
        return replace(self, ones=ones, groups=_k_means(ones, sizes, self.n_wanted))

    def relabel(self, labels: NDArray[np.int32]) -> NDArray[np.int32]:
        """The merged cluster of each of these clusters. The label -1 stays."""
        return np.append(self.groups, np.int32(-1))[labels]

    def sizes(self, sizes: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.bincount(self.groups, sizes).astype(np.int64)

    def means(self, sizes: NDArray[np.int64]) -> NDArray[np.float64]:
        """The share of each merged cluster's members that have each bit."""
        ones = _add_rows(self.ones, self.groups, self.n_groups).toarray()
        return np.asarray(ones / self.sizes(sizes)[:, np.newaxis])

    def state(self) -> dict[str, Any]:
        ones = [self.ones.data, self.ones.indices, self.ones.indptr]
        return {"n_wanted": self.n_wanted, "ones": ones, "groups": self.groups}

    @classmethod
    def from_state(cls, state: dict[str, Any], shape: tuple[int, int]) -> Self:
        from scipy.sparse import csr_array

        ones, groups = csr_array(tuple(state["ones"]), shape), state["groups"]
        ones.check_format()
        if groups.shape != shape[:1] or not np.array_equal(groups, _numbered_in_order(groups)):
            raise ValueError("its merged clusters do not fit its prototypes")
        return cls(state["n_wanted"], ones, groups)


def _by_cluster(rows: Rows, labels: NDArray[np.int32]) -> Iterator[tuple[NDArray[np.int32], Any]]:
    """The labels and bits of the rows that joined a cluster, as sparse parts of few clusters."""
    from scipy.sparse import csr_array

    n_rows, n_bits = shape = rows_shape(rows)
    order = labels.argsort(kind="stable")[np.count_nonzero(labels < 0) :]
    if not isinstance(rows, _core.Bits):
        starts, columns, _ = rows
        matrix = csr_array((np.ones(len(columns), np.uint8), columns, starts), shape)
        yield labels[order], matrix[order]
        return
    packed = rows.words().astype("<u8", copy=False).view(np.uint8).reshape(n_rows, -1)
    for part in np.array_split(order, 1 + len(order) * n_bits // _CELLS_PER_STEP):
        bits = np.unpackbits(packed[part], axis=1, count=n_bits, bitorder="little")
        yield labels[part], csr_array(bits)


def _add_rows(matrix: Any, labels: NDArray[np.int32], n_labels: int) -> Any:
    """The sum of the rows of each label."""
    from scipy.sparse import csr_array

    places = labels, np.arange(len(labels))
    return csr_array((np.ones(len(labels)), places), (n_labels, len(labels))) @ matrix


def _k_means(ones: Any, sizes: NDArray[np.int64], n_groups: int) -> NDArray[np.int32]:
    """Group the clusters by their means, each of which counts as often as it has members."""
    if len(sizes) <= n_groups:
        return np.arange(len(sizes), dtype=np.int32)
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    means = ones.astype(np.float32)
    means.data /= sizes.repeat(np.diff(means.indptr))
    if means.nnz > _DENSE * len(sizes) * means.shape[1]:
        means = means.toarray()
    # Its threads would add in an order that varies.
    with threadpool_limits(1, "openmp"):
        fitted = KMeans(n_groups, n_init=_N_STARTS, random_state=0).fit(means, sample_weight=sizes)
    return _numbered_in_order(fitted.labels_)


def _numbered_in_order(groups: NDArray[Any]) -> NDArray[np.int32]:
    """The same groups, numbered as they first appear."""
    _, firsts, positions = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(firsts.argsort().argsort()[positions], np.int32)
