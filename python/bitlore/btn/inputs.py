"""From users' tables, images and labels to arrays of numbers."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from torch import Tensor

from bitlore._base.arguments import check_image_shape
from bitlore._base.errors import InputError
from bitlore._base.estimators import as_input_errors
from bitlore.data.categories import Categories
from bitlore.data.converting import Table, as_array, column_names

_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(
    ("", "na", "n/a", "#n/a", "<na>", "null", "none", "?", "."), math.nan
)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


@dataclass(frozen=True)
class Inputs:
    """Numbers as bytes, or as single-precision floats with NaN where one is missing."""

    values: NDArray[Any]
    is_whole: bool
    names: tuple[str, ...] | None = None
    # Where a row's nth value stands in its file.
    locate: Callable[[int, int], str] | None = None

    @classmethod
    def of(cls, X: Table) -> Self:
        if isinstance(X, cls):
            return X
        if isinstance(X, Categories):
            return cls.of_text(X)
        if isinstance(X, Tensor):
            X = X.numpy(force=True)
        names, locate = column_names(X), getattr(X, "locate", None)
        is_whole = _has_whole_columns(X)
        if not hasattr(X, "columns"):
            X = X.toarray() if hasattr(X, "toarray") else as_array(X)
        elif not all(isinstance(name, str) for name in X.columns):
            names = None
        with as_input_errors():
            values = check_array(X, ensure_all_finite=False, ensure_2d=False, allow_nd=True)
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
            return cls(np.require(values, dtype, ["C", "W"]), is_whole, names, locate)

    @classmethod
    def of_text(cls, table: Categories, names: Sequence[str] | None = None) -> Self:
        """The numbers of a text file; only the named columns, if it has each of them once."""
        columns = list(range(table.shape[1]))
        if names and table.names and all(table.names.count(name) == 1 for name in names):
            columns = list(map(table.names.index, names))
        texts = _with_decimal_points([table.values[column] for column in columns])
        numbers: list[list[float | None]] = [[0.0] * len(values) for values in table.values]
        for column, values in zip(columns, texts, strict=True):
            numbers[column] = list(map(parse_number, values))
        if bad := table.describe_first([[n is None for n in column] for column in numbers]):
            raise InputError(f"{bad}, which is not a number such as 3 or 0.25")
        is_whole = all(not n or math.isnan(n) or n.is_integer() for each in numbers for n in each)
        with np.errstate(over="ignore"):
            cells = table.look_up(numbers, np.float32).take(columns, 1)
        kept = table.names and tuple(table.names[column] for column in columns)
        return cls(cells, is_whole, kept, lambda row, at: table.locate(row, columns[at]))

    def as_images(self, shape: tuple[int, ...]) -> Self:
        check_image_shape(shape, self.values[0].size)
        return replace(self, values=self.values.reshape(-1, *shape), names=None)

    def check_like(self, shape: tuple[int, ...], names: Sequence[str] | None) -> None:
        """Refuse inputs whose shape or column names are not those of training."""
        found = self.values.shape
        if found[1:] != shape:
            if len(found) == 2 and len(shape) == 1:
                raise InputError(
                    f"X has {found[1]} features, but BTNClassifier is expecting {shape[0]} "
                    "features as input"
                )
            wanted = ", ".join(map(str, ("n", *shape)))
            raise InputError(f"X must be shaped ({wanted}) as in training, not {found}")
        for name, expected in zip(self.names or (), names or (), strict=False):
            if name != expected:
                raise InputError(f"the column {name!r} stands where training had {expected!r}")

    def extremes(self, axis: int | None = None) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The least and the largest known values, or NaN if none is known."""
        least, most = (find.reduce(self.values, axis) for find in (np.fmin, np.fmax))
        return np.asarray(least, np.float32), np.asarray(most, np.float32)

    def refuse(self, is_bad: NDArray[np.bool_], rule: str) -> NoReturn:
        first = int(is_bad.argmax())
        row, column = divmod(first, self.values[0].size)
        if self.locate:
            place = self.locate(row, column)
        elif self.values.ndim == 3:
            place = f"image {row}, pixel {divmod(column, self.values.shape[2])}"
        else:
            place = f"row {row}, column {column}"
        name = f" ({self.names[column]!r})" if self.names else ""
        raise InputError(f"{place}{name} holds {self.values.flat[first]:g}, but {rule}")


def parse_number(text: str) -> float | None:
    """NaN for a mark of a missing value, and None for any other word."""
    try:
        return float(text)
    except ValueError:
        return _WORDS.get(text.lower())


def _with_decimal_points(columns: list[Sequence[str]]) -> list[Sequence[str]]:
    """Turn commas into points, if no cell has a point and one cannot be marking thousands."""
    with_commas = [text for column in columns for text in column if "," in text]
    if all(_THOUSANDS.fullmatch(text) for text in with_commas) or any(
        "." in text and text != "." for column in columns for text in column
    ):
        return columns
    return [[text.replace(",", ".") for text in column] for column in columns]


def encode_labels(y: ArrayLike, n_rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The classes in order, and each row's index among them."""
    with as_input_errors():
        labels = column_or_1d(y.numpy(force=True) if isinstance(y, Tensor) else y, warn=True)
        try:
            assert_all_finite(labels, input_name="y")
            classes, indices = np.unique(labels, return_inverse=True)
        except TypeError:
            raise InputError("y must hold labels of one type, and none may be missing") from None
        check_classification_targets(labels)
    if len(labels) != n_rows:
        raise InputError(f"X has {n_rows} rows, but y has {len(labels)} labels")
    if len(classes) < 2:
        raise InputError("y holds only one class, and a classifier needs two")
    return classes, indices


def _has_whole_columns(X: Table) -> bool:
    """Whether a frame holds whole numbers, which become floats in an array if one is missing."""
    names = [str(dtype).lower() for dtype in X.dtypes] if hasattr(X, "columns") else []
    return bool(names) and all(name.startswith(("int", "uint", "bool")) for name in names)
