"""What a command returns, and the one place that prints it."""

import json
import math
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bitlore._base.text import printable

SHORT_TABLE_ROWS = 20
INTERRUPTED = 130


@dataclass
class Report:
    """The outcome of a command.

    Attributes:
        values: The object that --json prints, if any. It may hold arrays.
        table: Makes the lines that are printed without --json.
        messages: For standard error, such as where the results are. --quiet hides them.
        warnings: For standard error even with --quiet, as the answer may be wrong.
        notes: The remarks on the input, which `run_command` fills in.
        status: The exit status. With `INTERRUPTED`, the rest describes a partial result.
    """

    values: dict[str, Any] | None = None
    table: Callable[[], Iterable[str]] = tuple
    messages: Sequence[str] = ()
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    status: int = 0


def run_command(run: Callable[[Namespace], Report], options: Namespace) -> Report:
    """Run a command on options that no other run shares, and give its report their notes."""
    options.notes = []
    report = run(options)
    report.notes = options.notes
    if report.values is not None:
        report.values["notes"] = options.notes
    return report


def show(report: Report, options: Namespace) -> None:
    """Print a report. A long command also shows parts of its own as they come."""
    if not options.json:
        sys.stdout.write("".join(f"{line}\n" for line in report.table()))
    elif report.values is not None:
        print(to_json(report.values))
    sys.stdout.flush()
    for warning in report.warnings:
        complain(warning)
    for line in () if options.quiet else (*report.messages, *report.notes):
        print(printable(line), file=sys.stderr)


def complain(message: str) -> None:
    print(f"bitlore: {printable(message)}", file=sys.stderr)


def to_json(values: dict[str, Any]) -> str:
    return json.dumps(values, default=lambda array: array.tolist(), allow_nan=False)


def finite_or_none(value: float) -> float | None:
    """JSON has no infinity and no NaN."""
    return value if math.isfinite(value) else None
