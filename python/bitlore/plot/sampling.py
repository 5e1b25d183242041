"""Traces of chains, beside their marginals."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from bitlore._base.text import printable
from bitlore.plot.panels import Panels, Where, share_y

_MOST_POINTS = 400
_MOST_CHAINS = 10
_MOST_NAMED_STATES = 8
_MOST_BINS = 30


def plot_samples(
    log_probs: NDArray[np.float64],
    draws: NDArray[np.int32],
    names: Sequence[str],
    states: Sequence[Sequence[Any]],
    titles: Sequence[str],
    *,
    ax: Where = None,
) -> Figure:
    """Draw each chain's trace and histogram of log p and of each variable, in a row of two panels.

    `draws` goes by chain, draw and variable, and the arguments after it by variable.
    """
    draws, n_rows = draws[:_MOST_CHAINS], 1 + len(names)
    panels = Panels(ax, (9, 0.8 + 1.5 * n_rows), 2 * n_rows, 2, (3, 1))
    shown = np.arange(0, draws.shape[1], -(-draws.shape[1] // _MOST_POINTS))
    colours = [colormaps["tab10"](chain) for chain in range(len(draws))]

    for row, variable in enumerate([None, *range(len(names))]):
        trace, shares = panels.axes[2 * row : 2 * row + 2]
        share_y(trace, shares)
        values: NDArray[Any]
        if variable is None:
            values, lanes = log_probs[:_MOST_CHAINS].round(9), np.zeros(len(draws))
            edges = np.histogram_bin_edges(values, _MOST_BINS)
            trace.set_ylabel("log p")
        else:
            # Each chain has its own lane within a state, or the last would hide the rest.
            values, lanes = draws[..., variable], np.linspace(-0.4, 0.4, len(draws) + 2)[1:-1]
            edges = _label_states(trace, states[variable], values)
            trace.set_ylabel(printable(names[variable], 18), parse_math=False)
            shares.set_title(titles[variable], fontsize=8)
        for chain, (series, lane, colour) in enumerate(zip(values, lanes, colours, strict=True)):
            trace.plot(shown, series[shown] + lane, ".", ms=2.5, color=colour, label=str(chain))
        weights = np.full(values.T.shape, 1 / values.shape[1])
        style: Literal["bar", "step"] = "bar" if len(edges) <= _MOST_NAMED_STATES + 1 else "step"
        shares.hist(
            values.T,
            edges.tolist(),
            weights=weights,
            color=colours,
            orientation="horizontal",
            histtype=style,
        )
    trace.set_xlabel("draw")
    shares.set_xlabel("share of a chain's draws")
    key: dict[str, Any] = {"title": "chain", "ncols": len(draws), "markerscale": 4}
    first = panels.axes[0]
    if panels.is_new:
        panels.figure.legend(handles=first.lines, loc="outside upper center", **key)
    else:
        first.legend(loc="lower center", bbox_to_anchor=(0.5, 1), **key)
    return panels.figure


def _label_states(axes: Axes, states: Sequence[Any], values: NDArray[Any]) -> NDArray[np.float64]:
    """Return the edges of bins: one for each of a few states, or else over the range visited."""
    if (n_states := len(states)) <= _MOST_NAMED_STATES:
        names = [printable(str(state), 12) for state in states]
        axes.set_yticks(range(n_states), names, parse_math=False)
        return np.arange(-0.5, n_states)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    width = int(np.ptp(values)) // _MOST_BINS + 1
    return np.arange(int(values.min()) - 0.5, int(values.max()) + width, width)
