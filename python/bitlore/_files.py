"""Opening files: compressed ones for reading, and all-or-nothing writing."""

import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeAlias

from bitlore.errors import BitloreError, InputError

PathLike: TypeAlias = str | os.PathLike[str]

_DECOMPRESSORS: dict[str, Callable[[Path, str], Any]] = {".gz": gzip.open, ".xz": lzma.open}
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {".gz": gzip.compress, ".xz": lzma.compress}


def without_compression(path: PathLike) -> Path:
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path


@contextmanager
def about(subject: PathLike, kind: type[BitloreError] = BitloreError) -> Iterator[None]:
    """Put a name, such as a file's, before the errors of the block."""
    try:
        yield
    except kind as error:
        raise type(error)(f"{subject}: {error}") from None


@contextmanager
def reading(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file, decompressed if its name says so. Errors in the block get the file's name."""
    _check_name(path)
    with about(path):
        try:
            with _DECOMPRESSORS.get(Path(path).suffix.lower(), open)(Path(path), "rb") as stream:
                yield stream
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise InputError(str(getattr(error, "strerror", None) or error)) from None


@dataclass
class _Changes:
    new_folders: list[Path] = field(default_factory=list)
    # From each temporary file to its final name.
    renames: dict[Path, Path] = field(default_factory=dict)
    removals: list[Path] = field(default_factory=list)


_changes: ContextVar[_Changes | None] = ContextVar("changes", default=None)


@contextmanager
def all_or_nothing() -> Iterator[_Changes]:
    """Hold back the files written in the block until it ends, and drop them all if it fails."""
    if (changes := _changes.get()) is not None:
        yield changes
        return
    changes = _Changes()
    token = _changes.set(changes)
    try:
        yield changes
        for temporary, final in changes.renames.items():
            temporary.replace(final)
        for stale in set(changes.removals) - set(changes.renames.values()):
            stale.unlink(missing_ok=True)
    except BaseException:
        for undo in [path.unlink for path in changes.renames] + [
            folder.rmdir for folder in reversed(changes.new_folders)
        ]:
            with suppress(OSError):
                undo()
        raise
    finally:
        _changes.reset(token)


def check_replaceable(path: PathLike) -> None:
    _check_name(path)
    if Path(path).exists() and not Path(path).is_file():
        raise InputError(f"{path}: cannot be replaced, as it is not a plain file")


def _check_name(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file's name, not {type(path).__name__}")


@contextmanager
def writing(path: PathLike) -> Iterator[IO[bytes]]:
    """Write under a temporary name and then rename, so that an earlier file stays whole."""
    check_replaceable(path)
    final = Path(os.path.realpath(path))
    temporary = final.with_name(f".bitlore-{os.urandom(8).hex()}.tmp")
    with all_or_nothing() as changes:
        if final in changes.renames.values():
            raise InputError(f"{path}: two results would share this file; choose another name")
        changes.renames[temporary] = final
        try:
            changes.new_folders += [up for up in reversed(final.parents) if not up.exists()]
            final.parent.mkdir(parents=True, exist_ok=True)
            with temporary.open("xb") as stream:
                yield stream
        except OSError as error:
            # The temporary name would mean nothing to the user.
            raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write a whole file, compressed if its name says so."""
    with writing(path) as stream:
        stream.write(_COMPRESSORS.get(Path(path).suffix.lower(), bytes)(content))


def remove_unless_rewritten(path: Path) -> None:
    with all_or_nothing() as changes:
        changes.removals.append(path.parent.resolve() / path.name)
