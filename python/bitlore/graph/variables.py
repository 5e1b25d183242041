"""The variables of a graph."""

from functools import cached_property

from bitlore import _core
from bitlore.data.variables import Variables


class GraphVariables(Variables):
    """Copied from the core only on demand, since that can take longer than a query."""

    def __init__(self, graph: _core.Graph) -> None:
        self._graph = graph

    @cached_property
    def cardinalities(self) -> tuple[int, ...]:
        return tuple(self._graph.cardinalities)

    @cached_property
    def names(self) -> tuple[str, ...] | None:
        return None if (names := self._graph.names) is None else tuple(names)

    @cached_property
    def states(self) -> tuple[tuple[str, ...], ...] | None:
        return None if (states := self._graph.states) is None else tuple(map(tuple, states))
