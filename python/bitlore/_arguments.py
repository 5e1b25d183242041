"""Checks of single arguments, with messages that name the argument and what is allowed."""

from collections.abc import Collection
from numbers import Integral

import numpy as np

from bitlore.errors import InputError

DEFAULT_MAX_HOURS = 24.0
_LARGEST = 2**31 - 1


def optional_count(name: str, value: object) -> int | None:
    """None, or a whole number from 1 up. Huge ones are capped, as they all mean no limit."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}")
    return min(int(value), _LARGEST)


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


def random_generator(seed: "int | np.random.Generator | None") -> "np.random.Generator":
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(
            f"seed must be None, a whole number from 0 up or a Generator, not {seed!r}"
        ) from None
