"""Reading the inputs and labels that `bitlore btn` is given. This imports torch."""

import math
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitlore._base.errors import InputError
from bitlore._base.files import about
from bitlore.btn.inputs import Inputs
from bitlore.cli import tables
from bitlore.data.categories import Categories
from bitlore.data.cells import parse
from bitlore.data.examples import holds_arrays, read_examples
from bitlore.data.vocabulary import Vocabulary

_CLASS_NAMES = ("class", "label", "target", "y")


def read(
    path: Path,
    part: str,
    options: Namespace,
    shape: tuple[int, ...] | None,
    names: Sequence[str] | None = None,
    labels: Path | None = None,
) -> tuple[Inputs, NDArray[Any] | None]:
    """Inputs, and their labels if there are any. `shape` and `names` are what a model expects."""
    if holds_arrays(path):
        if tables.chooses_cells(options):
            raise InputError(f"{path}: the options for reading a table do not apply to arrays")
        X, y = read_examples(path, part, labels)
        with about(path):
            inputs = replace(Inputs.of(X), locate=lambda row, at: f"{path}: row {row}, value {at}")
    elif labels:
        raise InputError(f"{path}: a table holds its own labels; name their column with -s")
    else:
        like = Vocabulary([], names) if names else None
        table, y = tables.read_table(path, options, like, is_training=part == "train")
        column = _class_column(table, shape, names) if options.class_column is None else None
        if column is not None:
            table, y = tables.split_classes(table, column)
        inputs, y = Inputs.of(table, names), None if y is None else _whole_if_all_are(y)
    if shape:
        with about(path):
            if inputs.values.ndim == 2 and len(shape) == 2:
                inputs = inputs.as_images(shape)
            inputs.check_shape(shape)
    return inputs, y


def require_labels(path: Path, y: NDArray[Any] | None) -> NDArray[Any]:
    if y is None:
        how = "their file with --labels" if holds_arrays(path) else "their column with -s"
        raise InputError(f"{path}: found no labels; name {how}")
    return y


def _class_column(
    table: Categories, shape: tuple[int, ...] | None, known: Sequence[str] | None
) -> int | None:
    """The one column that is named like a class, that holds words, or that the model lacks."""
    if table.shape[1] == (math.prod(shape) if shape else 1):
        return None
    names = table.names or ()
    for is_marked in (
        (name.lower() in _CLASS_NAMES for name in names),
        map(_holds_only_words, parse(table.states)),
        (bool(known) and name not in (known or ()) for name in names),
    ):
        if len(marked := np.flatnonzero(list(is_marked))) == 1:
            return int(marked[0])
    return None


def _holds_only_words(values: Sequence[Any]) -> bool:
    return {*map(type, values)} - {type(None)} == {str}


def _whole_if_all_are(labels: NDArray[Any]) -> NDArray[Any]:
    """Labels as numbers, which sort as such, where that loses nothing of their spelling."""
    with suppress(OverflowError, ValueError):
        numbers = labels.astype(np.int64)
        if (numbers.astype(str) == labels).all():
            return numbers
    return labels
