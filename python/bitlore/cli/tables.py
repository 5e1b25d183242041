"""The options and the reading that `art1`, `btn` and `encode` share."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bitlore
from bitlore._base.files import about
from bitlore.cli import common


def add_table_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-s",
        "--class-column",
        nargs="?",
        const="1",
        metavar="COLUMN",
        help="the column of classes: 1 is the first (the default), -1 the last; or its name",
    )
    common.add_header_options(parser)
    add = parser.add_argument
    add("--ignore-case", action="store_true", default=None, help="Aa and aa are one value")
    add("--match-case", action="store_false", dest="ignore_case", help="they are two")


def read_table(
    path: Path, options: Namespace, like: bitlore.Vocabulary | None = None
) -> tuple[bitlore.Categories, NDArray[Any] | None]:
    """A file's attributes, and its classes if the options name their column."""
    progress = common.run_options(options)["progress"]
    table = bitlore.read_categories(
        path,
        options.header,
        ignore_case=options.ignore_case,
        like=like,
        progress=progress,
    )
    if table.names and options.header is None:
        common.note_on_success(
            options, f"{path}: the columns are named {', '.join(table.names):.60}"
        )
    if table.has_row_labels:
        common.note_on_success(options, f"{path}: the unnamed first column was read as row labels.")
    column = options.class_column
    with suppress(TypeError, ValueError):
        column = int(column)
    # There are no classes for the original encoder's 0, nor in a file of just the attributes.
    if not column or (like and like.names and table.names == like.names):
        return table, None
    position = column - (column > 0) if isinstance(column, int) else column
    with about(path):
        if isinstance(column, int) and abs(column) > table.shape[1]:
            raise bitlore.InputError(f"-s is {column}, but the rows have {table.shape[1]} columns")
        attributes, classes = table.split(position)
        if attributes.shape[1] == 0:
            raise bitlore.InputError("the rows have no column but the class")
    check_classes(table, position, classes)
    return attributes, classes


def check_classes(table: bitlore.Categories, position: int | str, classes: NDArray[Any]) -> None:
    """Refuse an empty cell in the table's column of classes."""
    if (is_empty := classes == "").any():
        at = position if isinstance(position, int) else (table.names or ()).index(position)
        place = table.locate(int(is_empty.argmax()), at % table.shape[1])
        raise bitlore.InputError(f"{place}: the class is empty")


def encode(
    table: bitlore.Categories, vocabulary: bitlore.Vocabulary, options: Namespace
) -> tuple[NDArray[np.uint8], int]:
    """The table as bits, and how many of its values the vocabulary lacks."""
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
