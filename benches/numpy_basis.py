"""The same searches in vectorised NumPy, as a baseline. Each gives the basis's minority counts."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
from numpy.typing import NDArray


def fixed(X: NDArray[np.uint8], max_order: int) -> list[int]:
    """XOR and popcount over packed columns, with the last variable vectorised."""
    n_rows, n = X.shape
    padded = np.pad(X.T, ((0, 0), (0, -n_rows % 64)))
    columns = np.ascontiguousarray(np.packbits(padded, axis=1)).view(np.uint64)
    masks, counts = [], []
    for order in range(max_order):
        for prefix in combinations(range(n - 1), order):
            first = prefix[-1] + 1 if prefix else 0
            values = np.bitwise_xor.reduce(columns[list(prefix)], axis=0) ^ columns[first:]
            counts.append(np.bitwise_count(values).sum(axis=1, dtype=np.int64))
            mask = sum(1 << column for column in prefix)
            masks += [mask | 1 << last for last in range(first, n)]
    count = np.concatenate(counts)
    minorities = np.minimum(count, n_rows - count)
    return _greedy(((masks[i], minorities[i]) for i in np.argsort(minorities)), n)


def exhaustive(X: NDArray[np.uint8]) -> list[int]:
    """The Walsh-Hadamard transform of the histogram."""
    n_rows, n = X.shape
    spectrum = np.bincount(X @ (1 << np.arange(n)), minlength=1 << n).astype(np.int32)
    for bit in range(n):
        low, high = spectrum.reshape(-1, 2, 1 << bit).swapaxes(0, 1)
        low[:], high[:] = low + high, low - high
    minorities = (n_rows - np.abs(spectrum)) // 2
    return _greedy(((int(mask), minorities[mask]) for mask in np.argsort(minorities)), n)


def _greedy(ranked: Iterable[tuple[int, int]], n: int) -> list[int]:
    by_top_bit: dict[int, int] = {}
    kept = []
    for mask, minority in ranked:
        while mask.bit_length() in by_top_bit:
            mask ^= by_top_bit[mask.bit_length()]
        if mask:
            by_top_bit[mask.bit_length()] = mask
            kept.append(int(minority))
            if len(kept) == n:
                break
    return kept
