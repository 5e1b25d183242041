"""The one reader of data files."""

import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitlore import _core
from bitlore._base.arguments import optional_count, optional_flag
from bitlore._base.errors import InputError, InputWarning
from bitlore._base.files import PathLike, reading, without_compression
from bitlore._base.running import ProgressOption, running
from bitlore.data import choices, containers
from bitlore.data.categories import Categories
from bitlore.data.cells import parse, spell
from bitlore.data.choices import Columns, Selection
from bitlore.data.codes import as_bytes, first_seen, recode, renumber, states_of
from bitlore.data.dataset import Dataset, Source
from bitlore.data.vocabulary import Vocabulary

Marks: TypeAlias = str | float | Iterable[str | float] | None
# Words in up to this share of a column of numbers are slips, and more are answers.
_STRAY_WORDS = 0.1


def read_data(
    path: PathLike,
    n_columns: int | None = None,
    header: bool | None = None,
    *,
    columns: Columns = None,
    drop: Columns = None,
    keep: Columns = None,
    skip_rows: int | Iterable[int] | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    missing: Marks = None,
    sheet: str | None = None,
    ignore_case: bool | None = None,
    progress: ProgressOption = None,
) -> Dataset:
    """Read a table of numbers, truth values or words, with gaps.

    Whatever is left out, such as a column of identifiers or a row of totals, is listed in the
    result's `notes` and warned about with an `InputWarning`.

    Args:
        path: Separated text, digit lines, ARFF, `.xlsx`, `.mat`, `.npy` or `.npz`, also as `.gz` or
            `.xz`; or "-" for standard input.
        n_columns: Keep only this many columns, from the left.
        header: Whether the table's first line names the columns. By default the file decides.
        columns: The columns to read, by name or by index from 0, in this order.
        drop: Columns to leave out.
        keep: Columns to read even if they look like row labels.
        skip_rows: How many of the file's first rows to pass over, or a list of rows from 0. With 0,
            every line below the header is a row.
        sep: The character between cells, or "tab" or "space". By default the file decides.
        encoding: The text's encoding, such as "cp1250". By default it is detected.
        missing: More marks of a missing value, such as -9. A list with "" in it is complete.
        sheet: The name of a workbook's sheet, or of an array in a `.mat` or `.npz` file.
        ignore_case: Whether values that differ only in case are one. By default words are, such as
            Yes and yes, while codes such as Aa and aa are refused as ambiguous.
        progress: As for `best_basis`.

    Raises:
        InputError: With the file, the place and the cause.
    """
    selection = Selection(optional_count("n_columns", n_columns), columns, drop, keep)
    file = _read(path, selection, header, skip_rows, sep, encoding, sheet, None, progress)
    own_marks, usual_marks = choices.missing_marks(missing)
    data = file.numbers(own_marks)
    if data is None:
        data = file.typed(file.categories(own_marks, ignore_case), usual_marks)
    return _with_warnings(data)


def read_categories(
    path: PathLike,
    header: bool | None = None,
    *,
    columns: Columns = None,
    drop: Columns = None,
    keep: Columns = None,
    skip_rows: int | Iterable[int] | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    missing: Marks = None,
    sheet: str | None = None,
    ignore_case: bool | None = None,
    like: Vocabulary | None = None,
    progress: ProgressOption = None,
) -> Categories:
    """Read a table as `read_data` does, but with any text as a value, `?` and the empty cell too.

    Args:
        missing: Marks to read as the empty cell.
        like: The vocabulary of a training file, which tells a row from a header in a short one.
    """
    selection = Selection(None, columns, drop, keep, (like and like.names) or ())
    file = _read(path, selection, header, skip_rows, sep, encoding, sheet, like, progress)
    table = file.categories(choices.missing_marks(missing)[0], ignore_case)
    _with_warnings(table)
    return table


