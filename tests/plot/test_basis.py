import io

import pandas as pd
import pytest
from bitlore import Basis, best_basis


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
