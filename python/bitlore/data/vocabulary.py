"""One bit for each value of each column."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bitlore._base.memory import check_memory
from bitlore._saving import SavedValue
from bitlore.data.categories import Categories
from bitlore.data.cells import MISSING_MARKS, spell
from bitlore.data.codes import recode
from bitlore.data.converting import Table, as_dataset, match_columns

OTHER_WIDTH = "the rows have {found} attributes, but training had {wanted}"
_MOST_CELLS = 2**32
_CELLS_PER_STEP = 1 << 17
_UNSEEN = -1


class Vocabulary(SavedValue):
    """The values of a training table, which give every later table the same bits.

    Attributes:
        values: Each column's values, in the order of their bits.
        names: The columns' names, or None.
    """

    def __init__(self, values: Sequence[Sequence[str]], names: Sequence[str] | None = None) -> None:
        self.values = tuple(map(tuple, values))
        self.names = None if names is None else tuple(names)

    @classmethod
    def of(cls, X: Table) -> Self:
        """The values of a table, in order of first appearance."""
        table = Categories.of(as_dataset(X))
        return cls(table.states, table.names)

    def __len__(self) -> int:
        """The number of bits."""
        return sum(map(len, self.values))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self._state() == other._state()

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self)} values in {len(self.values)} columns>"

    @property
    def bit_names(self) -> tuple[str, ...]:
        """Each bit as `column=value`."""
        names = self.names or [f"x{column}" for column in range(len(self.values))]
        pairs = zip(names, self.values, strict=True)
        return tuple(f"{name}={value}" for name, values in pairs for value in values)

    def encode(self, X: Table) -> NDArray[np.uint8]:
        """A table as bits. A value that the vocabulary lacks sets none."""
        table = as_dataset(X)
        column = max(range(len(self.values)), key=lambda column: len(self.values[column]))
        name = repr(self.names[column]) if self.names else f"number {column + 1}"
        check_memory(
            len(table) * len(self),
            f"{len(table)} rows of {len(self)} bits",
            f"drop or bin columns with many values, such as {name} with {len(self.values[column])}",
            most=_MOST_CELLS,
        )
        positions = self.indices(table)
        bits, step = np.empty((len(table), len(self)), np.uint8), 1 + _CELLS_PER_STEP // len(self)
        for first in range(0, len(table), step):
            part = positions[first : first + step]
            # The cell before each row takes its unseen values.
            cells = np.zeros((len(part), 1 + len(self)), np.uint8)
            cells.ravel()[part + np.arange(1, cells.size, 1 + len(self))[:, np.newaxis]] = 1
            bits[first : first + step] = cells[:, 1:]
        return bits

    def indices(self, X: Table) -> NDArray[np.int32]:
        """The bit that each cell sets, or -1 for a value that the vocabulary lacks."""
        table = as_dataset(X)
        columns = match_columns(table, self.names, len(self.values), OTHER_WIDTH)
        if len(columns) < table.shape[1]:
            table, columns = table.take_columns(columns), list(range(len(columns)))
        # Where values differ only in case, as the genotypes Aa and aa do, case carries meaning.
        has_case = any(len({*map(str.casefold, values)}) < len(values) for values in self.values)
        key = str if has_case else str.casefold
        starts = np.cumsum([0, *map(len, self.values)]).tolist()
        positions = []
        for states, own in zip(table.states, np.argsort(columns), strict=True):
            known = list(enumerate(self.values[own], starts[own]))
            bits = {key(text): bit for bit, text in enumerate(spell(self.values[own]), starts[own])}
            # pandas reads a missing mark as NaN, which is spelled as the empty cell.
            marks = [bit for bit, text in known if text.lower() in MISSING_MARKS - {"none"}]
            bits.setdefault("", marks[0] if marks else _UNSEEN)
            texts = zip(states, spell(states), strict=True)
            exact = {text: bit for bit, text in known}
            found = [exact.get(state, bits.get(key(text), _UNSEEN)) for state, text in texts]
            positions.append([*found, bits[""]])
        return recode(table.codes, positions, np.int32)

    def _state(self) -> dict[str, Any]:
        return {"values": self.values, "names": self.names}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return cls(state["values"], state["names"])
