"""Timing calls and commands, and printing figures beside their targets."""

import ctypes
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a small process stands between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def best_time(job: Callable[[], object], repeats: int = 5) -> float:
    def once() -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def peak_megabytes() -> float:
    """This process's own peak so far, on Linux."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def run_call(job: Callable[[], object]) -> Usage:
    """The best time, of one run if it is long, and the memory that the first adds. With glibc."""
    # Memory that earlier calls freed would hide what this one takes.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_megabytes()
    seconds = best_time(job, 1)
    added = peak_megabytes() - before
    return Usage(min(seconds, best_time(job, 3)) if seconds < 0.2 else seconds, added)


def run_command(command: Sequence[object], folder: Path, repeats: int = 1) -> Usage:
    """The wall time and peak memory of the fastest run."""

    def once() -> Usage:
        arguments = [sys.executable, "-S", "-c", _WATCHER, *map(str, command)]
        seconds, memory = subprocess.check_output(arguments, cwd=folder).split()
        return Usage(float(seconds), int(memory) * _BYTES_PER_RSS_UNIT / 1e6)

    return min(once() for _ in range(repeats))


def report(
    name: str, value: float, unit: str, at_least: float | None = None, at_most: float | None = None
) -> None:
    target = ""
    if at_least is not None:
        target = f"at least {at_least:,g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        target = f"at most {at_most:,g}: {'met' if value <= at_most else 'MISSED'}"
    shown = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    print(f"  {name:<62} {shown:>8} {unit:<3} {target}".rstrip(), flush=True)
