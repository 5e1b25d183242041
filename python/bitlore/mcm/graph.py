"""A Minimally Complex Model as a factor graph."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bitlore._base.errors import LimitError
from bitlore.data.variables import Variables
from bitlore.graph import FactorGraph
from bitlore.mcm.component import Component

_ALWAYS_FULL = 1 << 16
_MOST_CELLS_OF_SUM = 1 << 24


def to_factor_graph(
    columns: Variables,
    operators: Sequence[Sequence[int]],
    forms: NDArray[np.int64] | None,
    tables: Sequence[Component],
) -> FactorGraph:
    """After the columns come the other operators, and then a variable for each mixture.

    `forms` are the coefficients of a modular basis.
    """
    n = len(columns)
    n_terms = map(len, operators) if forms is None else forms.sum(axis=1)
    longer = [element for element, count in enumerate(n_terms) if count > 1]
    nodes = {element: operator[0] for element, operator in enumerate(operators)}
    nodes |= {element: node for node, element in enumerate(longer, n)}
    sizes = [*columns.cardinalities, *[max(columns.cardinalities)] * len(longer)]
    scopes = [[nodes[element] for element in table.variables] for table in tables]
    shapes = [[sizes[node] for node in scope] for scope in scopes]
    mixed = [number for number, table in enumerate(tables) if _is_mixture(table, shapes[number])]
    selectors = {number: node for node, number in enumerate(mixed, len(sizes))}
    sizes += [len(tables[number].counts) + 1 for number in mixed]

    added = [f"operator {at}" for at in longer] + [f"pattern {number}" for number in mixed]
    names = [*(columns.names or ()), *added]
    is_named = len({*names}) == len(sizes)
    graph = FactorGraph(sizes, names if is_named else None, _state_names(columns, sizes))
    for element in longer:
        scope = [*operators[element], nodes[element]]
        if forms is None:
            graph.add_parity(scope)
        else:
            graph.add_factor(scope, _sum_table(forms[element, scope[:-1]].tolist(), sizes[0]))
    for number, (table, scope, shape) in enumerate(zip(tables, scopes, shapes, strict=True)):
        if number in selectors:
            _add_mixture(graph, selectors[number], scope, table, shape)
        else:
            weights = np.full(shape, 0.5)
            weights[tuple(table.patterns.T)] += table.counts
            graph.add_factor(scope, weights / weights.sum())
    return graph


def _sum_table(coefficients: list[int], n_states: int) -> NDArray[np.float64]:
    """1 where the last variable is the sum of the others times these, modulo their states."""
    if n_states ** (len(coefficients) + 1) > _MOST_CELLS_OF_SUM:
        raise LimitError(
            f"an operator of {len(coefficients)} columns needs a table of over 2^24 cells; use a "
            "basis of lower order"
        )
    states = np.indices([n_states] * len(coefficients), sparse=True)
    sums = sum(factor * own for factor, own in zip(coefficients, states, strict=True))
    return np.asarray(np.eye(n_states)[sums % n_states])


def _state_names(columns: Variables, sizes: list[int]) -> list[list[str]] | None:
    """The columns' values as text, unless they are the states' own numbers or some look alike."""
    if all(own == (*range(len(own)),) for own in columns.states or ()):
        return None
    states = [*(columns.states or ()), *map(range, sizes[len(columns) :])]
    names = [list(map(str, own)) for own in states]
    return names if all(len({*own}) == len(own) for own in names) else None


def _is_mixture(table: Component, shape: list[int]) -> bool:
    """Whether the full table would be far larger than the patterns that were seen."""
    return len(shape) > 1 and math.prod(shape) > max(_ALWAYS_FULL, len(table.counts) * sum(shape))


def _add_mixture(
    graph: FactorGraph, selector: int, scope: list[int], table: Component, shape: list[int]
) -> None:
    """The selector picks a pattern that was seen, or with its last state any pattern."""
    log_weights = np.append(np.log(table.counts), np.log(shape).sum() - np.log(2))
    graph.add_factor([selector], log_weights - np.logaddexp.reduce(log_weights), log=True)
    for node, states, size in zip(scope, table.patterns.T, shape, strict=True):
        choices = np.vstack([np.eye(size), np.full(size, 1 / size)])
        graph.add_factor([selector, node], choices[np.append(states, size)])
