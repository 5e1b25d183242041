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
from bitlore.btn.categories import Words
from bitlore.btn.inputs import Inputs
from bitlore.btn.train.recipe import has_channels_last
from bitlore.cli import class_column, tables
from bitlore.data.categories import Categories
from bitlore.data.cells import parse, spell
from bitlore.data.examples import holds_arrays, read_examples
from bitlore.data.vocabulary import Vocabulary

_CLASS_NAMES = {"class", "label", "target", "y"}


def read(
    path: Path,
    part: str,
    options: Namespace,
    shape: tuple[int, ...] | None,
    names: Sequence[str] | None = None,
    labels: Path | None = None,
    known_classes: NDArray[Any] | None = None,
    categories: Words | None = None,
) -> tuple[Inputs, NDArray[Any] | None]:
    """Inputs, and any labels. A model expects `shape`, `names`, `known_classes` and
    `categories`."""
    if holds_arrays(path):
        if tables.chooses_cells(options):
            raise InputError(f"{path}: the options for reading a table do not apply to arrays")
        X, y = read_examples(path, part, labels)
        if has_channels_last(X.shape):
            X = np.moveaxis(X, -1, 1)
        with about(path):
            inputs = Inputs.of(X, None, categories)
        inputs = replace(inputs, locate=lambda row, at: f"{path}: row {row}, value {at}")
    elif labels:
        raise InputError(f"{path}: a table holds its own labels; name their column with -s")
    else:
        like = Vocabulary([], names) if names else None
        table = tables.read_categories(path, options, like)
        # Otherwise each row of the file gets a prediction.
        table = table.without_empty_rows() if part == "train" else table
        if options.class_column is None:
            column = _class_column(table, shape, names or (), known_classes)
        else:
            column = class_column.find(table, options, tuple(names or ()))
        table, y = class_column.split(table, column, options, is_training=part == "train")
        y = _whole_if_all_are(y) if y is not None and any(y) else None
        inputs = Inputs.of(table, names, categories)
    if shape:
        with about(path):
            if inputs.values.ndim == 2 and len(shape) > 1:
                inputs = inputs.as_images(shape)
            inputs.check_shape(shape)
    return inputs, y


def require_labels(path: Path, y: NDArray[Any] | None) -> NDArray[Any]:
    if y is None:
        how = "their file with --labels" if holds_arrays(path) else "their column with -s"
        raise InputError(f"{path}: found no labels; name {how}")
    return y


def _class_column(
    table: Categories,
    shape: tuple[int, ...] | None,
    inputs: Sequence[str],
    known_classes: NDArray[Any] | None,
) -> int | None:
    """The one column that is named like a class, that holds words, or that the model lacks."""
    if table.shape[1] == (math.prod(shape) if shape else 1):
        return None
    names = [name.casefold() for name in table.names or [""] * table.shape[1]]
    taken, values = {name.casefold() for name in inputs}, parse(table.states)
    others = [at for at, name in enumerate(names) if name not in taken]
    # Beside x, y is a coordinate.
    class_names = _CLASS_NAMES - {"y"} if "x" in names and len(names) > 2 else _CLASS_NAMES
    named = [at for at in others if names[at] in class_names]
    worded = [at for at in others if _holds_only_words(values[at])]
    marked = [at for at in named if at in worded] or named or worded
    if known_classes is None:
        *sizes, last_size = (len({*own} - {None}) for own in values)
        if marked and not named and last_size == 2 < max(sizes):
            # A last column of 0 and 1 after measurements is as likely an outcome as the words are.
            marked = sorted({*marked, len(sizes)})
    elif inputs and table.names and not named:
        # The model takes its inputs by name, so the file may have remarks beside them.
        texts = {*spell(np.unique(known_classes))}
        marked = [at for at in others if not texts.isdisjoint(table.states[at])]
    if len(marked) > 1:
        listed = " or ".join(class_column.describe(table, at) for at in marked[:3])
        raise InputError(f"{table.path}: the classes could be in {listed}; name one with -s")
    return marked[0] if marked else None


def _holds_only_words(values: Sequence[Any]) -> bool:
    return {*map(type, values)} - {type(None)} == {str}


def _whole_if_all_are(labels: NDArray[Any]) -> NDArray[Any]:
    """Labels as numbers, which sort as such, where that loses nothing of their spelling."""
    with suppress(OverflowError, ValueError):
        numbers = labels.astype(np.int64)
        if (numbers.astype(str) == labels).all():
            return numbers
    return labels
