"""Tables whose cells may hold any text, such as survey answers."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bitlore import _core
from bitlore._base.arguments import optional_flag
from bitlore._base.errors import InputError
from bitlore._base.files import PathLike, reading, without_compression
from bitlore._base.running import ProgressOption, running
from bitlore.data.converting import Table, as_array, check_shape, column_names
from bitlore.data.dataset import locate_cell, read_data

if TYPE_CHECKING:
    from bitlore.data.vocabulary import Vocabulary

_CELLS_PER_STEP = 1 << 16


@dataclass(frozen=True, eq=False, repr=False)
class Categories:
    """A table of text, as `read_categories` returns it. `np.asarray` gives the cells.

    Attributes:
        codes: Each cell's position among its column's values.
        values: Each column's distinct values. In a text file, in order of first appearance.
        names: The header, or None.
        has_row_labels: Whether an unnamed first column of row labels was left out.
    """

    codes: NDArray[np.unsignedinteger[Any]]
    values: Sequence[Sequence[str]]
    names: tuple[str, ...] | None = None
    path: str | None = None
    has_row_labels: bool = False
    _line_runs: Sequence[tuple[int, int]] = ()
    # Each column's position in the file, if some were taken out.
    _columns: Sequence[int] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        n_rows, n_columns = self.codes.shape
        return n_rows, n_columns

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Self:
        """Some of the rows, as cross-validation takes them."""
        return replace(self, codes=np.atleast_2d(self.codes[rows]), path=None, _line_runs=())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.look_up(self.values, object), dtype)

    def __repr__(self) -> str:
        return f"<Categories of {self.shape[0]} rows and {self.shape[1]} columns>"

    def split(self, column: int | str) -> tuple[Self, NDArray[Any]]:
        """The table without one column, such as the class, and that column's cells."""
        n_columns = self.shape[1]
        if isinstance(column, str) and self.names and self.names.count(column) == 1:
            column = self.names.index(column)
        if isinstance(column, str) or not -n_columns <= column < n_columns:
            raise InputError(f"the table has no single column {column!r} among its {n_columns}")
        kept = [other for other in range(n_columns) if other != column % n_columns]
        rest = replace(
            self,
            codes=np.delete(self.codes, column, axis=1),
            values=[self.values[other] for other in kept],
            names=self.names and tuple(self.names[other] for other in kept),
            _columns=[self._columns[other] for other in kept] if self._columns else kept,
        )
        return rest, np.array(self.values[column], object)[self.codes[:, column]]

    def look_up(self, replacements: Sequence[Sequence[Any]], dtype: DTypeLike) -> NDArray[Any]:
        """The cells, with each column's values replaced by those given for it."""
        flat = np.array([new for column in replacements for new in column], dtype)
        starts = np.cumsum([0, *map(len, replacements)])[:-1]
        cells = np.empty(self.shape, dtype)
        step = 1 + _CELLS_PER_STEP // max(1, self.shape[1])
        for first in range(0, len(self), step):
            cells[first : first + step] = flat.take(self.codes[first : first + step] + starts)
        return cells

    def locate(self, row: int, column: int) -> str:
        """Where a cell stands in the file. In a text file, lines and columns count from 1."""
        column = self._columns[column] if self._columns else column
        return locate_cell(self.path, self._line_runs, row, column + self.has_row_labels)

    def describe_first(self, is_chosen: Sequence[Sequence[bool]]) -> str | None:
        """The place and text of the first cell with a chosen value, if there is one."""
        if not any(map(any, is_chosen)) or not (chosen := self.look_up(is_chosen, bool)).any():
            return None
        return self.describe(*divmod(int(chosen.argmax()), self.shape[1]))

    def describe(self, row: int, column: int) -> str:
        """A cell's place and text."""
        value = self.values[column][self.codes[row, column]]
        return f"{self.locate(row, column)} holds {value!r:.40}"


