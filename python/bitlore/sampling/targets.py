"""The two kinds of target, as the core takes them."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitlore import _core
from bitlore._base.errors import InputError
from bitlore.data.variables import Variables
from bitlore.graph.model import FactorGraph
from bitlore.infer.engine import Evidence, evidence_dict

# From an array with a state for each variable to its log-probability, or from rows of those.
LogProb: TypeAlias = Callable[[NDArray[np.int64]], Any]


class Target(NamedTuple):
    source: tuple[_core.Graph, dict[Any, Any]] | tuple[list[int], LogProb, bool]
    variables: Variables

    @classmethod
    def of(
        cls,
        target: FactorGraph | LogProb,
        cardinalities: Iterable[int] | None,
        evidence: Evidence,
        vectorized: bool,
    ) -> "Target":
        if isinstance(target, FactorGraph):
            if cardinalities is not None or vectorized:
                raise InputError("cardinalities and vectorized go with a function, not a graph")
            return cls((target._core, evidence_dict(evidence)), target.variables)
        if not callable(target):
            raise InputError(
                f"the target must be a FactorGraph or a function, not {type(target).__name__}"
            )
        if cardinalities is None:
            raise InputError("a function needs cardinalities: each variable's number of states")
        if evidence_dict(evidence):
            raise InputError("evidence goes with a FactorGraph; a function can fix its own inputs")
        # A graph checks the cardinalities.
        variables = FactorGraph(cardinalities).variables
        function = _checked(target) if vectorized else target
        return cls((list(variables.cardinalities), function, bool(vectorized)), variables)


def _checked(log_prob: LogProb) -> LogProb:
    def evaluate(states: NDArray[np.int64]) -> NDArray[np.float64]:
        shape = (len(states),)
        values = np.asarray(log_prob(states))
        if values.shape != shape or values.dtype.kind not in "fiu":
            raise InputError(
                f"a vectorized function must return a log-probability for each row: numbers of "
                f"shape {shape}, not {values.dtype} of shape {values.shape}"
            )
        return np.array(values, np.float64)

    return evaluate


def initial_states(initial: ArrayLike | None) -> list[list[int]]:
    if initial is None:
        return []
    try:
        rows = np.atleast_2d(initial)
        states = rows.astype(np.uint32, casting="unsafe") if rows.dtype.kind in "biu" else None
    except ValueError:
        states = None
    if states is None or rows.ndim != 2 or not len(rows) or (states != rows).any():
        raise InputError(
            "initial must hold a state for each variable, as whole numbers from 0, or a row of "
            "those for each chain"
        )
    return list(states.tolist())
