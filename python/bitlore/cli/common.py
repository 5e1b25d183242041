"""The options and the printing that all commands share."""

import json
import math
import os
import re
import sys
import threading
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

import bitlore
from bitlore._base.arguments import DEFAULT_MAX_HOURS
from bitlore._base.errors import InputError
from bitlore._base.files import check_replaceable
from bitlore._base.text import printable, table_lines

SHORT_TABLE_ROWS = 20
# What gets one line of explanation, and no traceback.
REPORTED_ERRORS = (bitlore.BitloreError, OSError, ModuleNotFoundError, MemoryError)

_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)
# pyplot has one state for all threads.
_plotting = threading.Lock()


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__


def n_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number of at least 1, not {text!r}")
    return int(text)


def shape(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d{1,9})[xX,](\d{1,9})", text)):
        raise ArgumentTypeError(f"expected a height and a width, such as 28x28, not {text!r}")
    return int(sides[1]), int(sides[2])


def add_header_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--header", action="store_true", default=None, help="the table's first line holds names")
    add("--no-header", action="store_false", dest="header", help="it does not (default: detect)")


def add_data_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="digit lines, CSV, TSV or .npy; also .gz and .xz")
    add("n", type=count, nargs="?", metavar="N", help="keep only the first N columns")
    add_header_options(parser)


def read_data(options: Namespace) -> bitlore.Dataset:
    progress = run_options(options)["progress"]
    data = bitlore.read_data(options.file, options.n, header=options.header, progress=progress)
    if data.has_row_labels:
        note_on_success(
            options, "The unnamed first column was read as row labels, not as a variable."
        )
    return data


def add_shared_options(parser: ArgumentParser, *, has_plot: bool = True) -> None:
    group = parser.add_argument_group("shared options")
    group.add_argument("--json", action="store_true", help="print one JSON object, not a table")
    group.add_argument("--threads", type=count, metavar="T", help="default: all cores")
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
        check_plot(options.plot)


def check_plot(path: Path) -> None:
    from bitlore.plot import figure_format

    figure_format(path)


def check_folder(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"{existing}: is not a folder")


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
    vars(options).setdefault("notes", []).append(message)


def note(options: Namespace, message: str) -> None:
    if not options.quiet:
        sys.stdout.flush()
        print(printable(message), file=sys.stderr)


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Collect what this thread would print as JSON."""
    printed: list[str] = []
    token = _collected.set(printed)
    try:
        yield printed
    finally:
        _collected.reset(token)


def print_json(values: dict[str, Any]) -> None:
    text = json.dumps(values, default=lambda array: array.tolist(), allow_nan=False)
    if (printed := _collected.get()) is None:
        print(text)
    else:
        printed.append(text)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print numbers aligned to the right, and then a last column of text."""
    print(*table_lines(header, rows), sep="\n")


def confusion(
    true: Sequence[Any], predicted: Sequence[Any], known: Sequence[Any]
) -> tuple[list[Any], NDArray[np.intp]]:
    """The known classes and then any others, and the counts by true class and prediction."""
    positions = {name: at for at, name in enumerate(dict.fromkeys([*known, *true]))}
    n = len(positions)
    cells = [n * positions[a] + positions[b] for a, b in zip(true, predicted, strict=True)]
    return list(positions), np.bincount(cells, minlength=n * n).reshape(n, n)


def print_confusion(matrix: ArrayLike, classes: Sequence[object]) -> None:
    """Print counts by true class and prediction, or the commonest mistakes if that is too wide."""
    counts, names = np.asarray(matrix), [printable(str(name), 40) for name in classes]
    if len(names) > SHORT_TABLE_ROWS:
        wrong = np.where(np.eye(len(names), dtype=bool), 0, counts)
        worst = np.argsort(-wrong, axis=None, kind="stable")[
            : min(SHORT_TABLE_ROWS, np.count_nonzero(wrong))
        ]
        pairs = zip(*np.unravel_index(worst, wrong.shape), strict=True)
        print_table(
            ("rows", "true", "taken for"),
            [(str(wrong[a, b]), names[a], names[b]) for a, b in pairs],
        )
        return
    if sum(map(len, names)) > 60:
        header = [f"({at})" for at in range(1, len(names) + 1)]
        names = [f"{number} {name}" for number, name in zip(header, names, strict=True)]
    else:
        header = names
    print("Predictions across, true classes down:")
    print_table(
        (*header, ""), [(*map(str, row), name) for row, name in zip(counts, names, strict=True)]
    )


def finite_or_none(value: float) -> float | None:
    """JSON has no infinity and no NaN."""
    return value if math.isfinite(value) else None
