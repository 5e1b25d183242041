import bitlore
import numpy as np
import pytest
from bitlore import InputError
from bitlore.plot import plot_confusion, plot_history, plot_influence
from matplotlib import pyplot


@pytest.fixture
def plots(X, lawn):
    """Each way to draw, and its number of panels."""
    engine, art1 = bitlore.Inference(lawn), bitlore.ART1(0.6).fit(X)
    plain, best = bitlore.best_mcm(X, "original"), bitlore.best_mcm(X, "best")
    return [
        (bitlore.best_basis(X).plot, 2),
        (plain.plot, 1),
        (lambda **ax: best.plot_fit(X, **ax), 2),
        (bitlore.assess_mcm(X, seed=0).plot, 2),
        (lambda **ax: plain.plot(shape=(1, 5), **ax), 1),
        (lambda **ax: best.plot(shape=(1, 5), **ax), len(best.components)),
        (engine.marginals().plot, 1),
        (engine.explain().plot, 1),
        (bitlore.sample(lawn, 20, seed=0).plot, 8),
        (art1.plot, 1),
        (lambda **ax: art1.plot((1, 5), 3, **ax), 3),
        (bitlore.sweep_vigilance(X, X[:, 0]).plot, 2),
        (lambda **ax: plot_confusion([[2, 1], [0, 3]], "ab", **ax), 1),
        (lambda **ax: plot_history({"loss": [2, 1], "accuracy": [0.5, 0.7]}, **ax), 2),
        (lambda **ax: plot_influence(np.eye(3), np.eye(3), "a", **ax), 2),
        (lambda **ax: plot_influence(np.ones(3), np.ones(3), "a", **ax), 1),
    ]


@pytest.mark.parametrize("is_one_axes", [True, False])
def test_plots_draw_on_the_given_axes_and_leave_the_rest(plots, is_one_axes):
    for plot, n_panels in plots:
        figure, [other, *given] = pyplot.subplots(1 + (1 if is_one_axes else n_panels))
        figure.suptitle("mine")
        assert plot(ax=given[0] if is_one_axes else given) is figure
        assert all(axes.has_data() for axes in given)
        assert (other.has_data(), figure.get_suptitle(), figure.legends) == (False, "mine", [])
        assert pyplot.get_fignums() == [figure.number]
        pyplot.close(figure)


def test_a_subfigure_gives_its_figure_and_wrong_axes_are_refused(X):
    basis, figure = bitlore.best_basis(X), pyplot.figure()
    assert basis.plot(ax=figure.subfigures(2)[0].subplots(1, 2, sharey=True)) is figure
    with pytest.raises(InputError, match="3 Axes, but this plot has 2 panels"):
        basis.plot(ax=figure.subplots(3))
    with pytest.raises(InputError, match="ax must be"):
        basis.plot(ax=figure)
