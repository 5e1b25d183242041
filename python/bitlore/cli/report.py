"""What a command returns, and the one place that prints it."""

import json
import math
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from bitlore._base import ledger
from bitlore._base.destinations import check_folder
from bitlore._base.files import all_or_nothing
from bitlore._base.memory import memory_limit
from bitlore._base.text import printable
from bitlore.cli import common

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
        record: The files that were read and written, which `run_command` fills in too.
    """

    values: dict[str, Any] | None = None
    table: Callable[[], Iterable[str]] = tuple
    messages: Sequence[str] = ()
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    status: int = 0
    record: ledger.Ledger = field(default_factory=ledger.Ledger)


def run_command(command: ModuleType, options: Namespace) -> Report:
    """Run a command on options that no other run shares, and keep the record of its files."""
    options.notes = []
    with ledger.recording() as record, memory_limit(options.memory_limit):
        if files := command.files(options):
            # For the plan, --json is one more result.
            record.uses_stdout = options.json
            _plan(files, options)
            record.uses_stdout &= not options.json
        try:
            report: Report = command.run(options)
        except KeyboardInterrupt:
            if not (files and record.written):
                raise
            said = f"Results had already been written, such as {next(iter(record.written))}"
            return Report(messages=[said], status=INTERRUPTED)
    report.notes, report.record = options.notes, record
    if report.values is not None:
        report.values["notes"] = options.notes
    if files and record.replaced:
        said = f"This replaced earlier, different results, such as {record.replaced}"
        report.messages = [*report.messages, said]
    return report


def _plan(files: common.Files, options: Namespace) -> None:
    common.plan_outputs(*(getattr(options, key) for key in files.file_options))
    for key in files.outputs.keys() - files.file_options:
        check_folder(getattr(options, key))
    if options.plot:
        common.check_plot(options.plot)


def interrupted(write: Callable[[], Report], message: str) -> Report:
    """Write a partial result, beside any earlier one and never over it."""

    def elsewhere(path: Path, number: int) -> Path:
        return path.with_name(f"interrupted{number}-{path.name}")

    with all_or_nothing(elsewhere) as changes:
        report = write()
    if changes.is_elsewhere:
        first = next(iter(changes.staged))
        report.messages = [f"The earlier results stay. The new ones have names like {first}"]
    return replace(report, messages=[message, *report.messages], status=INTERRUPTED)


def show(report: Report, options: Namespace) -> None:
    """Print a report. A long command also shows parts of its own as they come."""
    record = ledger.current() or report.record
    if not options.json:
        # A result on standard output stays clean for the program that reads it.
        stream = sys.stderr if record.uses_stdout else sys.stdout
        stream.write("".join(f"{line}\n" for line in report.table()))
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
