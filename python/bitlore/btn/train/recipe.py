"""The settings of a training run: their checks, and their defaults for some data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from bitlore._base.arguments import (
    check_choice,
    flag,
    positive_count,
    positive_number,
    whole_number,
)
from bitlore._base.errors import InputError
from bitlore.btn.arguments import counts, share
from bitlore.btn.nn.networks import Network, btn1, btn2, tree

_AUTO_EPOCHS = 15
# Small data sets get more epochs, to make this many steps, but no more than the most.
_AUTO_STEPS = 1500
_AUTO_MOST_EPOCHS = 300
# Shifts prevent overfitting, but only slow a short run and blur a small image.
_AUTO_SHIFT_EPOCHS = 5
_AUTO_SHIFT_SIDE = 16
# Masking also keeps a network from learning a small table by heart.
_AUTO_MASKING, _AUTO_SMALL_MASKING = 0.4, 0.9
_MOST_CHANNELS_LAST = 4
_AUTO_CHI = {"btn1": (4, 8), "btn2": (4, 8, 8, 16), "tree": (4, 8, 8, 16)}


@dataclass(frozen=True)
class Recipe:
    """What decides a run's result, besides the data and the seed. See `BTNClassifier`."""

    epochs: int
    network: str
    d: int
    chi: list[int]
    init: str
    edges: str
    optimizer: str
    learning_rate: float
    schedule: str
    batch_size: int
    loss: str
    masking: float
    shift: int
    flip: bool
    validation_fraction: float
    # Files of format 1 lack this.
    column_order: str = "given"

    def build(
        self,
        shape: Sequence[int],
        n_classes: int,
        generator: torch.Generator,
        order: Sequence[int] | None = None,
        categories: Mapping[int, Sequence[str]] | None = None,
    ) -> Network:
        options: dict[str, Any] = {"init": self.init, "edges": self.edges, "generator": generator}
        options |= {"device": "cpu", "dtype": torch.float32, "n_classes": n_classes}
        if self.network == "tree":
            sizes = {column: len(words) or 1 for column, words in (categories or {}).items()}
            return tree(self.d, self.chi, shape[0], order=order, categories=sizes, **options)
        return (btn1 if self.network == "btn1" else btn2)(self.d, self.chi, shape, **options)


def resolve_recipe(parameters: dict[str, Any], shape: Sequence[int]) -> Recipe:
    """Check an estimator's parameters, and fill in "auto" for data of this shape."""
    given = {name: parameters[name] for name in Recipe.__dataclass_fields__}
    for name, choices in {
        "network": ("auto", *_AUTO_CHI),
        "optimizer": ("adam", "rotation"),
        "schedule": ("linear", "constant"),
        "loss": ("tempered", "likelihood", "paper"),
        "column_order": ("auto", "given"),
    }.items():
        check_choice(name, given[name], choices)
    for name, check in {
        "d": positive_count,
        "batch_size": positive_count,
        "learning_rate": positive_number,
        "validation_fraction": share,
        "flip": flag,
    }.items():
        given[name] = check(name, given[name])

    has_images = len(shape) > 2
    if has_channels_last(shape):
        raise InputError(
            f"X must be shaped (n, channels, height, width), but {shape} seems to have its "
            "channels last; pass np.moveaxis(X, -1, 1)"
        )
    if has_images:
        given["column_order"] = "given"
    if _is_auto(given["masking"]):
        is_small = _is_small_table(shape, given["batch_size"])
        given["masking"] = _AUTO_SMALL_MASKING if is_small else _AUTO_MASKING
    given["masking"] = share("masking", given["masking"])
    if given["network"] == "auto":
        given["network"] = "btn1" if has_images else "tree"
    if has_images == (given["network"] == "tree"):
        wanted = "(n, features)" if has_images else "(n, height, width)"
        raise InputError(f"network {given['network']!r} needs X shaped {wanted}, not {shape}")
    if _is_auto(given["chi"]):
        given["chi"] = _AUTO_CHI[given["network"]]
    given["chi"] = counts("chi", given["chi"])
    if _is_auto(given["epochs"]):
        enough = math.ceil(_AUTO_STEPS / math.ceil(shape[0] / given["batch_size"]))
        given["epochs"] = min(max(_AUTO_EPOCHS, enough), _AUTO_MOST_EPOCHS)
    given["epochs"] = positive_count("epochs", given["epochs"])
    if _is_auto(given["shift"]):
        is_large = has_images and min(shape[-2:]) >= _AUTO_SHIFT_SIDE
        given["shift"] = int(is_large and given["epochs"] >= _AUTO_SHIFT_EPOCHS)
    given["shift"] = whole_number("shift", given["shift"])
    if not has_images and (given["shift"] or given["flip"]):
        raise InputError(f"shift and flip need X shaped (n, height, width), not {shape}")
    if given["shift"] >= min(shape[-2:]):
        raise InputError(f"shift must be less than the images' height and width, {shape[-2:]}")
    return Recipe(**given)


def has_channels_last(shape: Sequence[int]) -> bool:
    """Whether a batch looks like (n, height, width, channels), as Keras lays it out."""
    return len(shape) == 4 and shape[3] <= _MOST_CHANNELS_LAST < shape[1] and shape[2] > shape[3]


def stops_early(parameters: dict[str, Any], shape: Sequence[int]) -> bool:
    """Whether trial runs choose the number of epochs, up to that of the resolved recipe."""
    return _is_auto(parameters["epochs"]) and _is_small_table(shape, parameters["batch_size"])


def continued(parameters: dict[str, Any], shape: Sequence[int], saved: Recipe) -> dict[str, Any]:
    """The parameters, with what a checkpoint's run chose where they leave a choice."""
    names = ["masking", "column_order", *["epochs"] * stops_early(parameters, shape)]
    return parameters | {name: getattr(saved, name) for name in names if _is_auto(parameters[name])}


def _is_small_table(shape: Sequence[int], batch_size: int) -> bool:
    return len(shape) == 2 and _AUTO_EPOCHS * math.ceil(shape[0] / batch_size) < _AUTO_STEPS


def _is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"
