import io

import pandas as pd
import pytest
from bitlore import best_basis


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
