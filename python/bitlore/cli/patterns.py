"""Whether `bitlore art1` reads its training file as bits or as categories."""

from argparse import Namespace
from itertools import compress

import numpy as np

import bitlore
from bitlore.cli import common
from bitlore.data.cells import parse

_FEW_SLIPS = 2
_CELLS_PER_SLIP = 1000


def holds_categories(
    table: bitlore.Categories, options: Namespace, *, may_hold_classes: bool
) -> bool:
    """Refuses a file that is binary but for gaps, a few slips, or classes at either end."""
    if options.categorical or options.binary or options.binarize is not None:
        return bool(options.categorical)
    values = parse(table.states)
    distinct = {value for column in values for value in column}
    bits = {-1, 1} if -1 in distinct and 0 not in distinct else {0, 1}
    is_other = [[value not in bits for value in column] for column in values]
    others = [{*compress(*pair)} for pair in zip(table.states, is_other, strict=True)]
    if not (fault := table.describe_first(others)):
        return False
    counts, size = np.count_nonzero(table.look_up(is_other, bool), axis=0), table.codes.size
    is_class = may_hold_classes and counts.sum() in (counts[0], counts[-1])
    is_few = counts.sum() <= max(_FEW_SLIPS, size / _CELLS_PER_SLIP)
    if 2 * counts.sum() < size and (is_few or is_class or distinct - bits == {None}):
        hint = "name a column of classes with -s, " if may_hold_classes else ""
        raise bitlore.InputError(
            f"{fault}, though nearly all is binary; {hint}correct it, or pass --categorical"
        )
    common.note_on_success(options, f"{fault}, so every column is read as categories.")
    return True
