"""Figures of arrays and plain values. They need matplotlib, which the extra `plot` installs."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        "plots need matplotlib: install bitlore's extra `plot`, or run `pip install matplotlib`",
        name="matplotlib",
    )

from bitlore.plot.art1 import plot_prototypes, plot_sweep
from bitlore.plot.basis import plot_basis
from bitlore.plot.btn import plot_history, plot_influence
from bitlore.plot.confusion import plot_confusion
from bitlore.plot.inference import plot_explanation, plot_marginals
from bitlore.plot.mcm import plot_dependence, plot_model_against_data, plot_support
from bitlore.plot.mcm_grid import plot_components
from bitlore.plot.panels import Where
from bitlore.plot.sampling import plot_samples
from bitlore.plot.saving import figure_format, save_figure

__all__ = [
    "Where",
    "figure_format",
    "plot_basis",
    "plot_components",
    "plot_confusion",
    "plot_dependence",
    "plot_explanation",
    "plot_history",
    "plot_influence",
    "plot_marginals",
    "plot_model_against_data",
    "plot_prototypes",
    "plot_samples",
    "plot_support",
    "plot_sweep",
    "save_figure",
]
