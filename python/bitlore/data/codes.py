"""Codes: each cell's position among its column's states, or -1 where it is missing."""

from collections.abc import Hashable, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bitlore import _core
from bitlore._base.errors import InputError
from bitlore._base.running import running
from bitlore.data.cells import is_gap, rank

Codes: TypeAlias = NDArray[np.signedinteger[Any]]
States: TypeAlias = Sequence[Sequence[Any]]


def code_type(states: States) -> DTypeLike:
    return np.int8 if max(map(len, states), default=0) < 128 else np.int32


def recode(codes: NDArray[Any], lists: States, dtype: DTypeLike) -> NDArray[Any]:
    """Replace each code by that entry of its column's list. As in Python, -1 is the last."""
    lengths = list(map(len, lists))
    flat = np.fromiter(chain.from_iterable(lists), dtype, sum(lengths))
    if flat.itemsize not in (1, 4):
        places = [range(*ends) for ends in pairwise(accumulate(lengths, initial=0))]
        return flat.take(_recode(codes, np.fromiter(chain(*places), np.uint32), lengths))
    return _recode(codes, flat.view(f"u{flat.itemsize}"), lengths).view(dtype)


def _recode(codes: NDArray[Any], flat: NDArray[Any], lengths: list[int]) -> NDArray[Any]:
    with running(None) as runner:
        return _core.recode(_unsigned(codes), flat, lengths, runner)


def first_seen(codes: NDArray[Any], values: States) -> tuple[Codes, list[list[Any]]]:
    """Renumber in order of first appearance, without the values that no cell holds."""
    with running(None) as runner:
        renumbered, seen = _core.factorize(_unsigned(codes), runner)
    dtype = np.dtype(code_type(seen))
    is_same_size = renumbered.itemsize == dtype.itemsize
    kept = [[own[code] for code in column] for own, column in zip(values, seen, strict=True)]
    return renumbered.view(dtype) if is_same_size else renumbered.astype(dtype), kept


def _unsigned(codes: NDArray[Any]) -> NDArray[Any]:
    """As the core takes codes. -1 becomes the largest."""
    dtype = codes.dtype if codes.itemsize == 1 else np.dtype(np.int32)
    return np.require(codes, dtype, ["C", "A"]).view(f"u{dtype.itemsize}")


def states_of(values: States) -> list[Sequence[Any]]:
    """Each column's distinct values in order, without None."""
    states: list[Sequence[Any]] = [sorted({*column} - {None}, key=rank) for column in values]
    # A unit that never fired still has two states.
    for pair in ((0, 1), (-1, 1)):
        if all(state in pair for column in states for state in column):
            return [pair if len(column) < 2 else column for column in states]
    return states


def renumber(codes: NDArray[Any], values: States, states: States) -> Codes:
    """From positions among `values` to those among `states`. Any other value is missing."""
    places = [{state: place for place, state in enumerate(column)} for column in states]
    lists = [
        [own.get(v, -1) for v in (*each, None)] for own, each in zip(places, values, strict=True)
    ]
    return recode(codes, lists, code_type(states))


def as_bytes(array: Any) -> NDArray[np.uint8] | None:
    """An array as bytes, if it holds only whole numbers from 0 to 255."""
    if array.dtype.kind not in "biuf" or np.ma.is_masked(array):
        return None
    with np.errstate(invalid="ignore"):
        small = np.asarray(array, np.uint8)
    return small if array.dtype.char in "?B" or np.array_equal(small, array) else None


def factorize(array: NDArray[Any]) -> tuple[Codes, list[list[Any]]]:
    """Each cell's position among its column's distinct values, in which a gap is None."""
    if (small := as_bytes(array)) is not None:
        values = (False, True) if array.dtype == bool else range(256)
        return first_seen(small, [values] * array.shape[1])
    return factorize_columns(list(array.T))


def factorize_columns(columns: Sequence[Any]) -> tuple[Codes, list[list[Any]]]:
    codes, values = np.empty((len(columns), len(columns[0])), np.int32), []
    for at, column in enumerate(columns):
        if hasattr(column, "factorize") and column.dtype != object:
            codes[at], found = column.factorize(use_na_sentinel=False)
            distinct = found.tolist()
        elif type(column) is np.ndarray and column.dtype.kind in "biuf":
            found, codes[at] = np.unique(column, return_inverse=True)
            distinct = found.tolist()
        else:
            cells = column.tolist()
            if not all(issubclass(kind, Hashable) for kind in set(map(type, cells))):
                row = next(row for row, cell in enumerate(cells) if not isinstance(cell, Hashable))
                raise InputError(f"row {row}, column {at} holds {cells[row]!r:.40}, not one value")
            places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
            codes[at], distinct = np.fromiter(map(places.get, cells), np.int32), list(places)
        plain = (cell.item() if isinstance(cell, np.generic) else cell for cell in distinct)
        values.append([None if is_gap(cell) else cell for cell in plain])
    return np.ascontiguousarray(codes.astype(code_type(values)).T), values
