"""The finished rows of a batch, on disk as soon as each is there."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bitlore._base.destinations import check_folder, check_replaceable
from bitlore._base.errors import InputError
from bitlore._base.files import write_bytes
from bitlore._base.ledger import stamp
from bitlore.cli.batch.tasks import Row, Task


class Journal:
    """A JSON Lines file with at most one row for each input."""

    def __init__(self, path: Path, tasks: list[Task]) -> None:
        """Drop the rows of these tasks that failed or are out of date, and keep all others."""
        check_replaceable(path)
        self.path, by_folder = path, {task.folder: task for task in tasks}
        # What follows the last line end was cut short by a kill.
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        self.rows: dict[str, Row] = {}
        # For each task, what the same command made of data that has changed since.
        self._stale: dict[str, list[str]] = {}
        for number, line in enumerate(lines, 1):
            try:
                task = by_folder.get((row := json.loads(line))["folder"])
                if task is None or (row["ok"] and row["key"] == task.key and _is_current(row)):
                    self.rows[row["folder"]] = row
                elif row["ok"] and row.get("command") == task.name and not _has_same_inputs(row):
                    self._stale[task.folder] = list(row["written"])
            except (ValueError, KeyError, TypeError, AttributeError):
                raise InputError(
                    f"{path}: line {number} is not a row of a batch; choose another --out"
                ) from None
        write_bytes(path, "".join(f"{json.dumps(row)}\n" for row in self.rows.values()).encode())

    def add(self, row: Row, line: str) -> None:
        self.rows[folder := row["folder"]] = row
        for path in self._stale.get(folder, ()) if row["ok"] else ():
            is_used = path in row["written"] or path in map(os.path.realpath, row["read"])
            if not is_used and Path(os.path.realpath(folder)) in Path(path).resolve().parents:
                with suppress(OSError, InputError):
                    check_replaceable(Path(path))
                    Path(path).unlink()
        with self.path.open("ab") as stream:
            stream.write(f"{line}\n".encode())
            stream.flush()
            os.fsync(stream.fileno())


def _has_same_inputs(row: Row) -> bool:
    return all(stamp(Path(path)) == then for path, then in row["read"].items())


def _is_current(row: Row) -> bool:
    sizes = ((stamp(Path(path)) or [None])[0] for path in row["written"])
    return list(sizes) == list(row["written"].values()) and _has_same_inputs(row)


@contextmanager
def opened(folder: Path, tasks: list[Task]) -> Iterator[Journal]:
    """The journal of a folder, which no other batch may use meanwhile."""
    from filelock import FileLock, Timeout

    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # Unlike a lock on the folder, this holds among the machines of a cluster.
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder}: another batch is at work here; choose another --out") from None
    with lock:
        yield Journal(folder / "results.jsonl", tasks)
