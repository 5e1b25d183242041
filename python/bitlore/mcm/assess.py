"""How far to trust the best model: refits on parts of the rows, and on shuffled columns."""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import closing
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitlore._base.arguments import optional_count, positive_count, stream_seed
from bitlore._base.cores import n_cores
from bitlore._base.errors import InputError, InputWarning, LimitError
from bitlore._base.memory import memory_limit, memory_share
from bitlore._base.running import ProgressOption, reporting
from bitlore.data.converting import Table, as_dataset
from bitlore.data.dataset import Dataset
from bitlore.mcm.assessment import MCMAssessment
from bitlore.mcm.frames import kind_of
from bitlore.mcm.model import MCM
from bitlore.mcm.resampling import (
    N_FOLDS,
    Blocks,
    Design,
    Indices,
    distinct_rows,
    positions_in,
    split_trials,
)
from bitlore.mcm.search import best_mcm, fit_mcm, is_repeat
from bitlore.mcm.weights import weighted_rows

N_RESAMPLES = 20
_MOST_RESAMPLES = 100_000
_N_SHUFFLES = 2
_FEW_TRIALS = 10
# With no effort at all, refits stop at worse optima than the model's, and halve its support.
_SHARE_OF_EFFORT = 0.25
_SECONDS_PER_POLL = 0.05
_OF_STATES = ("n_states", "missing")
_WEIGHTS = ("weights", "survey_weights")

Floats: TypeAlias = NDArray[np.float64]
# It takes the `n_threads` and `progress` of its searches.
Task: TypeAlias = Callable[[dict[str, Any]], Any]


def assess_mcm(
    X: Table,
    blocks: Blocks = None,
    seed: "int | np.random.Generator | None" = None,
    *,
    n_resamples: int = N_RESAMPLES,
    n_threads: int | None = None,
    progress: ProgressOption = None,
    **options: Any,
) -> MCMAssessment:
    """Find the best model, and say how far its groups can be trusted.

    The search is repeated on resamples, each of which is four fifths of the rows and is scored on
    the other fifth. It is also repeated with each column shuffled by itself.

    Args:
        X: The table, as for `best_mcm`.
        blocks: The trials of an experiment: a label for each row, the name of the column that
            holds those, or the number of rows in each trial. Trials are then resampled and held
            out whole, and a shuffle takes each cell from the same position in another trial.
        seed: For the resamples and the shuffles.
        n_resamples: More give a finer support, and take longer.
        n_threads: As for `best_mcm`, like `progress`. The result does not depend on it.
        options: The other arguments of `best_mcm`. The repeated searches take no `initial`, and
            a quarter of the `effort`.

    Raises:
        InputError: If the data or an argument is not valid.
        LimitError: As for `best_mcm`, or for over 100,000 resamples.
    """
    if (n_resamples := positive_count("n_resamples", n_resamples)) < N_FOLDS:
        raise InputError(f"n_resamples must be at least {N_FOLDS}, not {n_resamples}")
    if n_resamples > _MOST_RESAMPLES:
        raise LimitError(f"n_resamples is over the limit of {_MOST_RESAMPLES:,}")
    n_threads, stream = optional_count("n_threads", n_threads), stream_seed(seed)
    data, trials = split_trials(as_dataset(X).parsed(), blocks)
    model = best_mcm(data, n_threads=n_threads, progress=progress, **options)
    model._kind = kind_of(X)
    design = _design(data, trials, model, options)
    notes = _remarks(design, blocks, len(data))
    for note in notes:
        warnings.warn(note, InputWarning, stacklevel=2)

    refits = _Refits(design, model, options, stream)
    tasks: list[Task] = [partial(refits.shuffle, number) for number in range(_N_SHUFFLES)]
    tasks += [partial(refits.resample, number) for number in range(n_resamples)]
    memberships, sums = [], np.zeros((2, len(design.weights)))
    with closing(_in_order(tasks, n_threads, progress)) as results:
        shuffled = np.mean([next(results) for _ in range(_N_SHUFFLES)], axis=0)
        for groups, held, gains in results:
            memberships.append(groups)
            sums += held * gains[design.patterns], held
    held_out_gain, held_out_error = design.mean_and_error(sums[0] / sums[1])
    return MCMAssessment(
        model,
        memberships=np.array(memberships, np.int32),
        held_out_gain=held_out_gain,
        held_out_error=held_out_error,
        shuffled_gain=float(shuffled[0]),
        shuffled_gains=shuffled[1:],
        n_blocks=None if trials is None else design.n_units,
        notes=[*model.notes, *notes],
    )


