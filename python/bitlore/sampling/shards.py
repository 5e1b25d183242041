"""The chains of one run, as tasks for an executor."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from bitlore import _core
from bitlore._base.errors import InputError
from bitlore._base.executors import Tasks
from bitlore._base.memory import check_memory
from bitlore._base.running import ProgressOption, reporting, running
from bitlore.graph import FactorGraph
from bitlore.infer.engine import Evidence
from bitlore.sampling.targets import LogProb, Target


@dataclass(frozen=True)
class Chains:
    """What each chain needs to know, in a form that pickles."""

    # The target, its cardinalities, the evidence, and whether it is vectorized.
    target: tuple[FactorGraph | LogProb, Sequence[int], Evidence, bool]
    draws: int
    seed: int
    initial: list[list[int]]
    moves: list[str] | None
    n_threads: int | None

    def draw(self, n_chains: int, executor: Executor, progress: ProgressOption) -> "_core.Drawn":
        """What the core would give for all chains at once."""
        if len(self.initial) not in (0, 1, n_chains):
            raise InputError(f"there are {len(self.initial)} initial states for {n_chains} chains")
        # The chains' own draws, and then all of them together.
        n_bytes = 2.0 * n_chains * self.draws * (4 * len(self.target[1]) + 8)
        check_memory(n_bytes, "the draws", "ask for less")
        done: dict[int, _core.Drawn] = {}
        with Tasks["_core.Drawn"](executor, self) as tasks, reporting(progress) as report:
            tasks.submit(Chains._draw_one, range(n_chains))
            while len(done) < n_chains:
                done.update(filter(None, [tasks.poll()]))
                if report:
                    report("drawing", len(done) / n_chains)
        parts = [done[chain] for chain in range(n_chains)]
        tried, changed = Counter[str](), Counter[str]()
        for name, n_tried, n_changed in (move for part in parts for move in part["moves"]):
            tried[name] += n_tried
            changed[name] += n_changed
        estimates = [value for part in parts for value in part["log_partitions"]]
        return {
            "states": np.concatenate([part["states"] for part in parts]),
            "log_probs": np.concatenate([part["log_probs"] for part in parts]),
            "moves": [(name, tried[name], changed[name]) for name in tried],
            "log_partitions": estimates if len(estimates) == n_chains else [],
            "error": None,
        }

    def _draw_one(self, chain: int) -> "_core.Drawn":
        target, cardinalities, evidence, vectorized = self.target
        is_graph = isinstance(target, FactorGraph)
        source, _ = Target.of(target, None if is_graph else cardinalities, evidence, vectorized)
        initial = self.initial[chain : chain + 1] or self.initial
        with running(self.n_threads) as runner:
            drawn = _core.draw(
                source, self.draws, (chain, 1), self.seed, initial, self.moves, runner
            )
        if drawn["error"] is not None:
            raise drawn["error"]
        return drawn
