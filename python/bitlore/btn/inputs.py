"""From users' tables, images and labels to arrays of numbers."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight
from torch import Tensor

from bitlore._base.arguments import check_image_shape
from bitlore._base.errors import InputError
from bitlore._base.estimators import as_input_errors, one_column, other_width
from bitlore.btn.categories import Words, encode_columns
from bitlore.data.converting import Table, as_array, as_dataset, column_names, matched
from bitlore.data.dataset import Dataset
from bitlore.data.labels import encode_labels

_OTHER_WIDTH = other_width("BTNClassifier")
_CELLS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Inputs:
    """Numbers as bytes, or as single-precision floats with NaN where one is missing."""

    values: NDArray[Any]
    names: tuple[str, ...] | None = None
    # Where a row's nth value stands in its file.
    locate: Callable[[int, int], str] | None = None
    # The columns that hold categories, coded as `ColumnMap` takes them.
    categories: Words = field(default_factory=dict)

    @classmethod
    def of(
        cls, X: Table, names: Sequence[str] | None = None, categories: Words | None = None
    ) -> Self:
        """A table or images. Later ones are read with the `names` and `categories` of training."""
        if isinstance(X, cls):
            return X
        if not isinstance(X, Dataset) and column_names(X) is None:
            X = X.numpy(force=True) if isinstance(X, Tensor) else X
            X = X.toarray() if hasattr(X, "toarray") else as_array(X)
            if X.ndim != 2 or not (categories or _holds_text(X)):
                return cls._of_array(X)
        # scikit-learn takes only text for names.
        is_named = not hasattr(X, "iloc") or all(isinstance(name, str) for name in X.columns)
        data = as_dataset(X)
        data = matched(data, names, len(names), _OTHER_WIDTH) if names and is_named else data
        declared = _declared_categories(X) if categories is None else ()
        if data.array is not None and not (categories or declared or _holds_text(data[:])):
            values, categories = cls._of_array(data[:]).values, {}
        else:
            values, categories = encode_columns(data, categories, declared)
        return cls(values, data.names if is_named else None, data.locate, categories)

    @classmethod
    def _of_array(cls, X: NDArray[Any]) -> Self:
        with as_input_errors():
            values = check_array(X, ensure_all_finite=False, ensure_2d=False, allow_nd=True)
        if values.ndim not in (2, 3, 4) or not values.size:
            raise InputError(
                "X must be shaped (n, features), (n, height, width) or (n, channels, height, "
                f"width), not {values.shape}. Reshape your data"
            )
        if np.ma.is_masked(X):
            values = np.where(np.ma.getmask(X), np.float32("nan"), values)
        dtype = np.uint8 if values.dtype in (np.uint8, np.bool_) else np.float32
        with np.errstate(over="ignore"):
            return cls(np.require(values, dtype, ["C", "W"]))

    def as_images(self, shape: tuple[int, ...]) -> Self:
        if self.categories:
            column, words = next(iter(self.categories.items()))
            name = repr(self.names[column]) if self.names else column
            raise InputError(f"pixels are numbers, but column {name} holds {words!r:.40}")
        if len(shape) != 3 or math.prod(shape) != self.values[0].size:
            check_image_shape(shape, self.values[0].size)
        return replace(self, values=self.values.reshape(-1, *shape), names=None)

    def take(self, rows: Any) -> Self:
        places, locate = np.arange(len(self.values))[rows], self.locate
        moved = None if locate is None else lambda row, column: locate(places[row], column)
        return replace(self, values=self.values[rows], locate=moved)

    def numbers(self) -> Self:
        """The inputs with gaps in place of their categories."""
        if not self.categories:
            return self
        values = self.values.copy()
        values[:, [*self.categories]] = np.nan
        return replace(self, values=values, categories={})

    def check_shape(self, shape: tuple[int, ...]) -> None:
        """Refuse inputs whose shape is not that of training."""
        found = self.values.shape
        if found[1:] == shape:
            return
        if len(found) == 2 and len(shape) == 1:
            raise InputError(_OTHER_WIDTH.format(found=found[1], wanted=shape[0]))
        wanted = ", ".join(map(str, ("n", *shape)))
        raise InputError(f"X must be shaped ({wanted}) as in training, not {found}")

    def are_whole(self) -> bool:
        """Whether no known value has a fraction. The type cannot say, as one gap makes it float."""
        if self.values.dtype == np.uint8:
            return True
        parts = np.array_split(self.values.ravel(), 1 + self.values.size // _CELLS_AT_ONCE)
        return not any((np.floor(part) < part).any() for part in parts)

    def extremes(self, axis: int | None = None) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The least and the largest known values, or NaN if none is known."""
        least, most = (find.reduce(self.values, axis) for find in (np.fmin, np.fmax))
        return np.asarray(least, np.float32), np.asarray(most, np.float32)

    def check_finite(self) -> None:
        if self.values.dtype != np.uint8 and np.isinf(self.extremes()).any():
            self.refuse(np.isinf(self.values), "values must be finite, or NaN where missing")

    def refuse(self, is_bad: NDArray[np.bool_], rule: str) -> NoReturn:
        first = int(is_bad.argmax())
        row, column = divmod(first, self.values[0].size)
        if self.locate:
            place = self.locate(row, column)
        elif self.values.ndim > 2:
            pixel = tuple(map(int, np.unravel_index(column, self.values.shape[1:])))
            place = f"image {row}, pixel {pixel}"
        else:
            place = f"row {row}, column {column}"
        name = f" ({self.names[column]!r})" if self.names else ""
        raise InputError(f"{place}{name} holds {self.values.flat[first]:g}, but {rule}")


