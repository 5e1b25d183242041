"""From users' tables and images to values in [0, 1]."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from torch import Tensor

from bitlore._arguments import positive_number
from bitlore._input import Table, column_names
from bitlore.errors import InputError

# Scalers such as scikit-learn's overshoot their range by rounding.
_SLACK = 1e-6


@dataclass(frozen=True)
class Inputs:
    """Numbers as bytes, or as single-precision floats with NaN where one is missing."""

    values: NDArray[Any]
    is_whole: bool
    names: tuple[str, ...] | None

    @classmethod
    def of(cls, X: Table) -> Self:
        names, is_whole = column_names(X), _has_whole_columns(X)
        if isinstance(X, Tensor):
            X = X.numpy(force=True)
        elif hasattr(X, "toarray"):
            X = X.toarray()
        with as_input_error():
            values = check_array(X, ensure_all_finite=False, ensure_2d=False, allow_nd=True)
            if values.dtype == object:
                values = values.astype(np.float64)
        if values.ndim not in (2, 3) or not values.size:
            raise InputError(
                f"X must be shaped (n, features) or (n, height, width), not {values.shape}. "
                "Reshape your data"
            )
        is_whole = is_whole or values.dtype.kind in "biu"
        if np.ma.is_masked(X):
            values = np.where(X.mask, np.float32("nan"), values)
        dtype = np.uint8 if values.dtype in (np.uint8, np.bool_) else np.float32
        with np.errstate(over="ignore"):
            return cls(np.require(values, dtype, "CW"), is_whole, names)

    def extremes(self, axis: int | None = None) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The least and the largest known values, or NaN if none is known."""
        least, most = (find.reduce(self.values, axis) for find in (np.fmin, np.fmax))
        return np.asarray(least, np.float32), np.asarray(most, np.float32)

    def refuse(self, is_bad: NDArray[np.bool_], rule: str) -> None:
        row, *place = map(int, np.unravel_index(is_bad.argmax(), is_bad.shape))
        where = f"image {row}, pixel {tuple(place)}"
        if len(place) == 1:
            name = f" ({self.names[place[0]]!r})" if self.names else ""
            where = f"row {row}, column {place[0]}{name}"
        raise OutOfRangeError(where, f"holds {self.values[row, *place]:g}, but {rule}", row, place)


class OutOfRangeError(InputError):
    """Carries a value's place to the code that knows where it stands in a file."""

    def __str__(self) -> str:
        return " ".join(self.args[:2])


@contextmanager
def as_input_error() -> Iterator[None]:
    """Raise scikit-learn's complaints about data as bitlore's own kind of error."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def encode_labels(y: ArrayLike, n_rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The classes in order, and each row's index among them."""
    with as_input_error():
        labels = column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
    if len(labels) != n_rows:
        raise InputError(f"X has {n_rows} rows, but y has {len(labels)} labels")
    classes, indices = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError("y holds only one class, and a classifier needs two")
    return classes, indices


def _has_whole_columns(X: Table) -> bool:
    """Whether a frame holds whole numbers, which become floats in an array if one is missing."""
    names = [str(dtype).lower() for dtype in getattr(X, "dtypes", ())] if column_names(X) else []
    return bool(names) and all(name.startswith(("int", "uint", "bool")) for name in names)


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
            return cls(scale, zero, np.array(np.fmax(inputs.extremes()[1] * inputs.is_whole, 1)))
        if scale != "columns":
            raise InputError(f"scale must be 'auto', 'columns' or a number, not {scale!r}")
        low, high = map(np.nan_to_num, inputs.extremes(0))
        return cls(scale, low, np.where(high > low, high, np.float32("inf")))

    def check(self, inputs: Inputs) -> None:
        (least, most), values = inputs.extremes(), inputs.values
        if np.isinf([least, most]).any():
            inputs.refuse(np.isinf(values), "values must be finite, or NaN where missing")
        if self.kind == "columns":
            return
        high = float(self._range(inputs)[1])
        if least < -_SLACK or most > high * (1 + _SLACK):
            kind = "whole numbers" if inputs.is_whole else "floats"
            why = " in this model" if high != 1 or inputs.is_whole else ""
            inputs.refuse(
                (values < -_SLACK) | (values > high * (1 + _SLACK)),
                f"{kind} must lie in [0, {high:g}]{why}; rescale them, or train with scale set to "
                "the largest possible value or to 'columns'",
            )

    def on_device(self, inputs: Inputs, device: torch.device) -> "Rows":
        self.check(inputs)
        low, high = self._range(inputs)
        arrays = (inputs.values, np.array(low), np.array(high - low))
        return Rows(*(torch.from_numpy(array).to(device) for array in arrays))

    def _range(self, inputs: Inputs) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        is_scaled = inputs.is_whole or self.kind != "auto"
        return self.low, self.high if is_scaled else np.ones_like(self.high)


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
