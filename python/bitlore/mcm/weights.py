"""How many rows each row of a table counts as."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitlore._base.arguments import number
from bitlore._base.errors import InputError
from bitlore.data.dataset import Dataset

# A number for each row, or the name of the table's column that holds them.
Weights: TypeAlias = ArrayLike | str | None

_MOST_ROWS = 1e15


def weighted_rows(
    data: Dataset, weights: Weights, survey_weights: Weights, n_rows: float | None
) -> tuple[Dataset, NDArray[np.float64] | None]:
    """The rows to fit to, without a column of weights, and what each counts as."""
    if weights is not None and survey_weights is not None:
        raise InputError("give either weights or survey_weights, not both")
    name, given = (
        ("weights", weights) if survey_weights is None else ("survey_weights", survey_weights)
    )
    if isinstance(given, str):
        if data.shape[1] == 1:
            raise InputError(f"the table has no column besides its {name}")
        data, given = data.split(given)
    given = data.weights if given is None else given
    # The reader has remarked on a file's empty rows.
    kept = data.without_empty_rows() if data.path else data
    if given is None and n_rows is None:
        return kept, None
    counts = np.ones(len(data)) if given is None else _checked(name, given, data)
    if len(kept) < len(data):
        counts = np.delete(counts, data.empty_rows())
    if not counts.any():
        raise InputError(f"all {name} are 0")
    if n_rows is not None:
        if not 1 <= (n_rows := number("n_rows", n_rows)) <= _MOST_ROWS:
            raise InputError(f"n_rows must be from 1 to 10^15, not {n_rows:g}")
        shares = counts / counts.max()
        return kept, shares * (n_rows / shares.sum())
    if survey_weights is not None:
        # They then add up to Kish's effective number of rows.
        shares = counts / counts.max()
        return kept, shares * (shares.sum() / np.square(shares).sum())
    if not 1 - 1e-9 <= counts.sum() <= _MOST_ROWS:
        raise InputError(
            f"weights count rows, so they must add up to between 1 and 10^15, not "
            f"{counts.sum():g}; shares belong in survey_weights"
        )
    return kept, counts


def _checked(name: str, weights: ArrayLike, data: Dataset) -> NDArray[np.float64]:
    try:
        counts = np.ma.filled(np.ma.asarray(weights).astype(np.float64), np.nan)
    except (TypeError, ValueError):
        counts = np.empty(())
    if counts.ndim != 1:
        raise InputError(f"{name} must be one number for each row")
    if len(counts) != len(data):
        raise InputError(f"there are {len(counts)} {name} for {len(data)} rows")
    if (is_bad := ~np.isfinite(counts) | (counts < 0)).any():
        row = int(is_bad.argmax())
        raise InputError(
            f"{name} must be finite numbers from 0 up, but {data.place(row)} has {counts[row]:g}"
        )
    return np.ascontiguousarray(counts)


def whole(weights: NDArray[np.float64] | None) -> NDArray[np.float64] | None:
    """Each weight rounded up or down, so that the errors do not add up."""
    return None if weights is None else np.diff(np.floor(np.cumsum(weights) + 0.5), prepend=0)
