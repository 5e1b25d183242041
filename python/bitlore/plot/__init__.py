"""Figures of results. They need matplotlib, which the extra `plot` installs."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        "plots need matplotlib: install bitlore's extra `plot`, or run `pip install matplotlib`",
        name="matplotlib",
    )

from bitlore.plot.basis import plot_basis
from bitlore.plot.inference import plot_explanation, plot_marginals
from bitlore.plot.sampling import plot_samples
from bitlore.plot.saving import figure_format, save_figure

__all__ = [
    "figure_format",
    "plot_basis",
    "plot_explanation",
    "plot_marginals",
    "plot_samples",
    "save_figure",
]
