"""Which positions each node of a layer reads, and where its table lies among the weights."""

from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor, nn

from bitlore import _core


class Node(NamedTuple):
    child: int
    parents: tuple[int, ...]


class Kind(NamedTuple):
    """What a GPU's kernel is compiled for. `arity` is the most parents of a node."""

    n_states: int
    arity: int
    n_outputs: int
    is_squared: bool


def pooled_shape(shape: tuple[int, int], window: tuple[int, int]) -> tuple[int, int]:
    return -(-shape[0] // window[0]), -(-shape[1] // window[1])


def grid_parents(
    shape: tuple[int, int], window: tuple[int, int], copy_edges: bool, n_channels: int
) -> list[tuple[int, ...]]:
    """Each output's parents. Positions count by channel, then row, then column."""
    height, width = shape

    def spans(size: int, step: int) -> list[list[int]]:
        return [
            [min(i, size - 1) for i in range(first, first + step) if copy_edges or i < size]
            for first in range(0, size, step)
        ]

    row_spans, column_spans = spans(height, window[0]), spans(width, window[1])
    return [
        tuple((channel * height + row) * width + column for column in columns for row in rows)
        for channel in range(n_channels)
        for rows in row_spans
        for columns in column_spans
    ]


class Wiring(nn.Module):
    """A layer's nodes, in the order of their tables: those with the most parents come first.

    The weights have a row for each node and each combination of its parents' states.
    """

    parents: Tensor
    places: Tensor

    def __init__(
        self,
        parents: list[tuple[int, ...]],
        states_in: int,
        n_outputs: int,
        squared_fibre: int | None,
    ) -> None:
        super().__init__()
        self._arguments = parents, states_in, n_outputs, squared_fibre
        self.states_in, self.n_outputs, self.squared_fibre = states_in, n_outputs, squared_fibre
        nodes = map(Node._make, enumerate(parents))
        self.nodes = sorted(nodes, key=lambda node: -len(node.parents))
        arities = [len(node.parents) for node in self.nodes]
        self.node_rows = [states_in**arity for arity in arities]
        # The number of parents, and of nodes that have it.
        self.groups = [(arity, len(list(group))) for arity, group in groupby(arities)]
        self.kind = Kind(states_in, arities[0], n_outputs, squared_fibre == n_outputs)
        self.kernel = _core.TensorLayer(self.nodes, states_in, n_outputs, squared_fibre)
        flat_parents = [parent for node in self.nodes for parent in node.parents]
        self.has_copies = len({*flat_parents}) < len(flat_parents)
        children = torch.tensor([node.child for node in self.nodes])
        self.register_buffer("parents", torch.tensor(flat_parents), persistent=False)
        self.register_buffer("places", children.argsort(), persistent=False)

    def __reduce__(self) -> tuple[object, ...]:
        # The kernel does not pickle, so it is built again.
        state = {key: value for key, value in self.__dict__.items() if key != "kernel"}
        return Wiring, self._arguments, state
