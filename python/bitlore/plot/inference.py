"""Marginals, and the entropy along an explanation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bitlore._base.text import printable
from bitlore.plot.panels import Panels, Where
from bitlore.plot.ticks import MOST_LABELS, label_ticks

_MOST_BARS = 600
_PIXELS_ACROSS = 1000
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
    panels = Panels(ax, (8, 1.2 + 0.26 * min(len(names), MOST_LABELS)))
    [axes] = panels.axes
    sizes, palette = np.array([len(each) for each in marginals], int), colormaps["Set2"]
    rows, shares = np.repeat(np.arange(len(sizes)), sizes), np.concatenate([[], *marginals])
    numbers = np.arange(len(rows)) - (sizes.cumsum() - sizes)[rows]
    lefts = np.concatenate([[], *map(np.cumsum, marginals)]) - shares
    if len(rows) <= _MOST_BARS:
        colours = palette(numbers % palette.N)
        axes.barh(rows, shares, left=lefts, color=colours, edgecolor="white", linewidth=0.5)
    else:
        # A bar takes a millisecond to draw, so these become one image.
        points = (np.arange(_PIXELS_ACROSS) + 0.5) / _PIXELS_ACROSS
        image = np.array([np.cumsum(each).searchsorted(points) for each in marginals]) % palette.N
        extent = (0, 1, len(sizes) - 0.5, -0.5)
        style: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest", "extent": extent}
        axes.imshow(image, palette, vmin=-0.5, vmax=palette.N - 0.5, **style)
    for at in np.flatnonzero(shares >= _LEAST_LABELLED_SHARE) if len(names) <= MOST_LABELS else ():
        name = printable(str(states[rows[at]][numbers[at]]), int(70 * shares[at]))
        middle = lefts[at] + shares[at] / 2
        axes.text(middle, rows[at], name, ha="center", va="center", fontsize=8, parse_math=False)
    label_ticks(axes.yaxis, names, fontsize=8)
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), xlabel="probability", title=title)
    return panels.figure


def plot_explanation(
    entropies: Sequence[float], labels: Sequence[str], title: str, *, ax: Where = None
) -> Figure:
    """Draw each step's entropy, and the largest so far, which sets the confidence."""
    numbers = range(1, len(entropies) + 1)
    width = 6 + 0.1 * min(len(entropies), MOST_LABELS)
    panels = Panels(ax, (width, 4.5))
    [axes] = panels.axes
    axes.plot(numbers, entropies, "o", markersize=4, label="entropy of the step")
    axes.step(numbers, np.maximum.accumulate(entropies), where="post", label="largest so far")
    if len(entropies) <= MOST_LABELS:
        names = [printable(label, 32) for label in labels]
        axes.set_xticks(numbers, names, rotation=90, fontsize=8, parse_math=False)
    axes.set(ylim=(-0.02, 1.02), xlabel="step", ylabel="entropy", title=title)
    axes.legend(loc="upper left")
    return panels.figure
