"""Run another command on many files, in parallel, and resume where an earlier run stopped."""

import sys
import threading
from argparse import REMAINDER, ArgumentParser, Namespace
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from bitlore._base.cores import n_cores
from bitlore._base.errors import InputError
from bitlore._base.executors import LOST
from bitlore._base.memory import memory_limit, memory_share
from bitlore._base.running import reporting
from bitlore.cli import common
from bitlore.cli.batch.journal import Journal, opened
from bitlore.cli.batch.tasks import COMMANDS, Row, Task, run_task, tasks_for
from bitlore.cli.report import Report, show, to_json

_SOME_FAILED = 1


def add_arguments(parser: common.Parser) -> None:
    parser.usage = (
        "%(prog)s COMMAND FILE... [--out DIR] [--scheduler ADDRESS] [the command's options]"
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=", ".join(COMMANDS))
    parser.add_argument("rest", nargs=REMAINDER, metavar="FILE...", help="its inputs and options")
    _add_own_options(parser)


def _add_own_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, default="batch", metavar="DIR", help="for all results (default: batch)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, not on threads")
    add("--json", action="store_true", help="print one JSON object for each input")
    add("--threads", type=common.count, metavar="T", help="in all, or for each task on a cluster")
    add(
        "--memory-limit",
        type=common.size,
        metavar="BYTES",
        help="in all, or for each task on a cluster",
    )
    add("--quiet", action="store_true", help="no progress bar and no messages")


def files(options: Namespace) -> None:
    """Each task plans its own."""


def run(options: Namespace) -> Report:
    own_parser = common.Parser(prog="bitlore batch", add_help=False, allow_abbrev=False)
    _add_own_options(own_parser)
    _, words = own_parser.parse_known_args(options.rest, options)
    tasks = tasks_for(options.command, words, options.out)
    with opened(options.out, tasks) as journal:
        return _run_tasks(tasks, journal, options)


def _run_tasks(tasks: list[Task], journal: Journal, options: Namespace) -> Report:
    waiting = [task for task in tasks if task.folder not in journal.rows]
    n_kept, n_printed = len(tasks) - len(waiting), 0

    def print_ready() -> None:
        """In the order of the inputs."""
        nonlocal n_printed
        while n_printed < len(tasks) and (row := journal.rows.get(tasks[n_printed].folder)):
            show(Report(row), options)
            n_printed += 1

    print_ready()
    # Rows that are printed to the terminal show the progress themselves.
    is_silent = options.quiet or (options.json and sys.stdout.isatty())
    with (
        reporting(False if is_silent else None, is_one_stage=True) as report,
        _started(waiting, options) as futures,
    ):
        pending = set(futures)
        while pending:
            with suppress(TimeoutError):
                for future in as_completed(set(pending), timeout=0.5):
                    pending.remove(future)
                    journal.add(*_row_and_line(future, futures[future]))
                    print_ready()
            if report:
                n_done = len(waiting) - len(pending)
                report(f"{n_kept + n_done} of {len(tasks)} files", n_done / len(waiting))
    return _summarise([journal.rows[task.folder] for task in tasks], n_kept, journal, options)


def _row_and_line(future: "Future[Row]", task: Task) -> tuple[Row, str]:
    try:
        row = future.result()
        return row, to_json(row)
    # A worker that dies again and again on one input fails only that input.
    except Exception as error:
        row = task.failure(LOST if future.cancelled() else f"{type(error).__name__}: {error}")
        return row, to_json(row)


@contextmanager
def _started(tasks: list[Task], options: Namespace) -> Iterator[dict["Future[Row]", Task]]:
    """Start the tasks, and stop those that are left when the block ends."""
    if not tasks:
        yield {}
        return
    stop = threading.Event()
    with _executor(options, len(tasks)) as (executor, n_threads, n_bytes):
        work = partial(
            run_task, n_threads=n_threads, n_bytes=n_bytes, stop=None if options.scheduler else stop
        )
        futures = {executor.submit(work, task): task for task in tasks}
        try:
            yield futures
        finally:
            for future in futures:
                future.cancel()
            stop.set()


@contextmanager
def _executor(options: Namespace, n_tasks: int) -> Iterator[tuple[Executor, int, int | None]]:
    """Where to run the tasks, and the threads and memory that each may use."""
    if not options.scheduler:
        n_threads = options.threads or n_cores()
        n_workers = min(n_threads, n_tasks)
        with ThreadPoolExecutor(n_workers) as executor:
            with memory_limit(options.memory_limit):
                n_bytes = memory_share(n_workers)
            yield executor, n_threads // n_workers, n_bytes
        return
    try:
        from distributed import Client
    except ModuleNotFoundError:
        message = "--scheduler needs Dask: install bitlore's extra `dask`"
        raise ModuleNotFoundError(message, name="distributed") from None
    try:
        client = Client(options.scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {options.scheduler}: {error}") from None
    with client:
        yield client.get_executor(pure=False), options.threads or 1, options.memory_limit


def _summarise(rows: list[Row], n_kept: int, journal: Journal, options: Namespace) -> Report:
    def named(row: Row, messages: list[str]) -> list[str]:
        file = row["file"]
        return [each if each.startswith(file) else f"{file}: {each}" for each in messages]

    warnings, notes = [], []
    for row in rows:
        warnings += named(row, row.get("warnings", []) if row["ok"] else [row["error"]])
        notes += named(row, row.get("notes", []))
    n_failed = sum(not row["ok"] for row in rows)
    kept = f" ({n_kept} from an earlier run)" if n_kept else ""
    summary = f"{len(rows) - n_failed} of {len(rows)} files done{kept}, {n_failed} failed"
    messages = [*notes, summary] if options.json else notes
    messages.append(f"The rows are in {journal.path}")
    status = _SOME_FAILED if n_failed else 0
    return Report(None, lambda: [summary], messages, warnings, status=status)
