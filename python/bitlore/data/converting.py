"""Turning any table into packed bits, and row weights into counts."""

import math
from collections.abc import Callable, Sequence, Sized
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitlore import _core
from bitlore._base.errors import InputError, NotBinaryError
from bitlore.data.dataset import Dataset

# A Dataset, an array, nested lists, a pandas or polars frame, or a SciPy sparse matrix.
Table: TypeAlias = Any
# Packed, or sparse: where each row starts, the columns of the ones, and the width.
Rows: TypeAlias = _core.Bits | tuple[NDArray[np.uintp], NDArray[np.uint32], int]

_BINARY_VALUES = {0: 0, 1: 1, -1: -1}
_NOT_BINARY = 2
BINARY_RULE = "binary data holds only 0 and 1, or only -1 and +1"


def column_names(X: Table) -> tuple[str, ...] | None:
    return tuple(map(str, X.columns)) if _is_frame(X) else getattr(X, "names", None)


def check_names(X: Table, fitted: Sequence[str] | None) -> None:
    """Refuse columns that have other names than they had in fitting."""
    for column, pair in enumerate(zip(column_names(X) or (), fitted or (), strict=False)):
        if pair[0] != pair[1]:
            raise InputError(
                f"column {column} is {pair[0]!r}, but the model was fitted with {pair[1]!r} "
                "there; reorder the columns, or pass an array without names"
            )


def as_bits(X: Table, runner: _core.Runner, check_width: Callable[[int], None]) -> _core.Bits:
    """Pack binary data. `check_width` may refuse the number of columns before any work is done."""
    rows = as_rows(X, runner, check_width)
    return rows if isinstance(rows, _core.Bits) else _core.pack_sparse(rows, runner)


def as_rows(
    X: Table,
    runner: _core.Runner,
    check_width: Callable[[int], None] | None = None,
    threshold: float | None = None,
) -> Rows:
    """Like `as_bits`, but a sparse matrix stays sparse. Values above a `threshold` are ones."""
    is_sparse = hasattr(X, "tocoo")
    table = X if is_sparse or _is_frame(X) else as_array(X)
    check_shape(table.shape)
    if check_width:
        check_width(table.shape[1])
    try:
        if is_sparse:
            return _sparse_rows(table, threshold, runner)
        if threshold is not None:
            table = _above(table, threshold)
        return _core.pack(_frame_numbers(table) if _is_frame(table) else _numbers(table), runner)
    except NotBinaryError as error:
        row, column = error.args
        cell = _describe_cell(X, table, row, column)
        raise InputError(f"{cell}, but {BINARY_RULE}") from None


def rows_shape(rows: Rows) -> tuple[int, int]:
    return rows.shape if isinstance(rows, _core.Bits) else (len(rows[0]) - 1, rows[2])


def check_shape(shape: tuple[int, ...]) -> None:
    if 0 in shape[:2]:
        raise InputError(f"the data has no {'rows' if shape[0] == 0 else 'columns'}")
    if len(shape) != 2:
        raise InputError(
            f"the data must have rows and columns, but its shape is {shape}; reshape it"
        )


def as_states(X: Table, n_states: int) -> NDArray[np.uint8]:
    """Whole numbers from 0 to `n_states` - 1, row after row."""
    table = X.toarray() if hasattr(X, "tocoo") else as_array(X)
    check_shape(table.shape)
    values = np.ma.getdata(table)
    if values.dtype.kind not in "biuf":
        allowed = {state: state for state in range(n_states)}
        values = np.vectorize(partial(_look_up, allowed, other=-1), [int])(values)
    with np.errstate(invalid="ignore"):
        states = np.ascontiguousarray(values, np.uint8)
    if (is_bad := (states != values) | (states >= n_states) | np.ma.getmask(table)).any():
        cell = _describe_cell(X, table, *divmod(int(is_bad.argmax()), table.shape[1]))
        raise InputError(f"{cell}, but the states are the whole numbers from 0 to {n_states - 1}")
    return states


def as_counts(weights: ArrayLike | None) -> NDArray[np.uint64] | None:
    if weights is None:
        return None
    try:
        array = np.asarray(weights)
    except ValueError:
        array = np.empty(0, object)
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        raise InputError("weights must be one whole number for each row")
    with np.errstate(invalid="ignore"):
        counts = array.astype(np.uint64)
    is_bad = (counts != array) | (array < 0) | np.ma.getmask(weights)
    if is_bad.any():
        row = int(is_bad.argmax())
        raise InputError(f"weights must be whole numbers from 0 up, but row {row} has {array[row]}")
    return counts


def _is_frame(X: Table) -> bool:
    return (hasattr(X, "iloc") and hasattr(X, "columns")) or hasattr(X, "to_series")


