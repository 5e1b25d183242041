"""From users' tables, images and labels to arrays of numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array
from torch import Tensor

from bitlore._base.arguments import check_image_shape
from bitlore._base.errors import InputError
from bitlore._base.estimators import as_input_errors, one_column, other_width
from bitlore.data.converting import Table, as_array, as_dataset, column_names, matched
from bitlore.data.dataset import Dataset
from bitlore.data.encoding import as_numbers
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

    @classmethod
    def of(cls, X: Table, names: Sequence[str] | None = None) -> Self:
        """A table or images. A table with names gives the columns that have these `names`."""
        if isinstance(X, cls):
            return X
        if not isinstance(X, Dataset) and column_names(X) is None:
            return cls._of_array(X.numpy(force=True) if isinstance(X, Tensor) else X)
        # scikit-learn takes only text for names.
        is_named = not hasattr(X, "iloc") or all(isinstance(name, str) for name in X.columns)
        data = as_dataset(X)
        data = matched(data, names, len(names), _OTHER_WIDTH) if names and is_named else data
        if data.array is not None:
            inputs = cls._of_array(data.array)
        else:
            with np.errstate(over="ignore"):
                inputs = cls(data.look_up(as_numbers(data), np.float32, None))
        return cls(inputs.values, data.names if is_named else None, data.locate)

    @classmethod
    def _of_array(cls, X: Table) -> Self:
        X = X.toarray() if hasattr(X, "toarray") else as_array(X)
        with as_input_errors():
            values = check_array(X, ensure_all_finite=False, ensure_2d=False, allow_nd=True)
        if values.ndim not in (2, 3) or not values.size:
            raise InputError(
                f"X must be shaped (n, features) or (n, height, width), not {values.shape}. "
                "Reshape your data"
            )
        if np.ma.is_masked(X):
            values = np.where(X.mask, np.float32("nan"), values)
        dtype = np.uint8 if values.dtype in (np.uint8, np.bool_) else np.float32
        with np.errstate(over="ignore"):
            return cls(np.require(values, dtype, ["C", "W"]))

    def as_images(self, shape: tuple[int, ...]) -> Self:
        check_image_shape(shape, self.values[0].size)
        return replace(self, values=self.values.reshape(-1, *shape), names=None)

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


def classes_of(y: ArrayLike, n_rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The classes in order, and each row's index among them."""
    labels = one_column(y.numpy(force=True) if isinstance(y, Tensor) else y)
    classes, indices = encode_labels(labels, n_rows)
    if len(classes) < 2:
        raise InputError("y holds only one class, and a classifier needs two")
    return classes, indices
