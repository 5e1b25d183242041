"""The paper's optimiser, which turns each fibre on its unit sphere."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from bitlore._base.arguments import positive_number

_EPSILON = 1e-12
# A higher rate turns no further, and would overflow.
RIGHT_ANGLE = 1e12


class Rotation(torch.optim.Optimizer):
    """Turn each fibre, the last axis of a parameter, against its gradient by the angle atan(lr).

    Fibres keep unit length, so their squares stay probabilities. Give other parameters, such as
    biases and those of `torch.nn` layers, to another optimiser.
    """

    def __init__(self, params: ParamsT, lr: float = 0.01) -> None:
        super().__init__(params, {"lr": positive_number("lr", lr)})

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for fibres in group["params"]:
                if fibres.grad is not None:
                    rotate(fibres, fibres.grad, min(group["lr"], RIGHT_ANGLE))
        return loss


def rotate(fibres: Tensor, gradient: Tensor, rate: float | Tensor) -> None:
    along = _dot(fibres, gradient) / (_dot(fibres, fibres) + _EPSILON)
    tangent = torch.addcmul(gradient, fibres, along, value=-1)
    fibres.addcmul_(tangent, rate / fibre_lengths(tangent), value=-1)
    fibres.div_(fibre_lengths(fibres))


def unit_fibres(fibres: Tensor) -> Tensor:
    return fibres / fibre_lengths(fibres)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    # A product with ones is several times faster than a sum over so short an axis.
    return (a * b) @ a.new_ones(a.shape[-1], 1)


def fibre_lengths(fibres: Tensor) -> Tensor:
    return _dot(fibres, fibres).sqrt_().add_(_EPSILON)
