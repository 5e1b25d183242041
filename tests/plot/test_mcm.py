import numpy as np
import pandas as pd
import pytest
from bitlore import assess_mcm, best_mcm, fit_mcm
from sklearn.metrics import mutual_info_score


def drawn(figure):
    """The matrix, and the labels of its rows."""
    axes = figure.axes[0]
    return axes.images[0].get_array(), [label.get_text() for label in axes.get_yticklabels()]


@pytest.mark.parametrize(("n_states", "share_of_gaps"), [(2, 0), (2, 0.2), (4, 0.2)])
def test_the_matrix_is_the_mutual_information_less_its_bias(n_states, share_of_gaps):
    rng = np.random.default_rng(0)
    X = rng.integers(n_states, size=(900, 4)).astype(float)
    X[::2, 3] = X[::2, 1]
    X[rng.random(X.shape) < share_of_gaps] = np.nan
    model = best_mcm(X, "original")
    values, labels = drawn(figure := model.plot(X))
    assert labels == ["x1", "x3", "x0", "x2"]
    both = X[:, [1, 3]][~np.isnan(X[:, [1, 3]]).any(1)].astype(int)
    expected = mutual_info_score(*both.T) - (n_states - 1) ** 2 / (2 * len(both))
    assert values[0, 1] == pytest.approx(expected, rel=1e-4)
    assert figure.axes[0].images[0].norm.vmax == pytest.approx(values[0, 1])
    assert drawn(model.plot())[0][0, 1] == pytest.approx(expected, rel=0.1)


def test_weights_count_as_rows(X):
    distinct, counts = np.unique(X, axis=0, return_counts=True)
    model = best_mcm(X)
    weighted = drawn(model.plot(distinct, weights=counts))[0]
    assert np.allclose(drawn(model.plot(X))[0], weighted, atol=1e-5)


def test_a_model_that_holds_everything_matches_the_data(X):
    X = np.tile(X, (50, 1))
    pairs, counts = fit_mcm(X, [range(5)]).plot_fit(X).axes
    in_data, in_model = pairs.lines[1].get_data()
    assert in_data == pytest.approx(np.corrcoef(X.T)[np.triu_indices(5, 1)], abs=1e-5)
    assert in_model == pytest.approx(in_data, abs=0.01)
    ones, shares = counts.lines[0].get_data()
    assert shares == pytest.approx(np.bincount(X.sum(1))[ones] / len(X))
    assert counts.lines[1].get_ydata()[ones] == pytest.approx(shares, abs=0.01)


def test_labels_are_whole_and_stay_text_inside_the_figure(X):
    names = [f"{at}. Is it fair to pay $5 or $\\10 for {'very ' * 9}little?" for at in range(5)]
    figure = assess_mcm(pd.DataFrame(X, columns=names), seed=0).plot()
    assert all(any(name in label for label in drawn(figure)[1]) for name in names)
    figure.draw_without_rendering()
    box = figure.get_tightbbox()
    assert (box.min >= 0).all()
    assert (box.max <= figure.get_size_inches()).all()


def test_a_wide_table_shows_its_groups_and_their_support():
    X = np.random.default_rng(0).integers(2, size=(100, 140))
    X[:, 139] = X[:, 7]
    figure = assess_mcm(X, seed=0, n_resamples=5, basis="original", method="greedy").plot()
    assert drawn(figure)[1] == ["x7", "x139"]
    assert [bar.get_width() for bar in figure.axes[1].patches] == [1]


@pytest.mark.parametrize("rows", [[[0], [1], [1]], [[0, 5], [0, 5]], [["a", None], ["b", None]]])
def test_tables_without_anything_to_show(rows):
    report = assess_mcm(rows, seed=0)
    for figure in (report.plot(), report.model.plot(rows), report.model.plot_fit(rows)):
        assert figure.get_suptitle().startswith("No groups")
