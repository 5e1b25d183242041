"""Results that wait under temporary names, until all of them take their places or none does."""

import filecmp
import io
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO

from bitlore._base import ledger
from bitlore._base.destinations import STDOUT, check_replaceable, stream_of, temporary_in
from bitlore._base.errors import InputError
from bitlore._base.signals import uninterrupted

# Another run needs far less to put its files in place, so after this the lock is someone else's.
_SECONDS_FOR_LOCK = 10


@dataclass
class Changes:
    """
    Attributes:
        elsewhere: If given, no file is replaced or removed. Where a name is taken, all files get
            the names that this makes of theirs and the first number from 1 that leaves them free.
        staged: From each final name to its temporary file.
        finders: Each lists files of earlier runs, which go unless they are written again.
    """

    elsewhere: Callable[[Path, int], Path] | None = None
    staged: dict[Path, Path] = field(default_factory=dict)
    finders: list[Callable[[], Iterable[Path]]] = field(default_factory=list)
    is_elsewhere: bool = False
    _streams: list[tuple[int | Path, io.BytesIO]] = field(default_factory=list)
    _folders: dict[Path, Path] = field(default_factory=dict)
    _new_folders: list[Path] = field(default_factory=list)

    @contextmanager
    def stage(self, path: Path) -> Iterator[IO[bytes]]:
        # Runs write thousands of small files, so a new name gets no further checks.
        is_taken, folder = os.path.lexists(path), self._resolved(path.parent)
        if (is_taken or path.name == "-") and (target := stream_of(path)) is not None:
            self._streams.append((target, buffer := io.BytesIO()))
            yield buffer
            return
        final = (
            Path(os.path.realpath(path)) if is_taken and path.is_symlink() else folder / path.name
        )
        is_replaced = is_taken and not self.elsewhere and final.exists()
        if is_replaced:
            check_replaceable(path)
            if record := ledger.current():
                record.check_is_no_input(path)
        if final in self.staged:
            raise InputError(f"{path}: two results would share this file; choose another name")
        temporary = self.staged[final] = temporary_in(final.parent)
        with _about(path):
            if not final.parent.is_dir():
                self._new_folders += [up for up in reversed(final.parents) if not up.exists()]
                final.parent.mkdir(parents=True, exist_ok=True)
            with temporary.open("xb") as stream:
                if is_replaced:
                    _copy_access(final.stat(), temporary)
                yield stream

    def _resolved(self, folder: Path) -> Path:
        if folder not in self._folders:
            self._folders[folder] = Path(os.path.realpath(folder))
        return self._folders[folder]

    def commit(self) -> None:
        is_one_step = len(self.staged) == 1 and not self.finders and not self.elsewhere
        with _locked(set() if is_one_step else {final.parent for final in self.staged}):
            stale = self._move_aside(self.elsewhere) if self.elsewhere else self._stale()
            if record := ledger.current():
                record.replaced = record.replaced or self._first_lost(stale, record)
            with uninterrupted():
                self._swap(stale, needs_backups=not is_one_step)
                if record:
                    record.written |= {str(final): final.stat().st_size for final in self.staged}
        for target, buffer in self._streams:
            _send(target, buffer.getvalue())

    def discard(self) -> None:
        with uninterrupted():
            _remove(self.staged.values())
            for folder in reversed(self._new_folders):
                with suppress(OSError):
                    folder.rmdir()

    def _move_aside(self, elsewhere: Callable[[Path, int], Path]) -> list[Path]:
        wanted = self.staged
        for number in count(1):
            if not any(map(os.path.lexists, self.staged)):
                break
            self.staged = {elsewhere(final, number): own for final, own in wanted.items()}
            self.is_elsewhere = True
        return []

    def _stale(self) -> list[Path]:
        found = {
            self._resolved(path.parent) / path.name for find in self.finders for path in find()
        }
        record = ledger.current() or ledger.Ledger()
        stale = [
            p for p in sorted(found - {*self.staged}) if p.is_file() and not record.is_input(p)
        ]
        for path in stale:
            check_replaceable(path)
        return stale

    def _first_lost(self, stale: list[Path], record: ledger.Ledger) -> Path | None:
        for final, temporary in self.staged.items():
            with suppress(OSError):
                if str(final) not in record.written and not filecmp.cmp(final, temporary, False):
                    return final
        return stale[0] if stale else None

    def _swap(self, stale: list[Path], *, needs_backups: bool) -> None:
        backups: list[Path] = []
        undoings: list[Callable[[], object]] = []
        try:
            for final, temporary in [*self.staged.items(), *dict.fromkeys(stale).items()]:
                with _about(final):
                    undo: Callable[[], object] = final.unlink
                    if needs_backups and os.path.lexists(final):
                        backups.append(backup := temporary_in(final.parent))
                        _keep(final, backup)
                        undo = partial(backup.replace, final)
                    if temporary:
                        temporary.replace(final)
                    else:
                        final.unlink()
                undoings.append(undo)
        except BaseException:
            for undo in reversed(undoings):
                with suppress(OSError):
                    undo()
            raise
        finally:
            _remove(backups)


@contextmanager
def _about(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # The temporary name would mean nothing to the user.
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None


def _copy_access(earlier: os.stat_result, path: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(path, earlier.st_uid if os.geteuid() == 0 else -1, earlier.st_gid)
    # Some network drives have no modes.
    with suppress(OSError):
        path.chmod(stat.S_IMODE(earlier.st_mode))


def _keep(path: Path, backup: Path) -> None:
    """Back a file up while it stays in its place."""
    try:
        backup.hardlink_to(path)
    except OSError:
        from shutil import copy2

        copy2(path, backup)


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


def _send(target: int | Path, content: bytes) -> None:
    if target == STDOUT and hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    else:
        with (
            target.open("wb")
            if isinstance(target, Path)
            else os.fdopen(os.dup(target), "wb") as out
        ):
            out.write(content)


@contextmanager
def _locked(folders: set[Path]) -> Iterator[None]:
    """Keep the files of two runs from mixing. A lock on a folder leaves no file behind."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            deadline = time.monotonic() + _SECONDS_FOR_LOCK
            for folder in sorted(folders):
                # Some file systems have no locks.
                with suppress(OSError):
                    stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                    while time.monotonic() < deadline:
                        with suppress(BlockingIOError):
                            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                            break
                        time.sleep(0.01)
        yield
