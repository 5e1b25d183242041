"""The bridging walk, one step at a time."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bitlore import _core
from bitlore._base.arguments import stream_seed
from bitlore._base.errors import InputError
from bitlore._base.running import running
from bitlore.graph.model import FactorGraph
from bitlore.infer.engine import Evidence
from bitlore.sampling.targets import LogProb, Target, initial_states


class Move(NamedTuple):
    """One step of a `BridgingChain`.

    Attributes:
        kind: "backward" unset a variable, and "forward" set one. After "turn", the state is the
            same and the chain heads the other way.
        variable: The variable that was unset or set.
        value: The state that it lost or got.
        level: The number of unset variables afterwards.
    """

    kind: str
    variable: int | None
    value: int | None
    level: int


class BridgingChain:
    """A Markov chain on full and partial assignments, whose visits to full ones follow the target.

    It is warmed up when made, and never stands on a forbidden state. The arguments are those of
    `sample`, which is much faster where only draws are wanted.
    """

    def __init__(
        self,
        target: FactorGraph | LogProb,
        cardinalities: Iterable[int] | None = None,
        seed: int | np.random.Generator | None = None,
        *,
        evidence: Evidence = None,
        initial: ArrayLike | None = None,
        vectorized: bool = False,
    ) -> None:
        source = Target.of(target, cardinalities, evidence, vectorized).source
        starts = initial_states(initial)
        if len(starts) > 1:
            raise InputError(f"a chain takes one initial state, not {len(starts)}")
        stream = stream_seed(seed)
        with running(None) as runner:
            self._core = _core.Walk(source, next(iter(starts), None), stream, runner)

    @property
    def state(self) -> tuple[int, ...]:
        """Each variable's state, or -1 if it is unset."""
        return tuple(self._core.state())

    @property
    def level(self) -> int:
        """The number of unset variables."""
        return self._core.level()

    def step(self) -> Move:
        """Make one move, and say which."""
        return Move(*self._core.step(), self.level)

    def __repr__(self) -> str:
        return f"<BridgingChain on {len(self.state)} variables, at level {self.level}>"
