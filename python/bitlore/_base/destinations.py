"""What an output's name stands for, and whether it can be written."""

import os
import stat
from pathlib import Path

from bitlore._base.errors import InputError

STDOUT = 1
_MOST_LINKS = 40


def stream_of(path: Path) -> int | Path | None:
    """The descriptor, pipe or device that a name stands for. These are never replaced."""
    if str(path) == "-":
        return STDOUT
    # /dev/stdout leads to a descriptor, and from there on to whatever the shell opened.
    link = path
    for _ in range(_MOST_LINKS):
        if link.name.isdecimal() and os.path.realpath(link.parent) == os.path.realpath("/dev/fd"):
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return path if path.is_fifo() or path.is_char_device() else None


def check_replaceable(path: Path) -> None:
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return
    if not stat.S_ISREG(mode):
        raise InputError(f"{path}: cannot be replaced, as it is not a plain file")
    # A rename would get past the protection, and so would the superuser.
    may_write = mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    if not (may_write and os.access(path, os.W_OK)):
        raise InputError(f"{path}: this file is write-protected; choose another name")


def check_folder(folder: Path) -> None:
    """Refuse a folder in which no file can be made. It need not exist yet."""
    existing = next(up for up in (folder, *folder.absolute().parents) if os.path.lexists(up))
    if not existing.is_dir() or str(folder) == "-":
        raise InputError(f"{folder if existing.is_dir() else existing}: is not a folder")
    # Only trying tells of quotas, access lists and read-only mounts.
    probe = temporary_in(existing)
    try:
        probe.touch()
    except OSError as error:
        raise InputError(f"{existing}: cannot write in this folder ({error.strerror})") from None
    finally:
        if probe.exists():
            probe.unlink()


def temporary_in(folder: Path) -> Path:
    return folder / f".bitlore-{os.urandom(8).hex()}.tmp"
