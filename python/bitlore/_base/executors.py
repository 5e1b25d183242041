"""Spreading one call over an `Executor`."""

import os
import socket
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, Self, TypeAlias, TypeVar

from bitlore._base.errors import BitloreError, InputError
from bitlore._base.memory import chosen_limit, memory_limit

Result = TypeVar("Result")
# From the data that all tasks share, and a task's number, to its result.
Work: TypeAlias = Callable[[Any, int], Result]

LOST = (
    "the executor dropped a task, as it does when it is shut down or its scheduler is lost; "
    "check the cluster, and run this again"
)
_SECONDS_PER_POLL = 0.05
_MOST_KEPT = 4

# By a call's key, the data of the calls that this process has made, and of the last few of others.
_own: dict[str, Any] = {}
_received: dict[str, Any] = {}


@dataclass(frozen=True)
class _Lacking:
    """The answer of a worker that has not got the data."""

    worker: tuple[str, int]


class _Task(NamedTuple):
    work: Work[Any]
    number: int
    # Its place among all that the call has submitted.
    serial: int


class Tasks(Generic[Result]):
    """Tasks on an executor. Those that are left when the block ends are cancelled.

    An executor cannot address its workers. So tasks go without the data that they share, and a
    worker that lacks it says so. That task is sent again with the data, which its worker keeps.
    """

    def __init__(self, executor: Executor, data: Any = None) -> None:
        if not callable(getattr(executor, "submit", None)) or hasattr(executor, "get_executor"):
            raise InputError(
                "executor must be a concurrent.futures.Executor, such as Dask's "
                f"client.get_executor(), not {type(executor).__name__}"
            )
        self._executor, self._data, self._key = executor, data, uuid.uuid4().hex
        self._pending: dict[Future[Result | _Lacking], _Task] = {}
        self._n_submitted = 0
        # For each worker, the serial of the last task that took the data along for it.
        self._supplied: dict[tuple[str, int], int] = {}

    def __enter__(self) -> Self:
        _own[self._key] = self._data
        return self

    def __exit__(self, *_: object) -> None:
        del _own[self._key]
        for future in self._pending:
            future.cancel()

    def submit(self, work: Work[Result], numbers: Iterable[int]) -> None:
        for number in numbers:
            self._send(work, number, with_data=False)

    def poll(self) -> tuple[int, Result] | None:
        """The number and result of one more task, or None after a short wait."""
        done = wait(self._pending, _SECONDS_PER_POLL, FIRST_COMPLETED).done
        # `wait` overlooks a cancelled task that no worker has come to.
        if any(future.cancelled() for future in done or self._pending):
            raise BitloreError(LOST)
        for future in sorted(done, key=lambda future: self._pending[future].serial):
            task, result = self._pending.pop(future), future.result()
            if not isinstance(result, _Lacking):
                return task.number, result
            # The data may be on its way. If it was sent before this task, another worker got it.
            if is_due := task.serial > self._supplied.get(result.worker, -1):
                self._supplied[result.worker] = self._n_submitted
            self._send(task.work, task.number, with_data=is_due)
        return None

    def _send(self, work: Work[Result], number: int, *, with_data: bool) -> None:
        parcel = (self._data,) if with_data else ()
        # Dask would answer an equal task from memory, so the serial sets this one apart.
        job = partial(_run, work, self._key, parcel, chosen_limit(), self._n_submitted)
        try:
            future = self._executor.submit(job, number)
        # Each kind of executor has its own error for being closed.
        except Exception as error:
            raise BitloreError(f"the executor takes no tasks: {error}") from error
        self._pending[future] = _Task(work, number, self._n_submitted)
        self._n_submitted += 1


def _run(
    work: Work[Result], key: str, parcel: tuple[Any, ...], limit: int | None, _: int, number: int
) -> Result | _Lacking:
    if parcel:
        [data] = parcel
        _received[key] = data
        for old in list(_received)[:-_MOST_KEPT]:
            _received.pop(old, None)
    else:
        try:
            data = _own[key] if key in _own else _received[key]
        except KeyError:
            return _Lacking((socket.gethostname(), os.getpid()))
    with memory_limit(limit):
        return work(data, number)