def _design(data: Dataset, trials: Indices | None, model: MCM, options: dict[str, Any]) -> Design:
    data = copy(data)
    # So that the source of the rows that are kept gives their places in this table.
    data.source = replace(data.source, rows=np.arange(len(data)))
    kept, weights = weighted_rows(data, *map(options.get, _WEIGHTS), None)  # type: ignore[call-arg]
    weights = np.ones(len(kept)) if weights is None else weights
    table, patterns = distinct_rows(model._matched(kept)[0])
    patterns, positions = patterns[weights > 0], np.zeros(np.count_nonzero(weights), np.intp)
    if trials is not None:
        rows = np.asarray(kept.source.rows)[weights > 0]
        positions, trials = positions_in(trials)[rows], np.unique_inverse(trials[rows])[1]
    weights = weights[weights > 0]
    # A respondent is one observation, whatever the sampling weight.
    is_survey = options.get("survey_weights") is not None
    copies = np.ones(len(weights), np.int64) if is_survey else np.ceil(weights).astype(np.int64)
    weights *= model.n_rows / weights.sum()
    design = Design(table, patterns, weights, copies, trials, positions)
    if design.n_units < 2:
        units = "rows" if trials is None else "blocks"
        raise InputError(f"resampling needs at least 2 {units}, but there is only 1")
    if trials is not None and np.bincount(positions).max() < 2:
        raise InputError("no two blocks have a row that counts at the same position")
    return design


def _remarks(design: Design, blocks: Blocks, n_rows: int) -> list[str]:
    notes = []
    if isinstance(blocks, int | np.integer) and (rest := n_rows % int(blocks)):
        notes.append(f"the last block has only {rest:,} of {blocks:,} rows; check the length")
    if design.trials is not None and design.n_units < _FEW_TRIALS:
        notes.append(f"with only {design.n_units} blocks, the resamples differ little")
    return notes


@dataclass
class _Refits:
    """The searches after the first. Each draws from its own stream, so their order is free."""

    design: Design
    model: MCM
    options: dict[str, Any]
    stream: int

    def resample(self, number: int, run: dict[str, Any]) -> tuple[Indices, Floats, Floats]:
        """Each column's group, each row's held-out share, and each pattern's gain."""
        design, n = self.design, len(self.model.variables)
        split, fold = divmod(number, design.n_folds)
        held = design.held_out(fold, np.random.default_rng([self.stream, 0, split]))
        # No row is drawn twice: to the evidence, a repeated row would look like structure.
        # Rows of weight 0 stay in the table, so that the refit knows all the states.
        table, kept = design.table, design.weights * (1 - held)
        weights = np.bincount(design.patterns, kept, len(table)).astype(np.float64, copy=False)
        groups, gains = np.full(n, -1), np.zeros(len(table))
        if max(map(len, self.model.operators)) == 1 and self.options.get("basis", "auto") == "auto":
            # Looking for parities would take half of the time, though all the rows showed none.
            run = run | {"basis": "original"}
        if weights.sum() >= 1 and (found := self._search(table, weights, run)).groups:
            for group, columns in enumerate(found.groups):
                groups[list(columns)] = group
            alone = self._fit(table, weights, [[column] for column in range(n)], "original", run)
            threads = run["n_threads"]
            gains = found.log_prob(table, n_threads=threads)
            gains -= alone.log_prob(table, n_threads=threads)
        return groups, held, gains

    def shuffle(self, number: int, run: dict[str, Any]) -> Floats:
        """The best gain per row on shuffled columns, and then that of each of the groups."""
        model = self.model
        table, weights = self.design.shuffled(np.random.default_rng([self.stream, 1, number]))
        weights *= max(1, 1 / weights.sum())
        basis = model.basis if model._is_rewritten else "original"
        same = np.maximum(self._fit(table, weights, model.components, basis, run).gains, 0)
        best = max(self._search(table, weights, run).gains.sum(), same.sum())
        return np.asarray(np.append(best, same) / weights.sum())

    def _search(self, table: Dataset, weights: Floats, run: dict[str, Any]) -> MCM:
        # A start that was found on all the rows would have seen those that are held out.
        left_out = (*_WEIGHTS, "n_rows", "initial")
        options = {key: value for key, value in self.options.items() if key not in left_out}
        options["effort"] = _SHARE_OF_EFFORT * options.get("effort", 1)
        return best_mcm(table, weights=weights, **options | run)

    def _fit(
        self, table: Dataset, weights: Floats, components: Any, basis: Any, run: dict[str, Any]
    ) -> MCM:
        options = {key: value for key, value in self.options.items() if key in _OF_STATES}
        options |= {"prior": self.model.prior, "n_threads": run["n_threads"]}
        return fit_mcm(table, components, basis, weights=weights, **options)


def _in_order(
    tasks: Sequence[Task], n_threads: int | None, progress: ProgressOption
) -> Generator[Any, None, None]:
    """Run tasks side by side and yield their results. Closing this stops those that run."""
    n_threads = min(n_threads or n_cores(), n_cores())
    n_workers, is_stopped = min(n_threads, len(tasks)), threading.Event()

    def check(*_: object) -> None:
        if is_stopped.is_set():
            raise CancelledError

    def run(task: Task) -> Any:
        is_repeat.set(True)
        with memory_limit(n_bytes):
            return task({"n_threads": n_threads // n_workers, "progress": check})

    pool, n_bytes = ThreadPoolExecutor(n_workers), memory_share(n_workers)
    try:
        futures = deque(pool.submit(run, task) for task in tasks)
        with reporting(progress) as report:
            while futures:
                # Short waits, since not every system lets Ctrl-C end a long one.
                if wait([futures[0]], _SECONDS_PER_POLL).done:
                    yield futures.popleft().result()
                if report:
                    report("resampling and shuffling", 1 - len(futures) / len(tasks))
    finally:
        is_stopped.set()
        pool.shutdown(cancel_futures=True)
