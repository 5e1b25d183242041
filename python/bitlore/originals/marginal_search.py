"""The experiment of Antonucci and Tiotto: marginal search against exact marginal MAP."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from bitlore._base.arguments import random_generator, whole_number
from bitlore._base.errors import InputError
from bitlore.data.variables import Variable
from bitlore.infer.engine import Inference
from bitlore.infer.results import Assignment, Explanation


class Trial(NamedTuple):
    """An explanation, and the exact marginal MAP of the variables that it explains."""

    evidence: dict[int, Any]
    explanation: Explanation
    exact: Assignment
    search_seconds: float
    exact_seconds: float

    @property
    def is_match(self) -> bool:
        """Whether the explanation is an optimum, if perhaps another one."""
        values = self.explanation.log_value, self.exact.log_value
        return math.isclose(*values, rel_tol=1e-12, abs_tol=1e-9)

    @property
    def hamming_similarity(self) -> float:
        """The share of explained variables that agree with an optimum."""
        if self.is_match:
            return 1.0
        return len(self.explanation.states.items() & self.exact.states.items()) / len(
            self.exact.states
        )


def run_experiment(
    engine: Inference,
    iterations: int = 1,
    evidence_size: int = 0,
    *,
    evidence: dict[int, Any] | None = None,
    query: Iterable[Variable] | None = None,
    entropy_threshold: float | None = None,
    seed: int | np.random.Generator | None = None,
) -> Iterator[Trial]:
    """Explain `evidence` and `evidence_size` further observations, drawn anew for each iteration.

    Their variables are uniform, and their states come from the model, so they are always possible.
    """
    rng, given = random_generator(seed), evidence or {}
    variables = None if query is None else engine.graph.indices(query)
    free = sorted(set(range(len(engine.graph.cardinalities))) - set(engine.graph.indices(given)))
    if whole_number("evidence_size", evidence_size) > len(free):
        raise InputError(
            f"evidence_size is {evidence_size}, but only {len(free)} variables are unobserved"
        )
    for row in engine.sample(iterations, given, rng).tolist():
        drawn = rng.choice(free, evidence_size, replace=False).tolist()
        observed = {**given, **{variable: row[variable] for variable in drawn}}
        started = perf_counter()
        explanation = engine.explain(observed, variables, entropy_threshold)
        explained = perf_counter()
        exact = engine.mmap(explanation.states, observed)
        yield Trial(observed, explanation, exact, explained - started, perf_counter() - explained)
