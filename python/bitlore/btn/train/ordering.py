"""An order of a table's columns in which the tree joins those that depend on each other first."""

from collections.abc import Collection

import numpy as np
import torch
from numpy.typing import NDArray

from bitlore.btn.nn.features import MAX_STATES
from bitlore.btn.train.scaling import Rows

# Every pair of columns is measured, so a wider table keeps its own order.
_MOST_COLUMNS = 2048
_N_BINS = 3
_MOST_CLASSES = 20
_MOST_ROWS = 4000


def dependence_order(
    data: Rows, rows: NDArray[np.intp], labels: NDArray[np.intp], categories: Collection[int]
) -> list[int] | None:
    """Pair the columns, then the pairs, and so on, going by these rows and their labels."""
    n_columns = data.values.shape[1]
    if not 2 < n_columns <= _MOST_COLUMNS:
        return None
    some = np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS]
    values = data[torch.from_numpy(rows[some]).to(data.values.device)].numpy(force=True)
    # A number's bins are the thirds of its states. The two commonest categories have a bin each.
    bins = np.floor(np.sin(values * (np.pi / 2)) ** 2 * _N_BINS)
    bins[:, [*categories]] = np.round(values[:, [*categories]] * MAX_STATES)
    links = _dependence(bins.clip(max=_N_BINS - 1), labels[some])
    groups = [[column] for column in range(n_columns)]
    while len(groups) > 2:
        pairs = _pairs(links, len(groups[-1]) < len(groups[0]))
        groups = [groups[a] + groups[b] if a != b else groups[a] for a, b in pairs]
        first, second = np.array(pairs).T
        links = np.maximum(links[first], links[second])
        links = np.maximum(links[:, first], links[:, second])
    return [column for group in groups for column in group]


def _dependence(bins: NDArray[np.float32], labels: NDArray[np.intp]) -> NDArray[np.float32]:
    """Pearson's χ² of each pair of columns within the classes, less what chance gives.

    Within the classes, it also finds two columns that only tell the class together.
    """
    n_columns = bins.shape[1]
    excess = np.zeros((n_columns, n_columns), np.float32)
    for label in np.argsort(-np.bincount(labels), kind="stable")[:_MOST_CLASSES]:
        if not len(rows := bins[labels == label]):
            continue
        flags = (rows[:, None] == np.arange(_N_BINS)[:, None]).astype(np.float32)
        is_known = flags.sum(1, keepdims=True)
        shares = flags.sum(0) / is_known.sum(0).clip(1)
        residuals = (flags - is_known * shares) / np.sqrt(shares.clip(1e-9))
        for one in range(_N_BINS):
            products = residuals[:, one].T @ residuals.reshape(len(rows), -1)
            excess += np.square(products).reshape(n_columns, _N_BINS, -1).sum(1) / len(rows)
        freedom = np.square(residuals).sum(1).mean(0)
        excess -= np.outer(freedom, freedom)
    return excess


def _pairs(links: NDArray[np.float32], is_last_short: bool) -> list[tuple[int, int]]:
    """Match groups greedily. The tree's short branch is its last, and an odd group pairs itself."""
    n = len(links)
    free = set(range(n - 1 if is_last_short and n % 2 else n))
    firsts, seconds = np.triu_indices(len(free), 1)
    best = np.argsort(-links[firsts, seconds], kind="stable")
    pairs = []
    for a, b in zip(firsts[best].tolist(), seconds[best].tolist(), strict=True):
        if a in free and b in free:
            pairs.append((a, b))
            free -= {a, b}
    if n % 2:
        odd = min(free, default=n - 1)
        pairs.append((odd, odd))
    return sorted(pairs, key=lambda pair: (pair[0] == pair[1], pair[1]))
