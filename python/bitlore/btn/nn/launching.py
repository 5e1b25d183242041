"""Handing a layer to the Triton kernels. Importing this needs Triton."""

from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
import triton
from torch import Tensor

from bitlore.btn.nn import kernels
from bitlore.btn.nn.plain import contract_in_torch, recorded_gradients
from bitlore.btn.nn.trust import check_agreement, falling_back
from bitlore.btn.nn.wiring import Kind, Wiring

# The kernels count in 32 bits, and a grid's last axis in 16.
_MOST_CELLS = 2**31
_MOST_TILES = 2**16
# Larger tables are quicker as matrix products, and would not fit a kernel's registers.
_MOST_ROWS = 8**4
_MOST_STATES = 16
_TOLERANCE = 1e-3

_node_tables: WeakKeyDictionary[Wiring, dict[torch.device, Tensor]] = WeakKeyDictionary()


def contract_layer(inputs: Tensor, wiring: Wiring, weights: Tensor) -> Any:
    """Through the kernels where they fit, and otherwise in plain torch."""
    # The kernels square a row as a whole, but with several channels it has several fibres.
    if (
        wiring.squared_fibre in (None, wiring.n_outputs)
        and has_kernel(wiring.kind, inputs.device)
        and (launch := Launch(wiring, inputs)).fits(inputs, weights)
    ):
        return _TritonLayer.apply(wiring, launch, inputs.contiguous(), weights.contiguous())
    return contract_in_torch(inputs, [wiring], [weights])


@cache
def has_kernel(kind: Kind, device: torch.device) -> bool:
    """Whether the kernels take such layers, and on this device get a small one right."""
    n_states, arity, n_outputs, is_squared = kind
    if max(n_states, n_outputs) > _MOST_STATES or n_states**arity > _MOST_ROWS:
        return False
    with falling_back("a layer's Triton kernel"), torch.inference_mode(False), torch.enable_grad():
        with torch.device("cpu"):
            # A whole node, one at an exact edge, and one at a copied edge.
            parents = [tuple(range(arity)), (arity,), (arity + 1,) * arity]
            wiring = Wiring(parents, n_states, n_outputs, n_outputs if is_squared else None)
            draw = partial(torch.rand, generator=torch.Generator(), dtype=torch.float64)
            x, w = draw(arity + 2, n_states, 80), draw(sum(wiring.node_rows), n_outputs)
            slopes = draw(len(parents), n_outputs, 80) - 0.5
        inputs, weights, d_outputs = (each.float().to(device) for each in (x, w, slopes))
        launch = Launch(wiring, inputs)
        found = launch.forward(inputs, weights), *launch.backward(inputs, weights, d_outputs, True)
        outputs = contract_in_torch(x.requires_grad_(), [wiring], [w.requires_grad_()])
        expected = outputs.detach(), *torch.autograd.grad(outputs, (x, w), slopes)
        check_agreement([each.cpu() for each in found], expected, _TOLERANCE)
        return True
    return False


class Launch:
    """One layer, on inputs of one shape."""

    def __init__(self, wiring: Wiring, inputs: Tensor) -> None:
        self._wiring, self._n_samples = wiring, inputs.shape[2]
        sizes = self._constants = kernels.constants(*wiring.kind)
        self._n_shares = triton.cdiv(wiring.node_rows[0], sizes["ROWS"] * sizes["BLOCKS"])
        self._n_tiles = triton.cdiv(self._n_samples, sizes["SAMPLES"])
        self._output_shape = len(wiring.nodes), wiring.n_outputs, self._n_samples
        self._n_slots = kernels.n_slots(wiring.kind.n_states, wiring.kind.arity)

    def fits(self, inputs: Tensor, weights: Tensor) -> bool:
        activations = max(inputs.numel(), torch.Size(self._output_shape).numel())
        largest = max(self._n_shares * activations, self._n_tiles * weights.numel())
        return bool(largest < _MOST_CELLS and self._n_tiles < _MOST_TILES)

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        outputs = inputs.new_empty(self._n_shares, *self._output_shape)
        self._run(kernels.forward, inputs, weights, outputs, self._n_samples, outputs[0].numel())
        return _added(outputs)

    def backward(
        self, inputs: Tensor, weights: Tensor, d_outputs: Tensor, needs_d_inputs: bool
    ) -> tuple[Any, Tensor]:
        d_weights = weights.new_empty(self._n_tiles, *weights.shape)
        d_inputs = inputs.new_empty(self._n_shares, *inputs.shape) if needs_d_inputs else inputs
        tensors = (inputs, weights, d_outputs.contiguous(), d_inputs, d_weights)
        sizes = (self._n_samples, inputs.numel(), weights.numel())
        self._run(kernels.backward, *tensors, *sizes, SLOTS=self._n_slots * needs_d_inputs)
        return _added(d_inputs) if needs_d_inputs else None, _added(d_weights)

    def _run(
        self, kernel: Any, inputs: Tensor, weights: Tensor, *rest: object, **more: int
    ) -> None:
        grid = len(self._wiring.nodes), self._n_shares, self._n_tiles
        nodes = _node_table(self._wiring, inputs.device)
        with torch.cuda.device_of(inputs):
            kernel[grid](inputs, weights, nodes, *rest, **self._constants, **more)


class _TritonLayer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, wiring: Wiring, launch: Launch, inputs: Tensor, weights: Tensor) -> Any:
        ctx.wiring, ctx.launch = wiring, launch
        ctx.save_for_backward(inputs, weights)
        return launch.forward(inputs, weights)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weights = ctx.saved_tensors
        if torch.is_grad_enabled():
            return None, None, *recorded_gradients(inputs, [ctx.wiring], [weights], gradient)
        return None, None, *ctx.launch.backward(inputs, weights, gradient, ctx.needs_input_grad[2])


def _added(parts: Tensor) -> Tensor:
    return parts[0] if len(parts) == 1 else parts.sum(0)


def _node_table(wiring: Wiring, device: torch.device) -> Tensor:
    tables = _node_tables.setdefault(wiring, {})
    if device not in tables:
        rows, first = [], 0
        for (child, parents), n_rows in zip(wiring.nodes, wiring.node_rows, strict=True):
            rows.append(
                [child, first, n_rows, *[-1] * (wiring.kind.arity - len(parents)), *parents]
            )
            first += n_rows
        tables[device] = torch.tensor(rows, dtype=torch.int32, device=device)
    return tables[device]
