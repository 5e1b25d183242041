"""The passes of a search, split into shards for an executor."""

from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitlore import _core
from bitlore._base.executors import Tasks
from bitlore._base.running import running

Operators: TypeAlias = list[list[int]]
Job: TypeAlias = tuple[Operators, int, Operators, Operators, bool]
# What all shards share: the words of the packed rows, their width, and their weights.
Rows: TypeAlias = tuple[NDArray[np.uint64], int, NDArray[np.uint64] | None]


@dataclass
class Shards:
    """The core calls `start` for each pass, and then `poll` until it has every shard's basis."""

    tasks: Tasks[Operators]
    count: int
    n_threads: int | None

    def start(self, job: Job) -> None:
        work = partial(_score, job, self.n_threads, self.count)
        self.tasks.submit(work, range(self.count))

    def poll(self) -> Operators | None:
        done = self.tasks.poll()
        return None if done is None else done[1]


def _score(job: Job, n_threads: int | None, count: int, rows: Rows, index: int) -> Operators:
    words, width, weights = rows
    # Dask may hand over arrays that are not aligned, which a copy is.
    bits = _core.Bits(words.copy(), width)
    weights = None if weights is None else weights.copy()
    with running(n_threads) as runner:
        return _core.score_shard(bits, weights, job, (index, count), runner)