def _frame_column(frame: Table, column: int) -> NDArray[Any]:
    return np.asarray(frame.iloc[:, column] if hasattr(frame, "iloc") else frame.to_series(column))


def as_array(X: Table) -> NDArray[Any]:
    if isinstance(X, str | bytes) or hasattr(X, "__fspath__"):
        raise InputError("expected a table, not a file's name; read it with bitlore.read_data")
    if isinstance(X, np.ma.MaskedArray):
        return X
    try:
        if isinstance(X, list | tuple) and any(isinstance(row, np.ma.MaskedArray) for row in X):
            return np.ma.stack(X)
        array = np.asarray(X)
    except ValueError:
        lengths = [len(row) if isinstance(row, Sized) else 1 for row in X]
        for row, length in enumerate(lengths):
            if length != lengths[0]:
                raise InputError(
                    f"row {row} has {length} columns, but row 0 has {lengths[0]}"
                ) from None
        return np.array(X, dtype=object)
    # One string among numbers turns them all into text, which would hide the cell at fault.
    return np.array(X, dtype=object) if array.dtype.kind in "US" else array


def _numbers(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous array that the core can read, and that is binary exactly where this one is."""
    if isinstance(array, np.ma.MaskedArray):
        return _numbers(np.where(array.mask, np.int8(_NOT_BINARY), _numbers(array.data)))
    kind = array.dtype.kind
    if kind == "b":
        array = array.view(np.uint8)
    elif kind not in "iufc":
        array = np.vectorize(partial(_look_up, _BINARY_VALUES, other=_NOT_BINARY), [np.int8])(array)
    elif not (array.dtype.isnative and (kind in "iu" or array.dtype.char in "fd")):
        matches = [array == value for value in _BINARY_VALUES]
        array = np.select(matches, np.array(list(_BINARY_VALUES), np.int8), _NOT_BINARY)
    return array if array.flags.forc and array.flags.aligned else array.copy()


def _look_up(known: dict[int, int], value: Any, other: int) -> int:
    try:
        return known.get(value, other)
    except TypeError:
        return other


def _frame_numbers(frame: Table) -> NDArray[Any]:
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        return _numbers(np.asarray(frame))
    # Converted together, mixed columns would become Python objects.
    columns = [_numbers(_frame_column(frame, column)) for column in range(frame.shape[1])]
    return np.stack(columns).T


def _above(values: Any, threshold: float) -> NDArray[np.bool_]:
    try:
        array = np.asarray(values, float if np.asarray(values).dtype == object else None)
        # The extremes show any NaN or infinity, and take no memory.
        extremes = [array.min(initial=0), array.max(initial=0)] if array.dtype.kind == "f" else []
        if (
            array.dtype.kind in "biuf"
            and np.isfinite(extremes).all()
            and not np.ma.is_masked(values)
        ):
            # A whole threshold spares whole numbers their conversion to floats.
            return array > (math.floor(threshold) if array.dtype.kind in "iu" else threshold)
    except (TypeError, ValueError):
        pass
    raise InputError("only finite numbers can be binarized")


def _sparse_rows(matrix: Table, threshold: float | None, runner: _core.Runner) -> Rows:
    entries = matrix.tocsr()
    if not entries.has_canonical_format:
        entries = entries.copy()
        entries.sum_duplicates()
    values, starts, columns = entries.data, entries.indptr, entries.indices
    if threshold is not None:
        if threshold < 0:
            raise InputError("a negative binarize would make a sparse matrix dense")
        values = _above(values, threshold)
    elif entries.nnz == matrix.shape[0] * matrix.shape[1]:
        # Only a full matrix can hold -1 and +1.
        return _core.pack(_numbers(entries.toarray()), runner)
    if len(values) and not values.min() == values.max() == 1:
        if (is_bad := (values != 0) & (values != 1)).any():
            at = int(is_bad.argmax())
            raise NotBinaryError(int(np.searchsorted(starts, at, "right")) - 1, int(columns[at]))
        ones = np.flatnonzero(values)
        starts, columns = np.searchsorted(ones, starts), columns[ones]
    columns = columns.view(np.uint32) if columns.dtype == np.int32 else columns.astype(np.uint32)
    return starts.astype(np.uintp), np.ascontiguousarray(columns), matrix.shape[1]


def _describe_cell(X: Table, table: Table, row: int, column: int) -> str:
    if _is_frame(table):
        value = _frame_column(table, column)[row]
    else:
        value = (table.tocsr() if hasattr(table, "tocsr") else table)[row, column]
    shown = repr(value.item() if isinstance(value, np.generic) else value)
    place = X.locate(row, column) if isinstance(X, Dataset) else f"row {row}, column {column}"
    if names := column_names(X):
        place += f" ({names[column]!r})"
    return f"{place} holds {shown:.40}"
