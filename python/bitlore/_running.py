"""The `n_threads` and `progress` arguments of long calls."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TypeAlias

from bitlore._arguments import optional_count
from bitlore._core import Runner

ProgressOption: TypeAlias = bool | Callable[[str, float], object] | None

_SECONDS_BEFORE_BAR = 1.0


@contextmanager
def running(n_threads: int | None, progress: ProgressOption = False) -> Iterator[Runner]:
    """Yield the runner that core calls take, and clear the progress bar afterwards."""
    n_threads = optional_count("n_threads", n_threads)
    if callable(progress):
        yield Runner(n_threads, progress)
    elif progress or (progress is None and _is_watched()):
        bar = _Bar()
        try:
            yield Runner(n_threads, bar.update)
        finally:
            bar.clear()
    else:
        yield Runner(n_threads, None)


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class _Bar:
    """One line on standard error, redrawn after a carriage return, which notebooks follow too."""

    def __init__(self) -> None:
        self._started = self._stage_started = self._updated = monotonic()
        self._stage: str | None = None
        self._width = 0

    def update(self, stage: str, fraction: float) -> None:
        now = monotonic()
        if stage != self._stage:
            self._stage, self._stage_started = stage, self._updated
        self._updated = now
        if now - self._started >= _SECONDS_BEFORE_BAR:
            self._draw(stage, fraction, now - self._stage_started)

    def _draw(self, stage: str, fraction: float, elapsed: float) -> None:
        # Imported here, since most calls end before they need a bar.
        from datetime import timedelta

        from rich.console import Console
        from rich.progress_bar import ProgressBar

        left = timedelta(seconds=round(elapsed * (1 / fraction - 1))) if fraction else "-:--:--"
        text = f"{stage} {fraction:4.0%}, {left} left "
        console = Console(stderr=True, force_jupyter=False)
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
