"""Handing a layer to the Triton kernels. Importing this needs Triton."""

from typing import Any
from weakref import WeakKeyDictionary

import torch
import triton
from torch import Tensor

from bitlore.btn.nn import kernels
from bitlore.btn.nn.wiring import Wiring

# The kernels count in 32 bits, and a grid's last axis in 16.
_MOST_CELLS = 2**31
_MOST_TILES = 2**16

_node_tables: WeakKeyDictionary[Wiring, dict[torch.device, Tensor]] = WeakKeyDictionary()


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
        return largest < _MOST_CELLS and self._n_tiles < _MOST_TILES

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        outputs = inputs.new_empty(self._n_shares, *self._output_shape)
        self._run(kernels.forward, inputs, weights, outputs, self._n_samples, outputs[0].numel())
        return _added(outputs)

    def backward(
        self, inputs: Tensor, weights: Tensor, d_outputs: Tensor, needs_d_inputs: bool
    ) -> tuple[Tensor | None, Tensor]:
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
