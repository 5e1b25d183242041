"""Rows of small images, each row with a name."""

from typing import Any

from matplotlib.figure import Figure
from numpy.typing import NDArray

from bitlore.plot.art1 import SHADES
from bitlore.plot.panels import Panels, Where


def plot_strips(
    strips: dict[str, NDArray[Any]], shape: tuple[int, int], *, ax: Where = None
) -> Figure:
    """A cell is 1, 0, or a half where it is open."""
    n_across = min(map(len, strips.values()))
    size = (0.55 * n_across + 1.4, 0.6 * len(strips))
    panels = Panels(ax, size, len(strips) * n_across, n_across)
    for number, (name, images) in enumerate(strips.items()):
        row = panels.axes[number * n_across :][:n_across]
        for image, axes in zip(images, row, strict=False):
            axes.imshow(image.reshape(shape).astype(float), **SHADES)
            axes.set(xticks=[], yticks=[])
        row[0].set_ylabel(name, rotation=0, ha="right", va="center")
    return panels.figure
