"""Spreading one call over an `Executor`."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import Generic, Self, TypeVar

from bitlore._base.errors import InputError

Result = TypeVar("Result")

_SECONDS_PER_POLL = 0.05


class Tasks(Generic[Result]):
    """Tasks on an executor. Those that are left when the block ends are cancelled."""

    def __init__(self, executor: Executor) -> None:
        if not callable(getattr(executor, "submit", None)) or hasattr(executor, "get_executor"):
            raise InputError(
                "executor must be a concurrent.futures.Executor, such as Dask's "
                f"client.get_executor(), not {type(executor).__name__}"
            )
        self._executor = executor
        self._pending: dict[Future[Result], int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for future in self._pending:
            future.cancel()

    def submit(self, work: Callable[[int], Result], numbers: Iterable[int]) -> None:
        for number in numbers:
            self._pending[self._executor.submit(work, number)] = number

    def poll(self) -> tuple[int, Result] | None:
        """The number and result of one more task, or None after a short wait."""
        for future in wait(self._pending, _SECONDS_PER_POLL, FIRST_COMPLETED).done:
            return self._pending.pop(future), future.result()
        return None
