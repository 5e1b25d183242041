"""The record of every file that a command reads and writes."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bitlore._base.errors import InputError

_current: ContextVar["Ledger | None"] = ContextVar("ledger", default=None)


@dataclass
class Ledger:
    """
    Attributes:
        read: The whole path and the `stamp` of each file that was read or looked for.
        written: The whole path and the size of each result.
        replaced: An earlier file whose content is gone, if there is one.
        uses_stdout: Whether a result goes to standard output.
    """

    read: dict[str, Any] = field(default_factory=dict)
    written: dict[str, int] = field(default_factory=dict)
    replaced: Path | None = None
    uses_stdout: bool = False
    _inputs: set[object] = field(default_factory=set)
    _outputs: set[object] = field(default_factory=set)

    def add_input(self, path: Path) -> None:
        self.read[str(path.absolute())] = stamp(path)
        # Standard input may be redirected from a file.
        self._inputs.add(own := _identity(0 if str(path) == "-" else path))
        _refuse(path, own in self._outputs)

    def add_output(self, path: Path) -> None:
        """Promise a result, so that a clash is refused before the work."""
        own = _identity(path)
        _refuse(path, own in self._inputs or own in self._outputs)
        self._outputs.add(own)

    def is_input(self, path: Path) -> bool:
        return _identity(path) in self._inputs

    def check_is_no_input(self, path: Path) -> None:
        _refuse(path, self.is_input(path))


def _refuse(path: Path, is_taken: bool) -> None:
    if is_taken:
        raise InputError(f"{path}: the command already uses this file; choose another name")


def _identity(path: Path | int) -> object:
    """The same for all names of a file."""
    with suppress(OSError):
        if (status := os.stat(path)).st_ino:  # noqa: PTH116
            return status.st_dev, status.st_ino
    return path if isinstance(path, int) else os.path.realpath(path)


def stamp(path: Path) -> list[Any] | None:
    """What changes with a file, or with the files in a folder."""
    with suppress(OSError):
        if stat.S_ISDIR((status := path.stat()).st_mode):
            return sorted(file.name for file in path.iterdir() if file.is_file())
        # A copy can keep the time of the last write, but not that of the last change.
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return None


def current() -> Ledger | None:
    """The running command's ledger. Calls from Python have none."""
    return _current.get()


def note_input(path: Path) -> None:
    if ledger := current():
        ledger.add_input(path)


@contextmanager
def recording() -> Iterator[Ledger]:
    token = _current.set(ledger := Ledger())
    try:
        yield ledger
    finally:
        _current.reset(token)
