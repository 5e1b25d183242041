"""The finished rows of a batch, on disk as soon as each is there."""

import json
import os
from pathlib import Path

from bitlore._base.errors import InputError
from bitlore._base.files import check_replaceable, write_bytes
from bitlore.cli.batch.tasks import Row, Task


class Journal:
    """A JSON Lines file with at most one row for each input."""

    def __init__(self, path: Path, tasks: list[Task]) -> None:
        """Drop the rows of these tasks that failed or are out of date, and keep all others."""
        check_replaceable(path)
        self.path = path
        keys = {task.folder: task.key for task in tasks}
        # What follows the last line end was cut short by a kill.
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        self.rows: dict[str, Row] = {}
        for number, line in enumerate(lines, 1):
            try:
                row = json.loads(line)
                if row["folder"] not in keys or (row["ok"] and row["key"] == keys[row["folder"]]):
                    self.rows[row["folder"]] = row
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    f"{path}: line {number} is not a row of a batch; choose another --out"
                ) from None
        write_bytes(path, "".join(f"{json.dumps(row)}\n" for row in self.rows.values()).encode())

    def add(self, row: Row, line: str) -> None:
        self.rows[row["folder"]] = row
        with self.path.open("ab") as stream:
            stream.write(f"{line}\n".encode())
            stream.flush()
            os.fsync(stream.fileno())
