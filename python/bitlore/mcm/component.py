"""One component of a Minimally Complex Model."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Component(NamedTuple):
    """Some variables, each pattern that they showed, and the rows with that pattern.

    The counts are whole numbers, unless weights or gaps share a row among patterns.
    """

    variables: tuple[int, ...]
    patterns: NDArray[np.uint8]
    counts: NDArray[Any]

    def seen_share(self, n_states: int | Sequence[int]) -> float:
        """N / (N + K/2): the model draws a row of the data so often, and otherwise any pattern."""
        n_cells = math.prod(np.broadcast_to(n_states, len(self.variables)).tolist())
        above, below = float(self.counts.sum()).as_integer_ratio()
        return float(2 * above / (2 * above + below * n_cells))


def table_of(variables: Sequence[int], cells: NDArray[np.uint8], counts: NDArray[Any]) -> Component:
    """From one pattern after another."""
    whole = counts.astype(np.uint64)
    patterns = cells.reshape(len(counts), len(variables))
    return Component(tuple(variables), patterns, whole if (whole == counts).all() else counts)
