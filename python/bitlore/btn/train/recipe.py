"""The settings of a training run: their checks, and their defaults for some data."""

import math
from collections.abc import Sequence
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

    def build(self, shape: Sequence[int], n_classes: int, generator: torch.Generator) -> Network:
        options: dict[str, Any] = {"init": self.init, "edges": self.edges, "generator": generator}
        options |= {"device": "cpu", "dtype": torch.float32, "n_classes": n_classes}
        if self.network == "tree":
            return tree(self.d, self.chi, shape[0], **options)
        return (btn1 if self.network == "btn1" else btn2)(self.d, self.chi, shape, **options)


def resolve_recipe(parameters: dict[str, Any], shape: Sequence[int]) -> Recipe:
    """Check an estimator's parameters, and fill in "auto" for data of this shape."""
    given = {name: parameters[name] for name in Recipe.__dataclass_fields__}
    for name, choices in {
        "network": ("auto", *_AUTO_CHI),
        "optimizer": ("adam", "rotation"),
        "schedule": ("linear", "constant"),
        "loss": ("tempered", "likelihood", "paper"),
    }.items():
        check_choice(name, given[name], choices)
    for name, check in {
        "d": positive_count,
        "batch_size": positive_count,
        "learning_rate": positive_number,
        "masking": share,
        "validation_fraction": share,
        "flip": flag,
    }.items():
        given[name] = check(name, given[name])

    has_images = len(shape) == 3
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
        is_large = has_images and min(shape[1:]) >= _AUTO_SHIFT_SIDE
        given["shift"] = int(is_large and given["epochs"] >= _AUTO_SHIFT_EPOCHS)
    given["shift"] = whole_number("shift", given["shift"])
    if not has_images and (given["shift"] or given["flip"]):
        raise InputError(f"shift and flip need X shaped (n, height, width), not {shape}")
    if given["shift"] >= min(shape[1:]):
        raise InputError(f"shift must be less than the images' height and width, {shape[1:]}")
    return Recipe(**given)


def _is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"
