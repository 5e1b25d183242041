import io

import numpy as np
import pandas as pd
import pytest
from bitlore import Basis, best_basis
from bitlore.plot import plot_basis


def test_a_dot_for_each_variable_of_each_operator_and_a_bar_for_its_bias(X):
    basis = best_basis(X)
    members, bias = basis.plot().axes
    dots = members.collections[-1].get_offsets().tolist()
    assert dots == [[j, i] for i, operator in enumerate(basis.operators) for j in operator]
    assert [bar.get_width() for bar in bias.patches] == pytest.approx(basis.bias)
    assert len(basis.inverse.plot().axes) == 1


def test_names_stay_text(X):
    names = [r"$\nonsense$", "a\nb", "c", "d", "e" * 99]
    figure = best_basis(pd.DataFrame(X, columns=names)).plot()
    figure.savefig(io.BytesIO())
    labels = [label.get_text() for label in figure.axes[0].get_xticklabels()]
    assert labels == [r"$\nonsense$", r"a\nb", "c", "d", "e" * 21 + "..."]


def test_operators_that_are_not_significant_are_grey(X):
    basis = best_basis(X)
    bars = basis.plot().axes[1]
    are_grey = [len({*bar.get_facecolor()[:3]}) == 1 for bar in bars.patches]
    assert are_grey == (~basis.is_significant).tolist()
    assert set(are_grey) == {True, False}
    assert [text.get_text() for text in bars.get_legend().texts] == [
        "significant",
        "not significant",
    ]


def test_a_basis_without_the_counts_of_its_columns_has_no_legend():
    assert Basis([[0], [0, 1]], counts=[3, 1], n_rows=10).plot().axes[1].get_legend() is None


def test_a_wide_basis_has_few_labels_and_many_dots_become_an_image():
    members, bias = plot_basis([range(at + 1) for at in range(300)], bias=np.full(300, 0.2)).axes
    assert np.array_equal(members.images[0].get_array()[..., 3], np.tri(300))
    assert [line[1, 0] for line in bias.collections[0].get_segments()] == [0.2] * 300
    assert max(len(members.get_xticks()), len(members.get_yticks())) <= 64
