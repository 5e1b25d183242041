"""Giving rows back in the user's own values and kind of table."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitlore.data.converting import Table, as_array, column_names
from bitlore.data.dataset import Dataset
from bitlore.data.variables import Variables

KINDS = ("array", "pandas", "polars", "pyarrow")
# For some columns of a table: the rows to change, and their new values.
Fillings = dict[int, tuple[NDArray[np.intp], list[Any]]]


def kind_of(X: Table) -> str:
    if isinstance(X, Dataset) or column_names(X) is None:
        return "array"
    return "pandas" if hasattr(X, "iloc") else "polars" if hasattr(X, "to_series") else "pyarrow"


def new_table(codes: NDArray[Any], variables: Variables, kind: str) -> Table:
    """A table of this kind, from each cell's position among its column's states."""
    states = [tuple(variables.states_of(column)) for column in range(len(variables))]
    if kind == "array" and (not len(codes) or all(own == (*range(len(own)),) for own in states)):
        return codes
    names = list(map(variables.name, range(len(variables))))
    if kind in ("polars", "pyarrow"):
        columns = [
            np.array(own, object)[at].tolist() for own, at in zip(states, codes.T, strict=True)
        ]
        if kind == "pyarrow":
            return import_module(kind).table(columns, names=names)
        return import_module(kind).DataFrame(dict(zip(names, columns, strict=True)), strict=False)
    codes = codes.astype(np.int32)
    # A gap that counts as a state is the last one. A column of one value may have it twice.
    for column, own in enumerate(states):
        if own[-1] is None or len({*own}) < len(own):
            states[column] = tuple(value for value in dict.fromkeys(own) if value is not None)
            places = [-1 if value is None else states[column].index(value) for value in own]
            codes[:, column] = np.take(places, codes[:, column])
    data = Dataset(codes, states, names)
    return data.to_pandas() if kind == "pandas" else np.asarray(data)


def filled_copy(X: Table, data: Dataset, fillings: Fillings) -> Table:
    """`X`, which `data` was made from, with some cells replaced."""
    if isinstance(X, Dataset):
        return _filled_dataset(data, fillings)
    kind = kind_of(X)
    if kind == "array":
        if data.is_sparse and not fillings:
            return X.copy()
        array = np.array(X.toarray() if data.is_sparse else as_array(X))
        for column, (rows, values) in fillings.items():
            array = array.astype(_wide_enough(array.dtype, values), copy=False)
            array[rows, column] = values
        return array
    X = X.copy() if kind == "pandas" else X.clone() if kind == "polars" else X
    for column, (rows, values) in fillings.items():
        if kind == "pandas":
            X.isetitem(column, _filled_series(X.iloc[:, column], rows, values))
        elif kind == "polars":
            old = X.to_series(column)
            series: Any = type(old)
            make = partial(series, old.name, strict=False)
            is_typed = old.null_count() < len(old) and _holds(make, old.dtype, values)
            cells = _replaced(old.to_list(), rows, values)
            X.replace_column(column, make(cells, old.dtype if is_typed else None))
        else:
            old, make = X.column(column), import_module(kind).array
            is_typed = old.null_count < len(old) and _holds(make, old.type, values)
            new = make(_replaced(old.to_pylist(), rows, values), old.type if is_typed else None)
            X = X.set_column(column, X.column_names[column], new)
    return X


def _holds(make: Callable[..., Any], dtype: Any, values: list[Any]) -> bool:
    """Whether a column of this type keeps the values, which come from the table that was fitted."""
    distinct = list(dict.fromkeys(values))
    with suppress(TypeError, ValueError, OverflowError):
        made = make(distinct, dtype)
        return bool((made.tolist() if hasattr(made, "tolist") else made.to_list()) == distinct)
    return False


def _wide_enough(dtype: np.dtype[Any], values: list[Any]) -> np.dtype[Any]:
    choices = [dtype, np.dtype(float)] if dtype.kind in "biuf" else [dtype]
    return next((own for own in choices if _holds(np.array, own, values)), np.dtype(object))


def _replaced(cells: list[Any], rows: NDArray[np.intp], values: Sequence[Any]) -> list[Any]:
    for row, value in zip(rows.tolist(), values, strict=True):
        cells[row] = value
    return cells


def _filled_series(series: Any, rows: NDArray[np.intp], values: list[Any]) -> Any:
    if len(rows) == len(series):
        # A column without any value has no type of its own.
        return type(series)(values, series.index)
    if series.dtype == "category":
        series = series.cat.add_categories(
            [*dict.fromkeys(values).keys() - {*series.cat.categories}]
        )
    elif series.dtype != object and not _holds(import_module("pandas").array, series.dtype, values):
        return _filled_series(series.astype(object), rows, values).infer_objects()
    series = series.copy()
    series.iloc[rows] = values
    return series


def _filled_dataset(data: Dataset, fillings: Fillings) -> Dataset:
    if not fillings:
        return data
    codes, states = data.codes.astype(np.int32), list(data.states)
    for column, (rows, values) in fillings.items():
        states[column] = tuple(dict.fromkeys([*states[column], *values]))
        places = {state: place for place, state in enumerate(states[column])}
        codes[rows, column] = [places[value] for value in values]
    return Dataset.of_values(codes, states, data.names)
