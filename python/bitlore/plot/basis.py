"""Which variables each operator of a basis joins."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from bitlore.plot.panels import Panels, Where, share_y
from bitlore.plot.ticks import MOST_LABELS, label_ticks

_COLOUR = "#1f5f8b"
_CHANCE_COLOUR = "#b0b0b0"
_POINTS_PER_INCH = 72
# Past these, separate dots and bars take seconds to draw.
_MOST_DOTS, _MOST_BARS = 20_000, 200


def plot_basis(
    operators: Sequence[Sequence[int]],
    names: Sequence[str] | None = None,
    bias: NDArray[Any] | None = None,
    title: str = "",
    *,
    is_significant: NDArray[Any] | None = None,
    max_bias: float = 0.5,
    ax: Where = None,
) -> Figure:
    """Draw a row for each operator, with a dot on each of its variables and a bar for its bias.

    Operators that are not significant are grey.
    """
    n = len(operators)
    flags = [True] * n if is_significant is None else is_significant
    colours = [_COLOUR if flag else _CHANCE_COLOUR for flag in flags]
    side = min(max(0.3 * n, 2.5), 11.0)
    cell = side / n * _POINTS_PER_INCH
    size = (side + 2.6, side + 1.4)
    panels = Panels(ax, size) if bias is None else Panels(ax, size, 2, 2, (side, 1.8))

    members = panels.axes[0]
    firsts, lasts = ([operator[end] for operator in operators] for end in (0, -1))
    columns, rows = np.concatenate(operators), np.repeat(range(n), list(map(len, operators)))
    dot_colours = to_rgba_array(colours)[rows]
    if len(rows) <= _MOST_DOTS:
        width, area = min(1.5, cell / 10), np.clip(0.65 * cell, 1.5, 12) ** 2
        members.hlines(range(n), firsts, lasts, color=colours, linewidth=width, alpha=0.6)
        members.scatter(columns, rows, s=area, color=dot_colours, linewidths=0)
    else:
        image = np.zeros((n, n, 4), np.float32)
        image[rows, columns] = dot_colours
        members.imshow(image, aspect="auto")
    points = min(10, 0.8 * side / min(n, MOST_LABELS) * _POINTS_PER_INCH)
    rotation = 90 if names or n > 30 else 0
    label_ticks(members.xaxis, names or range(n), rotation=rotation, fontsize=points)
    label_ticks(members.yaxis, range(n), fontsize=points)
    members.set(xlim=(-0.6, n - 0.4), ylim=(n - 0.4, -0.6), xlabel="variable", ylabel="operator")
    members.grid(color="0.92", linewidth=0.5)
    members.set_axisbelow(True)

    if bias is not None:
        bars = panels.axes[1]
        share_y(members, bars)
        if n <= _MOST_BARS:
            bars.barh(range(n), bias, height=0.7, color=colours)
        else:
            bars.hlines(range(n), 0, bias, color=colours, linewidth=cell)
        bars.set(
            xlim=(0, max_bias), xticks=(0, 0.25, 0.5, 0.75)[: int(4 * max_bias) + 1], xlabel="bias"
        )
        bars.tick_params(left=False)
        if is_significant is not None:
            keys = {"significant": _COLOUR, "not significant": _CHANCE_COLOUR}
            handles = [Patch(color=colour, label=label) for label, colour in keys.items()]
            bars.legend(
                handles=handles, loc="lower left", bbox_to_anchor=(0, 1), fontsize=8, frameon=False
            )
    if title:
        panels.set_title(title)
    return panels.figure
