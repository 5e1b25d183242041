"""Checks of single arguments that only networks and their training take."""

from typing import Any

import numpy as np

from bitlore._base.arguments import number, positive_count, whole_number
from bitlore._base.errors import InputError


def share(name: str, value: object) -> float:
    if not 0 <= (part := number(name, value)) < 1:
        raise InputError(f"{name} must be a number from 0 up to, but below, 1; not {value!r}")
    return part


def counts(name: str, value: object) -> list[int]:
    """One count or several, as a list."""
    return [positive_count(name, n) for n in np.array(value, object).ravel().tolist() or [value]]


def draw_seed(random_state: Any) -> int:
    """A whole number as it is, or else one drawn from a generator or from the system."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    return whole_number("random_state", random_state)
