"""Remarks on the input, which are warnings unless a command collects them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from bitlore._base.errors import InputWarning

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def remark(message: str) -> None:
    if (notes := _notes.get()) is None:
        warnings.warn(message, InputWarning, stacklevel=3)
    else:
        notes.append(message)


@contextmanager
def collecting(notes: list[str]) -> Iterator[None]:
    """Unlike `warnings.catch_warnings`, this takes only the remarks of its own thread."""
    token = _notes.set(notes)
    try:
        yield
    finally:
        _notes.reset(token)
