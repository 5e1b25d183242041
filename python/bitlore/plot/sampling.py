"""Traces of chains, beside their marginals."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps, pyplot
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bitlore._text import printable
from bitlore.sampling.results import Samples

_VARIABLES = 5
_MOST_POINTS = 400
_MOST_CHAINS = 10
_MOST_NAMED_STATES = 8
_MOST_BINS = 30


def plot_samples(samples: Samples, variables: Sequence[int] | None = None) -> Figure:
    """Draw each chain's trace and histogram of log p and some variables, by default the slowest."""
    graph, draws = samples.graph, samples.draws[:_MOST_CHAINS]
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
        if variable is None:
            values, lanes = samples.log_probs[:_MOST_CHAINS].round(9), np.zeros(len(draws))
            edges = np.histogram_bin_edges(values, _MOST_BINS)
            trace.set_ylabel("log p")
        else:
            # Each chain has its own lane within a state, or the last would hide the rest.
            values, lanes = draws[..., variable], np.linspace(-0.4, 0.4, len(draws) + 2)[1:-1]
            n_states = graph.cardinalities[variable]
            edges = np.arange(0, n_states + (width := -(-n_states // _MOST_BINS)), width) - 0.5
            trace.set_ylabel(printable(graph.name(variable), 18), parse_math=False)
            trace.yaxis.set_major_locator(MaxNLocator(integer=True))
            if n_states <= _MOST_NAMED_STATES:
                names = [printable(graph.state_name(variable, at), 12) for at in range(n_states)]
                trace.set_yticks(range(n_states), names, parse_math=False)
            quality = f"ESS {samples.ess[variable]:.0f}, R-hat {samples.r_hat[variable]:.2f}"
            shares.set_title(quality, fontsize=8)
        for chain, (series, lane, colour) in enumerate(zip(values, lanes, colours, strict=True)):
            trace.plot(shown, series[shown] + lane, ".", ms=2.5, color=colour, label=str(chain))
        weights = np.full(values.T.shape, 1 / values.shape[1])
        shares.hist(values.T, edges, weights=weights, color=colours, orientation="horizontal")
    grid[-1, 0].set_xlabel("draw")
    grid[-1, 1].set_xlabel("share of a chain's draws")
    handles = grid[0, 0].lines
    figure.legend(
        handles=handles, title="chain", loc="outside upper center", ncols=len(draws), markerscale=4
    )
    return figure
