"""The noise that the original ART1 program adds to its rows."""

import math

import numpy as np
from numpy.typing import NDArray

_DRAWS_PER_STEP = 1 << 20


def add_noise(bits: NDArray[np.uint8], percent: float, rng: np.random.Generator) -> int:
    """Clear that percentage of the positions in each row, drawn with replacement.

    Returns how many ones were lost.
    """
    n_bits = bits.shape[1]
    n_draws = math.floor(percent * n_bits / 100 + 0.5)
    if n_draws == 0:
        return 0
    n_ones, step = np.count_nonzero(bits), 1 + _DRAWS_PER_STEP // n_draws
    for first in range(0, len(bits), step):
        rows = bits[first : first + step]
        np.put_along_axis(rows, rng.integers(n_bits, size=(len(rows), n_draws)), 0, axis=1)
    return int(n_ones - np.count_nonzero(bits))
