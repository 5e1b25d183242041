"""The options, inputs and outputs that all commands share."""

import os
import re
import threading
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import bitlore
from bitlore._base import ledger
from bitlore._base.arguments import DEFAULT_MAX_HOURS
from bitlore._base.destinations import STDOUT, check_folder, check_replaceable, stream_of
from bitlore._base.errors import InputError
from bitlore._base.memory import byte_count

# What gets one line of explanation, and no traceback.
REPORTED_ERRORS = (bitlore.BitloreError, OSError, ModuleNotFoundError, MemoryError)

# pyplot has one state for all threads.
_plotting = threading.Lock()


class Files(NamedTuple):
    """The options that name a command's input and outputs. Its `files(options)` gives them."""

    input: str
    # What the command always writes, with its name in a batch: "" is the input's folder.
    outputs: dict[str, str]
    # What it writes if asked, besides --save and --plot.
    optional_outputs: tuple[str, ...] = ()

    @property
    def file_options(self) -> list[str]:
        own = [key for key, name in self.outputs.items() if name]
        return list(dict.fromkeys(["plot", "save", *own, *self.optional_outputs]))


class Parser(ArgumentParser):
    # Not in a batch, which sets the input itself.
    takes_input = True

    def add_input(self, name: str, **settings: Any) -> None:
        """Add a positional argument that names the input, or goes with it."""
        if self.takes_input:
            self.add_argument(name, **settings)
        else:
            self.set_defaults(**{name: None})

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__


def size(text: str) -> int:
    try:
        return byte_count("the limit", text)
    except InputError:
        raise ArgumentTypeError(f"expected bytes, such as 500M or 2G, not {text!r}") from None


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number of at least 1, not {text!r}")
    return int(text)


def shape(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d{1,9})[xX,](\d{1,9})", text)):
        raise ArgumentTypeError(f"expected a height and a width, such as 28x28, not {text!r}")
    return int(sides[1]), int(sides[2])


def add_shared_options(parser: ArgumentParser, *, has_plot: bool = True) -> None:
    group = parser.add_argument_group("shared options")
    group.add_argument("--json", action="store_true", help="print one JSON object, not a table")
    group.add_argument("--threads", type=count, metavar="T", help="default: all cores")
    group.add_argument(
        "--memory-limit", type=size, metavar="BYTES", help="default: half of what is free"
    )
    group.add_argument("--seed", type=int, help="for methods that draw random numbers")
    group.add_argument("--quiet", action="store_true", help="no progress bar and no messages")
    parser.set_defaults(plot=None)
    if has_plot:
        group.add_argument("--plot", type=Path, metavar="FILE", help="draw it (.png, .pdf, .svg)")
    group.add_argument("--save", type=Path, metavar="FILE", help="save the result for bitlore.load")


def add_time_limit(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--max-hours",
        type=float,
        default=DEFAULT_MAX_HOURS,
        metavar="H",
        help="refuse a job estimated at more hours on one core (default: %(default)g)",
    )


def run_options(options: Namespace) -> dict[str, Any]:
    progress = getattr(options, "progress", False if options.quiet else None)
    return {"n_threads": options.threads, "progress": progress}


def plan_outputs(*paths: Path | None) -> None:
    """Refuse now what would otherwise fail, or destroy an input, after a long run."""
    record, folders = ledger.current() or ledger.Ledger(), set()
    for path in filter(None, paths):
        if (target := stream_of(path)) is None:
            record.add_output(path)
            check_replaceable(path)
            folders.add(Path(os.path.realpath(path)).parent if path.is_symlink() else path.parent)
        elif target == STDOUT:
            if record.uses_stdout:
                raise InputError(f"{path}: only one result, or --json, can use standard output")
            record.uses_stdout = True
    for folder in folders:
        check_folder(folder)


def check_plot(path: Path) -> None:
    from bitlore.plot import figure_format

    figure_format(path)


def save_and_plot(result: Any, options: Namespace, draw: Callable[[], Any] | None = None) -> None:
    if options.save:
        result.save(options.save)
    if options.plot:
        save_plot(draw or result.plot, options.plot)


def save_plot(draw: Callable[[], Any], path: Path) -> None:
    from matplotlib import pyplot

    from bitlore.plot import save_figure

    with _plotting:
        pyplot.switch_backend("agg")
        figure = draw()
        save_figure(figure, path)
        pyplot.close(figure)


def note_on_success(options: Namespace, message: str) -> None:
    """A remark on the input, held back so that an error stays the only line."""
    options.notes.append(message)
