"""The one contraction behind every layer and network.

Activations are shaped (position, state, sample), and weights (row, output) as a `Wiring` lays them
out. Single precision runs in the compiled core on the CPU, and small layers in Triton kernels on a
GPU. Everything else is plain torch.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bitlore.btn.nn.native import as_array, core_running, fits_core, new_array, untraced
from bitlore.btn.nn.plain import contract_in_torch, recorded_gradients
from bitlore.btn.nn.wiring import Wiring

_HAS_TRITON = find_spec("triton") is not None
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
    fits = all(each.is_cuda and each.dtype == torch.float32 and each.numel() for each in tensors)
    return fits and _HAS_TRITON


def _contract_natively(inputs: Tensor, wirings: Sequence[Wiring], weights: Sequence[Tensor]) -> Any:
    if _is_plain.get():
        return contract_in_torch(inputs, wirings, weights)
    if not suits_triton(inputs):
        return _CoreContraction.apply(wirings, inputs, *weights)
    from bitlore.btn.nn.launching import contract_layer

    for wiring, weight in zip(wirings, weights, strict=True):
        inputs = contract_layer(inputs, wiring, weight)
    return inputs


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
            return None, *recorded_gradients(activations[0], ctx.wirings, weights, gradient)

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