def _holds_text(X: NDArray[Any]) -> bool:
    return X.dtype.kind in "OU" and any(isinstance(cell, str) for cell in X.flat)


def _declared_categories(X: Table) -> list[int]:
    """The columns that pandas holds as categorical, even if their values are numbers."""
    dtypes = X.dtypes if hasattr(X, "iloc") else ()
    return [column for column, dtype in enumerate(dtypes) if dtype.name == "category"]


def classes_of(y: ArrayLike, n_rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The classes in order, and each row's index among them."""
    labels = one_column(y.numpy(force=True) if isinstance(y, Tensor) else y)
    classes, indices = encode_labels(labels, n_rows)
    if len(classes) < 2:
        raise InputError("y holds only one class, and a classifier needs two")
    return classes, indices


def weights_of(
    sample_weight: Any, class_weight: Any, classes: NDArray[Any], labels: NDArray[np.intp]
) -> NDArray[np.float64] | None:
    """How much each row counts, at a mean of 1 among those that do; None without weights."""
    if sample_weight is None and class_weight is None:
        return None
    weights = np.ones(len(labels))
    if sample_weight is not None:
        weights = _checked_weights("sample_weight", sample_weight, len(labels), "row")
    if isinstance(class_weight, Mapping):
        with as_input_errors():
            factors = compute_class_weight(dict(class_weight), classes=classes, y=classes)
        weights = weights * _checked_weights("class_weight", factors, len(classes), "class")[labels]
    elif isinstance(class_weight, str) and class_weight == "balanced":
        weights = weights / np.where(weights > 0, np.bincount(labels, weights)[labels], 1)
    elif class_weight is not None:
        raise InputError(f"class_weight must be 'balanced' or a dict, not {class_weight!r:.40}")
    if len(np.unique(labels[weights > 0])) < 2:
        raise InputError("the weights are zero for all but one class, and a classifier needs two")
    return weights / float(weights[weights > 0].mean())


def _checked_weights(name: str, given: Any, n: int, unit: str) -> NDArray[np.float64]:
    try:
        weights = np.asarray(given.numpy(force=True) if isinstance(given, Tensor) else given, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers, not {given!r:.40}") from None
    if weights.shape not in ((), (n,)):
        raise InputError(f"{name} must be one number for each {unit}, {n}, not {weights.shape}")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError(f"{name} must hold finite numbers from 0 up, and not all zero")
    return np.broadcast_to(weights / weights.max(), n)
