"""The components of a Minimally Complex Model."""

import math

import numpy as np
from matplotlib import colormaps, pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from bitlore._base.arguments import check_image_shape
from bitlore._base.text import printable
from bitlore.mcm.model import MCM

_MOST_PANELS = 40
_MOST_LABELS = 130
_ROWS_PER_STEP = 1 << 13


def plot_mcm(model: MCM, states: NDArray[np.uint8] | None, shape: tuple[int, int] | None) -> Figure:
    if shape is None:
        figure = _over_correlations(model, states)
    else:
        check_image_shape(shape, len(model.basis))
        is_plain = all(len(operator) == 1 for operator in model.basis.operators)
        figure = _on_one_grid(model, shape) if is_plain else _on_a_grid_each(model, shape)
    figure.suptitle(f"{len(model.components)} components, log evidence {model.log_evidence:,.1f}")
    return figure


def _on_one_grid(model: MCM, shape: tuple[int, int]) -> Figure:
    numbers = np.empty(len(model.basis), int)
    for number, component in enumerate(model.components):
        numbers[[model.basis.operators[element][0] for element in component]] = number
    grid = numbers.reshape(shape)
    colours = colormaps["tab20"](grid % 20)
    # A pixel that is a component by itself stays white.
    colours[np.bincount(numbers)[grid] == 1] = 1
    cell = min(0.5, 10 / max(shape))
    figure, axes = pyplot.subplots(
        figsize=(max(5, cell * shape[1]), cell * shape[0] + 0.6), layout="constrained"
    )
    axes.imshow(colours)
    axes.set(xticks=[], yticks=[])
    for (row, column), number in np.ndenumerate(grid):
        axes.text(column, row, str(number), ha="center", va="center", size=min(9, 22 * cell))
    _draw_borders(axes, grid)
    return figure


def _draw_borders(axes: Axes, grid: NDArray[np.int64]) -> None:
    rows, columns = np.nonzero(grid[1:] != grid[:-1])
    axes.hlines(rows + 0.5, columns - 0.5, columns + 0.5, color="0.2", linewidth=1)
    rows, columns = np.nonzero(grid[:, 1:] != grid[:, :-1])
    axes.vlines(columns + 0.5, rows - 0.5, rows + 0.5, color="0.2", linewidth=1)


def _on_a_grid_each(model: MCM, shape: tuple[int, int]) -> Figure:
    """Operators share pixels, so each of the largest components gets its own picture."""
    sizes = np.array(list(map(len, model.components)))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_PANELS])
    n_across = min(len(shown), max(4, math.ceil(math.sqrt(1.5 * len(shown)))))
    n_down = math.ceil(len(shown) / n_across)
    figure = pyplot.figure(
        figsize=(max(5, 1.5 * n_across), 1.7 * n_down + 0.8), layout="constrained"
    )
    for position, number in enumerate(shown, 1):
        pixels = [
            pixel
            for element in model.components[number]
            for pixel in model.basis.operators[element]
        ]
        uses = np.bincount(pixels, minlength=len(model.basis)).reshape(shape)
        axes = figure.add_subplot(n_down, n_across, position, xticks=[], yticks=[])
        axes.imshow(np.ma.masked_equal(uses, 0), cmap="Blues", vmin=-1.5, vmax=3)
        axes.set_title(f"#{number}: {sizes[number]} of {len(model.basis)}", fontsize=8)
    part = f", for the {len(shown)} largest" if len(shown) < len(sizes) else ""
    figure.supxlabel(f"The pixels that each component's operators join{part}", fontsize=9)
    return figure


def _over_correlations(model: MCM, states: NDArray[np.uint8] | None) -> Figure:
    order = [element for component in model.components for element in component]
    n = len(order)
    if states is None:
        correlations = np.zeros((n, n))
        for variables, patterns, counts in model.tables:
            correlations[np.ix_(variables, variables)] = _correlations(patterns, counts)
    else:
        correlations = _correlations(states, np.ones(len(states), np.uint64))
    side = min(max(0.16 * n, 4), 11.0)
    figure, axes = pyplot.subplots(figsize=(side + 1.8, side + 1), layout="constrained")
    image = axes.imshow(correlations[np.ix_(order, order)], cmap="RdBu_r", vmin=-1, vmax=1)
    source = "model" if states is None else "data"
    figure.colorbar(image, label=f"correlation in the {source}", shrink=0.7)
    corner = -0.5
    for size in map(len, model.components):
        axes.add_patch(Rectangle((corner, corner), size, size, fill=False, linewidth=1.2))
        corner += size
    labels = (
        [printable(model.basis.operator_names[element], 24) for element in order]
        if n <= _MOST_LABELS
        else []
    )
    points = min(9, 55 * side / n)
    axes.set_xticks(range(len(labels)), labels, rotation=90, fontsize=points, parse_math=False)
    axes.set_yticks(range(len(labels)), labels, fontsize=points, parse_math=False)
    return figure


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
