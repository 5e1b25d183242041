"""The memory that a call may take."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from bitlore._base.arguments import positive_number
from bitlore._base.cores import unpinned
from bitlore._base.errors import InputError, LimitError
from bitlore._core import Runner

_VARIABLE = "BITLORE_MEMORY_LIMIT"
_SURELY_FREE = 1 << 25
_chosen: ContextVar[int | None] = ContextVar("memory_limit", default=None)


@contextmanager
def memory_limit(n_bytes: float | str | None) -> Iterator[None]:
    """Let each call that this thread makes in the block take so many bytes, such as 2e9 or "2G".

    Otherwise the limit is that in the environment variable BITLORE_MEMORY_LIMIT, or else half of
    the memory that the process can still get. None changes nothing.
    """
    token = _chosen.set(_chosen.get() if n_bytes is None else byte_count("memory_limit", n_bytes))
    try:
        yield
    finally:
        _chosen.reset(token)


def byte_count(name: str, size: float | str) -> int:
    if isinstance(size, str):
        if not (match := re.fullmatch(r"(\d+\.?\d*(?:E\d+)?) ?([KMGT]?)B?", size.upper())):
            raise InputError(f"{name} must be bytes, such as 500M or 2G, not {size!r}")
        size = float(match[1]) * 1000 ** " KMGT".index(match[2] or " ")
    return max(1, int(min(positive_number(name, size), 2**62)))


def chosen_limit() -> int | None:
    """The limit that the user has set, if any."""
    text = os.environ.get(_VARIABLE)
    return _chosen.get() or (byte_count(_VARIABLE, text) if text else None)


def memory_share(n_jobs: int) -> int:
    """The limit for each of some jobs that run side by side."""
    with unpinned():
        return max(1, Runner(None, None, chosen_limit()).memory_limit() // n_jobs)


def check_memory(n_bytes: float, what: str, remedy: str, *, most: int | None = None) -> None:
    """Refuse `what` if it is past the limit, which unless the user chose it is at most `most`."""
    if not (limit := chosen_limit()):
        if n_bytes <= _SURELY_FREE:
            return
        limit = min(memory_share(1), most or sys.maxsize)
    if n_bytes > limit:
        raise LimitError(
            f"{what} would take {n_bytes:.1e} bytes, and the limit is {limit}; {remedy}, or raise "
            "memory_limit (see bitlore.memory_limit, or --memory-limit)"
        )
