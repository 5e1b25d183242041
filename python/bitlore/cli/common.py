"""The options and the printing that all commands share."""

import json
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bitlore._arguments import DEFAULT_MAX_HOURS
from bitlore._files import check_replaceable
from bitlore._text import printable
from bitlore.errors import InputError

SHORT_TABLE_ROWS = 20


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number of at least 1, not {text!r}")
    return int(text)


def add_shared_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("shared options")
    group.add_argument("--json", action="store_true", help="print one JSON object, not a table")
    group.add_argument("--threads", type=count, metavar="T", help="default: all cores")
    group.add_argument("--seed", type=int, help="for methods that draw random numbers")
    group.add_argument("--quiet", action="store_true", help="no progress bar and no messages")
    group.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw the result (.png, .pdf, .svg)"
    )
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
    return {"n_threads": options.threads, "progress": False if options.quiet else None}


def check_outputs(options: Namespace, *inputs: Path | None, out: Path | None = None) -> None:
    """Refuse now what would otherwise fail, or destroy an input, after a long run."""
    outputs = [path for path in (options.plot, options.save, out) if path]
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in outputs:
        if os.path.realpath(path) in taken:
            raise InputError(f"{path}: the command already uses this file; choose another name")
        taken.add(os.path.realpath(path))
        check_replaceable(path)
        check_folder(path.parent)
    if options.plot:
        from bitlore.plot import figure_format

        figure_format(options.plot)


def check_folder(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"{existing}: is not a folder")


def save_and_plot(result: Any, options: Namespace) -> None:
    if options.save:
        result.save(options.save)
    if options.plot:
        from matplotlib import pyplot

        from bitlore.plot import save_figure

        pyplot.switch_backend("agg")
        figure = result.plot()
        save_figure(figure, options.plot)
        pyplot.close(figure)


def note(options: Namespace, message: str) -> None:
    if not options.quiet:
        sys.stdout.flush()
        print(printable(message), file=sys.stderr)


def print_json(values: dict[str, Any]) -> None:
    print(json.dumps(values, default=lambda array: array.tolist(), allow_nan=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print numbers aligned to the right, and then a last column of text."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for *numbers, text in (header, *rows):
        print(*map(str.rjust, numbers, widths), printable(text), sep="  ")
