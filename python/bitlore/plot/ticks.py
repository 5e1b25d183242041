"""Naming the rows or columns of a plot, however many there are."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axis import Axis

from bitlore._base.text import printable

# Each label takes milliseconds to lay out, and more than these could not be read.
MOST_LABELS = 64


def label_ticks(axis: Axis, names: Sequence[object], max_length: int = 24, **style: Any) -> None:
    """Put the names at 0, 1 and so on, or of many names, evenly spaced ones."""
    shown = range(0, len(names), max(1, -(-len(names) // MOST_LABELS)))
    labels = [printable(str(names[at]), max_length) for at in shown]
    axis.set_ticks(shown, labels, parse_math=False, **style)
