"""The options of the readers, checked: how a file is laid out, and which columns to take."""

import codecs
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, TypeAlias

from bitlore._base.arguments import whole_number
from bitlore._base.errors import InputError
from bitlore.data.cells import MISSING_MARKS, spell
from bitlore.data.variables import Variable

Columns: TypeAlias = Variable | Iterable[Variable] | None
_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", r"\s+": " "}


def listed(value: Any) -> list[Any]:
    """A list of one or several things."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def separator_byte(sep: object) -> int | None:
    if sep is None:
        return None
    symbol = _SEPARATOR_NAMES.get(sep, sep) if isinstance(sep, str) else ""
    if len(symbol) != 1 or not symbol.isascii() or symbol.isdigit() or symbol in '"\r\n\0':
        raise InputError(f"sep must be one character such as ';', or 'tab' or 'space', not {sep!r}")
    return ord(symbol)


def skipped_ranges(skip_rows: object) -> list[tuple[int, int]] | None:
    if skip_rows is None:
        return None
    if isinstance(skip_rows, Iterable):
        return [(row, row + 1) for row in sorted({whole_number("skip_rows", n) for n in skip_rows})]
    return [(0, count)] if (count := whole_number("skip_rows", skip_rows)) else []


def as_utf8(content: bytes, encoding: str) -> bytes:
    try:
        return codecs.decode(content, encoding).encode()
    except (LookupError, TypeError, AttributeError):
        raise InputError(f"encoding must be a name such as 'cp1252', not {encoding!r}") from None
    except ValueError as error:
        raise InputError(f"the text is not in the encoding {encoding} ({error})") from None


def missing_marks(missing: object) -> tuple[set[str], frozenset[str]]:
    """The user's marks, and the usual ones unless the user's list is complete."""
    own = {mark.lower() for mark in spell(listed(missing))}
    is_complete = missing is not None and (not own or "" in own)
    return own, frozenset([""]) if is_complete else MISSING_MARKS


@dataclass
class Selection:
    """Picks a file's columns once they are known, and remembers which it left out."""

    n_columns: int | None
    columns: Columns
    drop: Columns
    keep: Columns
    # The names of a training file, whose columns are kept even if they look like labels.
    known: Sequence[str] = ()
    chosen: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    counted: range = range(0)

    def __call__(self, names: list[str] | None, width: int, labels: list[int]) -> list[int]:
        self.counted = range(bool(names and labels[:1] == [0] and not names[0]), width)
        dropped, kept = self._find(self.drop, names), []
        for column in listed(self.keep):
            # A test file need not have the column of classes.
            with suppress(InputError):
                kept += self._find(column, names)
        if self.columns is not None:
            self.chosen, labels = self._find(self.columns, names), []
            self.chosen += [column for column in kept if column not in self.chosen]
        else:
            known = {*kept, *dropped, *(at for at in labels if names and names[at] in self.known)}
            labels = [column for column in labels if column not in known]
            self.chosen, dropped = list(range(width)), [*dropped, *labels]
        if left_out := {*dropped}:
            self.chosen = [column for column in self.chosen if column not in left_out]
        if not 0 < (self.n_columns or len(self.chosen)) <= len(self.chosen):
            wanted = self.n_columns or "any"
            raise InputError(f"cannot keep {wanted} columns: the table has {len(self.chosen)}")
        del self.chosen[self.n_columns or width :]
        for column in labels:
            name = f" ({names[column]!r})" if names and names[column] else ""
            self.notes.append(
                f"column {column + 1}{name} was left out, as it holds row labels: its values are "
                "distinct, like identifiers"
            )
        return self.chosen

    def _find(self, wanted: Columns, names: list[str] | None) -> list[int]:
        counted, found = self.counted, []
        places: dict[str, list[int]] = {}
        for at, name in enumerate(names if names and wanted is not None else ()):
            places.setdefault(name.casefold(), []).append(at)
        for column in listed(wanted):
            if isinstance(column, str) and (alike := places.get(column.casefold())):
                exact = [at for at in alike if names and names[at] == column] or alike
                if len(exact) > 1:
                    raise InputError(f"several columns are named {column!r}; give its index")
                found += exact
                continue
            is_number = isinstance(column, Integral) or str(column).removeprefix("-").isdecimal()
            if (
                not is_number
                or isinstance(column, bool)
                or not -len(counted) <= int(column) < len(counted)
            ):
                among = ", ".join(names) if names else "unnamed"
                raise InputError(
                    f"there is no column {column!r}; the {len(counted)} are {among:.200}"
                )
            found.append(counted[int(column)])
        return list(dict.fromkeys(found))
