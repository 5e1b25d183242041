"""A table as the methods take it: bits, a shared number of states, or numbers."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitlore import _core
from bitlore._base.errors import InputError, NotBinaryError
from bitlore.data.categories import Categories
from bitlore.data.cells import parse, rank
from bitlore.data.codes import States, as_bytes
from bitlore.data.converting import Table, as_dataset
from bitlore.data.dataset import Dataset

# Packed, or sparse: where each row starts, the columns of the ones, and the width.
Rows: TypeAlias = _core.Bits | tuple[NDArray[np.uintp], NDArray[np.uint32], int]
# Each column's values for the states 0, 1 and so on; or None where they are those numbers.
Coding: TypeAlias = tuple[tuple[Any, ...], ...] | None

BINARY_RULE = "binary data holds only 0 and 1, or only -1 and +1"
# A table of measurements is refused by its first rows, before all its values are listed.
FIRST_ROWS = 2000
# A value that takes the place of a usual one in no more than this share of a column is a slip.
_SLIPS = 0.01


def fitting_rows(X: Table, weights: ArrayLike | None = None) -> Dataset:
    """A table to fit a model to. The reader has remarked on a file's empty rows."""
    data = as_dataset(X, weights)
    return data.without_empty_rows() if data.path else data


def learn_bits(data: Dataset, runner: _core.Runner) -> tuple[Rows, Coding]:
    """A table whose columns have two values each, and what its 0 and 1 stand for."""
    with suppress(NotBinaryError):
        return _plain_bits(data, runner), None
    coding = learn_coding(data, 2)
    return as_bits(data, coding, runner), coding


def as_bits(data: Dataset, coding: Coding, runner: _core.Runner) -> Rows:
    """A table in a known coding. A sparse matrix stays sparse."""
    if coding is not None:
        return _core.pack(as_states(data, coding, 2), runner)
    try:
        return _plain_bits(data, runner)
    except NotBinaryError as error:
        raise InputError(f"{data.describe(*error.args)}, but {BINARY_RULE}") from None


def rows_shape(rows: Rows) -> tuple[int, int]:
    return rows.shape if isinstance(rows, _core.Bits) else (len(rows[0]) - 1, rows[2])


def packed(rows: Rows, runner: _core.Runner) -> _core.Bits:
    return rows if isinstance(rows, _core.Bits) else _core.pack_sparse(rows, runner)


def bits_above(data: Dataset, threshold: float, runner: _core.Runner) -> Rows:
    """Ones where a table of numbers is above a threshold."""
    if data.is_sparse:
        return _sparse_bits(data.array, threshold, runner)
    if data.array is not None:
        return _core.pack(_native(_above(data.array, threshold)), runner)
    numbers = as_numbers(data)
    gaps = [
        {s for s, n in zip(*pair, strict=True) if n is None}
        for pair in zip(data.states, numbers, strict=True)
    ]
    if fault := data.describe_first(gaps, gaps=True):
        raise InputError(f"{fault}, but only finite numbers can be binarized")
    flags = [[(number or 0) > threshold for number in column] for column in numbers]
    return _core.pack(data.look_up(flags, np.uint8), runner)


def as_numbers(data: Dataset) -> list[list[Any]]:
    """Each column's states as numbers, with None for a missing mark. A word is refused."""
    numbers = parse(data.states)
    check_numbers(data, numbers)
    return numbers


def check_numbers(data: Dataset, values: States, skipped: Collection[int] = ()) -> None:
    """Refuse the first cell whose state was not parsed as a number, outside the skipped columns."""
    words = [
        {state for state, n in zip(*pair, strict=True) if not isinstance(n, int | float | None)}
        for pair in zip(data.states, values, strict=True)
    ]
    if fault := data.describe_first([() if at in skipped else own for at, own in enumerate(words)]):
        raise InputError(f"{fault}, which is not a number such as 3 or 0.25")


def learn_states(data: Dataset, n_states: int) -> tuple[NDArray[np.uint8], Coding]:
    """The same as `learn_bits` for more states, with a byte for each cell."""
    if (states := _plain_states(data, n_states)) is not None:
        return states, None
    coding = learn_coding(data, n_states)
    return as_states(data, coding, n_states), coding


def learn_coding(data: Dataset, n_states: int) -> Coding:
    """Each column's `n_states` values. One that shows fewer gets those of a column like it."""
    if data.is_sparse:
        return None
    if data.array is not None and len(data) > FIRST_ROWS:
        first = data.take_rows(slice(FIRST_ROWS))
        if max(first.cardinalities) > 2 * n_states:
            data = first
    data = data.parsed()
    plain = tuple(range(n_states))
    columns = [tuple(sorted(states, key=rank)) for states in data.states]
    values = tuple(sorted({state for states in columns for state in states}, key=rank))
    if {*values} <= {*plain}:
        return None
    shares = Counter(states for states in columns if len(states) == n_states)
    if len(values) == n_states > 2:
        shares[values] = len(columns) + 1
    elif any(isinstance(value, Number) for value in values):
        shares[plain] += 1.5  # type: ignore[assignment]
    known = [states for states, _ in shares.most_common()]
    coding = tuple(_coding_of(data, at, own, known, n_states) for at, own in enumerate(columns))
    strays = [{*own} - {*kept} for own, kept in zip(columns, coding, strict=True)]
    if fault := data.describe_first(strays):
        n_most = max(data.cardinalities)
        advice = "best_mcm takes any number by default, and a basis a prime n_states (--n-states)"
        hint = f"; if {n_most} are right, {advice}" * (n_states < n_most < 256)
        raise InputError(f"{fault}, but the states of a column are {n_states} values{hint}")
    return coding


