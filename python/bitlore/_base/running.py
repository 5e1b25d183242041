"""The `n_threads` and `progress` arguments of long calls."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TypeAlias

from bitlore._base.arguments import optional_count
from bitlore._base.cores import unpinned
from bitlore._base.memory import chosen_limit
from bitlore._core import Runner

ProgressOption: TypeAlias = bool | Callable[[str, float], object] | None

_SECONDS_BEFORE_BAR = 1.0
_SECONDS_BETWEEN_DRAWINGS = 0.04


@contextmanager
def running(n_threads: int | None, progress: ProgressOption = False) -> Iterator[Runner]:
    """Yield the runner that core calls take, and clear the progress bar afterwards."""
    n_threads = optional_count("n_threads", n_threads)
    with unpinned(), reporting(progress) as report:
        yield Runner(n_threads, report, chosen_limit())


@contextmanager
def reporting(
    progress: ProgressOption, *, is_one_stage: bool = False
) -> Iterator[Callable[[str, float], object] | None]:
    """Yield what to call with a stage and its fraction, if anyone watches.

    With `is_one_stage`, a new text, such as one with the latest loss, starts no new stage.
    """
    if callable(progress):
        yield progress
    elif progress or (progress is None and _is_watched()):
        bar = _Bar(is_one_stage)
        try:
            yield bar.update
        finally:
            bar.clear()
    else:
        yield None


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class _Bar:
    """One line on standard error, redrawn after a carriage return, which notebooks follow too."""

    def __init__(self, is_one_stage: bool = False) -> None:
        self._stage_started = self._updated = monotonic()
        self._next_drawing = self._updated + _SECONDS_BEFORE_BAR
        self._is_one_stage = is_one_stage
        self._stage: str | None = None
        self._width = 0

    def update(self, stage: str, fraction: float) -> None:
        now = monotonic()
        if stage != self._stage and not self._is_one_stage:
            self._stage, self._stage_started = stage, self._updated
        self._updated = now
        if now >= self._next_drawing:
            self._next_drawing = now + _SECONDS_BETWEEN_DRAWINGS
            self._draw(stage, fraction, now - self._stage_started)

    def _draw(self, stage: str, fraction: float, elapsed: float) -> None:
        # Imported here, since most calls end before they need a bar.
        from datetime import timedelta

        from rich.console import Console
        from rich.progress_bar import ProgressBar

        left = timedelta(seconds=round(elapsed * (1 / fraction - 1))) if fraction else "-:--:--"
        console = Console(stderr=True, force_jupyter=False)
        # A line that wraps cannot be redrawn.
        text = f"{stage} {fraction:4.0%}, {left} left "[: console.width - 2]
        bar_width = max(1, min(30, console.width - len(text) - 1))
        with console.capture() as bar:
            console.print(ProgressBar(total=1, completed=fraction, width=bar_width), end="")
        self._write(text + bar.get())
        self._width = len(text) + bar_width

    def clear(self) -> None:
        if self._width:
            self._write("")

    def _write(self, line: str) -> None:
        print(f"\r{' ' * self._width}\r{line}", end="", file=sys.stderr, flush=True)
