"""A classifier's learning curves, and the inputs that moved one of its predictions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bitlore._base.text import printable
from bitlore.plot.panels import Panels, Where

_MOST_MARKERS = 40
_MOST_BARS = 25
_EFFECT = "log odds lost if the value were missing"


def plot_history(history: Mapping[str, Sequence[float]], *, ax: Where = None) -> Figure:
    """Draw loss and accuracy by epoch, from a `BTNClassifier`'s `history_`."""
    panels = Panels(ax, (9, 3.6), 2, 2)
    for axes, name in zip(panels.axes, ("loss", "accuracy"), strict=True):
        for key, label in {name: "training batches", f"validation_{name}": "validation"}.items():
            if values := history.get(key):
                style = ".-" if len(values) <= _MOST_MARKERS else "-"
                axes.plot(range(1, len(values) + 1), values, style, label=label)
        axes.set(xlabel="epoch", ylabel=name)
        axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(color="0.92")
    panels.axes[0].legend()
    panels.axes[1].yaxis.set_major_formatter(ticker.PercentFormatter(1))
    return panels.figure


def plot_influence(
    x: NDArray[Any],
    influence: NDArray[Any],
    title: str,
    names: Sequence[str] | None = None,
    *,
    ax: Where = None,
) -> Figure:
    """Draw an image beside its pixels' influence, or a bar for each of a row's strongest values."""
    if x.ndim == 2:
        panels = Panels(ax, (8.5, 4), 2, 2)
        left, right = panels.axes
        left.imshow(x, colormaps["gray_r"].with_extremes(bad="#f2dd8c"), vmin=0, vmax=1)
        left.set_title("input, missing values in yellow" if np.isnan(x).any() else "input")
        most = np.abs(influence).max() or 1
        right.figure.colorbar(
            right.imshow(influence, "RdBu_r", vmin=-most, vmax=most), label=_EFFECT
        )
        right.set_title("red for the prediction, blue against")
        for axes in (left, right):
            axes.set(xticks=(), yticks=())
    else:
        shown = np.argsort(-np.abs(influence), kind="stable")[:_MOST_BARS]
        panels = Panels(ax, (7, 1.4 + 0.26 * len(shown)))
        [axes] = panels.axes
        colours = np.where(influence[shown] > 0, "#b2182b", "#2166ac")
        axes.barh(range(len(shown)), influence[shown], color=colours)
        labels = [printable(names[at], 32) if names else f"column {at}" for at in shown]
        axes.set_yticks(range(len(shown)), labels, parse_math=False)
        axes.set(xlabel=_EFFECT, ylim=(len(shown) - 0.4, -0.6))
        axes.axvline(0, color="black", linewidth=0.8)
    panels.set_title(printable(title, 80))
    return panels.figure
