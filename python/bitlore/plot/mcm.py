"""The groups of a Minimally Complex Model: their dependence, their support and their fit."""

import textwrap
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from bitlore._base.text import printable
from bitlore.plot.panels import Panels, Where

Floats: TypeAlias = NDArray[np.float64]
# The number and the size of each group. Their columns come first, one group after another.
Spans: TypeAlias = Sequence[tuple[int, int]]

_MOST_LABELS = 130
_LONGEST_LABEL = 200
# Longer names stand only at the left, with numbers that the bottom repeats.
_LONGEST_AT_BOTTOM = 16
_MOST_BARS = 25
_MOST_NAMES_PER_BAR, _LETTERS_PER_LINE = 12, 44
_MOST_VECTOR_POINTS = 5000
_POINTS, _FEWEST_POINTS = 8, 3.5
_BLUE, _ORANGE, _GREY = "#0072b2", "#d55e00", "0.55"


def plot_dependence(
    information: Floats,
    least: float,
    names: Sequence[str],
    spans: Spans,
    label: str,
    title: str,
    *,
    ax: Where,
) -> Figure:
    """Draw the mutual information of each two columns, with the groups outlined.

    The scale ends at the largest value, or at `least` if that is more.
    """
    panels = Panels(ax, _matrix_size(names))
    most = information[~np.eye(len(names), dtype=bool)].max(initial=0)
    # Weak information grows as the square of a correlation, which the root undoes.
    scale = PowerNorm(0.5, 0, max(most, least))
    _draw_matrix(panels, information, names, spans, scale, label)
    panels.set_title(title)
    return panels.figure


def plot_support(
    together: Floats,
    names: Sequence[str],
    spans: Spans,
    support: Sequence[float],
    title: str,
    *,
    ax: Where,
) -> Figure:
    """Draw how often each two columns share a group, beside the first groups' support."""
    starts = accumulate((size for _, size in spans), initial=0)
    labels = [
        _listed(number, names[first : first + size])
        for (number, size), first in zip(spans[:_MOST_BARS], starts, strict=False)
    ]
    lines = [line for label in labels for line in label.splitlines()]
    (width, height), side = _matrix_size(names), _side(len(names))
    width += 2.1 + _width(lines)
    height = max(height + 0.3, 0.14 * len(lines) + 0.1 * len(labels) + 1.3)
    panels = Panels(ax, (width, height), 2, 2, (side, 2))
    bars = panels.axes[1]
    _draw_matrix(panels, together, names, spans, Normalize(0, 1), "share of resamples in one group")
    _draw_bars(bars, labels, support[: len(labels)])
    if len(labels) < len(spans):
        bars.set_title(f"The {len(labels)} groups that gain most", size=9)
    panels.set_title(title)
    return panels.figure


def plot_model_against_data(
    pairs: tuple[Floats, Floats],
    is_inside: NDArray[np.bool_],
    shares: tuple[Floats, Floats],
    names: tuple[str, str],
    title: str,
    *,
    ax: Where,
) -> Figure:
    """Draw a statistic of pairs, and the distribution of a count K, in the data and the model.

    `is_inside` marks the pairs within a group, and `names` says what the statistic and K are.
    """
    panels = Panels(ax, (9, 4.3), 2, 2)
    _draw_pairs(panels.axes[0], *pairs, is_inside, names[0])
    _draw_shares(panels.axes[1], *shares, names[1])
    for axes in panels.axes:
        axes.spines[["top", "right"]].set_visible(False)
    panels.set_title(title)
    return panels.figure


def _side(n: int) -> float:
    return min(max(0.125 * n, 3.5), 11) if n <= _MOST_LABELS else 6.5


def _inches(axes: Axes) -> Floats:
    pixels = np.multiply(axes.figure.bbox.size, axes.get_position(original=True).size)
    return np.asarray(pixels / axes.figure.dpi)


