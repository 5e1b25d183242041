"""The one table: every method turns its input into a `Dataset`."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bitlore._base.errors import InputError
from bitlore.data.codes import Codes, States, factorize, recode, renumber, states_of
from bitlore.data.variables import Variable, Variables


@dataclass(frozen=True)
class Source:
    """The file that a table came from, and what was remarked on it."""

    path: str | None = None
    notes: tuple[str, ...] = ()
    has_row_labels: bool = False
    # The row and line number at which each run of rows on consecutive lines starts.
    line_runs: Sequence[tuple[int, int]] = ()
    # Where each of the table's rows and columns stands in the file, if some were taken out.
    rows: NDArray[np.intp] | None = None
    columns: Sequence[int] | None = None
    # The file's columns as options count them: without an unnamed first one of row labels.
    counted: range = range(0)


class Dataset:
    """A table in which each column has its own states, and cells may be missing.

    `read_data` returns one, and `np.asarray(data)` gives its cells.

    Attributes:
        names: The columns' names, or None.
        states: For each column, its distinct values in order.
        codes: Each cell's position among its column's states, or -1 where it is missing.
        weights: How many times each row counts, or None.
    """

    source = Source()
    weights: NDArray[np.uint64] | None = None
    # The cells as an array or a sparse matrix. Most methods need no codes for those.
    array: Any = None
    # What the array's 0 and 1 stand for, in some columns: truth values, or -1 and +1.
    _pairs: dict[int, tuple[Any, Any]] | None = None

    def __init__(self, codes: Codes, states: States, names: Sequence[str] | None = None) -> None:
        self._coded = codes, tuple(map(tuple, states))
        self.names = None if names is None else tuple(names)

    @staticmethod
    def of_array(
        array: Any, names: Sequence[str] | None, pairs: dict[int, tuple[Any, Any]] | None = None
    ) -> "Dataset":
        data = Dataset.__new__(Dataset)
        data.array, data.names, data._pairs = array, None if names is None else tuple(names), pairs
        return data

    @staticmethod
    def of_values(codes: Codes, values: States, names: Sequence[str] | None) -> "Dataset":
        """From positions among values that may repeat or be None."""
        states = states_of(values)
        return Dataset(renumber(codes, values, states), states, names)

    @cached_property
    def _coded(self) -> tuple[Codes, tuple[tuple[Any, ...], ...]]:
        codes, values = factorize(self.array.toarray() if self.is_sparse else self.array)
        for column, pair in (self._pairs or {}).items():
            values[column] = [pair[int(value)] for value in values[column]]
        return Dataset.of_values(codes, values, None)._coded

    @property
    def codes(self) -> Codes:
        return self._coded[0]

    @property
    def states(self) -> tuple[tuple[Any, ...], ...]:
        return self._coded[1]

    @property
    def cardinalities(self) -> tuple[int, ...]:
        """Each column's number of states."""
        return tuple(map(len, self.states))

    @property
    def variables(self) -> Variables:
        return Variables(self.cardinalities, self.names, self.states)

    @property
    def shape(self) -> tuple[int, int]:
        n_rows, n_columns = (self.codes if self.array is None else self.array).shape
        return n_rows, n_columns

    @property
    def is_sparse(self) -> bool:
        return hasattr(self.array, "tocoo")

    @property
    def path(self) -> str | None:
        return self.source.path

    @property
    def notes(self) -> tuple[str, ...]:
        """What the reader left out or guessed."""
        return self.source.notes

    @property
    def has_row_labels(self) -> bool:
        """Whether a column that only labels the rows was left out."""
        return self.source.has_row_labels

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        """Index the cells as a NumPy array."""
        return self._cells[key]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._cells, dtype=dtype, copy=copy)

    @cached_property
    def _cells(self) -> NDArray[Any]:
        """Numbers with NaN for a gap, or else objects with None."""
        if self.array is not None:
            return self.array.toarray() if self.is_sparse else self.array  # type: ignore[no-any-return]
        states = {state for column in self.states for state in column}
        if not all(isinstance(state, int | float) and abs(state) < 2**53 for state in states):
            return self.look_up(self.states, object, None)
        if self.codes.min() < 0 or any(state % 1 for state in states):
            return self.look_up(self.states, np.float64, np.nan)
        return self.look_up(self.states, np.uint8 if states <= {*range(256)} else np.int64)

    def __repr__(self) -> str:
        sizes = f"{self.shape[0]} rows and {self.shape[1]} columns"
        return f"<{type(self).__name__} of {sizes}{f' from {self.path!r}' if self.path else ''}>"

    def to_pandas(self) -> Any:
        """A data frame, in which columns with words are categorical. This needs pandas."""
        import pandas as pd

        def series(codes: Codes, states: tuple[Any, ...]) -> Any:
            if any(isinstance(state, str) for state in states):
                return pd.Categorical.from_codes(codes, states)
            return pd.api.extensions.take(np.array(states), codes, allow_fill=True)

        frame = pd.DataFrame(dict(enumerate(map(series, self.codes.T, self.states))))
        return frame.set_axis(self.names, axis=1) if self.names else frame

    def parsed(self) -> "Dataset":
        """The table with numbers, truth values and gaps. Only `Categories` holds those as text."""
        return self

    def split(self, column: Variable) -> tuple[Self, NDArray[Any]]:
        """The table without one column, such as the class, and that column's cells."""
        n_columns = self.shape[1]
        if isinstance(column, str) and self.names and self.names.count(column) == 1:
            column = self.names.index(column)
        if isinstance(column, str) or not -n_columns <= column < n_columns:
            raise InputError(f"the table has no single column {column!r} among its {n_columns}")
        column %= n_columns
        rest = self.take_columns([other for other in range(n_columns) if other != column])
        return rest, np.asarray(self.take_columns([column]))[:, 0]

    def take_columns(self, columns: Sequence[int]) -> Self:
        part = self._part(slice(None), columns)
        part.names = self.names and tuple(self.names[column] for column in columns)
        places = self.source.columns or range(self.shape[1])
        part.source = replace(self.source, columns=[places[column] for column in columns])
        part.weights = self.weights
        return part

    def take_rows(self, rows: Any) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[rows])
        part = self._part(rows, None)
        places = self.source.rows
        part.source = replace(self.source, rows=rows if places is None else places[rows])
        part.weights = None if self.weights is None else self.weights[rows]
        return part

    def _part(self, rows: Any, columns: Sequence[int] | None) -> Self:
        def cut(cells: Any) -> Any:
            return cells[rows] if columns is None else cells.take(columns, axis=1)

        kept = range(self.shape[1]) if columns is None else columns
        part = type(self).__new__(type(self))
        part.names = self.names
        if self.array is None:
            part._coded = cut(self.codes), tuple(self.states[column] for column in kept)
        else:
            pairs = self._pairs or {}
            part.array = cut(self.array)
            part._pairs = {new: pairs[old] for new, old in enumerate(kept) if old in pairs}
        return part

    def look_up(self, replacements: States, dtype: DTypeLike, gap: Any = 0) -> NDArray[Any]:
        """The cells, with each column's states replaced by those given for it."""
        return recode(self.codes, [(*own, gap) for own in replacements], dtype)

    def count(self, column: int) -> NDArray[np.intp]:
        """How many cells of a column hold each of its states."""
        shifted = self.codes[:, column].astype(np.intp) + 1
        return np.bincount(shifted, minlength=len(self.states[column]) + 1)[1:]

    def empty_rows(self) -> NDArray[np.intp]:
        """The rows that have no value at all."""
        gaps = [] if self.array is not None else self._gap_codes()
        rows = np.flatnonzero(self.codes[:, 0] == gaps[0]) if gaps else np.empty(0, np.intp)
        for column, gap in enumerate(gaps):
            if not len(rows := rows[self.codes[rows, column] == gap]):
                break
        return rows

    def without_empty_rows(self) -> Self:
        if not 0 < len(empty := self.empty_rows()) < len(self):
            return self
        return self.take_rows(np.delete(np.arange(len(self)), empty))

    def _gap_codes(self) -> list[int]:
        return [-1] * self.shape[1]

    def place(self, row: int, column: int | None = None) -> str:
        """Where a row or a cell stands. In a text file, lines and columns count from 1."""
        source = self.source
        row = row if source.rows is None else int(source.rows[row])
        words, first_column = f"row {row}", 0
        if runs := source.line_runs:
            first_row, first_line = runs[bisect_right(runs, row, key=lambda run: run[0]) - 1]
            words, first_column = f"line {first_line + row - first_row}", 1
        if column is None:
            return words
        column = source.columns[column] if source.columns else column
        return f"{words}, column {column + first_column}"

    def locate(self, row: int, column: int) -> str:
        """A cell's file and place."""
        return (f"{self.path}: " if self.path else "") + self.place(row, column)

    def describe(self, row: int, column: int) -> str:
        """A cell's place, column and value."""
        place = self.locate(row, column) + (f" ({self.names[column]!r})" if self.names else "")
        if self.array is not None and column not in (self._pairs or ()):
            value = (self.array.tocsr() if self.is_sparse else self.array)[row, column]
        elif (code := self.codes[row, column]) < 0:
            return f"{place}: the value is missing"
        else:
            value = self.states[column][code]
        return f"{place} holds {value.item() if isinstance(value, np.generic) else value!r:.40}"

    def describe_first(
        self, chosen: Sequence[Collection[Any]], *, gaps: bool = False
    ) -> str | None:
        """The first cell that holds one of its column's chosen states, or a gap if asked."""
        if not any(chosen) and not (gaps and self.codes.min() < 0):
            return None
        flags = [
            [s in own for s in column] for column, own in zip(self.states, chosen, strict=True)
        ]
        is_chosen = self.look_up(flags, bool, gaps)
        first = int(is_chosen.argmax())
        return self.describe(*divmod(first, self.shape[1])) if is_chosen.flat[first] else None

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_cells"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_from_format_1(state) if "_line_runs" in state else state)


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    cells, n_labels = state["_values" if "_values" in state else "codes"], state["has_row_labels"]
    columns = [column + n_labels for column in state.get("_columns") or range(cells.shape[1])]
    source = Source(state["path"], (), n_labels, state["_line_runs"], None, columns)
    if "_values" in state:
        return {"array": cells, "names": state["names"], "source": source}
    return vars(Dataset(cells.astype(np.int32), state["values"], state["names"])) | {
        "source": source
    }