def read_categories(
    path: PathLike,
    header: bool | None = None,
    *,
    ignore_case: bool | None = None,
    like: "Vocabulary | None" = None,
    progress: ProgressOption = None,
) -> Categories:
    """Read a table in which any text is a value, the empty cell and `?` included.

    Args:
        path: A file in any form that `read_data` reads.
        header: Whether the table's first line names the columns. By default the file decides.
        ignore_case: Whether values that differ only in case are one. By default words are, such as
            Yes and yes, while codes such as Aa and aa are refused as ambiguous.
        like: The vocabulary of a training file, which tells a row from a header in a short one.
        progress: As for `best_basis`.

    Raises:
        InputError: With the file, the place and the cause. No row is ever skipped.
    """
    header, ignore_case = optional_flag("header", header), optional_flag("ignore_case", ignore_case)
    if isinstance(path, str | os.PathLike) and without_compression(path).suffix.lower() == ".npy":
        codes = np.asarray(read_data(path))
        values = [list(map(str, range(int(largest) + 1))) for largest in codes.max(axis=0)]
        return Categories(codes, values, path=str(path))
    with reading(path) as stream, running(None, progress) as runner:
        earlier = None if like is None else (like.names or (), [*chain(*like.values)])
        table = _core.read_categories(stream.read(), header, earlier, runner)
    categories = Categories(
        table["codes"].reshape(-1, len(table["values"])),
        table["values"],
        None if table["names"] is None else tuple(table["names"]),
        str(path),
        table["has_row_labels"],
        table["line_runs"],
    )
    return _merge_spellings(categories, ignore_case)


def _merge_spellings(table: Categories, ignore_case: bool | None) -> Categories:
    """Values that differ only in case or composition become one, spelled as it first was."""
    codes, values = table.codes, []
    for column, spellings in enumerate(table.values):
        if (joined := "".join(spellings)).isascii() and joined == joined.lower():
            values.append(spellings)
            continue
        known: dict[str, int] = {}
        merged: list[str] = []
        new_codes = []
        for code, text in enumerate(normalize("NFC", text) for text in spellings):
            new_code = known.setdefault(
                text if ignore_case is False else text.casefold(), len(merged)
            )
            if new_code == len(merged):
                merged.append(text)
            first = merged[new_code]
            if ignore_case is None and text != first and not (_is_word(text) and _is_word(first)):
                cell = table.describe(int((codes[:, column] == code).argmax()), column)
                raise InputError(
                    f"{cell}, and an earlier row {first!r:.40}; say whether they are the same with "
                    "ignore_case=True (--ignore-case) or ignore_case=False (--match-case)"
                )
            new_codes.append(new_code)
        if len(merged) < len(spellings):
            codes[:, column] = np.array(new_codes)[codes[:, column]]
        values.append(merged)
    return replace(table, values=values)


def _is_word(text: str) -> bool:
    is_usual = text in (text.lower(), text.upper(), text.capitalize(), text.title())
    # A genotype such as AABB has few different letters.
    return is_usual and (len({*text.lower()}) > 2 or text.lower() in ("no", "off"))


def as_categories(X: Table) -> Categories:
    """Any table, with its cells spelled as in a file. None and NaN are the empty cell."""
    if isinstance(X, Categories):
        return X
    is_pandas = hasattr(X, "iloc") and hasattr(X, "columns")
    table: Table = X if is_pandas else as_array(X)
    check_shape(table.shape)
    codes, values = np.empty(table.shape, np.uint32, order="F"), []
    for column in range(table.shape[1]):
        if is_pandas:
            positions, distinct = table.iloc[:, column].factorize(use_na_sentinel=False)
        else:
            cells = table[:, column].tolist()
            if not all(issubclass(kind, Hashable) for kind in set(map(type, cells))):
                raise InputError(f"column {column} holds lists or the like, not single values")
            numbers = {cell: number for number, cell in enumerate(dict.fromkeys(cells))}
            positions, distinct = np.fromiter(map(numbers.get, cells), np.intp), list(numbers)
        # Cells that differ, such as 4 and "4", may be spelled alike.
        known: dict[str, int] = {}
        merged = [
            known.setdefault(text, len(known)) for text in spell(np.fromiter(distinct, object))
        ]
        codes[:, column] = np.array(merged, np.uint32)[positions]
        values.append(list(known))
    return Categories(codes, values, column_names(X))


def spell(cells: NDArray[Any]) -> list[str]:
    """The text that each cell would have, had it been written to a file and read back."""
    texts = [
        normalize("NFC", cell) if isinstance(cell, str) else _text_of(cell)
        for cell in cells.tolist()
    ]
    return _core.canonical_values(texts)


def _text_of(cell: object) -> str:
    return "" if str(cell) in ("None", "nan", "<NA>", "NaT") else str(cell)
