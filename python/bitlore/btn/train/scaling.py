"""Bringing inputs into [0, 1], and refusing those that lie outside their range."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bitlore._base.arguments import positive_number
from bitlore._base.errors import InputError, InputWarning
from bitlore.btn.inputs import Inputs

# Scalers such as scikit-learn's overshoot their range by rounding.
_SLACK = 1e-6
# Counting widens each flag to eight bytes, so it takes few rows at a time.
_COUNTED_ROWS = 256


@dataclass(frozen=True)
class Rows:
    """Inputs that are scaled a batch at a time, so that images stay bytes in memory."""

    values: Tensor
    low: Tensor
    span: Tensor

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Tensor | slice) -> Tensor:
        return (self.values[rows] - self.low).div_(self.span).clamp_(0, 1)

    def subset(self, rows: Tensor | slice) -> Self:
        return replace(self, values=self.values[rows])

    def missing_shares(self) -> NDArray[np.float64]:
        counts = [part.isnan().flatten(1).sum(1) for part in self.values.split(_COUNTED_ROWS)]
        return torch.cat(counts).cpu().double().div(self.values[0].numel()).numpy()


@dataclass(frozen=True)
class Scaling:
    """The range of values that becomes [0, 1]. The kinds are "auto", "fixed" and "columns"."""

    kind: str
    low: NDArray[np.float32]
    high: NDArray[np.float32]

    @classmethod
    def fit(cls, inputs: Inputs, scale: object) -> Self:
        zero = np.array(0, np.float32)
        if not isinstance(scale, str):
            return cls("fixed", zero, np.array(positive_number("scale", scale), np.float32))
        if scale == "auto":
            most = np.fmax(inputs.extremes()[1], 1) if inputs.are_whole() else 1
            return cls(scale, zero, np.array(most, np.float32))
        if scale != "columns":
            raise InputError(f"scale must be 'auto', 'columns' or a number, not {scale!r}")
        low, high = map(np.nan_to_num, inputs.extremes(0))
        # A column that never varied says nothing, whatever it holds later.
        return cls(scale, low, np.where(high > low, high, np.float32("inf")))

    def apply(self, inputs: Inputs, device: torch.device) -> Rows:
        (least, most), values, high = inputs.extremes(), inputs.values, self.high
        if self.kind == "auto" and most <= 1 + _SLACK < high and not inputs.are_whole():
            if values.ndim == 3:
                # By custom, the pixels of an image are either whole numbers or shares of white.
                high = np.ones_like(high)
            else:
                message = (
                    f"these values lie in [0, 1], and are divided by {high:g} like those of "
                    "training; pass them in the units of training"
                )
                warnings.warn(message, InputWarning, stacklevel=2)
        if np.isinf([least, most]).any():
            inputs.refuse(np.isinf(values), "values must be finite, or NaN where missing")
        if self.kind != "columns" and (least < -_SLACK or most > high * (1 + _SLACK)):
            inputs.refuse(
                (values < -_SLACK) | (values > high * (1 + _SLACK)),
                f"values must lie in [0, {high:g}]; "
                "rescale them, or train with scale set to their upper limit or to 'columns'",
            )
        arrays = (values, np.array(self.low), np.array(high - self.low))
        return Rows(*(torch.from_numpy(array).to(device) for array in arrays))
