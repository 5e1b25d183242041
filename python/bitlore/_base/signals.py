"""Letting a program tidy up when it is asked to end."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

_ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def uninterrupted() -> AbstractContextManager[None]:
    """Hold back Ctrl-C and requests to end until the block is over."""
    return _deferred([signal.SIGINT, *_ENDING], lambda: None)


def ending_as_interrupt() -> AbstractContextManager[None]:
    """Turn a signal that would end the process into Ctrl-C, and obey it after the block."""

    def interrupt() -> None:
        raise KeyboardInterrupt

    return _deferred([n for n in _ENDING if signal.getsignal(n) == signal.SIG_DFL], interrupt)


@contextmanager
def _deferred(numbers: Iterable[int], meanwhile: Callable[[], None]) -> Iterator[None]:
    caught: list[int] = []

    def handle(number: int, _: object) -> None:
        caught.append(number)
        meanwhile()

    # Only the main thread gets signals, and a handler that Python did not set cannot be put back.
    is_main = threading.current_thread() is threading.main_thread()
    earlier = {n: own for n in numbers if is_main and (own := signal.getsignal(n)) is not None}
    try:
        for number in earlier:
            signal.signal(number, handle)
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        for number in sorted({*caught}, reverse=True):
            signal.raise_signal(number)