def _with_warnings(data: Dataset) -> Dataset:
    if len(empty := data.empty_rows()):
        more = f", nor have {len(empty) - 1} more" if len(empty) > 1 else ""
        note = f"{data.place(int(empty[0]))} has no values{more}; such a row is skipped in fitting"
        data.source = replace(data.source, notes=(*data.notes, note))
    for note in data.notes:
        warnings.warn(f"{data.path}: {note}", InputWarning, stacklevel=3)
    return data


@dataclass
class _File:
    """A file's cells: numbers, or positions among texts."""

    cells: NDArray[Any]
    texts: list[str] | None
    names: list[str] | None
    source: Source
    # For an ARFF file, the values of each nominal attribute.
    declared: list[list[str] | None] | None = None

    def numbers(self, marks: Collection[str]) -> Dataset | None:
        """The table, if it is an array or holds only small whole numbers. Those need no states."""
        if self.texts is None:
            cells, is_spins = _compact(self.cells, marks)
        elif marks or self.declared or len(self.texts) > 1024:
            return None
        else:
            cells, lists = self.cells, [*range(10), *parse([self.texts[10:]])[0]]
            if is_spins := -1 in lists:
                lists = [{-1: 0, 1: 1}.get(value, 2) for value in lists]
            elif not all(value in range(256) for value in lists):
                return None
            if len(lists) > 10:
                cells = recode(cells.reshape(-1, 1), [lists], np.uint8).reshape(cells.shape)
            if is_spins and cells.max() > 1:
                return None
        pairs = dict.fromkeys(range(cells.shape[1]), (-1, 1)) if is_spins else None
        data = Dataset.of_array(cells, self.names, pairs)
        data.source = self.source
        return data

    def categories(self, marks: Collection[str], ignore_case: bool | None) -> Categories:
        ignore_case = optional_flag("ignore_case", ignore_case)
        if self.texts is None:
            return _array_categories(self.numbers(marks))
        table = Categories(*first_seen(self.cells, [self.texts] * self.cells.shape[1]), self.names)
        table.source = self.source
        # A spreadsheet's table need not start in its first column.
        names = self.names or [" "] * table.shape[1]
        kept = [at for at, name in enumerate(names) if name or table.states[at] != ("",)]
        table = table.take_columns(kept) if 0 < len(kept) < len(names) else table
        if self.declared is None:
            spellings = [table.first_spellings(at, ignore_case) for at in range(table.shape[1])]
        else:
            spellings = _declared_spellings(table, self.declared)
        if marks:
            spellings = [
                ["" if text.lower() in marks else text for text in own] for own in spellings
            ]
        return table.respelled(spellings)

    def typed(self, table: Categories, marks: Collection[str]) -> Dataset:
        if self.declared is None:
            return _check_words_among_numbers(table.parsed(marks))
        # In ARFF only ? is missing, and a nominal attribute has the states that it declares.
        values = parse(table.states, ("?", ""))
        states = states_of(values)
        for column, declared in enumerate(self.declared):
            if declared is not None:
                typed = parse([declared], ())[0]
                is_typed = len({*typed}) == len(typed) and not any(
                    isinstance(v, str) for v in typed
                )
                states[column] = typed if is_typed else list(dict.fromkeys(declared))
                values[column] = values[column] if is_typed else list(table.states[column])
        data = Dataset(renumber(table.codes, values, states), states, table.names)
        data.source = table.source
        return data


