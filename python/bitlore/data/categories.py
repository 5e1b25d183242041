"""Tables whose cells are all text, so that a missing mark is a value like any other."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any, Self
from unicodedata import normalize

from numpy.typing import NDArray

from bitlore._base.errors import InputError
from bitlore.data.cells import MISSING_MARKS, parse, spell
from bitlore.data.codes import first_seen, recode, renumber
from bitlore.data.dataset import Dataset

_SHORT_WORDS = {"no", "off", "ok"}
_DOUBLED_LETTERS = re.compile(r"((.)\2)+")


class Categories(Dataset):
    """A `Dataset` of text, as `read_categories` returns it. No cell is missing, and in a text file
    each column's states are in order of first appearance."""

    @classmethod
    def of(cls, data: Dataset) -> "Categories":
        """A table with its cells spelled as in a file. A gap is the empty cell."""
        if isinstance(data, Categories):
            return data
        texts = [[*spell(states), ""] for states in data.states]
        # Cells that differ, such as 4 and "4", may be spelled alike.
        distinct = [list(dict.fromkeys(column)) for column in texts]
        places = [{text: place for place, text in enumerate(column)} for column in distinct]
        lists = [[own[text] for text in column] for own, column in zip(places, texts, strict=True)]
        dtype = "u1" if max(map(len, distinct)) <= 256 else "u4"
        table = cls(*first_seen(recode(data.codes, lists, dtype), distinct), data.names)
        table.source = data.source
        return table

    @property
    def values(self) -> list[list[str]]:
        """The states, as lists."""
        return list(map(list, self.states))

    def __getitem__(self, rows: Any) -> Self:
        """Some of the rows, as cross-validation takes them."""
        return self.take_rows(rows)

    @cached_property
    def _cells(self) -> NDArray[Any]:
        return self.look_up(self.states, object)

    def without_empty_rows(self) -> Self:
        if (table := super().without_empty_rows()) is not self:
            # The empty cell may have been in those rows alone.
            codes, states = first_seen(table.codes, table.states)
            table._coded = codes, tuple(map(tuple, states))
        return table

    def _gap_codes(self) -> list[int]:
        return [states.index("") if "" in states else -1 for states in self.states]

    def parsed(self, marks: Collection[str] = MISSING_MARKS) -> Dataset:
        """The table with numbers and truth values for their texts, and gaps for these marks."""
        data = Dataset.of_values(self.codes, parse(self.states, marks), self.names)
        data.source = self.source
        return data

    def respelled(self, spellings: list[list[str]]) -> "Categories":
        """The table with other texts for its states. Those that become alike are one."""
        states = [list(dict.fromkeys(column)) for column in spellings]
        is_merged = tuple(map(len, states)) != self.cardinalities
        codes = renumber(self.codes, spellings, states) if is_merged else self.codes
        table = Categories(codes, states, self.names)
        table.source = self.source
        return table

    def first_spellings(self, column: int, ignore_case: bool | None) -> list[str]:
        """Each state as the first is spelled that differs from it only in case or composition."""
        states = self.states[column]
        if (joined := "".join(states)).isascii() and joined == joined.lower():
            return list(states)
        texts, first = [normalize("NFC", text) for text in states], dict[str, str]()
        if ignore_case is False:
            return texts
        spellings = [first.setdefault(text.casefold(), text) for text in texts]
        if ignore_case or first.keys() - MISSING_MARKS == {"y", "n"}:
            return spellings
        for code, (text, earlier) in enumerate(zip(texts, spellings, strict=True)):
            if text != earlier and (_is_code(text) or _is_code(earlier)):
                cell = self.describe(int((self.codes[:, column] == code).argmax()), column)
                raise InputError(
                    f"{cell}, and an earlier row {earlier!r:.40}; say whether they are the same "
                    "with ignore_case=True (--ignore-case) or ignore_case=False (--match-case)"
                )
        return spellings


def _is_code(text: str) -> bool:
    """Whether case may carry meaning, as in the genotypes Aa and AaBbCc or the key x7Kq."""
    folded = text.lower()
    if " " in text or folded in _SHORT_WORDS or folded in MISSING_MARKS:
        return False
    if text in (folded, text.upper(), text.capitalize(), text.title()):
        return len({*folded}) <= 2
    return len(text) < 5 or bool(re.search(r"\d", text) or _DOUBLED_LETTERS.fullmatch(folded))
