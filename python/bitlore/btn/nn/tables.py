"""From weights to conditional probabilities, and the weights that training starts from.

A fibre is the last axis: the child's states, for one combination of its parents' states.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from bitlore.btn.nn.rotation import unit_fibres

# The share of the "average" start that is random.
_NOISE = 0.1


def _share(values: Tensor) -> Tensor:
    return values / (values.sum(-1, keepdim=True) + torch.finfo(values.dtype).tiny)


def share_of_squares(weights: Tensor) -> Tensor:
    return _share(weights.square())


# Each map, and a way back from probabilities to weights.
TABLE_MAPS: dict[str, tuple[Callable[[Tensor], Tensor], Callable[[Tensor], Tensor]]] = {
    "square": (share_of_squares, torch.sqrt),
    "softmax": (lambda weights: weights.softmax(-1), torch.log),
    "abs": (lambda weights: _share(weights.abs()), torch.clone),
    "none": (lambda weights: weights, torch.clone),
}
INITS = ("average", "dirichlet", "randn", "rand", "linear")


def initial_weights(
    init: str,
    table_map: str,
    arity: int,
    states_in: int,
    shape: tuple[int, int, int, int],
    generator: torch.Generator | None,
) -> Tensor:
    """Weights shaped (node, combination of parents' states, output channel, state), on the CPU."""
    draw = torch.rand if init == "rand" else torch.randn
    weights = draw(shape, generator=generator, dtype=torch.float32, device="cpu")
    states = torch.arange(states_in, device="cpu")
    combinations = torch.cartesian_prod(*[states] * arity).reshape(-1, arity)
    if init == "linear":
        weights *= (combinations.sum(1) == 1)[:, None, None]
    if init not in ("average", "dirichlet"):
        return unit_fibres(weights) if table_map == "square" else weights
    # The shares of squared normal numbers are Dirichlet(1/2).
    tables = share_of_squares(weights).clamp_min(1e-12)
    if init == "average":
        # From a random start, a deep tree's output barely depends on its input.
        levels = states.float() * ((shape[-1] - 1) / max(states_in - 1, 1))
        copies = (1 - (torch.arange(shape[-1], device="cpu") - levels[:, None]).abs()).clamp_min(0)
        tables = torch.lerp(copies[combinations].mean(1)[:, None], tables, _NOISE)
    return TABLE_MAPS[table_map][1](tables)
