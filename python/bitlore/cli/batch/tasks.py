"""One input of a batch: the options for it, and its run."""

import hashlib
import json
import os
import threading
from argparse import Namespace
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

import bitlore
from bitlore.cli import common

Row: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class _Form:
    """How a command takes its input, and what it writes unasked."""

    # The words that stand for the input while the options are parsed, and where the input goes.
    placeholder: tuple[str, ...]
    input: str
    # Options that are set for each input. Paths are inside its folder.
    fixed: dict[str, Path | None] = field(default_factory=dict)


_FORMS = {
    "basis": _Form(("_", "1"), "file", {"n": None, "out": Path()}),
    "mcm": _Form(("_", "1"), "file", {"n": None}),
    "infer": _Form(("_",), "model", {"out": Path("result.txt")}),
    "explain": _Form(("_",), "model", {"out": Path("explanation.evid")}),
    "sample": _Form(("_",), "model", {"out": Path("draws.csv")}),
    "art1": _Form(("-t", "_"), "train", {"out": Path()}),
    "art1 --load": _Form((), "test", {"out": Path()}),
    "encode": _Form(("-i", "_"), "input", {"output": Path("encoded.csv")}),
    "btn train": _Form(("_",), "data", {"save": Path("model.bitlore")}),
    "btn predict": _Form(("_",), "data", {"out": Path("predictions.csv")}),
}
COMMANDS = tuple(dict.fromkeys(name.split()[0] for name in _FORMS))
# The options that name a file to write, which every input gets in its own folder.
_OUTPUTS = ("save", "plot", "sweep", "checkpoint")
# The words between `btn` and the input.
_LEADING = {"train": 1, "predict": 2}


@dataclass(frozen=True)
class Task:
    command: str
    # As the user wrote it.
    file: str
    folder: str
    # Changes with the options, and with any file that the command reads.
    key: str
    options: Namespace

    def failure(self, message: str) -> Row:
        return {"file": self.file, "ok": False, "error": message}


def tasks_for(command: str, words: list[str], out: Path) -> list[Task]:
    """A task for each distinct file among the words. The others are the command's options."""
    name, leading = command, []
    if command == "btn":
        if not words or words[0] not in _LEADING:
            raise bitlore.InputError("expected `btn train FILE...` or `btn predict MODEL FILE...`")
        name, leading, words = (
            f"btn {words[0]}",
            words[: _LEADING[words[0]]],
            words[_LEADING[words[0]] :],
        )
    elif command == "art1" and any(word.split("=")[0] == "--load" for word in words):
        name = "art1 --load"
    form, parser = _FORMS[name], common.Parser(prog=f"bitlore {command}")
    import_module(f"bitlore.cli.{command}").add_arguments(parser)
    shared, files = parser.parse_known_args([*leading, *form.placeholder, *words])
    if unknown := [word for word in files if word.startswith("-")]:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if not files:
        parser.error("a batch needs at least one FILE")
    distinct: dict[Path, str] = {}
    for file in files:
        distinct.setdefault(Path(file).absolute(), file)
    return [_task(name, form, shared, file, out) for file in distinct.values()]


def _task(name: str, form: _Form, shared: Namespace, file: str, out: Path) -> Task:
    # Inputs with the same name differ in the hash of their paths.
    folder = (
        out.absolute()
        / f"{Path(file).name[:40]}-{_digest(os.fsencode(Path(file).absolute()).hex())[:8]}"
    )
    given = {key: Path(value).name for key in _OUTPUTS if (value := getattr(shared, key, None))}
    outputs = {key: value and folder / value for key, value in (form.fixed | given).items()}
    values = vars(shared) | {form.input: Path(file)} | outputs
    # A worker elsewhere has another working directory.
    values = {
        key: value.absolute() if isinstance(value, Path) else value for key, value in values.items()
    }
    read = {
        key: _stamp(value)
        for key, value in values.items()
        if isinstance(value, Path) and key not in outputs
    }
    settings = {key: str(value) for key, value in values.items() if not callable(value)}
    key = _digest([bitlore.__version__, name, settings, read])[:16]
    return Task(name.split()[0], file, os.fspath(folder), key, Namespace(**values))


def _stamp(path: Path) -> list[tuple[int, int]]:
    try:
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    except OSError:
        return []


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def run_task(task: Task, n_threads: int, stop: threading.Event | None) -> Row:
    """The object that the command prints with --json, or else what went wrong."""

    def watch(stage: str, fraction: float) -> None:
        # Ctrl-C reaches only the main thread.
        if stop and stop.is_set():
            raise KeyboardInterrupt

    options = Namespace(
        **vars(task.options)
        | {"json": True, "quiet": True, "threads": n_threads, "progress": watch}
    )
    with common.collecting() as printed:
        try:
            import_module(f"bitlore.cli.{task.command}").run(options)
        except common.REPORTED_ERRORS as error:
            as_given = common.describe(error).replace(str(Path(task.file).absolute()), task.file)
            return task.failure(as_given)
    return {"file": task.file, "ok": True} | json.loads(printed[0])  # type: ignore[no-any-return]
