"""One input of a batch: the options for it, and its run."""

import hashlib
import json
import os
import threading
from argparse import Namespace
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

import bitlore
from bitlore._base.errors import InputError
from bitlore.cli import common
from bitlore.cli.report import INTERRUPTED, run_command

Row: TypeAlias = dict[str, Any]


COMMANDS = ("basis", "mcm", "infer", "explain", "sample", "art1", "encode", "btn")


class _OptionsParser(common.Parser):
    takes_input = False


@dataclass(frozen=True)
class Task:
    command: str
    # As the user wrote it.
    file: str
    folder: str
    # Changes with the options and the version.
    key: str
    options: Namespace

    @property
    def name(self) -> str:
        """The command, with its action if it has several."""
        action = getattr(self.options, "action", None)
        return self.command + (action.__name__.replace("_", " ") if action else "")

    def row(self, ok: bool, values: dict[str, Any]) -> Row:
        own = {"command": self.name, "folder": self.folder, "key": self.key}
        return {"file": self.file, "ok": ok, **values, **own}

    def failure(self, message: str, notes: Sequence[str] = ()) -> Row:
        return self.row(False, {"error": message, "notes": list(notes)})


def tasks_for(command: str, words: list[str], out: Path) -> list[Task]:
    """A task for each distinct file among the words. The others are the command's options."""
    module = import_module(f"bitlore.cli.{command}")
    parser = _OptionsParser(prog=f"bitlore {command}")
    module.add_arguments(parser)
    shared, files = parser.parse_known_args(words)
    if unknown := [word for word in files if word.startswith("-")]:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if not files:
        parser.error("a batch needs at least one FILE")
    distinct: dict[Path, str] = {}
    for file in files:
        distinct.setdefault(Path(file).absolute(), file)
    tasks = [_task(command, module.files(shared), shared, file, out) for file in distinct.values()]
    # Each task guards its own inputs, but knows nothing of the others'.
    owners = {Path(os.path.realpath(task.folder)): task.file for task in tasks}
    for file in distinct.values():
        if owner := next(filter(None, map(owners.get, Path(os.path.realpath(file)).parents)), None):
            raise InputError(f"{file}: lies among the results of {owner}; choose another --out")
    return tasks


def _task(command: str, files: common.Files, shared: Namespace, file: str, out: Path) -> Task:
    # Inputs with the same name differ in the hash of their paths.
    folder = (
        out.absolute()
        / f"{Path(file).name[:40]}-{_digest(os.fsencode(Path(file).absolute()).hex())[:8]}"
    )
    optional = ("save", "plot", *files.optional_outputs)
    given = {key: path.name for key in optional if (path := getattr(shared, key))}
    outputs = {key: folder / name for key, name in (files.outputs | given).items()}
    values = vars(shared) | {files.input: Path(file)} | outputs
    # A worker elsewhere has another working directory.
    values = {
        key: value.absolute() if isinstance(value, Path) else value for key, value in values.items()
    }
    settings = {key: str(value) for key, value in values.items() if not callable(value)}
    key = _digest([bitlore.__version__, command, settings])[:16]
    return Task(command, file, os.fspath(folder), key, Namespace(**values))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def run_task(task: Task, n_threads: int, n_bytes: int | None, stop: threading.Event | None) -> Row:
    """The object that the command prints with --json, or else what went wrong."""

    def watch(stage: str, fraction: float) -> None:
        # Ctrl-C reaches only the main thread.
        if stop and stop.is_set():
            raise KeyboardInterrupt

    def as_given(message: str) -> str:
        return message.replace(str(Path(task.file).absolute()), task.file)

    options = copy(task.options)
    options.quiet, options.threads, options.progress = True, n_threads, watch
    options.memory_limit = n_bytes
    try:
        report = run_command(import_module(f"bitlore.cli.{task.command}"), options)
    except common.REPORTED_ERRORS as error:
        return task.failure(as_given(common.describe(error)), [*map(as_given, options.notes)])
    if report.status == INTERRUPTED:
        raise KeyboardInterrupt
    files = {"read": report.record.read, "written": report.record.written}
    return task.row(
        True, {**(report.values or {}), "notes": [*map(as_given, report.notes)], **files}
    )
