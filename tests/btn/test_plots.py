import io

import numpy as np
import pandas as pd
import pytest
from bitlore import BTNClassifier

pytestmark = pytest.mark.filterwarnings("ignore:the network does no better")


def test_learning_curves(table):
    model = BTNClassifier(3).fit(*table)
    for axes, name in zip(model.plot().axes, ("loss", "accuracy"), strict=True):
        curves = [list(line.get_ydata()) for line in axes.lines]
        assert curves == [model.history_[name], model.history_[f"validation_{name}"]]


def test_the_influence_of_pixels(digits):
    model, x = BTNClassifier(1).fit(digits[0], digits[2]), digits[1][0]
    shown, influence = (axes.images[0].get_array() for axes in model.plot_influence(x).axes[:2])
    assert np.array_equal(shown, x / 16)
    assert np.array_equal(influence, model.influence(x))


def test_the_influence_of_columns_whose_names_stay_text(table):
    frame = pd.DataFrame(table[0], columns=[r"$\nonsense$", "a\nb", "c", "d", "e"])
    model = BTNClassifier(30, random_state=0).fit(frame, [rf"$\{label}$" for label in table[1]])
    figure = model.plot_influence([0.9, 0.1, 0.5, 0.5, 0.5])
    figure.savefig(io.BytesIO())
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert set(labels[:2]) == {r"$\nonsense$", r"a\nb"}
    assert figure.get_suptitle().startswith(r"$\up$, with probability")
