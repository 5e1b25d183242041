"""The contraction in torch's own operations, for any device and precision."""

from collections.abc import Sequence

import torch
from torch import Tensor

from bitlore.btn.nn.tables import share_of_squares
from bitlore.btn.nn.wiring import Wiring


def contract_in_torch(
    inputs: Tensor, wirings: Sequence[Wiring], weights: Sequence[Tensor]
) -> Tensor:
    for wiring, tables in zip(wirings, weights, strict=True):
        if wiring.squared_fibre:
            tables = share_of_squares(tables.reshape(-1, wiring.squared_fibre))
        counts = [arity * n_nodes for arity, n_nodes in wiring.groups]
        rows = [wiring.states_in**arity * n_nodes for arity, n_nodes in wiring.groups]
        groups = zip(
            wiring.groups,
            _gathered(inputs, wiring).split(counts),
            tables.reshape(-1, wiring.n_outputs).split(rows),
            strict=True,
        )
        outputs = [
            _contract_group(parents.unflatten(0, (n_nodes, arity)).unbind(1), group_tables)
            for (arity, n_nodes), parents, group_tables in groups
        ]
        inputs = outputs[0] if len(outputs) == 1 else torch.cat(outputs)[wiring.places]
    return inputs


def _gathered(inputs: Tensor, wiring: Wiring) -> Tensor:
    # On a GPU, the gradient of `index_select` adds a parent's copies in any order.
    if wiring.has_copies and not inputs.is_cpu:
        return inputs[wiring.parents]
    return inputs.index_select(0, wiring.parents)


def _contract_group(parents: Sequence[Tensor], tables: Tensor) -> Tensor:
    """Nodes with equally many parents. The product of all the parents is never built."""
    half = len(parents) // 2
    right = _outer_product(parents[half:])
    n_nodes, n_right, _ = right.shape
    tables = tables.reshape(n_nodes, -1, n_right, tables.shape[-1]).transpose(2, 3)
    partial = torch.bmm(tables.flatten(1, 2), right)
    if not half:
        return partial
    left = _outer_product(parents[:half])
    return (torch.unflatten(partial, 1, tables.shape[1:3]) * left.unsqueeze(2)).sum(1)


def _outer_product(factors: Sequence[Tensor]) -> Tensor:
    if len(factors) == 1:
        return factors[0]
    return (factors[0].unsqueeze(2) * factors[1].unsqueeze(1)).flatten(1, 2)


def recorded_gradients(
    inputs: Tensor, wirings: Sequence[Wiring], weights: Sequence[Tensor], d_outputs: Tensor
) -> list[Tensor | None]:
    """For higher derivatives, which only torch's own operations record."""
    sources, outputs = [inputs, *weights], contract_in_torch(inputs, wirings, weights)
    wanted = [source for source in sources if source.requires_grad]
    found = iter(torch.autograd.grad(outputs, wanted, d_outputs, create_graph=True))
    return [next(found) if source.requires_grad else None for source in sources]
