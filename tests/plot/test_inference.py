import io

import numpy as np
import pytest
from bitlore import FactorGraph, Inference


def test_a_bar_for_each_state_and_a_dot_for_each_step(lawn):
    engine = Inference(lawn)
    [axes] = engine.marginals().plot(["grass"]).axes
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([0.6116, 0.3884])
    found = engine.explain()
    assert list(found.plot().axes[0].lines[0].get_ydata()) == [step.entropy for step in found.steps]


def test_a_large_model_shows_its_least_certain_variables_and_names_stay_text():
    graph = FactorGraph([2] * 70, [rf"$\no{v}$" for v in range(70)], [[r"$\no$", "b"]] * 70)
    for variable in range(10):
        graph.add_factor([variable], [1, 9])
    engine = Inference(graph)
    figures = [
        engine.marginals().plot(),
        engine.explain(query=[3]).plot(),
        engine.explain(query=[]).plot(),
    ]
    assert np.allclose([bar.get_width() for bar in figures[0].axes[0].patches], [0.5] * 120)
    for figure in figures:
        figure.savefig(io.BytesIO())


def test_many_variables_or_states_become_one_image():
    graph = FactorGraph([1000, *[2] * 999])
    graph.add_factor([1], [1, 3])
    [axes] = Inference(graph).marginals().plot(range(1000)).axes
    assert axes.images[0].get_array()[1].mean() == pytest.approx(0.75)
    assert len(axes.patches) + len(axes.texts) + len(axes.get_yticks()) <= 64
