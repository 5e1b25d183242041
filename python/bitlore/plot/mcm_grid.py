"""A Minimally Complex Model of images, on their grid of pixels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bitlore._base.arguments import check_image_shape
from bitlore.plot.panels import Panels, Where

_MOST_PANELS = 40
_MOST_NUMBERED_PIXELS = 1024


def plot_components(
    components: Sequence[Sequence[int]],
    operators: Sequence[Sequence[int]],
    shape: tuple[int, int],
    title: str,
    *,
    ax: Where = None,
) -> Figure:
    """Draw which pixels each component reads through its operators."""
    check_image_shape(shape, len(operators))
    pixels = [[pixel for at in own for pixel in operators[at]] for own in components]
    if all(len(operator) == 1 for operator in operators):
        panels = _on_one_grid(pixels, shape, ax)
    else:
        panels = _on_a_grid_each(pixels, list(map(len, components)), shape, ax)
    panels.set_title(title)
    return panels.figure


def _on_one_grid(pixels: list[list[int]], shape: tuple[int, int], ax: Where) -> Panels:
    """The components of several pixels are the groups, and carry those numbers."""
    numbers = np.full(math.prod(shape), -1)
    for number, own in enumerate(sorted((own for own in pixels if len(own) > 1), key=min)):
        numbers[own] = number
    grid = numbers.reshape(shape)
    colours = colormaps["tab20"](grid % 20)
    colours[grid < 0] = 1
    cell = min(0.5, 10 / max(shape))
    panels = Panels(ax, (max(5, cell * shape[1]), cell * shape[0] + 0.6))
    [axes] = panels.axes
    axes.imshow(colours)
    axes.set(xticks=[], yticks=[])
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": min(9, 22 * cell)}
    for row, column in np.argwhere(grid >= 0) if grid.size <= _MOST_NUMBERED_PIXELS else ():
        axes.text(column, row, str(grid[row, column]), in_layout=False, **style)
    _draw_borders(axes, grid)
    return panels


def _draw_borders(axes: Axes, grid: NDArray[np.int64]) -> None:
    rows, columns = np.nonzero(grid[1:] != grid[:-1])
    axes.hlines(rows + 0.5, columns - 0.5, columns + 0.5, color="0.2", linewidth=1)
    rows, columns = np.nonzero(grid[:, 1:] != grid[:, :-1])
    axes.vlines(columns + 0.5, rows - 0.5, rows + 0.5, color="0.2", linewidth=1)


def _on_a_grid_each(
    pixels: list[list[int]], sizes: list[int], shape: tuple[int, int], ax: Where
) -> Panels:
    """Operators share pixels, so each of the largest components gets its own picture."""
    n = math.prod(shape)
    shown = np.sort(np.argsort(np.negative(sizes), kind="stable")[:_MOST_PANELS])
    n_across = min(len(shown), max(4, math.ceil(math.sqrt(1.5 * len(shown)))))
    n_down = math.ceil(len(shown) / n_across)
    panels = Panels(ax, (max(5, 1.5 * n_across), 1.7 * n_down + 0.8), len(shown), n_across)
    for axes, number in zip(panels.axes, shown, strict=True):
        uses = np.bincount(pixels[number], minlength=n).reshape(shape)
        axes.set(xticks=[], yticks=[])
        axes.imshow(np.ma.masked_equal(uses, 0), cmap="Blues", vmin=-1.5, vmax=3)
        axes.set_title(f"#{number}: {sizes[number]} of {n}", fontsize=8)
    if panels.is_new:
        part = f", for the {len(shown)} largest" if len(shown) < len(sizes) else ""
        panels.figure.supxlabel(f"The pixels that each component's operators join{part}", size=9)
    return panels
