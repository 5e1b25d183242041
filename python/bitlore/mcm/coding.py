"""Each column's states, and a table's cells as positions among them."""

from collections import Counter
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitlore import _core
from bitlore._base.errors import InputError
from bitlore.data.codes import recode
from bitlore.data.dataset import Dataset
from bitlore.data.encoding import (
    FIRST_ROWS,
    Coding,
    Rows,
    as_bits,
    as_states,
    learn_coding,
    state_places,
)
from bitlore.data.variables import Variables

# Bits, or a byte for each cell.
Cells: TypeAlias = Rows | NDArray[np.uint8]

GAP = MOST_STATES = 255
_PLAIN_PAIRS = {(0, 1), (-1, 1)}


def learn(
    data: Dataset, n_states: int | None, coding: Coding, gap_is_state: bool, runner: _core.Runner
) -> tuple[Variables, Cells]:
    """The states of a table's columns: those in `coding`, `n_states` each, or else their own."""
    n = data.shape[1]
    if n_states in (None, 2) and {*(coding or ())} <= _PLAIN_PAIRS:
        with suppress(InputError):
            bits = as_bits(data, None, runner)
            return Variables([2] * n, data.names, _pairs(data)), bits
    states: Any = coding or (learn_coding(data, n_states) if n_states else _own_states(data))
    if gap_is_state:
        with_gaps = zip(states or [range(n_states or 0)] * n, data.codes.min(0) < 0, strict=True)
        states = [(*own, None) if has_gap else own for own, has_gap in with_gaps]
    sizes = [n_states or 0] * n if states is None else list(map(len, states))
    variables = Variables(sizes, data.names, states)
    return variables, encode(data, variables, runner)


def _pairs(data: Dataset) -> Coding:
    """What the 0 and 1 of a binary table stand for, unless it is those numbers."""
    n, array = data.shape[1], data.array
    if array is None:
        return data.states
    if array.dtype.kind == "b":
        return ((False, True),) * n
    if array.dtype.kind != "u" and not data.is_sparse and array[0].all() and array.min() < 0:
        return ((-1, 1),) * n
    return tuple(data._pairs.get(at, (0, 1)) for at in range(n)) if data._pairs else None


def _own_states(data: Dataset) -> list[tuple[Any, ...]]:
    is_long = data.array is not None and not data.is_sparse and len(data) > FIRST_ROWS
    for part in (data.take_rows(slice(FIRST_ROWS)), data) if is_long else (data,):
        if min(part.cardinalities) > MOST_STATES:
            raise InputError(
                f"every column has over {MOST_STATES} different values; put measurements into "
                "a few bins first"
            )
    if max(data.cardinalities) != 2:
        return [own or (None,) for own in data.states]
    # Among answers of yes and no, a column that never says yes could still do so.
    pairs = [own for own, _ in Counter(own for own in data.states if len(own) == 2).most_common(9)]
    return [
        own if len(own) == 2 else next((pair for pair in pairs if {*own} <= {*pair}), own)
        for own in data.states
    ]


def encode(data: Dataset, variables: Variables, runner: _core.Runner) -> Cells:
    """A table with the model's columns, as the core takes it."""
    with suppress(InputError):
        if is_plain_binary(variables):
            return as_bits(data, None, runner)
        if variables.states is None:
            return as_states(data, None, variables.cardinalities[0])
    return as_bytes(data, variables)


def is_plain_binary(variables: Variables) -> bool:
    return {*variables.cardinalities} == {2} and {*(variables.states or ())} <= _PLAIN_PAIRS


def as_bytes(data: Dataset, variables: Variables) -> NDArray[np.uint8]:
    """Each cell's state, or `GAP`. Any value is 0 in a column with too many for a table."""
    places, gaps, strays = [], [], []
    for column, values in enumerate(data.states):
        known = variables.states_of(column)
        is_wide = len(known) > MOST_STATES
        own = [0] * len(values) if is_wide else state_places(values, known)
        strays.append({value for value, place in zip(values, own, strict=True) if place == GAP})
        places.append(own)
        gaps.append(0 if is_wide and known[-1] is None else _place_of_gap(known))
    if any(strays) and (fault := data.describe_first(strays)):
        is_stray = [[s in own for s in each] for each, own in zip(data.states, strays, strict=True)]
        column = int(data.look_up(is_stray, bool).argmax()) % len(variables)
        listed = ", ".join(map(repr, dict.fromkeys(variables.states_of(column))))
        raise InputError(f"{fault}, but its states are {listed:.60}")
    lists = [(*own, gap) for own, gap in zip(places, gaps, strict=True)]
    return recode(data.codes, lists, np.uint8)


def _place_of_gap(states: Any) -> int:
    return len(states) - 1 if states[-1] is None else GAP


def shown_names(variables: Variables) -> tuple[str, ...]:
    return variables.names or tuple(f"x{column}" for column in range(len(variables)))


def remarks(variables: Variables, n_rows: int) -> list[str]:
    """On the columns with so many values that no dependence on them can show."""
    most = min(MOST_STATES, max(30, n_rows // 2))
    sizes = zip(shown_names(variables), variables.cardinalities, strict=True)
    names = [name for name, size in sizes if size > most]
    listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
    note = (
        f"no dependence can show in a column with over {most} different values ({listed}); put "
        "its values into a few bins"
    )
    return [note] if names else []
