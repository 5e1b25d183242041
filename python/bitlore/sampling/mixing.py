"""Saying why draws cannot be trusted."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bitlore._text import printable

if TYPE_CHECKING:
    from bitlore.sampling.results import Samples

_MAX_R_HAT = 1.05
# By chance alone, R-hat exceeds 1 by up to about this many parts in a chain's draws.
_CHANCE = 20
_MIN_EFFECTIVE_SHARE = 0.05
_ENOUGH_EFFECTIVE = 400
_MIN_DRAWS = 4
_REMEDY = "Draw more, state the constraints in a FactorGraph, or soften them"


def mixing_warnings(samples: Samples) -> list[str]:
    chains, draws, _ = samples.draws.shape
    if draws < _MIN_DRAWS:
        return []
    stuck = [index for index, chain in enumerate(samples.draws) if (chain == chain[0]).all()]
    # Independent draws from a peaked target repeat too, but then the other chains keep that state.
    if stuck and (len(stuck) == chains or _disagree(samples)):
        alike = (samples.draws == samples.draws[0, 0]).all()
        cause = (
            "that state holds nearly all the mass, or no move leads from it to the others"
            if alike
            else "the chains disagree, and no move leads out of where they started"
        )
        return [f"{len(stuck)} of {chains} chains never moved: {cause}. {_REMEDY}"]
    if _disagree(samples):
        worst = int(samples.r_hat.argmax())
        return [
            f"the chains disagree on {_name(samples, worst)}, with R-hat {samples.r_hat[worst]:.2f}"
            f": they stay in different modes, so the marginals are unreliable. {_REMEDY}"
        ]
    worst = int(samples.ess.argmin())
    if samples.ess[worst] < min(_MIN_EFFECTIVE_SHARE * chains * draws, _ENOUGH_EFFECTIVE):
        return [
            f"the chains mix slowly: {chains * draws} draws of {_name(samples, worst)} are worth "
            f"{samples.ess[worst]:.0f} independent ones. {_REMEDY}"
        ]
    return []


def _disagree(samples: Samples) -> bool:
    return bool(np.max(samples.r_hat) > max(_MAX_R_HAT, 1 + _CHANCE / samples.draws.shape[1]))


def _name(samples: Samples, variable: int) -> str:
    return f"variable {printable(samples.graph.name(variable), 60)}"
