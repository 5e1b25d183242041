"""The column of classes: which one it is, and taking it out of a table."""

import re
from argparse import Namespace
from typing import Any

from numpy.typing import NDArray

from bitlore._base.errors import InputError
from bitlore.cli import common
from bitlore.data.categories import Categories


def requested(options: Namespace) -> list[int | str]:
    """What -s names, as the reader's options name a column. The original encoder's 0 is none."""
    if (text := options.class_column) and re.fullmatch(r"[+-]?[0-9]+", text):
        return [number - (number > 0)] if (number := int(text)) else []
    return [text] if text else []


def find(table: Categories, options: Namespace, inputs: tuple[str, ...] | None) -> int | None:
    """The column that -s means. A file of just a model's `inputs` has none."""
    if not (text := options.class_column) or (inputs and table.names == inputs):
        return None
    names, counted, places = table.names or (), table.source.counted, table.source.columns or ()
    wanted = next(iter(requested(options)), None)
    readings: list[int | None] = [at for at, name in enumerate(names) if name == text]
    if isinstance(wanted, str):
        readings = readings or [at for at, n in enumerate(names) if n.casefold() == text.casefold()]
    elif wanted is None:
        readings.append(None)
    elif -len(counted) <= wanted < len(counted) and counted[wanted] in places:
        # A number with a sign is always a place.
        readings = [places.index(counted[wanted]), *(readings if text.isdecimal() else ())]
    if len({*readings}) == 1:
        return readings[0]
    if not readings:
        is_name = isinstance(wanted, str)
        found = "no column has that name" if is_name else f"the rows have {len(counted)} columns"
        raise InputError(f"{table.path}: -s is {repr(text) if is_name else text}, but {found}")
    choices = (
        "+0 for no classes"
        if at is None
        else f"{places[at] - counted.start + 1:+} for the column named {names[at]!r}"
        for at in readings[:3]
    )
    raise InputError(f"{table.path}: -s {text} is unclear; give -s {', or '.join(choices)}")


def describe(table: Categories, column: int) -> str:
    name = f" ({table.names[column]!r})" if table.names else ""
    return f"column {(table.source.columns or range(table.shape[1]))[column] + 1}{name}"


def split(
    table: Categories, column: int | None, options: Namespace, *, is_training: bool
) -> tuple[Categories, NDArray[Any] | None]:
    """The attributes and the classes. Outside training, rows may have the empty class."""
    if column is None:
        return table, None
    if table.shape[1] == 1:
        raise InputError(f"{table.path}: the rows have no column but the class")
    attributes, classes = table.split(column)
    common.note_on_success(options, f"{table.path}: the classes are in {describe(table, column)}.")
    if (is_empty := classes == "").any():
        fault = f"{table.locate(int(is_empty.argmax()), column)}: the class is empty"
        if is_training:
            raise InputError(fault)
        common.note_on_success(options, f"{fault}. Rows without a class: {is_empty.sum()}.")
    return attributes, classes
