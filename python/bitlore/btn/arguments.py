"""Checks of single arguments that only networks and their training take."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from bitlore._arguments import whole_number
from bitlore.errors import InputError


def required_count(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def share(name: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise InputError(f"{name} must be a number from 0 up to, but below, 1; not {value!r}")
    return float(value)


def counts(name: str, value: object) -> list[int]:
    """One count or several, as a list."""
    return [required_count(name, n) for n in np.array(value, object).ravel().tolist() or [value]]


def draw_seed(random_state: Any) -> int:
    """A whole number as it is, or else one drawn from a generator or from the system."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    return whole_number("random_state", random_state)
