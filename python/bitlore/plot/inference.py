"""Marginals, and the entropy along an explanation."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps, pyplot
from matplotlib.figure import Figure

from bitlore._base.text import printable
from bitlore.infer.results import Explanation, Marginals

_MOST_LABELS = 60
_LEAST_LABELLED_SHARE = 0.1


def plot_marginals(marginals: Marginals, variables: Sequence[int] | None = None) -> Figure:
    """Draw a bar for each variable, split among its states; by default, for the least certain."""
    graph, title = marginals.variables, "Marginals"
    if variables is None:
        variables = sorted(
            np.argsort([p.max() for p in marginals], kind="stable")[:_MOST_LABELS].tolist()
        )
        if len(variables) < len(marginals):
            title += f" of the {len(variables)} least certain of {len(marginals)} variables"
    figure, axes = pyplot.subplots(figsize=(8, 1.2 + 0.26 * len(variables)), layout="constrained")
    palette = colormaps["Set2"]
    for row, variable in enumerate(variables):
        shares = marginals[variable]
        lefts = np.cumsum(shares) - shares
        colours = palette(np.arange(len(shares)) % palette.N)
        axes.barh(row, shares, left=lefts, color=colours, edgecolor="white", linewidth=0.5)
        for state in np.flatnonzero(shares >= _LEAST_LABELLED_SHARE).tolist():
            name = printable(graph.state_name(variable, state), int(70 * shares[state]))
            middle = lefts[state] + shares[state] / 2
            axes.text(middle, row, name, ha="center", va="center", fontsize=8, parse_math=False)
    names = [printable(graph.name(variable), 24) for variable in variables]
    axes.set_yticks(range(len(names)), names, fontsize=8, parse_math=False)
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), xlabel="probability", title=title)
    return figure


def plot_explanation(explanation: Explanation) -> Figure:
    """Draw each step's entropy, and the largest so far, which sets the confidence."""
    entropies = [step.entropy for step in explanation.steps]
    numbers = range(1, len(entropies) + 1)
    width = 6 + 0.1 * min(len(entropies), _MOST_LABELS)
    figure, axes = pyplot.subplots(figsize=(width, 4.5), layout="constrained")
    axes.plot(numbers, entropies, "o", markersize=4, label="entropy of the step")
    axes.step(numbers, np.maximum.accumulate(entropies), where="post", label="largest so far")
    if len(entropies) <= _MOST_LABELS:
        names = [
            printable(f"{name} = {state}", 32) for name, state in explanation.named_states.items()
        ]
        axes.set_xticks(numbers, names, rotation=90, fontsize=8, parse_math=False)
    proof = "proved optimal" if explanation.is_optimal else "not proved optimal"
    title = f"Confidence {explanation.confidence:.3f}, {proof}"
    axes.set(ylim=(-0.02, 1.02), xlabel="step", ylabel="entropy", title=title)
    axes.legend(loc="upper left")
    return figure
