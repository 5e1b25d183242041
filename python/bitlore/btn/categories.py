"""Columns of categories: which they are, and the state that each of their values gets."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitlore._base.remarks import remark
from bitlore.btn.nn.features import MAX_STATES
from bitlore.data.cells import parse, spell
from bitlore.data.dataset import Dataset
from bitlore.data.encoding import check_numbers

# For each column of categories, their spellings, from the commonest to the rarest.
Words: TypeAlias = dict[int, list[str]]

# Words beside more numbers than this, or beside fractions, are slips in a column of numbers.
_MOST_NUMBERED_CATEGORIES = 12


def encode_columns(
    data: Dataset, known: Words | None, declared: Collection[int] = ()
) -> tuple[NDArray[np.float32], Words]:
    """A table as numbers, and its categories: those `known`, or else those that it shows."""
    columns = parse(data.states)
    if known is None:
        chosen = [at for at, own in enumerate(columns) if at in declared or _are_categories(own)]
        # Among categories, a column that is empty here may hold words later.
        empty = [at for at, own in enumerate(columns) if chosen and {*own} <= {None}]
        known = {at: _commonest(data, at, columns[at]) for at in sorted({*chosen, *empty})}
    check_numbers(data, columns, known)
    for at in known.keys() & range(len(columns)):
        columns[at] = _codes(data.states[at], columns[at], known[at])
    with np.errstate(over="ignore"):
        return data.look_up(columns, np.float32, None), known


def _are_categories(values: Sequence[Any]) -> bool:
    numbers = [value for value in values if isinstance(value, int | float)]
    are_codes = len(numbers) <= _MOST_NUMBERED_CATEGORIES and not any(n % 1 for n in numbers)
    return are_codes and any(isinstance(value, str) for value in values)


def _commonest(data: Dataset, column: int, values: Sequence[Any]) -> list[str]:
    counts = Counter[str]()
    for text, count in zip(spell(values), data.count(column).tolist(), strict=True):
        if text and count:
            counts[text] += count
    if len(counts) > MAX_STATES:
        name = repr(data.names[column]) if data.names else column
        message = (
            f"column {name} has {len(counts):,} categories, and all but the {MAX_STATES} commonest "
            "count as missing; group them, or drop the column if it only names the rows"
        )
        remark(message)
    return sorted(counts, key=lambda text: (-counts[text], text))[:MAX_STATES]


def _codes(states: Sequence[Any], values: Sequence[Any], words: list[str]) -> list[float | None]:
    """Words match as they are spelled, or else in any case. An unknown one is missing."""
    codes = {word: state / MAX_STATES for state, word in enumerate(words)}
    folded = {word.casefold(): code for word, code in reversed(codes.items())}
    # Without other words beside it, a category such as "none" would be parsed as a gap.
    texts = spell(s if v is None and s in codes else v for s, v in zip(states, values, strict=True))
    return [codes.get(text, folded.get(text.casefold())) for text in texts]
