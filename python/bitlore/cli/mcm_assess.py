"""The part of `bitlore mcm` that says how far to trust the groups: --assess and the plots."""

from argparse import Namespace
from typing import Any

import bitlore
from bitlore.cli import common
from bitlore.mcm.assess import N_RESAMPLES

_VALUES = ("support", "gain", "held_out_gain", "held_out_error", "shuffled_gain", "shuffled_gains")
# Above this many columns, `together` would be most of a huge object.
_MOST_IN_MATRIX = 2000


def _blocks(text: str) -> int | str:
    return common.count(text) if text.isdecimal() else text


def add_arguments(parser: common.Parser) -> None:
    add = parser.add_argument_group("how far to trust the groups").add_argument
    add("--assess", action="store_true", help="search again on resamples and on shuffled columns")
    add("--blocks", type=_blocks, metavar="COLUMN|LENGTH", help="trials: their labels, or rows")
    add("--resamples", type=common.count, metavar="R", help=f"default: {N_RESAMPLES}")
    add("--fit", action="store_true", help="--plot draws the model against the data")


def check(options: Namespace) -> None:
    if not options.assess and (options.blocks is not None or options.resamples):
        raise bitlore.InputError("--blocks and --resamples go with --assess")
    if options.assess and options.components:
        raise bitlore.InputError("--assess repeats the search, so it takes no --components")
    if options.fit and (not options.plot or options.shape):
        raise bitlore.InputError("--fit goes with --plot, and takes no --shape")


def assess(
    data: bitlore.Dataset, options: Namespace, search: dict[str, Any]
) -> bitlore.MCMAssessment | None:
    if not options.assess:
        return None
    n_resamples = options.resamples or N_RESAMPLES
    return bitlore.assess_mcm(data, options.blocks, options.seed, n_resamples=n_resamples, **search)


def values(assessment: bitlore.MCMAssessment) -> dict[str, Any]:
    found = {key: getattr(assessment, key) for key in (*_VALUES, "n_resamples", "n_blocks")}
    is_small = len(assessment.model.variables) <= _MOST_IN_MATRIX
    return found | {"together": assessment.together if is_small else None}


def plot(
    result: bitlore.MCM | bitlore.MCMAssessment, data: bitlore.Dataset, options: Namespace
) -> Any:
    if isinstance(result, bitlore.MCMAssessment):
        if not (options.fit or options.shape):
            return result.plot()
        result = result.model
    weights = {"weights": options.weights, "survey_weights": options.survey_weights}
    if options.fit:
        return result.plot_fit(data, **weights)
    return result.plot(data, options.shape, **weights)
