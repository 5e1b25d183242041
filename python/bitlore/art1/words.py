"""How a table of words becomes bits."""

import warnings
from numbers import Real

from bitlore._base.errors import InputWarning
from bitlore.data.categories import Categories
from bitlore.data.cells import parse, rank
from bitlore.data.codes import recode
from bitlore.data.dataset import Dataset
from bitlore.data.encoding import Coding
from bitlore.data.vocabulary import Vocabulary

# A column with more values than this may hold measurements or names, and not categories.
_FEW_VALUES = 20


def holds_categories(data: Dataset) -> bool:
    """Whether a table needs a bit for each value: it has words, and is not all yes or no."""
    if isinstance(data, Categories):
        return True
    if data.array is not None and data.array.dtype != object:
        return False
    worded = [states for states in data.states if any(isinstance(s, str | bool) for s in states)]
    is_binary = max(data.cardinalities) <= 2 and data.codes.min() >= 0
    return bool(worded) and not (is_binary and all(map(_are_answers, worded)))


def _are_answers(states: tuple[object, ...]) -> bool:
    """Whether two states are truth values or numbers, or the first is a word that means no."""
    [values] = parse([states])
    is_pair = len(values) == 2 and None not in values
    return is_pair and (rank(values[0])[0] == 1 or not any(isinstance(v, str) for v in values))


def warn_of_many_values(data: Dataset) -> None:
    """Equal values are all that rows can share, so ages and ids say little about them."""
    for column, states in enumerate(data.states):
        is_numeric = all(isinstance(state, Real) for state in states)
        if len(states) > _FEW_VALUES and (is_numeric or len(states) > len(data) / 2):
            warnings.warn(
                f"column {data.variables.name(column)} has {len(states)} values, and each is a "
                "category of its own; bin the column or drop it",
                InputWarning,
                stacklevel=2,
            )


def has_new_words(data: Dataset, vocabulary: Vocabulary) -> bool:
    """Whether a table has a value that the vocabulary lacks. A gap is none."""
    with_gaps = Vocabulary([[*{*values, ""}] for values in vocabulary.values], vocabulary.names)
    return bool((with_gaps.indices(data) < 0).any())


def without_gaps(data: Dataset, coding: Coding) -> Dataset:
    """A table for a network that learned from answers of yes and no, with a no in each gap."""
    if not coding or not any(isinstance(states[0], str) for states in coding):
        return data
    data = data.parsed()
    states = [(*own, known[0]) for own, known in zip(data.states, coding, strict=True)]
    codes = recode(data.codes, [range(len(own)) for own in states], "i4")
    filled = Dataset(codes, states, data.names)
    filled.source = data.source
    return filled
