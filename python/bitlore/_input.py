"""Turning any table into packed bits, and row weights into counts."""

from collections.abc import Callable, Sized
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitlore import _core
from bitlore.dataset import Dataset
from bitlore.errors import InputError, NotBinaryError

# A Dataset, an array, nested lists, a pandas or polars frame, or a SciPy sparse matrix.
Table: TypeAlias = Any

_BINARY_VALUES = {0: 0, 1: 1, -1: -1}
_NOT_BINARY = 2


def column_names(X: Table) -> tuple[str, ...] | None:
    if isinstance(X, Dataset):
        return X.names
    return tuple(map(str, X.columns)) if _is_frame(X) else None


def as_bits(X: Table, runner: _core.Runner, check_width: Callable[[int], None]) -> _core.Bits:
    """Pack binary data. `check_width` may refuse the number of columns before any work is done."""
    is_sparse = hasattr(X, "tocoo")
    table = X if is_sparse or _is_frame(X) else _as_array(X)
    if 0 in table.shape[:2]:
        raise InputError(f"the data has no {'rows' if table.shape[0] == 0 else 'columns'}")
    if len(table.shape) != 2:
        raise InputError(
            f"the data must have rows and columns, but its shape is {table.shape}; reshape it"
        )
    check_width(table.shape[1])
    try:
        if is_sparse:
            return _pack_sparse(table, runner)
        return _core.pack(_frame_numbers(table) if _is_frame(table) else _numbers(table), runner)
    except NotBinaryError as error:
        row, column = error.args
        raise InputError(_describe_bad_cell(X, table, row, column)) from None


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


def _as_array(X: Table) -> NDArray[Any]:
    if isinstance(X, str | bytes) or hasattr(X, "__fspath__"):
        raise InputError("expected a table, not a file's name; read it with bitlore.read_data")
    if isinstance(X, np.ma.MaskedArray):
        return X
    try:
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
        array = np.vectorize(_binary_value, otypes=[np.int8])(array)
    elif not (array.dtype.isnative and (kind in "iu" or array.dtype.char in "fd")):
        matches = [array == value for value in _BINARY_VALUES]
        array = np.select(matches, np.array(list(_BINARY_VALUES), np.int8), _NOT_BINARY)
    return array if array.flags.forc and array.flags.aligned else array.copy()


def _binary_value(value: object) -> int:
    try:
        return _BINARY_VALUES.get(value, _NOT_BINARY)  # type: ignore[call-overload, no-any-return]
    except TypeError:
        return _NOT_BINARY


def _frame_numbers(frame: Table) -> NDArray[Any]:
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        return _numbers(np.asarray(frame))
    # Converted together, mixed columns would become Python objects.
    columns = [_numbers(_frame_column(frame, column)) for column in range(frame.shape[1])]
    return np.stack(columns).T


def _pack_sparse(matrix: Table, runner: _core.Runner) -> _core.Bits:
    entries = matrix.tocsr(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    if entries.nnz == matrix.shape[0] * matrix.shape[1]:
        return _core.pack(_numbers(entries.toarray()), runner)
    entries = entries.tocoo()
    is_bad = entries.data != 1
    if is_bad.any():
        raise NotBinaryError(int(entries.row[is_bad][0]), int(entries.col[is_bad][0]))
    rows, columns = entries.row.astype(np.uintp), entries.col.astype(np.uintp)
    return _core.pack_ones(matrix.shape, rows, columns, runner)


def _describe_bad_cell(X: Table, table: Table, row: int, column: int) -> str:
    if _is_frame(table):
        value = _frame_column(table, column)[row]
    else:
        value = (table.tocsr() if hasattr(table, "tocsr") else table)[row, column]
    shown = repr(value.item() if isinstance(value, np.generic) else value)
    place = X.locate(row, column) if isinstance(X, Dataset) else f"row {row}, column {column}"
    if names := column_names(X):
        place += f" ({names[column]!r})"
    return f"{place} holds {shown:.40}, but binary data holds only 0 and 1, or only -1 and +1"
