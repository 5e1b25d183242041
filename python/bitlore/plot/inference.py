"""Marginals, and the entropy along an explanation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bitlore._base.text import printable
from bitlore.plot.panels import Panels, Where

_MOST_LABELS = 60
_LEAST_LABELLED_SHARE = 0.1


def plot_marginals(
    marginals: Sequence[NDArray[np.float64]],
    names: Sequence[str],
    states: Sequence[Sequence[Any]],
    title: str = "Marginals",
    *,
    ax: Where = None,
) -> Figure:
    """Draw a bar for each variable, split among its states."""
    panels = Panels(ax, (8, 1.2 + 0.26 * len(names)))
    [axes] = panels.axes
    palette = colormaps["Set2"]
    for row, shares in enumerate(marginals):
        lefts = np.cumsum(shares) - shares
        colours = palette(np.arange(len(shares)) % palette.N)
        axes.barh(row, shares, left=lefts, color=colours, edgecolor="white", linewidth=0.5)
        for state in np.flatnonzero(shares >= _LEAST_LABELLED_SHARE).tolist():
            name = printable(str(states[row][state]), int(70 * shares[state]))
            middle = lefts[state] + shares[state] / 2
            axes.text(middle, row, name, ha="center", va="center", fontsize=8, parse_math=False)
    names = [printable(name, 24) for name in names]
    axes.set_yticks(range(len(names)), names, fontsize=8, parse_math=False)
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), xlabel="probability", title=title)
    return panels.figure


def plot_explanation(
    entropies: Sequence[float], labels: Sequence[str], title: str, *, ax: Where = None
) -> Figure:
    """Draw each step's entropy, and the largest so far, which sets the confidence."""
    numbers = range(1, len(entropies) + 1)
    width = 6 + 0.1 * min(len(entropies), _MOST_LABELS)
    panels = Panels(ax, (width, 4.5))
    [axes] = panels.axes
    axes.plot(numbers, entropies, "o", markersize=4, label="entropy of the step")
    axes.step(numbers, np.maximum.accumulate(entropies), where="post", label="largest so far")
    if len(entropies) <= _MOST_LABELS:
        names = [printable(label, 32) for label in labels]
        axes.set_xticks(numbers, names, rotation=90, fontsize=8, parse_math=False)
    axes.set(ylim=(-0.02, 1.02), xlabel="step", ylabel="entropy", title=title)
    axes.legend(loc="upper left")
    return panels.figure
