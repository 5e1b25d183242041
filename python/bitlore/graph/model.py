"""A factor graph: an unnormalised distribution that is a product of tables and constraints."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitlore import _core, _saving
from bitlore._base.errors import InputError
from bitlore.data.variables import Variable, Variables
from bitlore.graph.variables import GraphVariables


class Factor(NamedTuple):
    """A table with one axis for each variable of its scope, holding weights or their logarithms."""

    scope: tuple[int, ...]
    values: NDArray[np.float64]
    is_log: bool

    @property
    def table(self) -> NDArray[np.float64]:
        """The weights."""
        return np.exp(self.values) if self.is_log else self.values


class AllDifferent(NamedTuple):
    """No two variables of the scope have the same sum of state and offset."""

    scope: tuple[int, ...]
    offsets: tuple[int, ...]


class Parity(NamedTuple):
    """An odd or an even number of the scope's variables is in state 1."""

    scope: tuple[int, ...]
    odd: bool


# The core and saved files hold a constraint as its kind and its fields, such as
# {"kind": "parity", "scope": [0, 1], "odd": true}. The method `add_<kind>` takes those fields.
_CONSTRAINTS = {"all_different": AllDifferent, "parity": Parity}


def _from_format_1(scope: list[int], offsets: list[int] | None, odd: bool) -> dict[str, Any]:
    if offsets is None:
        return {"kind": "parity", "scope": scope, "odd": odd}
    return {"kind": "all_different", "scope": scope, "offsets": offsets}


class FactorGraph(_saving.SavedValue):
    """Discrete variables, and tables of non-negative weights whose product is their distribution.

    Args:
        cardinalities: Each variable's number of states.
        names: A name for each variable. Names then work wherever indices do.
        states: For each variable, a name for each state.
    """

    def __init__(
        self,
        cardinalities: Iterable[int],
        names: Iterable[str] | None = None,
        states: Iterable[Iterable[str]] | None = None,
    ) -> None:
        try:
            self._core = _core.Graph(
                list(cardinalities),
                None if names is None else list(names),
                None if states is None else [list(each) for each in states],
            )
        except (TypeError, OverflowError):
            raise InputError(
                "cardinalities must be whole numbers of at least 1, names strings, and states a "
                "list of strings for each variable"
            ) from None

    @classmethod
    def _wrap(cls, core: _core.Graph) -> Self:
        graph = cls.__new__(cls)
        graph._core = core
        return graph

    @cached_property
    def cardinalities(self) -> tuple[int, ...]:
        return self.variables.cardinalities

    @cached_property
    def names(self) -> tuple[str, ...] | None:
        return self.variables.names

    @cached_property
    def states(self) -> tuple[tuple[str, ...], ...] | None:
        return self.variables.states

    @cached_property
    def variables(self) -> Variables:
        return GraphVariables(self._core)

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """In the order added. Their tables are read-only."""
        factors = []
        for scope, values, is_log in self._core.factors():
            values.flags.writeable = False
            factors.append(Factor(tuple(scope), values.reshape(self._shape(scope)), is_log))
        return tuple(factors)

    @property
    def constraints(self) -> tuple[AllDifferent | Parity, ...]:
        """In the order added. They are not among the factors."""
        return tuple(
            _CONSTRAINTS[record.pop("kind")](
                **{key: tuple(at) if isinstance(at, list) else at for key, at in record.items()}
            )
            for record in self._core.constraints()
        )

    def add_factor(self, scope: Iterable[Variable], table: ArrayLike, log: bool = False) -> None:
        """Multiply the graph by a table whose shape is the scope's cardinalities.

        With `log`, the table holds natural logarithms, and -inf forbids a combination.
        """
        variables = self.indices(scope)
        try:
            values = np.asarray(table).astype(np.float64, casting="same_kind", copy=False)
        except (TypeError, ValueError):
            raise InputError(f"the table over {variables} is not an array of numbers") from None
        if values.shape != (shape := self._shape(variables)):
            raise InputError(
                f"a table over {variables} needs the shape {shape}, not {values.shape}"
            )
        self._core.add_factor(variables, np.require(values.ravel(), requirements="A"), bool(log))
        self.__dict__.pop("factors", None)

    def add_all_different(
        self, scope: Iterable[Variable], offsets: Iterable[int] | None = None
    ) -> None:
        """Forbid any two of these variables to have the same state, by its index.

        With an offset for each variable, it is the sums of state and offset that must differ.
        """
        variables = self.indices(scope)
        try:
            self._core.add_all_different(variables, None if offsets is None else list(offsets))
        except (TypeError, OverflowError):
            raise InputError("offsets must be whole numbers between -2**31 and 2**31") from None

    def add_parity(self, scope: Iterable[Variable], odd: bool = False) -> None:
        """Require an even number of these binary variables to be in state 1, or an odd number."""
        self._core.add_parity(self.indices(scope), bool(odd))

    def indices(self, variables: Iterable[Variable]) -> list[int]:
        """The index of each of these variables."""
        if isinstance(variables, str) or not isinstance(variables, Iterable):
            raise InputError(f"expected a list of variables, not {variables!r}")
        return [self._core.variable(variable) for variable in variables]

    def check_evidence(self, evidence: dict[Any, Any]) -> None:
        """Raise an `InputError` unless the graph has these variables and states."""
        self._core.check_evidence(evidence)

    def _shape(self, scope: Iterable[int]) -> tuple[int, ...]:
        return tuple(self.cardinalities[variable] for variable in scope)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FactorGraph) and self._core.equals(other._core)

    def __repr__(self) -> str:
        sizes = f"{len(self.cardinalities)} variables and {self._core.n_factors} factors"
        count = len(self._core.constraints())
        return f"<FactorGraph of {sizes}{f', with {count} constraints' if count else ''}>"

    def _state(self) -> dict[str, Any]:
        factors = self._core.factors()
        return {
            **self.variables._state(),
            "is_bayesian": self._core.is_bayesian,
            "factors": [(scope, is_log) for scope, _, is_log in factors],
            "constraints": self._core.constraints(),
            "values": np.concatenate([np.empty(0), *(values for _, values, _ in factors)]),
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        graph, end = cls(state["cardinalities"], state["names"], state["states"]), 0
        for scope, is_log in state["factors"]:
            start, end = end, end + math.prod(graph._shape(scope))
            graph._core.add_factor(scope, state["values"][start:end], is_log)
        for saved in state.get("constraints", ()):
            record = _from_format_1(*saved) if isinstance(saved, list) else saved
            if (kind := record.pop("kind")) not in _CONSTRAINTS:
                raise InputError(f"this bitlore has no constraint {kind!r}; upgrade it")
            getattr(graph, f"add_{kind}")(**record)
        graph._core.is_bayesian = state["is_bayesian"]
        return graph
