"""Saying why draws cannot be trusted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitlore._base.text import printable
from bitlore.data.variables import Variables

_MAX_R_HAT = 1.05
# By chance alone, R-hat exceeds 1 by up to about this many parts in a chain's draws.
_CHANCE = 20
_MIN_EFFECTIVE_SHARE = 0.05
_ENOUGH_EFFECTIVE = 400
_MIN_DRAWS = 4
_REMEDY = "Draw more, state the constraints in a FactorGraph, or soften them"


class Diagnosis(NamedTuple):
    """Each figure is about one variable, or about whether it equals a second."""

    ess: NDArray[np.float64]
    r_hat: NDArray[np.float64]
    subjects: list[tuple[int, int | None]]


def mixing_warnings(states: NDArray[np.int32], variables: Variables, found: Diagnosis) -> list[str]:
    (chains, draws, _), (ess, r_hat, subjects) = states.shape, found
    if draws < _MIN_DRAWS:
        return []
    disagree = r_hat.max() > max(_MAX_R_HAT, 1 + _CHANCE / draws)
    stuck = sum((chain == chain[0]).all() for chain in states)
    # Independent draws from a peaked target repeat too, but then the other chains keep that state.
    if stuck == chains or (stuck and disagree):
        cause = (
            "the chains disagree, and no move leads out of where they started"
            if disagree
            else "that state holds nearly all the mass, or no move leads from it to the others"
        )
        return [f"{stuck} of {chains} chains never moved: {cause}. {_REMEDY}"]

    def describe(column: int) -> str:
        involved = [at for at in subjects[column] if at is not None]
        names = " equals ".join(printable(variables.name(at), 60) for at in involved)
        return f"variable {names}" if len(involved) == 1 else f"whether variable {names}"

    if disagree:
        return [
            f"the chains disagree on {describe(int(r_hat.argmax()))}, with R-hat {r_hat.max():.2f}"
            f": they stay in different modes, so the draws are unreliable. {_REMEDY}"
        ]
    if ess.min() < min(_MIN_EFFECTIVE_SHARE * chains * draws, _ENOUGH_EFFECTIVE):
        return [
            f"the chains mix slowly: for {describe(int(ess.argmin()))}, {chains * draws} draws are "
            f"worth {ess.min():.0f} independent ones. {_REMEDY}"
        ]
    return []
