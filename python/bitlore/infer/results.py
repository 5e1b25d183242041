"""What the queries return. A saved result keeps its graph's variables, and not its factors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

from bitlore._base.errors import InputError
from bitlore._saving import SavedValue
from bitlore.data.variables import Variable, Variables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bitlore.plot import Where

Floats = NDArray[np.float64]

_MOST_PLOTTED = 60


class Marginals(SavedValue, Sequence[Floats]):
    """Each variable's distribution, by index or by name.

    For a batch, each array has a row for each set of evidence, and `log_partition` is an array.
    From a sampler, it can be None.
    """

    def __init__(self, variables: Variables, probabilities: Floats, log_partition: Any) -> None:
        self.variables = variables
        self.log_partition = log_partition
        self._probabilities = probabilities

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(self.variables.cardinalities)]

    def __len__(self) -> int:
        return len(self.variables)

    @overload
    def __getitem__(self, key: Variable) -> Floats: ...
    @overload
    def __getitem__(self, key: slice) -> list[Floats]: ...
    def __getitem__(self, key: Variable | slice) -> Floats | list[Floats]:
        if isinstance(key, slice):
            return [self[variable] for variable in range(len(self))[key]]
        variable = self.variables.index(key) if isinstance(key, str) else range(len(self))[key]
        return self._probabilities[..., self._starts[variable] : self._starts[variable + 1]]

    def __contains__(self, name: object) -> bool:
        return name in self.variables

    def __iter__(self) -> Iterator[Floats]:
        return map(self.__getitem__, range(len(self)))

    def split(self) -> list[Marginals]:
        """The marginals for each set of evidence on their own."""
        totals = np.atleast_1d(self.log_partition).tolist()
        rows = zip(np.atleast_2d(self._probabilities), totals, strict=True)
        return [Marginals(self.variables, row, log_partition) for row, log_partition in rows]

    def plot(self, variables: Iterable[Variable] | None = None, *, ax: Where = None) -> Figure:
        """Draw a bar of states for each variable, by default the 60 least certain."""
        from bitlore.plot import plot_marginals

        if self._probabilities.ndim > 1:
            raise InputError("a plot shows one set of evidence; take it from split()")
        title = "Marginals"
        if variables is None:
            by_certainty = np.argsort([shares.max() for shares in self], kind="stable")
            variables = sorted(by_certainty[:_MOST_PLOTTED].tolist())
            if len(self) > _MOST_PLOTTED:
                title += f" of the {_MOST_PLOTTED} least certain of {len(self)} variables"
        shown = self.variables.indices(variables)
        names, states = [*map(self.variables.name, shown)], [*map(self.variables.states_of, shown)]
        return plot_marginals([self[at] for at in shown], names, states, title, ax=ax)

    def __repr__(self) -> str:
        if self._probabilities.ndim > 1:
            return f"<Marginals of {len(self)} variables for {len(self.log_partition)} sets>"
        total = "" if self.log_partition is None else f", log Z = {self.log_partition:.6f}"
        return f"<Marginals of {len(self)} variables{total}>"

    def _state(self) -> dict[str, Any]:
        values = {"probabilities": self._probabilities, "log_partition": self.log_partition}
        return {"labels": self.variables._state(), **values}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Variables(**state["labels"]), state["probabilities"], state["log_partition"])


@dataclass(frozen=True)
class Assignment(SavedValue):
    """States for some unobserved variables.

    Attributes:
        states: `{variable: state}`, both by index.
        log_value: The log of the unnormalised mass of these states together with the evidence, with
            the other variables summed out.
    """

    variables: Variables = field(repr=False, compare=False)
    states: dict[int, int]
    log_value: float

    @property
    def named_states(self) -> dict[str, str]:
        """`states`, by name."""
        name, state_name = self.variables.name, self.variables.state_name
        return {
            name(variable): state_name(variable, state) for variable, state in self.states.items()
        }

    def _state(self) -> dict[str, Any]:
        values = {"states": list(self.states.items()), "log_value": self.log_value}
        return {"labels": self.variables._state(), **values}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Variables(**state["labels"]), dict(state["states"]), state["log_value"])


class Step(NamedTuple):
    """One variable explained. Its entropy is in the base of its number of states."""

    variable: int
    state: int
    entropy: float


@dataclass(frozen=True)
class Explanation(Assignment):
    """The result of a marginal search.

    Attributes:
        steps: In the order taken.
        confidence: 1 less the largest entropy of a step.
        is_optimal: Whether the states are proved to be the marginal MAP of their variables.
    """

    steps: list[Step] = field(repr=False)
    confidence: float
    is_optimal: bool

    @classmethod
    def _of(
        cls,
        variables: Variables,
        steps: Iterable[Sequence[Any]],
        log_value: float,
        confidence: float,
        is_optimal: bool,
    ) -> Self:
        taken = [Step(*step) for step in steps]
        states = {step.variable: step.state for step in taken}
        return cls(variables, states, log_value, taken, confidence, is_optimal)

    def plot(self, *, ax: Where = None) -> Figure:
        """Draw the entropy of each step."""
        from bitlore.plot import plot_explanation

        labels = [f"{name} = {state}" for name, state in self.named_states.items()]
        proof = "proved optimal" if self.is_optimal else "not proved optimal"
        title = f"Confidence {self.confidence:.3f}, {proof}"
        return plot_explanation([step.entropy for step in self.steps], labels, title, ax=ax)

    def _state(self) -> dict[str, Any]:
        keys = ("steps", "log_value", "confidence", "is_optimal")
        return {"labels": self.variables._state(), **{key: getattr(self, key) for key in keys}}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return cls._of(Variables(**state.pop("labels")), **state)