def _coding_of(
    data: Dataset, column: int, own: tuple[Any, ...], known: States, n_states: int
) -> tuple[Any, ...]:
    """A column's coding. Any of its values that this leaves out is a stray."""
    usual = known[0] if known else ()
    odd = [state for state in own if state not in usual]
    if not odd and usual:
        return tuple(usual)
    counts = dict(zip(data.states[column], data.count(column), strict=True))
    if len(odd) == 1 and usual and counts[odd[0]] <= max(1, _SLIPS * len(data)):
        return tuple(usual)
    if len(own) > n_states:
        return tuple(sorted(own, key=lambda state: (state in odd, -counts[state]))[:n_states])
    # A column that never varies has no second value to give back.
    constant = own * 2 if len(own) == 1 and n_states == 2 else None
    like = next((tuple(states) for states in known if {*own} <= {*states}), constant)
    if like is None:
        raise InputError(
            f"column {data.variables.name(column)} has {len(own)} of {n_states} states"
        )
    return like


def as_states(data: Dataset, coding: Coding, n_states: int) -> NDArray[np.uint8]:
    """Whole numbers from 0 to `n_states` - 1, row after row."""
    if coding is None and (states := _plain_states(data, n_states)) is not None:
        return states
    data = data.parsed()
    known = coding or [range(n_states)] * data.shape[1]
    places = list(map(state_places, data.states, known))
    states = data.look_up(places, np.uint8, 255)
    if states.max() < n_states:
        return states
    row, column = divmod(int((states >= n_states).argmax()), data.shape[1])
    listed = ", ".join(map(repr, dict.fromkeys(known[column])))
    rule = (
        "this method takes no gaps"
        if data.codes[row, column] < 0
        else f"its states are {listed:.60}"
    )
    raise InputError(f"{data.describe(row, column)}, but {rule}")


def _plain_states(data: Dataset, n_states: int) -> NDArray[np.uint8] | None:
    """The cells, if they are an array of the numbers from 0 to `n_states` - 1."""
    states = None if data.array is None else as_bytes(data[:])
    return None if states is None or states.max() >= n_states else np.ascontiguousarray(states)


def state_places(states: Sequence[Any], known: Sequence[Any]) -> list[int]:
    """Each state's place among the known ones, or 255. Words match in any case or by place."""
    places: dict[Any, int] = {}
    if all(isinstance(state, str) for state in known):
        places = {n: n for n in range(len(known))}
        places |= {state.casefold(): known.index(state) for state in known}
    places |= {state: known.index(state) for state in known}
    return [places.get(s, places.get(str(s).casefold(), 255)) for s in states]


def decode(states: NDArray[np.uint8], coding: Coding) -> NDArray[Any]:
    """Undo `as_states`."""
    if coding is None or not len(states):
        return states
    return np.asarray(Dataset(states.astype(np.int32), coding))


def _plain_bits(data: Dataset, runner: _core.Runner) -> Rows:
    if data.is_sparse:
        return _sparse_bits(data.array, None, runner)
    if (
        data.array is not None
        and data.array.dtype.kind in "biuf"
        and not np.ma.is_masked(data.array)
    ):
        return _core.pack(_native(np.ma.getdata(data.array)), runner)
    values = parse(data.states) if isinstance(data, Categories) else data.states
    # The core finds the first cell that is not binary.
    numbers = [[{0: 0, 1: 1, -1: -1}.get(value, 2) for value in column] for column in values]
    return _core.pack(data.look_up(numbers, np.int8, 2), runner)


def _native(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous array of a type that the core reads."""
    if array.dtype.kind == "b":
        array = array.view(np.uint8)
    elif not (array.dtype.isnative and (array.dtype.kind in "iu" or array.dtype.char in "fd")):
        array = array.astype(np.float64)
    return array if array.flags.forc and array.flags.aligned else array.copy()


def _above(values: Any, threshold: float) -> NDArray[np.bool_]:
    with suppress(TypeError, ValueError):
        array = np.asarray(values, float if values.dtype == object else None)
        # The extremes show any NaN or infinity, and take no memory.
        extremes = [array.min(initial=0), array.max(initial=0)] if array.dtype.kind == "f" else []
        if (
            array.dtype.kind in "biuf"
            and np.isfinite(extremes).all()
            and not np.ma.is_masked(values)
        ):
            # A whole threshold spares whole numbers their conversion to floats.
            return array > (math.floor(threshold) if array.dtype.kind in "iu" else threshold)
    raise InputError("only finite numbers can be binarized")


def _sparse_bits(matrix: Any, threshold: float | None, runner: _core.Runner) -> Rows:
    entries = matrix.tocsr()
    if not entries.has_canonical_format:
        entries = entries.copy()
        entries.sum_duplicates()
    values, starts, columns = entries.data, entries.indptr, entries.indices
    if threshold is not None:
        if threshold < 0:
            raise InputError("a negative binarize would make a sparse matrix dense")
        values = _above(values, threshold)
    elif entries.nnz == matrix.shape[0] * matrix.shape[1]:
        # Only a full matrix can hold -1 and +1.
        return _plain_bits(Dataset.of_array(entries.toarray(), None), runner)
    if len(values) and not values.min() == values.max() == 1:
        if (is_bad := (values != 0) & (values != 1)).any():
            at = int(is_bad.argmax())
            raise NotBinaryError(int(np.searchsorted(starts, at, "right")) - 1, int(columns[at]))
        ones = np.flatnonzero(values)
        starts, columns = np.searchsorted(ones, starts), columns[ones]
    columns = columns.view(np.uint32) if columns.dtype == np.int32 else columns.astype(np.uint32)
    return starts.astype(np.uintp), np.ascontiguousarray(columns), matrix.shape[1]
