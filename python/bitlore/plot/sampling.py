"""Traces of chains, beside their marginals."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps, pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from bitlore._base.text import printable
from bitlore.data.variables import Variables
from bitlore.sampling.results import Samples

_VARIABLES = 5
_MOST_POINTS = 400
_MOST_CHAINS = 10
_MOST_NAMED_STATES = 8
_MOST_BINS = 30


def plot_samples(samples: Samples, variables: Sequence[int] | None = None) -> Figure:
    """Draw each chain's trace and histogram of log p and some variables, by default the slowest."""
    graph, draws = samples.variables, samples.draws[:_MOST_CHAINS]
    if variables is None:
        is_constant = (samples.draws == samples.draws[0, 0]).all(axis=(0, 1))
        variables = sorted(np.lexsort((samples.ess, is_constant))[:_VARIABLES].tolist())
    size = (9, 0.8 + 1.5 * (1 + len(variables)))
    figure, grid = pyplot.subplots(
        1 + len(variables), 2, figsize=size, width_ratios=(3, 1), sharey="row", squeeze=False
    )
    figure.set_layout_engine("constrained")
    shown = np.arange(0, draws.shape[1], -(-draws.shape[1] // _MOST_POINTS))
    colours = colormaps["tab10"](range(len(draws)))

    for (trace, shares), variable in zip(grid, [None, *variables], strict=True):
        values: NDArray[Any]
        if variable is None:
            values, lanes = samples.log_probs[:_MOST_CHAINS].round(9), np.zeros(len(draws))
            edges = np.histogram_bin_edges(values, _MOST_BINS)
            trace.set_ylabel("log p")
        else:
            # Each chain has its own lane within a state, or the last would hide the rest.
            values, lanes = draws[..., variable], np.linspace(-0.4, 0.4, len(draws) + 2)[1:-1]
            edges = _label_states(trace, graph, variable, values)
            quality = f"ESS {samples.ess[variable]:.0f}, R-hat {samples.r_hat[variable]:.2f}"
            shares.set_title(quality, fontsize=8)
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
    grid[-1, 0].set_xlabel("draw")
    grid[-1, 1].set_xlabel("share of a chain's draws")
    handles = grid[0, 0].lines
    figure.legend(
        handles=handles, title="chain", loc="outside upper center", ncols=len(draws), markerscale=4
    )
    return figure


def _label_states(
    axes: Axes, graph: Variables, variable: int, values: NDArray[Any]
) -> NDArray[np.float64]:
    """Return the edges of bins: one for each of a few states, or else over the range visited."""
    name = printable(graph.names[variable], 18) if graph.names else f"variable {variable}"
    axes.set_ylabel(name, parse_math=False)
    n_states = graph.cardinalities[variable]
    if n_states <= _MOST_NAMED_STATES:
        names = [printable(graph.state_name(variable, state), 12) for state in range(n_states)]
        axes.set_yticks(range(n_states), names, parse_math=False)
        return np.arange(-0.5, n_states)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    width = int(np.ptp(values)) // _MOST_BINS + 1
    return np.arange(int(values.min()) - 0.5, int(values.max()) + width, width)
