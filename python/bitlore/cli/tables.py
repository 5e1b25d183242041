"""The options for data files, and reading them as the commands do."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bitlore
from bitlore._base.files import about
from bitlore.cli import class_column, common
from bitlore.data.converting import matched
from bitlore.data.vocabulary import OTHER_WIDTH

_CHOICES = ("columns", "drop", "keep", "skip_rows", "sep", "encoding", "missing", "sheet")


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def _rows(text: str) -> int | list[int]:
    if not all(word.isdecimal() for word in _words(text.removesuffix(","))):
        raise ArgumentTypeError(f"expected a number of rows, or a list such as 1,2, not {text!r}")
    return [int(word) for word in _words(text) if word] if "," in text else int(text)


def _add_reading_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading", "By default the file decides.").add_argument
    add("--header", action="store_true", default=None, help="the table's first line holds names")
    add("--no-header", action="store_false", dest="header", help="it does not")
    for flag, metavar, text in (
        ("--columns", "A,B", "read only these columns: names, or indices from 0"),
        ("--drop", "A,B", "leave these columns out"),
        ("--keep", "A,B", "read these even if they look like row labels"),
        ("--missing", "M,N", "more marks of a missing value, such as --missing=-9,refused"),
    ):
        add(flag, type=_words, action="extend", metavar=metavar, help=text)
    add("--skip-rows", type=_rows, metavar="N", help="the first N rows, or a list from 0: 1,2")
    add("--sep", metavar="C", help="the character between cells, or tab or space")
    add("--encoding", metavar="NAME", help="of the text, such as cp1250")
    add("--sheet", metavar="NAME", help="of a workbook; or the array in a .mat or .npz file")
    add("--ignore-case", action="store_true", default=None, help="Aa and aa are one value")
    add("--match-case", action="store_false", dest="ignore_case", help="they are two")


def add_data_options(parser: common.Parser) -> None:
    add = parser.add_input
    add("file", type=Path, metavar="FILE", help="text, ARFF, .xlsx, .mat, .npy or .npz; or -")
    add("n", type=common.count, nargs="?", metavar="N", help="keep only the first N columns")
    _add_reading_options(parser)


def add_table_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-s",
        "--class-column",
        nargs="?",
        const="+1",
        metavar="COLUMN",
        help="the column of classes: 1 is the first (the default), -1 the last; or its name",
    )
    _add_reading_options(parser)


def chooses_cells(options: Namespace) -> bool:
    return any(getattr(options, name) is not None for name in _CHOICES)


def _reading_options(options: Namespace) -> dict[str, Any]:
    given = {name: getattr(options, name) for name in (*_CHOICES, "header", "ignore_case")}
    return given | {"progress": common.run_options(options)["progress"]}


def _remark(options: Namespace, path: Path, notes: Sequence[str]) -> None:
    for note in notes:
        common.note_on_success(options, f"{path}: {note}.")


def read_data(options: Namespace, *, keeps_empty_rows: bool = False) -> bitlore.Dataset:
    data = bitlore.read_data(options.file, options.n, **_reading_options(options))
    _remark(options, options.file, data.notes)
    return data if keeps_empty_rows else data.without_empty_rows()


def note_states(options: Namespace, basis: bitlore.Basis) -> None:
    """Say what the numbers in the results stand for."""
    if basis.states:
        lists = "; ".join(", ".join(map(str, own)) for own in dict.fromkeys(basis.states))
        _remark(options, options.file, [f"the states from 0 up stand for {lists:.200}"])


def read_categories(
    path: Path, options: Namespace, like: bitlore.Vocabulary | None
) -> bitlore.Categories:
    """A file with all its rows, and with any column that -s names."""
    reading = _reading_options(options)
    reading.update(keep=[*(options.keep or ()), *class_column.requested(options)], like=like)
    table = bitlore.read_categories(path, **reading)
    if table.names and options.header is None:
        _remark(options, path, [f"the columns are named {', '.join(table.names):.60}"])
    _remark(options, path, table.notes)
    return table


def encode(
    table: bitlore.Categories, vocabulary: bitlore.Vocabulary, options: Namespace
) -> tuple[NDArray[np.uint8], int]:
    """The table as bits, and how many of its values the vocabulary lacks."""
    table = matched(table, vocabulary.names, len(vocabulary.values), OTHER_WIDTH)
    with about(table.path or "", bitlore.LimitError):
        bits = vocabulary.encode(table)
    n_unseen = table.codes.size - int(np.count_nonzero(bits))
    if n_unseen:
        row, column = divmod(int(vocabulary.indices(table).argmin()), table.shape[1])
        first = table.describe(row, column)
        common.note_on_success(
            options, f"Values unseen in training, which set no bit: {n_unseen}. {first}."
        )
    return bits, n_unseen
