"""The prototypes of ART1, and what vigilance does to them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from bitlore._base.arguments import check_image_shape, positive_count
from bitlore._base.errors import InputError
from bitlore._base.text import printable
from bitlore.plot.panels import Panels, Where
from bitlore.plot.ticks import MOST_LABELS, label_ticks

_ONE, _EITHER, _ZERO = "#1f5f8b", "#cfd4d8", "white"
SHADES: dict[str, Any] = {
    "cmap": LinearSegmentedColormap.from_list("prototype", [_ZERO, _EITHER, _ONE]),
    "vmin": 0,
    "vmax": 1,
}
_MOST_NAMED_BITS = 150


def plot_prototypes(
    prototypes: NDArray[Any],
    sizes: NDArray[np.int64],
    vigilance: float,
    *,
    complement: bool = False,
    are_means: bool = False,
    classes: NDArray[Any] | None = None,
    bit_names: Sequence[str] | None = None,
    shape: tuple[int, int] | None = None,
    max_clusters: int = 60,
    ax: Where = None,
) -> Figure:
    """Draw the largest clusters' prototypes: as images of a shape, or else as rows of a table."""
    n_bits = prototypes.shape[1] // (2 if complement else 1)
    if len(sizes) == 0:
        raise InputError("there are no clusters to draw, since every row was all zeros")
    if shape is not None:
        check_image_shape(shape, n_bits)
    shown = np.argsort(-sizes, kind="stable")[: positive_count("max_clusters", max_clusters)]
    cells = prototypes[shown].astype(float)
    legend = {"1 in every member": _ONE}
    if complement:
        cells = (1 + cells[:, :n_bits] - cells[:, n_bits:]) / 2
    if complement or are_means:
        legend |= {"1 in half" if are_means else "differs": _EITHER, "0 in every member": _ZERO}
    labels = [f"#{cluster} ({sizes[cluster]})" for cluster in shown]
    if classes is not None:
        labels = [
            f"{label} {printable(str(name), 14)}"
            for label, name in zip(labels, classes[shown], strict=True)
        ]

    panels = (
        _table(cells, labels, bit_names, ax) if shape is None else _images(cells, labels, shape, ax)
    )
    part = f"The {len(shown)} largest of {len(sizes)}" if len(shown) < len(sizes) else len(sizes)
    panels.set_title(f"{part} clusters (members) at vigilance {vigilance:g}")
    patches = [
        Patch(facecolor=colour, edgecolor="0.5", label=text) for text, colour in legend.items()
    ]
    if panels.is_new:
        panels.figure.legend(handles=patches, loc="outside lower center", ncols=3, frameon=False)
    else:
        panels.axes[-1].legend(handles=patches, loc="lower left", bbox_to_anchor=(1, 0), fontsize=7)
    return panels.figure


def _images(cells: NDArray[Any], labels: list[str], shape: tuple[int, int], ax: Where) -> Panels:
    n_across = min(10, len(cells))
    size = (max(5.5, 1.15 * n_across), 1.3 * math.ceil(len(cells) / n_across) + 0.9)
    panels = Panels(ax, size, len(cells), n_across)
    for axes, image, label in zip(panels.axes, cells, labels, strict=True):
        axes.set(xticks=[], yticks=[])
        axes.imshow(image.reshape(shape), **SHADES)
        axes.set_title(label, fontsize=7, parse_math=False)
    return panels


def _table(
    cells: NDArray[Any], labels: list[str], names: Sequence[str] | None, ax: Where
) -> Panels:
    n_clusters, n_bits = cells.shape
    names = names if n_bits <= _MOST_NAMED_BITS else None
    size = (
        min(max(0.1 * n_bits, 4), 14) + 2,
        0.17 * min(n_clusters, MOST_LABELS) + (3.2 if names else 1.8),
    )
    panels = Panels(ax, size)
    [axes] = panels.axes
    axes.imshow(cells, aspect="auto", **SHADES)
    label_ticks(axes.yaxis, labels, 40, fontsize=8)
    if names:
        texts = [printable(name, 30) for name in names]
        axes.set_xticks(range(len(texts)), texts, rotation=90, fontsize=6, parse_math=False)
    else:
        axes.set_xlabel("bit")
    return panels


def plot_sweep(
    vigilance: NDArray[np.float64],
    n_clusters: NDArray[np.int64],
    accuracy: NDArray[np.float64] | None = None,
    test_accuracy: NDArray[np.float64] | None = None,
    *,
    ax: Where = None,
) -> Figure:
    """Draw the number of clusters against vigilance, and below it the accuracy."""
    n_panels = 1 if accuracy is None else 2
    panels = Panels(ax, (6.4, 1 + 2.2 * n_panels), n_panels)
    top, bottom = panels.axes[0], panels.axes[-1]
    order = np.argsort(vigilance)
    top.plot(vigilance[order], n_clusters[order], "o-", color=_ONE)
    top.set(ylabel="clusters", yscale="log" if n_clusters.all() else "linear")
    for label, values in {"training": accuracy, "test": test_accuracy}.items():
        if values is not None:
            bottom.plot(vigilance[order], 100 * values[order], "o-", label=label)
            bottom.set_ylabel("accuracy (%)")
            bottom.legend(frameon=False)
    bottom.set_xlabel("vigilance")
    if panels.is_new and top is not bottom:
        bottom.sharex(top)
        top.label_outer()
    for axes in panels.axes:
        axes.grid(color="0.92")
    return panels.figure
