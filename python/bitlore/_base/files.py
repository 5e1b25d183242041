"""Opening files: compressed ones for reading, and all-or-nothing writing."""

import gzip
import io
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeAlias

from bitlore._base import ledger
from bitlore._base.changes import Changes
from bitlore._base.errors import BitloreError, InputError
from bitlore._base.signals import ending_as_interrupt

PathLike: TypeAlias = str | os.PathLike[str]

_COMPRESSORS: dict[str, Callable[[], Any]] = {
    ".gz": partial(zlib.compressobj, 9, wbits=16 + zlib.MAX_WBITS),
    ".xz": lzma.LZMACompressor,
}
_BLOCK = 1 << 16
_changes: ContextVar[Changes | None] = ContextVar("changes", default=None)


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
def reading(path: PathLike, *, is_input: bool = True) -> Iterator[IO[bytes]]:
    """Open a file, decompressed if its name says so, or standard input for "-".

    Errors in the block get the file's name. A command never replaces an input.
    """
    _check_name(path)
    if is_input:
        ledger.note_input(Path(path))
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
    while block or (block := file.read(_BLOCK)):
        if decompressor.eof:
            if not (block := block.lstrip(b"\0")):
                continue
            decompressor = lzma.LZMADecompressor()
        yield decompressor.decompress(block)
        block = decompressor.unused_data
    if not decompressor.eof:
        raise EOFError("the compressed file ended before its end-of-stream marker")


@contextmanager
def all_or_nothing(elsewhere: Callable[[Path, int], Path] | None = None) -> Iterator[Changes]:
    """Hold back the files written in the block until it ends, and drop them all if it fails.

    With `elsewhere`, the new files give way to earlier ones, as `Changes` describes.
    """
    if (changes := _changes.get()) is not None:
        yield changes
        return
    token = _changes.set(changes := Changes(elsewhere))
    with ending_as_interrupt():
        try:
            yield changes
            changes.commit()
        except BaseException:
            changes.discard()
            raise
        finally:
            _changes.reset(token)


def _check_name(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file's name, not {type(path).__name__}")


@contextmanager
def writing(path: PathLike) -> Iterator[IO[bytes]]:
    """Write under a temporary name and then rename, so that an earlier file stays whole."""
    _check_name(path)
    with all_or_nothing() as changes, changes.stage(Path(path)) as stream:
        yield stream


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write a whole file, compressed if its name says so."""
    with writing(path) as stream:
        if (new_compressor := _COMPRESSORS.get(Path(path).suffix.lower())) is None:
            stream.write(content)
            return
        # Ctrl-C is noticed between blocks.
        compressor = new_compressor()
        for start in range(0, len(content), _BLOCK):
            stream.write(compressor.compress(content[start : start + _BLOCK]))
        stream.write(compressor.flush())


def remove_unless_rewritten(find: Callable[[], Iterable[Path]]) -> None:
    """Remove an earlier run's files. `find` lists them at the moment when the new ones appear."""
    with all_or_nothing() as changes:
        changes.finders.append(find)
