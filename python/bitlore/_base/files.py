"""Opening files: compressed ones for reading, and all-or-nothing writing."""

import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitlore._base.errors import BitloreError, InputError

PathLike: TypeAlias = str | os.PathLike[str]

_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {".gz": gzip.compress, ".xz": lzma.compress}
_XZ_BLOCK = 1 << 16
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
# Any separator that a reader may choose, and what would start a comment.
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]|^#')


def without_compression(path: PathLike) -> Path:
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSORS else path


@contextmanager
def about(subject: PathLike, kind: type[BitloreError] = BitloreError) -> Iterator[None]:
    """Put a name, such as a file's, before the errors of the block."""
    try:
        yield
    except kind as error:
        raise type(error)(f"{subject}: {error}") from None


@contextmanager
def reading(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file, decompressed if its name says so, or standard input for "-".

    Errors in the block get the file's name.
    """
    _check_name(path)
    with about(path):
        try:
            with _open(path) as stream:
                yield stream
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise InputError(str(getattr(error, "strerror", None) or error)) from None


def _open(path: PathLike) -> AbstractContextManager[Any]:
    if os.fspath(path) == "-":
        return nullcontext(sys.stdin.buffer if sys.stdin else io.BytesIO())
    suffix = Path(path).suffix.lower()
    if suffix == ".xz":
        with Path(path).open("rb") as file:
            return io.BytesIO(b"".join(_xz_blocks(file)))
    return gzip.open(path) if suffix == ".gz" else Path(path).open("rb")


def _xz_blocks(file: IO[bytes]) -> Iterator[bytes]:
    """All streams. `lzma.open` ends without a word at padding between two, or at a damaged one."""
    decompressor, block = lzma.LZMADecompressor(), b""
    while block or (block := file.read(_XZ_BLOCK)):
        if decompressor.eof:
            if not (block := block.lstrip(b"\0")):
                continue
            decompressor = lzma.LZMADecompressor()
        yield decompressor.decompress(block)
        block = decompressor.unused_data
    if not decompressor.eof:
        raise EOFError("the compressed file ended before its end-of-stream marker")


@dataclass
class _Changes:
    new_folders: list[Path] = field(default_factory=list)
    # From each final name to its temporary file.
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
        for final, temporary in changes.renames.items():
            temporary.replace(final)
        for stale in set(changes.removals) - changes.renames.keys():
            stale.unlink(missing_ok=True)
    except BaseException:
        for undo in [path.unlink for path in changes.renames.values()] + [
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
        if final in changes.renames:
            raise InputError(f"{path}: two results would share this file; choose another name")
        changes.renames[final] = temporary
        try:
            if not final.parent.is_dir():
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


def remove_unless_rewritten(path: Path) -> None:
    with all_or_nothing() as changes:
        changes.removals.append(path.parent.resolve() / path.name)
