"""The prototypes of ART1, and what vigilance does to them."""

import math
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from bitlore._base.arguments import check_image_shape, positive_count
from bitlore._base.errors import InputError
from bitlore._base.text import printable
from bitlore.art1.network import Network
from bitlore.art1.sweep import VigilanceSweep

_ONE, _EITHER, _ZERO = "#1f5f8b", "#cfd4d8", "white"
SHADES: dict[str, Any] = {
    "cmap": LinearSegmentedColormap.from_list("prototype", [_ZERO, _EITHER, _ONE]),
    "vmin": 0,
    "vmax": 1,
}
_MOST_NAMED_BITS = 150


def plot_prototypes(
    network: Network, shape: tuple[int, int] | None = None, max_clusters: int = 60
) -> Figure:
    """Draw the largest clusters' prototypes: as images of a shape, or else as rows of a table."""
    sizes, n_bits = network.sizes, network.n_bits
    if len(sizes) == 0:
        raise InputError("there are no clusters to draw, since every row was all zeros")
    if shape is not None:
        check_image_shape(shape, n_bits)
    shown = np.argsort(-sizes, kind="stable")[: positive_count("max_clusters", max_clusters)]
    cells = network.prototypes[shown].astype(float)
    legend = {"1 in every member": _ONE}
    if network.settings.complement:
        cells = (1 + cells[:, :n_bits] - cells[:, n_bits:]) / 2
        legend |= {"differs": _EITHER, "0 in every member": _ZERO}
    labels = [f"#{cluster} ({sizes[cluster]})" for cluster in shown]
    if network.classes is not None:
        classes = network.classes[network.majorities[shown]]
        labels = [
            f"{label} {printable(str(name), 14)}"
            for label, name in zip(labels, classes, strict=True)
        ]

    figure = _table(cells, labels, network) if shape is None else _images(cells, labels, shape)
    part = f"The {len(shown)} largest of {len(sizes)}" if len(shown) < len(sizes) else len(sizes)
    figure.suptitle(f"{part} clusters (members) at vigilance {network.settings.vigilance:g}")
    patches = [
        Patch(facecolor=colour, edgecolor="0.5", label=text) for text, colour in legend.items()
    ]
    figure.legend(handles=patches, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _images(cells: NDArray[np.float64], labels: list[str], shape: tuple[int, int]) -> Figure:
    n_across = min(10, len(cells))
    n_down = math.ceil(len(cells) / n_across)
    size = (max(5.5, 1.15 * n_across), 1.3 * n_down + 0.9)
    figure = pyplot.figure(figsize=size, layout="constrained")
    for position, (image, label) in enumerate(zip(cells, labels, strict=True), 1):
        axes = figure.add_subplot(n_down, n_across, position, xticks=[], yticks=[])
        axes.imshow(image.reshape(shape), **SHADES)
        axes.set_title(label, fontsize=7, parse_math=False)
    return figure


def _table(cells: NDArray[np.float64], labels: list[str], network: Network) -> Figure:
    names = network.bit_names if network.n_bits <= _MOST_NAMED_BITS else None
    size = (min(max(0.1 * network.n_bits, 4), 14) + 2, 0.17 * len(cells) + (3.2 if names else 1.8))
    figure, axes = pyplot.subplots(figsize=size, layout="constrained")
    axes.imshow(cells, aspect="auto", **SHADES)
    axes.set_yticks(range(len(cells)), labels, fontsize=8, parse_math=False)
    if names:
        texts = [printable(name, 30) for name in names]
        axes.set_xticks(range(len(texts)), texts, rotation=90, fontsize=6, parse_math=False)
    else:
        axes.set_xlabel("bit")
    return figure


def plot_sweep(sweep: VigilanceSweep) -> Figure:
    """Draw the number of clusters against vigilance, and below it the accuracy."""
    accuracies = {"training": sweep.accuracy, "test": sweep.test_accuracy}
    n_panels = 1 if sweep.accuracy is None else 2
    size = (6.4, 1 + 2.2 * n_panels)
    figure, panels = pyplot.subplots(
        n_panels, sharex=True, squeeze=False, figsize=size, layout="constrained"
    )
    top, bottom = panels[0, 0], panels[-1, 0]
    order = np.argsort(sweep.vigilance)
    top.plot(sweep.vigilance[order], sweep.n_clusters[order], "o-", color=_ONE)
    top.set(ylabel="clusters", yscale="log" if sweep.n_clusters.all() else "linear")
    for label, values in accuracies.items():
        if values is not None:
            bottom.plot(sweep.vigilance[order], 100 * values[order], "o-", label=label)
            bottom.set_ylabel("accuracy (%)")
            bottom.legend(frameon=False)
    bottom.set_xlabel("vigilance")
    for axes in figure.axes:
        axes.grid(color="0.92")
    return figure