def _read(
    path: PathLike,
    selection: Selection,
    header: bool | None,
    skip_rows: object,
    sep: str | None,
    encoding: str | None,
    sheet: str | None,
    like: Vocabulary | None,
    progress: ProgressOption,
) -> _File:
    layout: _core.Layout = {
        "header": optional_flag("header", header),
        "separator": choices.separator_byte(sep),
        "skip_rows": choices.skipped_ranges(skip_rows),
        "earlier": None if like is None else (like.names or (), [*chain(*like.values)]),
    }
    notes: list[str] = []
    with reading(path) as stream, running(None, progress) as runner:
        suffix = without_compression(path).suffix.lower()
        if suffix in containers.ARRAYS:
            array = containers.load_array(stream, suffix, sheet)
            return _part_of_array(array, layout["skip_rows"] or [], selection, str(path))
        content = stream.read()
        if suffix in containers.WORKBOOKS:
            content, notes = containers.workbook_as_csv(content, sheet)
            layout["separator"] = ord(",")
        else:
            containers.check_is_text(content, suffix)
            content = content if encoding is None else choices.as_utf8(content, encoding)
        table = _core.read_table(content, layout, selection, runner)
    if table["encoding"]:
        notes.append(
            f"the text was read as {table['encoding']}; name any other encoding (--encoding)"
        )
    source = Source(
        str(path),
        (*notes, *selection.notes, *table["notes"]),
        bool(selection.notes),
        table["line_runs"],
        columns=selection.chosen,
        counted=selection.counted,
    )
    return _File(table["cells"], table["texts"], table["names"], source, table["declared"])


def _part_of_array(
    array: NDArray[Any], skipped: list[tuple[int, int]], selection: Selection, path: str
) -> _File:
    rows, columns = None, selection(None, array.shape[1], [])
    if skipped:
        is_kept = np.ones(len(array), bool)
        for start, end in skipped:
            is_kept[start:end] = False
        if not len(rows := np.flatnonzero(is_kept)):
            raise InputError("the file has no rows")
        array = array[rows]
    array = array if columns == list(range(array.shape[1])) else array.take(columns, axis=1)
    return _File(
        array, None, None, Source(path, rows=rows, columns=columns, counted=selection.counted)
    )


def _compact(array: NDArray[Any], marks: Collection[str]) -> tuple[NDArray[Any], bool]:
    """An array as bytes if it fits them, and whether it held -1 and +1."""
    if (
        marks
        and (
            gaps := np.isin(array, [n for n in parse([[*marks]])[0] if isinstance(n, int | float)])
        ).any()
    ):
        return np.where(gaps, np.nan, array), False
    if array.dtype.kind in "bu" and array.itemsize == 1:
        return array.view(np.uint8), False
    if (array == -1).any() and (abs(array) == 1).all():
        return (array > 0).view(np.uint8), True
    return small if (small := as_bytes(array)) is not None else array, False


def _array_categories(data: Any) -> Categories:
    if data.array.dtype != np.uint8:
        return Categories.of(data)
    # Small whole numbers are their own codes.
    states = [list(map(str, range(int(largest) + 1))) for largest in data.array.max(axis=0)]
    codes = data.array.view(np.int8) if max(map(len, states)) < 128 else data.array.astype(np.int32)
    table = Categories(codes, states)
    table.source = data.source
    return table


def _declared_spellings(table: Categories, declared: list[list[str] | None]) -> list[list[str]]:
    pairs = list(zip(table.states, declared, strict=True))
    unknown = [() if known is None else {*own} - {*known, "?"} for own, known in pairs]
    if fault := table.describe_first(unknown):
        raise InputError(f"{fault}, which its ARFF attribute does not declare")
    return [spell(own) if known is None else list(own) for own, known in pairs]


def _check_words_among_numbers(data: Dataset) -> Dataset:
    """Refuse a few words in a column of numbers, and remark on more."""
    for column, states in enumerate(data.states):
        # Numbers come first.
        if not states or isinstance(states[0], str) or not isinstance(states[-1], str):
            continue
        is_word, counts = np.array([isinstance(s, str) for s in states]), data.count(column)
        n_words, n_numbers = counts[is_word].sum(), counts[~is_word].sum()
        row = int((data.codes[:, column] >= is_word.argmax()).argmax())
        advice = "if it marks a gap, pass it as missing (--missing)"
        if n_words <= min(n_numbers, max(2, _STRAY_WORDS * (n_words + n_numbers))):
            raise InputError(f"{data.describe(row, column)}, which is not a number; {advice}")
        if n_words <= n_numbers:
            word = states[data.codes[row, column]]
            note = f"{word!r:.40} at {data.place(row, column)} is a state among numbers; {advice}"
            data.source = replace(data.source, notes=(*data.notes, note))
    return data