def _labels(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """For the left and for the bottom."""
    if len(names) > _MOST_LABELS:
        return [], []
    whole = [printable(name, _LONGEST_LABEL) for name in names]
    if max(map(len, whole)) <= _LONGEST_AT_BOTTOM:
        return whole, whole
    return [f"{name}  {at}" for at, name in enumerate(whole)], [*map(str, range(len(whole)))]


def _matrix_size(names: Sequence[str]) -> tuple[float, float]:
    left, bottom = (_width(own or ["1000"]) for own in _labels(names))
    side = _side(len(names))
    return 1.08 * side + 0.75 + left, side + 0.45 + bottom


def _width(lines: Sequence[str]) -> float:
    """About the inches that the widest of these takes."""
    longest, font = max(lines, key=len, default=""), FontProperties(size=_POINTS)
    return text_to_path.get_text_width_height_descent(longest, font, False)[0] / 72


def _draw_matrix(
    panels: Panels, values: Floats, names: Sequence[str], spans: Spans, scale: Normalize, label: str
) -> None:
    n, axes = len(names), panels.axes[0]
    colours = colormaps["Blues"].with_extremes(bad="0.85")
    # A column's dependence on itself would take up the whole scale.
    cells = np.ma.array(values, mask=np.eye(n, dtype=bool))
    # A new figure is sized for a square. Forcing one would make its layout cut off labels.
    aspect: Any = "auto" if panels.is_new else "equal"
    image = axes.imshow(cells, colours, scale, aspect=aspect, interpolation="none")
    bar = axes.figure.colorbar(image, ax=axes, shrink=0.7, fraction=0.04, pad=0.03)
    bar.set_label(label, size=9)
    bar.ax.tick_params(labelsize=8)
    edges = np.cumsum([0, *(size for _, size in spans)]) - 0.5
    squares = [[(a, a), (a, b), (b, b), (b, a)] for a, b in pairwise(edges)]
    width = min(1.2, max(0.25, 100 / n))
    axes.add_collection(PolyCollection(squares, fc="none", ec=_ORANGE, lw=width), autolim=False)

    left, bottom = _labels(names)
    points = min(_POINTS, 72 * min(_inches(axes)) / n)
    if not left or points < _FEWEST_POINTS:
        axes.tick_params(labelsize=8)
        axes.set_xlabel("columns by group, the largest gain first", size=9)
        return
    style: dict[str, Any] = {"size": points, "parse_math": False}
    axes.set_yticks(range(n), left, **style)
    axes.set_xticks(range(n), bottom, rotation=90, **style)
    axes.tick_params(length=0)


def _listed(number: int, names: Sequence[str]) -> str:
    shown = [printable(name, _LONGEST_LABEL) for name in names[:_MOST_NAMES_PER_BAR]]
    if max(map(len, shown)) > _LONGEST_AT_BOTTOM:
        # Such names hold commas and spaces of their own.
        more = [f"and {len(names) - 4:,} more"] * (len(names) > 4)
        return "\n".join([f"{number}: {shown[0]}", *shown[1:4], *more])
    rest = f" and {len(names) - len(shown):,} more" if len(shown) < len(names) else ""
    return textwrap.fill(f"{number}: {', '.join(shown)}{rest}", _LETTERS_PER_LINE)


def _draw_bars(axes: Axes, labels: Sequence[str], support: Sequence[float]) -> None:
    heights = np.array([label.count("\n") + 1.7 for label in labels])
    places = np.cumsum(heights) - heights / 2
    bars = axes.barh(places, support, 1.1, color=_BLUE)
    axes.bar_label(bars, fmt="%.2f", padding=2, size=8)
    axes.set_yticks(places, labels, size=_POINTS, parse_math=False)
    axes.set(xlim=(0, 1.15), ylim=(max(heights.sum(), 3 * _inches(axes)[1]), 0), xticks=[0, 0.5, 1])
    axes.set_xlabel("support", size=9)
    axes.tick_params("x", labelsize=8)
    axes.tick_params("y", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    if not labels:
        axes.text(0.5, 0.5, "no groups", ha="center", transform=axes.transAxes)


def _draw_pairs(
    axes: Axes, in_data: Floats, in_model: Floats, is_inside: NDArray[np.bool_], name: str
) -> None:
    # The other pairs all lie on one line, where most would hide each other.
    others = np.unique(in_data[~is_inside].round(4))
    for x, y, colour, label in (
        (others, np.zeros(len(others)), _GREY, "other pairs"),
        (in_data[is_inside], in_model[is_inside], _BLUE, "pairs in one group"),
    ):
        is_many = len(x) > _MOST_VECTOR_POINTS
        axes.plot(x, y, "o", ms=4, mew=0, alpha=0.7, c=colour, label=label, rasterized=is_many)
    both = np.concatenate([in_data, in_model, [0, 1e-3]])
    margin = 0.05 * np.ptp(both)
    limits = both.min() - margin, both.max() + margin
    axes.axline((0, 0), slope=1, c="0.3", lw=0.6, zorder=0)
    axes.set(xlim=limits, ylim=limits, xlabel=f"{name} in the data", ylabel=f"{name} in the model")
    is_varied = len(in_data) > 2 and np.ptp(in_data) > 0 and np.ptp(in_model) > 0
    agreement = f"r = {np.corrcoef(in_data, in_model)[0, 1]:.2f}" if is_varied else None
    axes.legend(title=agreement, loc="upper left", frameon=False, alignment="left", fontsize=9)


def _draw_shares(axes: Axes, in_data: Floats, in_model: Floats, name: str) -> None:
    seen = np.flatnonzero(in_data)
    axes.plot(seen, in_data[seen], "o", ms=3.5, c="0.15", label="data")
    axes.plot(np.where(in_model > 0, in_model, np.nan), ".-", ms=3, c=_BLUE, label="model")
    axes.set(yscale="log", xlabel=name, ylabel="P(K)")
    # Far below the data, the model's line would show only the noise of its draws.
    axes.set_ylim(bottom=max(axes.get_ylim()[0], in_data[seen].min() / 5))
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.legend(loc="best", frameon=False, fontsize=9)
