"""A model's groups as text."""

from collections.abc import Sequence

from bitlore._base.text import printable, table_lines

_MOST_LISTED = 30


def group_lines(
    groups: Sequence[Sequence[str]],
    gains: Sequence[float],
    parities: Sequence[Sequence[str]],
    more: dict[str, list[str]],
) -> list[str]:
    """A table of groups by their names, the strongest first, with the parities that tie each.

    `more` has the title and the cells of further columns.
    """
    if not groups:
        return ["No groups: the data shows no dependence among the columns."]
    rows = [
        (
            str(number),
            f"{gain:,.1f}",
            *(cells[number] for cells in more.values()),
            ", ".join(names) + (f"  (through {_some(own)})" if own else ""),
        )
        for number, (names, gain, own) in enumerate(zip(groups, gains, parities, strict=True))
    ]
    order = sorted(range(len(rows)), key=lambda number: -gains[number])
    return table_lines(("group", "gain", *more, "columns"), [rows[number] for number in order])


def alone_line(names: Sequence[str]) -> str:
    return printable(f"In no group: {_some(names, _MOST_LISTED)}")


def _some(names: Sequence[str], most: int = 6) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
