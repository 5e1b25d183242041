"""The one contraction behind every layer and network.

Activations are shaped (position, state, sample), and weights (row, output) as a `Wiring` lays them
out. Single precision on the CPU runs in the compiled core, and everything else in plain torch.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bitlore.btn.nn.native import as_array, core_running, fits_core, new_array, untraced
from bitlore.btn.nn.tables import share_of_squares
from bitlore.btn.nn.wiring import Wiring


def contract(inputs: Tensor, wirings: Sequence[Wiring], weights: Sequence[Tensor]) -> Tensor:
    """Pass the inputs through these layers in turn."""
    if fits_core(inputs, *weights):
        return untraced(_contract_in_core, inputs, wirings, weights)
    return contract_in_torch(inputs, wirings, weights)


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
            inputs.index_select(0, wiring.parents).split(counts),
            tables.reshape(-1, wiring.n_outputs).split(rows),
            strict=True,
        )
        outputs = [
            _contract_group(parents.unflatten(0, (n_nodes, arity)).unbind(1), group_tables)
            for (arity, n_nodes), parents, group_tables in groups
        ]
        inputs = outputs[0] if len(outputs) == 1 else torch.cat(outputs)[wiring.places]
    return inputs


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


def _contract_in_core(inputs: Tensor, wirings: Sequence[Wiring], weights: Sequence[Tensor]) -> Any:
    return _CoreContraction.apply(wirings, inputs, *weights)


class _CoreContraction(torch.autograd.Function):
    """All layers in one step of autograd, which keeps only each layer's input."""

    @staticmethod
    def forward(ctx: Any, wirings: Sequence[Wiring], inputs: Tensor, *weights: Tensor) -> Tensor:
        activations = [as_array(inputs)]
        with core_running() as runner:
            for wiring, weight in zip(wirings, weights, strict=True):
                outputs = new_array(len(wiring.nodes), wiring.n_outputs, inputs.shape[2])
                wiring.kernel.forward(as_array(weight), activations[-1], outputs, runner)
                activations.append(outputs)
        ctx.wirings = wirings
        ctx.save_for_backward(inputs, *map(torch.from_numpy, activations[1:-1]), *weights)
        return torch.from_numpy(outputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        saved, n_layers = ctx.saved_tensors, len(ctx.wirings)
        activations, weights = saved[:n_layers], saved[n_layers:]
        if torch.is_grad_enabled():
            # Higher derivatives are wanted, which only torch's own operations record.
            sources = [activations[0], *weights]
            outputs = contract_in_torch(activations[0], ctx.wirings, weights)
            wanted = [source for source in sources if source.requires_grad]
            found = iter(torch.autograd.grad(outputs, wanted, gradient, create_graph=True))
            return None, *(next(found) if source.requires_grad else None for source in sources)

        # One block, which the allocator keeps for the next step; several go back to the system.
        ends = list(accumulate(weight.numel() for weight in weights))
        d_weights = np.split(new_array(ends[-1]), ends[:-1])
        d_outputs: Any = as_array(gradient)
        with core_running() as runner:
            for layer in reversed(range(n_layers)):
                inputs = as_array(activations[layer])
                d_inputs = new_array(*inputs.shape) if layer or ctx.needs_input_grad[1] else None
                ctx.wirings[layer].kernel.backward(
                    as_array(weights[layer]), inputs, d_outputs, d_weights[layer], d_inputs, runner
                )
                d_outputs = d_inputs
        d_first = None if d_outputs is None else torch.from_numpy(d_outputs)
        shaped = (d.reshape(weight.shape) for d, weight in zip(d_weights, weights, strict=True))
        return None, d_first, *map(torch.from_numpy, shaped)
