"""The rows of a data file as bits."""

import math
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from bitlore._base.errors import InputError
from bitlore.data.categories import Categories
from bitlore.data.converting import BINARY_RULE

_FEW_SLIPS = 2
_GAPS = {"", "?", "NA", "N/A", "NaN", "nan", "#N/A"}
_CELLS_PER_SLIP = 1000


def first_not_binary(table: Categories) -> str | None:
    return table.describe_first(_is_not_binary(table))


def is_nearly_binary(table: Categories, *, may_hold_classes: bool) -> bool:
    """Whether what is not binary could be gaps, a few slips, or classes at either end."""
    is_other = _is_not_binary(table)
    counts, size = np.count_nonzero(table.look_up(is_other, bool), axis=0), table.codes.size
    others = {*compress(chain(*table.values), chain(*is_other))}
    is_class = may_hold_classes and counts.sum() in (counts[0], counts[-1])
    is_few = counts.sum() <= max(_FEW_SLIPS, size / _CELLS_PER_SLIP)
    return bool(2 * counts.sum() < size and (is_few or is_class or others <= _GAPS))


def _is_not_binary(table: Categories) -> list[list[bool]]:
    """Which values keep the table from being all 0 and 1, or all -1 and +1."""
    numbers = _numbers(table)
    distinct = {number for column in numbers for number in column}
    allowed = {-1, 1} if -1 in distinct and 0 not in distinct else {0, 1}
    return [[number not in allowed for number in column] for column in numbers]


def as_binary(table: Categories, threshold: float | None) -> NDArray[np.uint8]:
    """The bits of a binary table, or where a table of numbers is above a threshold."""
    numbers = _numbers(table)
    if threshold is None:
        if fault := first_not_binary(table):
            raise InputError(f"{fault}, but {BINARY_RULE}")
    elif fault := table.describe_first([~np.isfinite(column) for column in numbers]):  # type: ignore[misc]
        raise InputError(f"{fault}, but only finite numbers can be binarized")
    return table.look_up([np.greater(column, threshold or 0) for column in numbers], np.uint8)  # type: ignore[misc]


def _numbers(table: Categories) -> list[list[float]]:
    return [list(map(_number, values)) for values in table.values]


def _number(text: str) -> float:
    try:
        return float({"false": 0, "true": 1}.get(text, text))
    except ValueError:
        return math.nan
