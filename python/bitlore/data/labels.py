"""The one check of class labels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitlore._base.errors import InputError
from bitlore.data.cells import is_gap


def encode_labels(y: ArrayLike, n_rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The classes in order, and each row's index among them."""
    labels = np.asarray(y)
    if labels.shape != (n_rows,):
        found = len(labels) if labels.ndim == 1 else labels.shape
        raise InputError(f"X has {n_rows} rows, but y has {found} labels")
    distinct = {*labels.tolist()} if labels.dtype == object else np.unique(labels).tolist()
    kinds = {isinstance(label, str) for label in distinct}
    if len(kinds) > 1 or any(map(is_gap, distinct)) or np.ma.is_masked(y):
        raise InputError("y must hold all text or all numbers, and none may be missing")
    if any(isinstance(label, float) and not label.is_integer() for label in distinct):
        raise InputError("y holds continuous values, not classes")
    classes = np.array(sorted(distinct), labels.dtype)
    return classes, np.searchsorted(classes, labels)
