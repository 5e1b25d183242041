"""Exact answers about one factor graph."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from numbers import Real
from typing import Any, NamedTuple, Self, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from bitlore import _core
from bitlore._base.arguments import (
    DEFAULT_MAX_HOURS,
    optional_count,
    positive_number,
    stream_seed,
    whole_number,
)
from bitlore._base.errors import ImpossibleEvidenceError, InputError, LimitError
from bitlore._base.memory import byte_count, check_memory
from bitlore._base.running import ProgressOption, running
from bitlore._saving import SavedValue
from bitlore.data.variables import Variable
from bitlore.graph.model import FactorGraph
from bitlore.infer.results import Assignment, Explanation, Floats, Marginals

# From a variable to a state's index or name, or to a likelihood for each state.
Evidence: TypeAlias = Mapping[Any, Any] | None
# Several of those, or a row of states for each set, with -1 where a variable is not observed.
EvidenceSets: TypeAlias = Sequence[Evidence] | NDArray[np.integer]


class Cost(NamedTuple):
    """What all marginals will take.

    Attributes:
        width: One less than the most variables in a contraction.
        work: The products in one sweep over the tree of contractions.
        peak_memory: The bytes of tables that one thread holds at the peak.
        slices: The parts that the work is cut into, to save memory.
        seconds: An estimate of the time on one core.
    """

    width: int
    work: float
    peak_memory: int
    slices: int
    seconds: float


class Inference(SavedValue):
    """Exact inference in a graph as it is now. One engine can serve many threads.

    Evidence maps each variable to a state, or to a likelihood for each state. Variables and states
    go by index or by name. A query raises `ImpossibleEvidenceError` if the evidence has probability
    0, and `LimitError` if it would take too long.

    Args:
        memory_limit: The bytes that a query's tables may take; by default, as for
            `bitlore.memory_limit`. A larger query is cut into slices.
        n_threads: By default, all cores. No result depends on it.
        max_hours: Refuse a query that is estimated at more hours than this on one core.
        progress: As for `best_basis`.
    """

    def __init__(
        self,
        graph: FactorGraph,
        memory_limit: float | str | None = None,
        n_threads: int | None = None,
        *,
        max_hours: float = DEFAULT_MAX_HOURS,
        progress: ProgressOption = None,
    ) -> None:
        if not isinstance(graph, FactorGraph):
            raise InputError(
                f"expected a FactorGraph, as read_model gives, not {type(graph).__name__}"
            )
        self.graph = FactorGraph._wrap(graph._core.copy())
        # Saving must not see factors that were added to `self.graph` later.
        self._snapshot = FactorGraph._wrap(graph._core.copy())
        self._memory_limit = None
        if memory_limit is not None:
            self._memory_limit = byte_count("memory_limit", memory_limit)
        self._max_hours = positive_number("max_hours", max_hours)
        self.n_threads = optional_count("n_threads", n_threads)
        self.progress = progress
        self._core = _core.Engine(self.graph._core, self._memory_limit, self._max_hours)

    def cost(self, evidence: Evidence = None) -> Cost:
        """Plan all marginals, and say what they will take."""
        with self._running() as runner:
            return Cost(*self._core.cost(evidence_dict(evidence), runner))

    @overload
    def log_partition(self, evidence: Evidence = None) -> float: ...
    @overload
    def log_partition(self, evidence: EvidenceSets) -> Floats: ...
    def log_partition(self, evidence: Evidence | EvidenceSets = None) -> float | Floats:
        """The log of the total mass that agrees with the evidence: -inf if that is impossible.

        For a Bayesian network, this is the log-probability of the evidence. A batch gives an array.
        """
        with self._running() as runner:
            if isinstance(evidence, Sequence | np.ndarray):
                return self._core.batch(self._as_sets(evidence), False, runner)[0]
            return self._core.log_partition(evidence_dict(evidence), runner)

    def marginals(self, evidence: Evidence | EvidenceSets = None) -> Marginals:
        """Every variable's distribution given the evidence.

        A list of evidence, or an array with -1 for what is unobserved, runs as a parallel batch.
        """
        with self._running() as runner:
            if not isinstance(evidence, Sequence | np.ndarray):
                log_partition, probabilities = self._core.marginals(evidence_dict(evidence), runner)
                return Marginals(self.graph.variables, probabilities, log_partition)
            log_partitions, rows = self._core.batch(self._as_sets(evidence), True, runner)
        if len(impossible := np.flatnonzero(log_partitions == -np.inf)):
            raise ImpossibleEvidenceError(
                f"evidence set {impossible[0]} is impossible, one of {len(impossible)} that are; "
                "log_partition gives -inf for each of them"
            )
        shape = (len(log_partitions), sum(self.graph.cardinalities))
        return Marginals(self.graph.variables, rows.reshape(shape), log_partitions)

    def joint(self, variables: Iterable[Variable], evidence: Evidence = None) -> Floats:
        """The joint distribution of some variables given the evidence, with an axis for each."""
        indices = self.graph.indices(variables)
        with self._running() as runner:
            joint = self._core.joint(indices, evidence_dict(evidence), runner)
        return joint.reshape(self.graph._shape(indices))

    def map(self, evidence: Evidence = None) -> Assignment:
        """The most probable states of all unobserved variables together."""
        return self._best(None, evidence)

    def mmap(self, query: Iterable[Variable], evidence: Evidence = None) -> Assignment:
        """The most probable states of the query's variables, with all others summed out."""
        return self._best(self.graph.indices(query), evidence)

    def explain(
        self,
        evidence: Evidence = None,
        query: Iterable[Variable] | None = None,
        entropy_threshold: float | None = None,
    ) -> Explanation:
        """Approximate marginal MAP by marginal search (Antonucci and Tiotto, arXiv:2002.04827).

        Each step observes the query's variable of least entropy at its most probable state. The
        search stops when none is left, or when that entropy is not below `entropy_threshold`. The
        default query is every unobserved variable.
        """
        if entropy_threshold is not None and not (
            isinstance(entropy_threshold, Real) and 0 <= entropy_threshold <= 1
        ):
            raise InputError(f"entropy_threshold must be from 0 to 1, not {entropy_threshold!r}")
        indices = None if query is None else self.graph.indices(query)
        with self._running() as runner:
            found = self._core.explain(evidence_dict(evidence), indices, entropy_threshold, runner)
        return Explanation._of(self.graph.variables, *found)

    def sample(
        self, n: int, evidence: Evidence = None, seed: int | np.random.Generator | None = None
    ) -> NDArray[np.int32]:
        """Exact, independent draws given the evidence: a row of states for each."""
        n, stream = whole_number("n", n), stream_seed(seed)
        with self._running() as runner:
            draws = self._core.sample(n, evidence_dict(evidence), stream, runner)
        return draws.view(np.int32).reshape(n, len(self.graph.cardinalities))

    def _best(self, query: list[int] | None, evidence: Evidence) -> Assignment:
        with self._running() as runner:
            states, log_value = self._core.best(query, evidence_dict(evidence), runner)
        return Assignment(self.graph.variables, dict(states), log_value)

    def _running(self) -> AbstractContextManager[_core.Runner]:
        return running(self.n_threads, self.progress)

    def _as_sets(self, sets: EvidenceSets) -> NDArray[np.int64] | list[dict[Any, Any]]:
        if not isinstance(sets, np.ndarray):
            return [evidence_dict(evidence) for evidence in sets]
        n = len(self.graph.cardinalities)
        if (
            sets.shape[1:] != (n,)
            or sets.dtype.kind not in "iu"
            or (sets.astype(np.int64) < -1).any()
        ):
            raise InputError(
                f"an array of evidence needs {n} columns of states, with -1 if unobserved"
            )
        # Each observation becomes a pair of numbers, in a list with room to grow.
        n_bytes = 8 * sets.size + 32 * int(np.count_nonzero(sets >= 0)) + 64 * len(sets)
        if n_bytes > (self._memory_limit or 0):
            check_memory(n_bytes, "these sets of evidence", "pass them in parts")
        return np.require(np.ma.filled(sets.astype(np.int64), -1), requirements="A")

    def __repr__(self) -> str:
        try:
            cost = self.cost()
        except LimitError as error:
            return f"<Inference on {self.graph!r}: without evidence, {error}>"
        slices = f" in each of {cost.slices} slices" if cost.slices > 1 else ""
        return (
            f"<Inference on {self.graph!r}: width {cost.width}, work {cost.work:.3g} products, "
            f"peak memory {cost.peak_memory / 1e6:.3g} MB{slices}>"
        )

    def _state(self) -> dict[str, Any]:
        return {
            "graph": self._snapshot,
            "memory_limit": self._memory_limit,
            "n_threads": self.n_threads,
            "max_hours": self._max_hours,
            "progress": None if callable(self.progress) else self.progress,
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)


def evidence_dict(evidence: object) -> dict[Any, Any]:
    if isinstance(evidence, dict):
        return evidence
    if evidence is None or isinstance(evidence, Mapping):
        return dict(evidence or {})
    raise InputError(
        f"evidence must map variables to states, not be a {type(evidence).__name__}; "
        "only log_partition and marginals take a list of several"
    )
