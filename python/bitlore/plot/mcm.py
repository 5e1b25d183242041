"""The components of a Minimally Complex Model."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from bitlore._base.arguments import check_image_shape
from bitlore._base.text import printable
from bitlore.plot.panels import Panels, Where

_MOST_PANELS = 40
_MOST_LABELS = 130
_ROWS_PER_STEP = 1 << 13

# A component's variables, the patterns that they showed, and the rows with each.
Table: TypeAlias = tuple[tuple[int, ...], NDArray[np.uint8], NDArray[np.uint64]]


def plot_mcm(
    tables: Sequence[Table],
    operators: Sequence[Sequence[int]],
    names: Sequence[str],
    title: str,
    *,
    states: NDArray[np.uint8] | None = None,
    shape: tuple[int, int] | None = None,
    ax: Where = None,
) -> Figure:
    """Draw components on an image grid, or over the correlations in `states` or in the tables."""
    if shape is None:
        panels = _over_correlations(tables, names, states, ax)
    else:
        check_image_shape(shape, len(operators))
        pixels = [[pixel for at in own for pixel in operators[at]] for own, *_ in tables]
        if all(len(operator) == 1 for operator in operators):
            panels = _on_one_grid(pixels, shape, ax)
        else:
            panels = _on_a_grid_each(pixels, [len(own) for own, *_ in tables], shape, ax)
    panels.set_title(title)
    return panels.figure


def _on_one_grid(pixels: list[list[int]], shape: tuple[int, int], ax: Where) -> Panels:
    numbers = np.empty(math.prod(shape), int)
    for number, own in enumerate(pixels):
        numbers[own] = number
    grid = numbers.reshape(shape)
    colours = colormaps["tab20"](grid % 20)
    # A pixel that is a component by itself stays white.
    colours[np.bincount(numbers)[grid] == 1] = 1
    cell = min(0.5, 10 / max(shape))
    panels = Panels(ax, (max(5, cell * shape[1]), cell * shape[0] + 0.6))
    [axes] = panels.axes
    axes.imshow(colours)
    axes.set(xticks=[], yticks=[])
    for (row, column), number in np.ndenumerate(grid):
        axes.text(column, row, str(number), ha="center", va="center", size=min(9, 22 * cell))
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


def _over_correlations(
    tables: Sequence[Table], names: Sequence[str], states: NDArray[np.uint8] | None, ax: Where
) -> Panels:
    order = [element for own, *_ in tables for element in own]
    n = len(order)
    if states is None:
        correlations = np.zeros((n, n))
        for variables, patterns, counts in tables:
            correlations[np.ix_(variables, variables)] = _correlations(patterns, counts)
    else:
        correlations = _correlations(states, np.ones(len(states), np.uint64))
    side = min(max(0.16 * n, 4), 11.0)
    panels = Panels(ax, (side + 1.8, side + 1))
    [axes] = panels.axes
    image = axes.imshow(correlations[np.ix_(order, order)], cmap="RdBu_r", vmin=-1, vmax=1)
    source = "model" if states is None else "data"
    axes.figure.colorbar(image, label=f"correlation in the {source}", shrink=0.7)
    corner = -0.5
    for size in (len(own) for own, *_ in tables):
        axes.add_patch(Rectangle((corner, corner), size, size, fill=False, linewidth=1.2))
        corner += size
    labels = [printable(names[element], 24) for element in order] if n <= _MOST_LABELS else []
    points = min(9, 55 * side / n)
    axes.set_xticks(range(len(labels)), labels, rotation=90, fontsize=points, parse_math=False)
    axes.set_yticks(range(len(labels)), labels, fontsize=points, parse_math=False)
    return panels


def _correlations(rows: NDArray[np.uint8], counts: NDArray[np.uint64]) -> NDArray[np.float64]:
    """A constant variable has none."""
    steps = [slice(first, first + _ROWS_PER_STEP) for first in range(0, len(rows), _ROWS_PER_STEP)]
    mean = sum(counts[step] @ rows[step] for step in steps) / counts.sum()
    covariances = np.zeros((rows.shape[1],) * 2)
    for step in steps:
        centred = rows[step] - mean
        covariances += (centred.T * counts[step]) @ centred
    spreads = np.sqrt(np.where(covariances.diagonal() > 0, covariances.diagonal(), 1))
    return np.asarray(covariances / np.outer(spreads, spreads))
