"""One component of a Minimally Complex Model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Component(NamedTuple):
    """Some variables, each pattern that they showed, and the rows with that pattern."""

    variables: tuple[int, ...]
    patterns: NDArray[np.uint8]
    counts: NDArray[np.uint64]

    def seen_share(self, n_states: int) -> float:
        """N / (N + K/2): the model draws a row of the data so often, and otherwise any pattern."""
        n_rows = int(self.counts.sum())
        return float(2 * n_rows / (2 * n_rows + n_states ** len(self.variables)))
