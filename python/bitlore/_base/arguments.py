"""Checks of single arguments, with messages that name the argument and what is allowed."""

from collections.abc import Collection
from numbers import Integral
from typing import Any

import numpy as np

from bitlore._base.errors import InputError

DEFAULT_MAX_HOURS = 24.0
_LARGEST = 2**31 - 1


def positive_count(name: str, value: object) -> int:
    """A whole number from 1 up. Huge ones are capped, as they all mean no limit."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}")
    return min(int(value), _LARGEST)


def optional_count(name: str, value: object) -> int | None:
    return None if value is None else positive_count(name, value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def optional_flag(name: str, value: object) -> bool | None:
    if value is not None and not isinstance(value, bool):
        raise InputError(f"{name} must be True, False or None, not {value!r}")
    return value


def number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating):
        raise InputError(f"{name} must be a number, not {value!r}")
    # Through its decimals, so that a float32 of 0.6 stays 0.6.
    return float(str(value))


def check_image_shape(shape: Any, n_cells: int) -> None:
    sides = np.asarray(shape)
    if (
        sides.shape != (2,)
        or sides.dtype.kind not in "iu"
        or min(sides) < 1
        or sides.prod() != n_cells
    ):
        raise InputError(
            f"shape must be a height and a width that hold {n_cells} cells, not {shape!r}"
        )


def positive_number(name: str, value: object) -> float:
    if not isinstance(value, int | float | np.integer | np.floating) or not (value > 0):
        raise InputError(f"{name} must be a number above 0, not {value!r}")
    return float(min(value, 1e300))


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def whole_number(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 0 <= int(value) < 2**63:
        raise InputError(f"{name} must be a whole number from 0 up, not {value!r}")
    return int(value)


def stream_seed(seed: "int | np.random.Generator | None") -> int:
    """The number that starts a random stream in the core."""
    return int(random_generator(seed).integers(2**63))


def random_generator(seed: "int | np.random.Generator | None") -> "np.random.Generator":
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(
            f"seed must be None, a whole number from 0 up or a Generator, not {seed!r}"
        ) from None
