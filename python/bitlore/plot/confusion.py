"""Which classes a classifier mistakes for which."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bitlore.plot.panels import Panels, Where
from bitlore.plot.ticks import MOST_LABELS, label_ticks

_MOST_CLASSES_WITH_COUNTS = 25
_MOST_PIXELS = 400


def plot_confusion(matrix: Any, classes: Sequence[object], *, ax: Where = None) -> Figure:
    """Draw counts of rows by true class (down) and prediction (across), shaded by share.

    The matrix may be sparse. Where classes share a pixel, it shows their largest share.
    """
    # Imported here, since no other plot needs SciPy.
    from scipy.sparse import coo_array, issparse

    cells = coo_array(matrix if issparse(matrix) else np.asarray(matrix))
    rows, columns, counts, n = cells.row, cells.col, cells.data, cells.shape[0]
    shares = counts / np.maximum(1, np.bincount(rows, counts, n))[rows]
    per_pixel = -(-n // _MOST_PIXELS)
    pixels = np.zeros((-(-n // per_pixel),) * 2)
    np.maximum.at(pixels, (rows // per_pixel, columns // per_pixel), shares)
    side, end = min(max(0.5 * n, 2.5), 11.0), per_pixel * len(pixels) - 0.5
    panels = Panels(ax, (side + 2.2, side + 1.4))
    [axes] = panels.axes
    image = axes.imshow(pixels, cmap="Blues", vmin=0, vmax=1, extent=(-0.5, end, end, -0.5))
    axes.figure.colorbar(image, label="share of the true class", shrink=0.8)
    points = min(10, 55 * side / min(n, MOST_LABELS))
    is_long = n > MOST_LABELS or any(len(str(name)) > 4 for name in classes)
    label_ticks(axes.xaxis, classes, fontsize=points, rotation=90 if is_long else 0)
    label_ticks(axes.yaxis, classes, fontsize=points)
    if n <= _MOST_CLASSES_WITH_COUNTS:
        for row, column, count, share in zip(rows, columns, counts, shares, strict=True):
            colour = "white" if share > 0.5 else "black"
            axes.text(column, row, count, ha="center", va="center", color=colour, size=8)
    accuracy = counts[rows == columns].sum() / max(1, counts.sum())
    axes.set(xlabel="predicted", ylabel="true", title=f"Accuracy {accuracy:.2%}")
    return panels.figure
