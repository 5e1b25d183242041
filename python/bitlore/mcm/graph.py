"""A Minimally Complex Model as a factor graph."""

from collections.abc import Sequence

import numpy as np

from bitlore.basis import Basis
from bitlore.graph import FactorGraph
from bitlore.mcm.component import Component

_ALWAYS_FULL = 1 << 16


def to_factor_graph(basis: Basis, tables: Sequence[Component], n_states: int) -> FactorGraph:
    """After the columns come the longer operators, and then a variable for each mixture."""
    n, operators = len(basis), basis.operators
    longer = [element for element in range(n) if len(operators[element]) > 1]
    nodes = {element: operator[0] for element, operator in enumerate(operators)}
    nodes |= {element: node for node, element in enumerate(longer, n)}
    mixed = [number for number, table in enumerate(tables) if _is_mixture(table, n_states)]
    selectors = {number: node for node, number in enumerate(mixed, n + len(longer))}

    names = basis.names
    added = [f"operator {element}" for element in longer] + [
        f"pattern {number}" for number in mixed
    ]
    all_names = [*names, *added] if names and len({*names, *added}) == n + len(added) else None
    sizes = [len(tables[number].counts) + 1 for number in mixed]
    graph = FactorGraph([n_states] * (n + len(longer)) + sizes, all_names)
    for element in longer:
        graph.add_parity([*operators[element], nodes[element]])
    for number, table in enumerate(tables):
        scope = [nodes[element] for element in table.variables]
        if number in selectors:
            _add_mixture(graph, selectors[number], scope, table, n_states)
        else:
            weights = np.full((n_states,) * len(scope), 0.5)
            weights[tuple(table.patterns.T)] += table.counts
            graph.add_factor(scope, weights / weights.sum())
    return graph


def _is_mixture(table: Component, n_states: int) -> bool:
    """Whether the full table would be far larger than the patterns that were seen."""
    return bool(
        n_states ** len(table.variables) > max(_ALWAYS_FULL, table.patterns.size * n_states)
    )


def _add_mixture(
    graph: FactorGraph, selector: int, scope: list[int], table: Component, n_states: int
) -> None:
    """The selector picks a pattern that was seen, or with its last state any pattern."""
    log_half_cells = len(scope) * np.log(n_states) - np.log(2)
    log_weights = np.append(np.log(table.counts), log_half_cells)
    graph.add_factor([selector], log_weights - np.logaddexp.reduce(log_weights), log=True)
    choices = np.vstack([np.eye(n_states), np.full(n_states, 1 / n_states)])
    for node, states in zip(scope, table.patterns.T, strict=True):
        graph.add_factor([selector, node], choices[np.append(states, n_states)])
