"""Bringing inputs into [0, 1], and refusing those that lie outside their range."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bitlore._base.arguments import positive_number
from bitlore._base.errors import InputError
from bitlore._base.remarks import remark
from bitlore.btn.inputs import Inputs

# Scalers such as scikit-learn's overshoot their range by rounding.
_SLACK = 1e-6
# Counting widens each flag to eight bytes, so it takes few rows at a time.
_COUNTED_ROWS = 256
_N_QUANTILES = 129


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
    """The range of values that becomes [0, 1].

    The kind "auto" was found for all values together, and "fixed" was given. Both refuse later
    values outside the range, which "columns" clips.
    """

    kind: str
    low: NDArray[np.float32]
    high: NDArray[np.float32]

    @classmethod
    def fit(cls, inputs: Inputs, scale: object) -> Self:
        zero = np.array(0, np.float32)
        if not isinstance(scale, str):
            return cls("fixed", zero, np.array(positive_number("scale", scale), np.float32))
        least, most = inputs.extremes()
        if scale == "shared":
            is_whole = inputs.are_whole()
            if not (least < -_SLACK or (most > 1 + _SLACK and not is_whole)):
                return cls("auto", zero, np.array(np.fmax(most, 1) if is_whole else 1, np.float32))
        low, high = (least, most) if scale == "shared" else map(np.nan_to_num, inputs.extremes(0))
        # A column that never varied says nothing, whatever it holds later.
        return cls("columns", low, np.where(high > low, high, np.float32("inf")))

    def apply(self, inputs: Inputs, device: torch.device) -> Rows:
        (least, most), values, high = inputs.extremes(), inputs.values, self.high
        if self.kind == "auto" and most <= 1 + _SLACK < high and not inputs.are_whole():
            if values.ndim > 2:
                # By custom, the pixels of an image are either whole numbers or shares of white.
                high = np.ones_like(high)
            else:
                message = (
                    f"these values lie in [0, 1], and are divided by {high:g} like those of "
                    "training; pass them in the units of training"
                )
                remark(message)
        if self.kind != "columns" and (least < -_SLACK or most > high * (1 + _SLACK)):
            inputs.refuse(
                (values < -_SLACK) | (values > high * (1 + _SLACK)),
                f"values must lie in [0, {high:g}]; "
                "rescale them, or train with scale set to their upper limit or to 'columns'",
            )
        arrays = (values, np.array(self.low), np.array(high - self.low))
        return Rows(*(torch.from_numpy(array).to(device) for array in arrays))


@dataclass(frozen=True)
class Quantiles:
    """Each column's values at evenly spaced ranks, as (column, rank); NaN if none was known."""

    knots: NDArray[np.float32]

    @classmethod
    def fit(cls, inputs: Inputs) -> Self:
        ranks = np.linspace(0, 1, min(_N_QUANTILES, len(inputs.values)))
        knots = np.full((inputs.values.shape[1], len(ranks)), np.nan, np.float32)
        for own, column in zip(knots, inputs.values.T, strict=True):
            if len(known := np.sort(column[~np.isnan(column)])):
                own[:] = known[(ranks * (len(known) - 1)).round().astype(int)]
        return cls(knots)

    def apply(self, inputs: Inputs, device: torch.device) -> Rows:
        scaled = np.full(inputs.values.shape, np.nan, np.float32)
        for at, knots in enumerate(self.knots):
            if np.isnan(knots[0]):
                continue
            values, firsts, counts = np.unique(knots, return_index=True, return_counts=True)
            # Equal values share their mean rank, and the least and the largest become 0 and 1.
            ranks = firsts + (counts - counts[0]) / 2
            column = inputs.values[:, at]
            shares = np.interp(column, values, ranks / (ranks[-1] or 1))
            # This undoes the feature map's sin², which would flatten both tails.
            angles = np.arcsin(np.sqrt(shares.clip(0, 1))) * (2 / np.pi)
            scaled[:, at] = np.where(np.isnan(column), np.nan, angles)
        return _as_they_are(torch.from_numpy(scaled).to(device))


def fit_scaling(inputs: Inputs, scale: object) -> Scaling | Quantiles:
    inputs.check_finite()
    has_rows = inputs.values.ndim == 2
    if isinstance(scale, str):
        if scale not in (kinds := ("auto", "quantiles", "shared", "columns")):
            listed = ", ".join(map(repr, kinds))
            raise InputError(f"scale must be {listed} or a number, not {scale!r}")
        if scale == "quantiles" and not has_rows:
            raise InputError("scale='quantiles' needs X shaped (n, features)")
        if scale in ("auto", "quantiles") and has_rows:
            return Quantiles.fit(inputs.numbers())
        scale = "shared" if scale == "auto" else scale
    return Scaling.fit(inputs.numbers(), scale)


def scaled_rows(inputs: Inputs, scaling: Scaling | Quantiles, device: torch.device) -> Rows:
    """The inputs as a network takes them. Categories need no scaling."""
    inputs.check_finite()
    rows = scaling.apply(inputs.numbers(), device)
    if not (columns := [*inputs.categories]):
        return rows
    values = rows[:]
    values[:, columns] = torch.from_numpy(inputs.values[:, columns]).to(device)
    return _as_they_are(values)


def _as_they_are(values: Tensor) -> Rows:
    return Rows(values, values.new_zeros(()), values.new_ones(()))
