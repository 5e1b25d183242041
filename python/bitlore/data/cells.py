"""What the text of a cell means, and how a value is spelled as text."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from numbers import Real
from typing import Any
from unicodedata import normalize

from bitlore import _core

MISSING_MARKS = frozenset(_core.MISSING_MARKS)
_TRUTH_VALUES = {"false": False, "true": True}
# These come first among a column's words, so that they are its 0.
_DENIALS = {"no", "n", "non", "nein", "nee", "nej", "nei", "absent", "disagree", "never", "none"}
_WITH_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def is_gap(cell: object) -> bool:
    """Whether a cell in memory is None, NaN, a null or masked."""
    return not isinstance(cell, str) and str(cell) in ("None", "nan", "<NA>", "NaT", "--")


def spell(cells: Iterable[Any]) -> list[str]:
    """The text that each cell would have, had it been written to a file and read back."""
    return _core.canonical_values(
        ["" if is_gap(cell) else normalize("NFC", str(cell)) for cell in cells]
    )


def rank(state: Any) -> tuple[int, Any]:
    """The order of states: numbers, a word that means no, and then other words."""
    if isinstance(state, Real):
        return 0, state
    folded = str(state).casefold()
    return 1 if folded in _DENIALS else 2, (folded, str(state))


def parse(
    columns: Sequence[Sequence[Any]], marks: Collection[str] = MISSING_MARKS
) -> list[list[Any]]:
    """Each column's texts as numbers, truth values or words, with None for a missing mark."""
    has_commas = _has_decimal_commas([text for each in columns for text in each if text])
    return [_without_marks(texts, marks, has_commas) for texts in columns]


def _without_marks(texts: Sequence[Any], marks: Collection[str], has_commas: bool) -> list[Any]:
    values = [_value(text, has_commas) if isinstance(text, str) else text for text in texts]
    words = {value for value in values if isinstance(value, str)}
    gaps = {word for word in words if word.lower() in marks}
    if gaps != words:
        # Among other words, "none" is an answer and "Na" a name.
        gaps = {gap for gap in gaps if gap.lower() != "none" and gap not in ("Na", "Nan", "Null")}
    return [None if value in gaps else value for value in values] if gaps else values


def _value(text: str, has_commas: bool) -> Any:
    try:
        number = float(text.replace(",", ".") if has_commas else text)
    except ValueError:
        return _TRUTH_VALUES.get(text.lower(), text)
    if "_" in text or not math.isfinite(number):
        return text
    return int(text if text.isdecimal() else number) if number.is_integer() else number


def _has_decimal_commas(cells: Sequence[Any]) -> bool:
    """Whether some comma cannot be marking thousands, and no number has a point."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    with_commas = filter(_WITH_COMMA.fullmatch, (text for text in texts if "," in text))
    return not all(map(_THOUSANDS.fullmatch, with_commas)) and not any(
        isinstance(_value(text, False), float) for text in texts if "." in text
    )
