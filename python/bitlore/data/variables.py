"""The variables of a table, a model or a result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

from bitlore._base.errors import InputError

# An index from 0, or a name.
Variable: TypeAlias = int | str


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Variables:
    """Some discrete variables.

    Attributes:
        cardinalities: Each variable's number of states.
        names: A name for each variable, or None.
        states: For each variable, the value that each state stands for; or None.
    """

    cardinalities: tuple[int, ...]
    names: tuple[str, ...] | None
    states: tuple[tuple[Any, ...], ...] | None

    def __init__(
        self,
        cardinalities: Iterable[int],
        names: Iterable[str] | None = None,
        states: Iterable[Iterable[Any]] | None = None,
    ) -> None:
        vars(self).update(
            cardinalities=tuple(cardinalities),
            names=None if names is None else tuple(names),
            states=None if states is None else tuple(map(tuple, states)),
        )
        if self.names is not None and len(self.names) != len(self):
            raise InputError(f"there are {len(self.names)} names for {len(self)} variables")
        if self.states is not None and tuple(map(len, self.states)) != self.cardinalities:
            raise InputError("states must list as many values for each variable as it has states")

    def name(self, variable: int) -> str:
        """A variable's name, or else its index."""
        return self.names[variable] if self.names else str(variable)

    def states_of(self, variable: int) -> Sequence[Any]:
        """A variable's states, or else their indices."""
        return self.states[variable] if self.states else range(self.cardinalities[variable])

    def state_name(self, variable: int, state: int) -> str:
        """A state's value as text, or else its index."""
        return str(self.states[variable][state] if self.states else state)

    def index(self, variable: Variable) -> int:
        """The index of a variable. A name that several have means the first of them."""
        if isinstance(variable, str):
            if variable not in self._by_name:
                raise InputError(f'there is no variable named "{variable}"')
            return self._by_name[variable]
        if not isinstance(variable, Integral) or not 0 <= variable < len(self):
            raise InputError(
                f"a variable is a name or an index from 0 to {len(self) - 1}, not {variable!r}"
            )
        return int(variable)

    def indices(self, variables: Iterable[Variable]) -> list[int]:
        """The index of each of these variables."""
        if isinstance(variables, str) or not isinstance(variables, Iterable):
            raise InputError(f"expected a list of variables, not {variables!r}")
        return list(map(self.index, variables))

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return dict(zip(reversed(self.names or ()), reversed(range(len(self))), strict=False))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._by_name

    def __len__(self) -> int:
        return len(self.cardinalities)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Variables) and self._state() == other._state()

    def __hash__(self) -> int:
        return hash((self.cardinalities, self.names))

    def __reduce__(self) -> tuple[Any, ...]:
        return Variables, (self.cardinalities, self.names, self.states)

    def __repr__(self) -> str:
        return f"<{len(self)} {'named ' * bool(self.names)}variables>"

    def _state(self) -> dict[str, Any]:
        return {"cardinalities": self.cardinalities, "names": self.names, "states": self.states}
