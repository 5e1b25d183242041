import itertools
import math
import pickle
from decimal import Decimal, localcontext
from pathlib import Path

import bitlore
import numpy as np
import pandas as pd
import pytest
from bitlore import InputError, LimitError, best_mcm, fit_mcm

SAVED = Path(__file__).parent.parent / "saved"


def every_row(n, n_states=2):
    return np.array(list(itertools.product(range(n_states), repeat=n)))


@pytest.fixture(params=["binary", "categorical", "modular"])
def model(request, X):
    if request.param == "binary":
        return best_mcm(pd.DataFrame(X, columns=list("abcde")))
    rows = np.random.default_rng(0).integers(3, size=(60, 4))
    rows[:, 2] = (rows[:, 0] + (rows[:, 2] == 0)) % 3
    if request.param == "modular":
        forms = [[1, 0, 0, 0], [0, 2, 0, 0], [2, 0, 1, 0], [1, 1, 0, 1]]
        return fit_mcm(rows, [[0, 1], [2], [3]], bitlore.ModularBasis(forms, 3))
    return best_mcm(rows, n_states=3)


@pytest.mark.parametrize("size", [1, 2, 5, 10, 11, 12, 20, 26, 40, 64, 100, 128, 700, 1024])
def test_evidence_equals_a_computation_with_sixty_digits(size):
    rng = np.random.default_rng(size)
    rows = rng.integers(2, size=(9, size))[rng.integers(9, size=300)]
    with localcontext(prec=60):
        seen, evidence = {}, Decimal(1)
        for n_before, row in enumerate(map(tuple, rows)):
            evidence *= (seen.get(row, 0) + Decimal("0.5")) / (n_before + Decimal(2) ** (size - 1))
            seen[row] = seen.get(row, 0) + 1
        expected = float(evidence.ln())
    model = fit_mcm(rows, [range(size)])
    assert model.log_evidence == pytest.approx(expected, rel=1e-12)
    assert not math.isnan(model.description_length)


def test_a_parity_is_found_with_its_basis(X):
    model = best_mcm(X)
    assert sorted(model.basis.operators) == [(0,), (0, 1), (0, 2, 3, 4), (2,), (3,)]
    assert model.components == ((0,), (1,), (2,), (3,), (4,))
    assert model.basis.counts.tolist() == model.basis.rescore(X).counts.tolist()
    assert best_mcm(X, "best").basis == bitlore.best_basis(X, prior="sparse")
    assert best_mcm(X, "original").basis.operators == ((0,), (1,), (2,), (3,), (4,))


def test_probabilities_add_up_and_samples_follow_them(model):
    rows = every_row(len(model.basis), model.n_states)
    probabilities = np.exp(model.log_prob(rows))
    assert probabilities.sum() == pytest.approx(1)
    draws = model.sample(200_000, seed=1)
    assert np.array_equal(draws, model.sample(200_000, seed=1))
    cells = np.ravel_multi_index(np.asarray(draws).T, (model.n_states,) * len(model.basis))
    expected = len(draws) * probabilities
    chi_square = ((np.bincount(cells, minlength=len(rows)) - expected) ** 2 / expected).sum()
    assert chi_square < len(rows) + 4 * math.sqrt(2 * len(rows))
    assert model.sample(0).shape == (0, len(model.basis))


def test_an_unseen_pattern_gets_half_a_count():
    model = fit_mcm([[0, 0], [0, 0], [1, 1]], [[0, 1]])
    assert np.exp(model.log_prob([[0, 0], [1, 1], [0, 1]])) == pytest.approx([0.5, 0.3, 0.1])


def check_graph(model):
    n = len(model.basis)
    rows = every_row(n, model.n_states)
    probabilities = np.exp(model.log_prob(rows))
    engine = bitlore.Inference(model.to_factor_graph())
    for evidence in ({}, {0: 1}, {1: 0, n - 1: 1}):
        fits = np.all(rows[:, list(evidence)] == list(evidence.values()), axis=1)
        mass = probabilities[fits].sum()
        assert engine.log_partition(evidence) == pytest.approx(math.log(mass), abs=1e-9)
        for column, marginal in zip(range(n), engine.marginals(evidence), strict=False):
            expected = np.bincount(rows[fits, column], probabilities[fits], model.n_states) / mass
            assert marginal == pytest.approx(expected, abs=1e-9)


def test_queries_on_the_graph_equal_enumeration(model):
    check_graph(model)
    assert (model.to_factor_graph().names or "abcde")[0] == "a"


def test_a_large_component_is_exported_as_a_mixture():
    rng = np.random.default_rng(0)
    model = fit_mcm(rng.integers(2, size=(6, 18)).repeat(20_000, axis=0), [range(17), [17]])
    assert max(factor.table.size for factor in model.to_factor_graph().factors) == 14
    check_graph(model)


def test_a_model_comes_back_whole(model, tmp_path):
    model.save(tmp_path / "model")
    for copy in (bitlore.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy == model
        assert repr(copy) == repr(model)


def test_a_model_of_format_1_keeps_opening():
    model = bitlore.load(SAVED / "mcm-1.bitlore")
    assert (model.components, model.n_rows) == (((0, 1), (2,)), 3)
    assert np.exp(model.log_prob([[0, 0, 0]])) == pytest.approx(0.5 * 2.5 / 4)


def test_plots(X):
    rows = np.hstack([X, X[:, :1]])
    original, auto = best_mcm(rows, "original"), best_mcm(rows)
    assert len(original.plot(shape=(2, 3)).axes[0].texts) == 6
    assert len(auto.plot(shape=(2, 3)).axes) == len(auto.components)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: best_mcm([[0, 2]], n_states=2), "row 0, column 1 holds 2"),
        (lambda: best_mcm([[0, 3]], n_states=3), "row 0, column 1 holds 3, but the states"),
        (lambda: best_mcm([[0, 1.5]], n_states=3), "holds 1.5"),
        (lambda: best_mcm([[0, 256]], n_states=3), "holds 256"),
        (lambda: best_mcm([[0, 1]], n_states=256), "from 2 to 255"),
        (lambda: best_mcm([[0, 1]], "best", n_states=4), "prime"),
        (lambda: best_mcm([[0, 1]], method="slow"), "method must be one of"),
        (lambda: best_mcm([[0, 1]], bitlore.Basis([[0]])), "the basis has 1 variables"),
        (lambda: fit_mcm([[0, 1]], [[0]]), "variable 1 is in no component"),
        (lambda: fit_mcm([[0, 1]], [[0, 1], [1]]), "variable 1 twice"),
        (lambda: fit_mcm([[0, 1]], [[0, 1, 2]]), "from 0 to 1, not 2"),
        (lambda: fit_mcm([[0, 1]], [0, 1]), "must list the indices"),
        (lambda: best_mcm([[0, 2]], n_states=3).log_prob([[0]]), "the model has 2 columns"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_limits():
    with pytest.raises(LimitError, match="21 variables are over its limit of 20"):
        best_mcm(np.zeros((2, 21)), method="exact")
    with pytest.raises(LimitError, match="1025 variables"):
        best_mcm(np.zeros((2, 1025)), "best")
