"""Which classes a classifier mistakes for which."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from bitlore._base.text import printable
from bitlore.plot.panels import Panels, Where

_MOST_CLASSES_WITH_COUNTS = 25


def plot_confusion(matrix: ArrayLike, classes: Sequence[object], *, ax: Where = None) -> Figure:
    """Draw counts of rows by true class (down) and prediction (across), shaded by share."""
    counts = np.asarray(matrix)
    n = len(counts)
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    side = min(max(0.5 * n, 2.5), 11.0)
    panels = Panels(ax, (side + 2.2, side + 1.4))
    [axes] = panels.axes
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.figure.colorbar(image, label="share of the true class", shrink=0.8)
    labels = [printable(str(name), 24) for name in classes]
    style: dict[str, Any] = {"fontsize": min(10, 55 * side / n), "parse_math": False}
    axes.set_xticks(range(n), labels, rotation=90 if max(map(len, labels)) > 4 else 0, **style)
    axes.set_yticks(range(n), labels, **style)
    if n <= _MOST_CLASSES_WITH_COUNTS:
        for row, column in zip(*np.nonzero(counts), strict=True):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(
                column, row, counts[row, column], ha="center", va="center", color=colour, size=8
            )
    accuracy = counts.trace() / max(1, counts.sum())
    axes.set(xlabel="predicted", ylabel="true", title=f"Accuracy {accuracy:.2%}")
    return panels.figure
