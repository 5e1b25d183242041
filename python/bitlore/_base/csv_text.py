"""Writing CSV."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
# Any separator that a reader may choose, and what would start a comment.
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]|^#')


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """CSV in which text stays text in a spreadsheet."""
    return "".join(",".join(map(csv_cell, row)) + "\n" for row in rows).encode()


def csv_cell(value: object) -> str:
    text = str(value)
    if not isinstance(value, str):
        return text
    # A spreadsheet would run it as a formula.
    if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def bit_lines(bits: NDArray[np.uint8]) -> bytes:
    """Rows of 0 and 1 as CSV."""
    # The low byte of each pair is the digit, and the high one what follows it.
    pairs = np.add(bits, ord("0") + 256 * ord(","), dtype="<u2")
    pairs[:, -1] -= 256 * (ord(",") - ord("\n"))
    return pairs.tobytes()
