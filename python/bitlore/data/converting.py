"""Turning any table that a user holds into a `Dataset`, and matching its columns by name."""

from collections.abc import Sequence, Sized
from copy import copy
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitlore._base.errors import InputError
from bitlore.data.codes import factorize_columns
from bitlore.data.dataset import Dataset

# A Dataset, an array, nested lists, a pandas, polars or Arrow table, or a SciPy sparse matrix.
Table: TypeAlias = Any
Data = TypeVar("Data", bound=Dataset)


def as_dataset(X: Table, weights: ArrayLike | None = None) -> Dataset:
    """Any table, with how many times each row counts. Arrays and sparse matrices are not copied."""
    if isinstance(X, Dataset):
        data = X
    elif (names := column_names(X)) is not None:
        _check_shape(X.shape)
        data = _from_frame(X, names)
    else:
        data = Dataset.of_array(X if hasattr(X, "tocoo") else as_array(X), None)
    _check_shape(data.shape if data.array is None else data.array.shape)
    if weights is not None:
        data = copy(data)
        data.weights = _as_counts(weights, len(data))
    return data


def column_names(X: Table) -> tuple[str, ...] | None:
    """The names of a frame or a `Dataset`."""
    if isinstance(X, Dataset):
        return X.names
    if hasattr(X, "column_names"):
        return tuple(X.column_names)
    is_frame = hasattr(X, "columns") and (hasattr(X, "iloc") or hasattr(X, "to_series"))
    return tuple(map(str, X.columns)) if is_frame else None


def _from_frame(frame: Table, names: tuple[str, ...]) -> Dataset:
    if not hasattr(frame, "iloc"):
        own = frame.columns if hasattr(frame, "column_names") else frame.get_columns()
        # One at a time, since together truth values would become numbers.
        columns = [np.asarray(_decoded(column)) for column in own]
    elif (
        len(dtypes := set(frame.dtypes)) == 1
        and getattr(dtypes.pop(), "char", "O") in "?bBhHiIlLqQfd"
    ):
        return Dataset.of_array(np.asarray(frame), names)
    else:
        own = (frame.iloc[:, column] for column in range(len(names)))
        columns = [np.asarray(each) if each.dtype.kind in "biuf" else each for each in own]
    if any(column.dtype.kind not in "biuf" for column in columns):
        return Dataset.of_values(*factorize_columns(columns), names)
    pairs = {at: (False, True) for at, column in enumerate(columns) if column.dtype == bool}
    return Dataset.of_array(np.stack(columns).T, names, pairs)


def _decoded(column: Any) -> Any:
    """An Arrow column of categories as its values, since NumPy would get a category for a null."""
    kind = getattr(column, "type", None)
    return column.cast(column.type.value_type) if hasattr(kind, "index_type") else column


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


def _check_shape(shape: tuple[int, ...]) -> None:
    if 0 in shape[:2]:
        raise InputError(f"the data has no {'rows' if shape[0] == 0 else 'columns'}")
    if len(shape) != 2:
        raise InputError(
            f"the data must have rows and columns, but its shape is {shape}; reshape it"
        )


def _as_counts(weights: ArrayLike, n_rows: int) -> NDArray[np.uint64]:
    try:
        array = np.asarray(weights)
    except ValueError:
        array = np.empty(0, object)
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        raise InputError("weights must be one whole number for each row")
    if len(array) != n_rows:
        raise InputError(f"there are {len(array)} weights for {n_rows} rows")
    with np.errstate(invalid="ignore"):
        counts = array.astype(np.uint64)
    is_bad = (counts != array) | (array < 0) | np.ma.getmask(weights)
    if is_bad.any():
        row = int(is_bad.argmax())
        raise InputError(f"weights must be whole numbers from 0 up, but row {row} has {array[row]}")
    return counts


def match_columns(
    data: Dataset, names: Sequence[str] | None, n_columns: int, other_width: str
) -> list[int]:
    """Where a table has each column of training: by name, in any case, if both have names.

    `other_width` is the message for another number of columns, with places for both numbers.
    """
    for key in (str, str.casefold) if names and data.names else ():
        own, given = list(map(key, names or ())), list(map(key, data.names or ()))
        places = {name: column for column, name in enumerate(given)}
        if given == own:
            return list(range(n_columns))
        if len(places) == len(given) and len({*own} & places.keys()) == n_columns:
            return [places[name] for name in own]
    source = f"{data.path}: " if data.path else ""
    if data.shape[1] != n_columns:
        raise InputError(source + other_width.format(found=data.shape[1], wanted=n_columns))
    if names and data.names:
        column = next(at for at in range(n_columns) if given[at] != own[at])
        raise InputError(
            f"{source}the column {data.names[column]!r} stands where training had {names[column]!r}"
        )
    return list(range(n_columns))


def matched(data: Data, names: Sequence[str] | None, n_columns: int, other_width: str) -> Data:
    """The table with the columns of training, in their order."""
    columns = match_columns(data, names, n_columns, other_width)
    return data if columns == list(range(data.shape[1])) else data.take_columns(columns)
