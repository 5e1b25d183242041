"""Layers that pool neighbouring distributions through conditional probability tables."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from bitlore._base.arguments import check_choice, positive_count
from bitlore._base.errors import InputError, LimitError
from bitlore._base.memory import check_memory
from bitlore.btn.devices import Device, find_device
from bitlore.btn.nn.contraction import contract
from bitlore.btn.nn.tables import INITS, TABLE_MAPS, initial_weights
from bitlore.btn.nn.wiring import Wiring, grid_parents, pooled_shape

MAX_POSITIONS = 2**20
MAX_WEIGHTS = 2**28


class Pool(nn.Module):
    """Each position has its own table P(child | parents), and passes on the child's marginal.

    Takes (n, channels, states, height, width), or the same with channels and states merged.

    Args:
        shape: The input's height and width.
        separate_channels: Give each channel its own output, not a sum over the input channels.
        bias: Add a learned number to each output.
        merge_output: Give (n, channels * states, height, width), as `torch.nn.Conv2d` takes it.
        init: "average" (each child starts as the mean of its parents), "dirichlet" (random
            tables), "randn" or "rand" (random weights), or "linear" (normal weights where one
            parent is in state 1 and the others in state 0, and zeros elsewhere).
        table_map: From weights to a table: "square" or "abs", both scaled to add up to 1,
            "softmax", or "none".
        edges: At an odd edge, "exact" gives nodes fewer parents, and "copy" reads the last row or
            column twice, after which the outputs are no longer exact marginals.
        generator: Draws the first weights, on the CPU.

    Attributes:
        weight: Shaped (row, output channel, state); `table` picks out one node's rows.
        output_shape: The output's height and width.
    """

    window: ClassVar[tuple[int, int]]
    bias: nn.Parameter | None

    def __init__(
        self,
        shape: Sequence[int],
        states_in: int,
        states_out: int,
        *,
        channels_in: int = 1,
        channels_out: int = 1,
        separate_channels: bool = False,
        bias: bool = False,
        merge_output: bool = False,
        init: str = "average",
        table_map: str = "square",
        edges: str = "exact",
        generator: torch.Generator | None = None,
        device: Device = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.shape = check_grid(shape)
        self.output_shape = pooled_shape(self.shape, self.window)
        self.states_in = states_in = positive_count("states_in", states_in)
        self.states_out = states_out = positive_count("states_out", states_out)
        self.channels_in = channels_in = positive_count("channels_in", channels_in)
        self.channels_out = channels_out = positive_count("channels_out", channels_out)
        check_choice("init", init, INITS)
        check_choice("table_map", table_map, TABLE_MAPS)
        check_choice("edges", edges, ("exact", "copy"))
        if separate_channels and channels_in != channels_out:
            raise InputError("separate_channels needs as many channels out as in")
        self.separate_channels, self.merge_output = separate_channels, merge_output
        self.table_map, self.edges = table_map, edges

        fan_out = 1 if separate_channels else channels_out
        parents = grid_parents(self.shape, self.window, edges == "copy", channels_in)
        n_weights = sum(states_in ** len(each) for each in parents) * fan_out * states_out
        remedy = "use fewer states, or layers with two parents"
        check_memory(
            4 * n_weights, f"a layer of {n_weights:,} weights", remedy, most=4 * MAX_WEIGHTS
        )
        squared_fibre = states_out if table_map == "square" else None
        self.wiring = Wiring(parents, states_in, fan_out * states_out, squared_fibre)
        groups = [
            initial_weights(
                init, table_map, k, states_in, (n, states_in**k, fan_out, states_out), generator
            ).flatten(0, 1)
            for k, n in self.wiring.groups
        ]
        self.weight = nn.Parameter(torch.cat(groups))
        bias_shape = (channels_out, states_out, *self.output_shape)
        self.register_parameter("bias", nn.Parameter(torch.zeros(bias_shape)) if bias else None)
        self.to(find_device(device), dtype or torch.get_default_dtype())

    def forward(self, x: Tensor) -> Tensor:
        whole = (self.channels_in, self.states_in, *self.shape)
        merged = (self.channels_in * self.states_in, *self.shape)
        if x.shape[1:] not in (whole, merged):
            raise InputError(
                f"each input must be shaped {whole} or {merged}, but the batch is {tuple(x.shape)}"
            )
        n = len(x)
        inputs = x.reshape(n, *whole).permute(1, 3, 4, 2, 0).flatten(0, 2).contiguous()
        outputs = contract(inputs, [self.wiring], [self.contracted_weight()])
        outputs = outputs.view(self.channels_in, *self.output_shape, *self.weight.shape[1:], n)
        if self.channels_in > 1 and not self.separate_channels:
            outputs = outputs.sum(0, keepdim=True)
        # Of the two channel axes, one has length 1.
        outputs = outputs.permute(5, 0, 3, 4, 1, 2).flatten(1, 2)
        if self.bias is not None:
            outputs = outputs + self.bias
        return outputs.flatten(1, 2).contiguous() if self.merge_output else outputs

    def contracted_weight(self) -> Tensor:
        """What the contraction takes: it squares weights itself."""
        return self.weight if self.table_map == "square" else self._tables(self.weight)

    def table(self, row: int, column: int, channel: int = 0) -> Tensor:
        """An output's table for one input channel: an axis for each parent, then the output
        channel (of length 1 for separate channels), then the child's state."""
        grid = self.wiring.places.view(self.channels_in, *self.output_shape)
        place = int(grid[channel, row, column])
        weights = self.weight.narrow(
            0, sum(self.wiring.node_rows[:place]), self.wiring.node_rows[place]
        )
        arity = len(self.wiring.nodes[place].parents)
        return torch.unflatten(self._tables(weights), 0, (self.states_in,) * arity)

    def _tables(self, weights: Tensor) -> Tensor:
        return TABLE_MAPS[self.table_map][0](weights)

    def extra_repr(self) -> str:
        return (
            f"{self.shape} to {self.output_shape}, states {self.states_in} to {self.states_out}, "
            f"channels {self.channels_in} to {self.channels_out}"
        )


class Pool2x2(Pool):
    """Output (r, c) has the parents (2r, 2c), (2r+1, 2c), (2r, 2c+1), (2r+1, 2c+1). See `Pool`."""

    window = (2, 2)


class PoolRows(Pool):
    """Output (r, c) has the parents (2r, c) and (2r+1, c). See `Pool`."""

    window = (2, 1)


class PoolColumns(Pool):
    """Output (r, c) has the parents (r, 2c) and (r, 2c+1). See `Pool`."""

    window = (1, 2)


class Recode(Pool):
    """Output (r, c) has the one parent (r, c), and so only changes the states. See `Pool`."""

    window = (1, 1)


def check_grid(shape: Sequence[int]) -> tuple[int, int]:
    if not isinstance(shape, Sequence) or len(shape) != 2:
        raise InputError(f"shape must be a height and a width, not {shape!r}")
    height, width = positive_count("the height", shape[0]), positive_count("the width", shape[1])
    if height * width > MAX_POSITIONS:
        raise LimitError(
            f"an input has {height * width:,} values, and the limit is {MAX_POSITIONS:,}; shrink it"
        )
    return height, width
