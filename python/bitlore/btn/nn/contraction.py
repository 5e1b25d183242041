"""The one contraction behind every layer and network.

Activations are shaped (position, state, sample), and weights (row, output) as a `Wiring` lays them
out. Single precision runs in the compiled core on the CPU, and small layers in Triton kernels on a
GPU. Everything else is plain torch.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bitlore.btn.nn.native import as_array, core_running, fits_core, new_array, untraced
from bitlore.btn.nn.tables import share_of_squares
from bitlore.btn.nn.trust import check_agreement, falling_back
from bitlore.btn.nn.wiring import Kind, Wiring

# Larger tables are quicker as matrix products, and would not fit a kernel's registers.
_MOST_KERNEL_ROWS = 8**4
_MOST_KERNEL_STATES = 16
_KERNEL_TOLERANCE = 1e-3
_is_plain: ContextVar[bool] = ContextVar("is_plain", default=False)


@contextmanager
def in_plain_torch() -> Iterator[None]:
    token = _is_plain.set(True)
    try:
        yield
    finally:
        _is_plain.reset(token)


def contract(inputs: Tensor, wirings: Sequence[Wiring], weights: Sequence[Tensor]) -> Tensor:
    """Pass the inputs through these layers in turn."""
    if fits_core(inputs, *weights) or suits_triton(inputs, *weights):
        return untraced(_contract_natively, inputs, wirings, weights)
    return contract_in_torch(inputs, wirings, weights)


def suits_triton(*tensors: Tensor) -> bool:
    return all(each.is_cuda and each.dtype == torch.float32 and each.numel() for each in tensors)


def _contract_natively(inputs: Tensor, wirings: Sequence[Wiring], weights: Sequence[Tensor]) -> Any:
    if _is_plain.get():
        return contract_in_torch(inputs, wirings, weights)
    if not suits_triton(inputs):
        return _CoreContraction.apply(wirings, inputs, *weights)
    for wiring, weight in zip(wirings, weights, strict=True):
        # The kernels square a row as a whole, but with several channels it has several fibres.
        fits = wiring.squared_fibre in (None, wiring.n_outputs)
        fits = fits and has_kernel(wiring.kind, inputs.device)
        inputs = (contract_in_triton if fits else contract_in_torch)(inputs, [wiring], [weight])
    return inputs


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


def _recorded_gradients(
    inputs: Tensor, wirings: Sequence[Wiring], weights: Sequence[Tensor], d_outputs: Tensor
) -> list[Tensor | None]:
    """For higher derivatives, which only torch's own operations record."""
    sources, outputs = [inputs, *weights], contract_in_torch(inputs, wirings, weights)
    wanted = [source for source in sources if source.requires_grad]
    found = iter(torch.autograd.grad(outputs, wanted, d_outputs, create_graph=True))
    return [next(found) if source.requires_grad else None for source in sources]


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
            return None, *_recorded_gradients(activations[0], ctx.wirings, weights, gradient)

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


def contract_in_triton(
    inputs: Tensor, wirings: Sequence[Wiring], weights: Sequence[Tensor]
) -> Tensor:
    from bitlore.btn.nn.launching import Launch

    for wiring, weight in zip(wirings, weights, strict=True):
        if (launch := Launch(wiring, inputs)).fits(inputs, weight):
            inputs = _TritonLayer.apply(wiring, launch, inputs.contiguous(), weight.contiguous())
        else:
            inputs = contract_in_torch(inputs, [wiring], [weight])
    return inputs


class _TritonLayer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, wiring: Wiring, launch: Any, inputs: Tensor, weights: Tensor) -> Any:
        ctx.wiring, ctx.launch = wiring, launch
        ctx.save_for_backward(inputs, weights)
        return launch.forward(inputs, weights)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weights = ctx.saved_tensors
        if torch.is_grad_enabled():
            return None, None, *_recorded_gradients(inputs, [ctx.wiring], [weights], gradient)
        return None, None, *ctx.launch.backward(inputs, weights, gradient, ctx.needs_input_grad[2])


@cache
def has_kernel(kind: Kind, device: torch.device) -> bool:
    """Whether Triton takes such layers, and on this device gets a small one right."""
    n_states, arity, n_outputs, is_squared = kind
    is_small = (
        max(n_states, n_outputs) <= _MOST_KERNEL_STATES and n_states**arity <= _MOST_KERNEL_ROWS
    )
    if not (is_small and find_spec("triton")):
        return False
    with falling_back("a layer's Triton kernel"), torch.inference_mode(False), torch.enable_grad():
        parents = [tuple(range(arity)), (arity,), (arity + 1,) * arity]
        wiring = Wiring(parents, n_states, n_outputs, n_outputs if is_squared else None)
        shapes = (arity + 2, n_states, 80), (sum(wiring.node_rows), n_outputs), (3, n_outputs, 80)
        generator, results = torch.Generator().manual_seed(0), []
        drawn = [torch.rand(shape, generator=generator, device="cpu") for shape in shapes]
        for layer, place in (
            (contract_in_triton, (device, torch.float32)),
            (contract_in_torch, ("cpu", torch.float64)),
        ):
            inputs, weights, d_outputs = (
                each.to(*place, copy=True).requires_grad_() for each in drawn
            )
            outputs = layer(inputs, [wiring.to(place[0])], [weights])
            gradients = torch.autograd.grad(outputs, (inputs, weights), d_outputs.detach())
            results.append([each.detach().cpu() for each in (outputs, *gradients)])
        check_agreement(results[0], results[1], _KERNEL_TOLERANCE)
        return True
    return False
