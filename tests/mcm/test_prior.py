"""Noise gives nothing, planted structure comes back, and the searches take their options."""

import itertools
import math

import bitlore
import numpy as np
import pytest
import scipy.sparse
from bitlore import best_mcm, fit_mcm


def categories(rng, n_rows, sizes, concentration=1):
    columns = [rng.choice(size, n_rows, p=rng.dirichlet([concentration] * size)) for size in sizes]
    return np.stack(columns, axis=1)


def planted(rng, n_rows, n_columns, n_triples):
    rows = rng.integers(2, size=(n_rows, n_columns), dtype=np.uint8)
    triples = np.sort(rng.permutation(n_columns)[: 3 * n_triples].reshape(-1, 3))
    for first, *others in triples:
        rows[:, others] = rows[:, [first]] ^ (rng.random((n_rows, 2)) < 0.2)
    return rows, tuple(sorted(map(tuple, triples.tolist())))


def missing_together(rng):
    return np.where(
        (rng.random((500, 3)) < 0.4).repeat(4, 1), np.nan, categories(rng, 500, [4] * 12)
    )


def never_seen_together(rng):
    is_asked = (np.arange(1500)[:, None] + np.arange(4)) % 2
    return np.where(is_asked, categories(rng, 1500, [12] * 4, 8), np.nan)


NOISE = {
    "fair": lambda rng: rng.integers(2, size=(100, 12)),
    "more columns than rows": lambda rng: rng.random((15, 50)) < 0.3,
    "rare": lambda rng: rng.random((1000, 30)) < 0.004,
    "many states": lambda rng: categories(rng, 200, [2, 3, 5, 12, 30] * 2),
    "missing together": missing_together,
    "never seen together": never_seen_together,
}


@pytest.mark.parametrize("kind", NOISE)
def test_independent_columns_give_no_groups(kind):
    rng = np.random.default_rng(0)
    assert sum(bool(best_mcm(NOISE[kind](rng)).groups) for _ in range(20)) <= 1


@pytest.mark.parametrize("share_missing", [0, 0.3])
def test_planted_groups_and_parities_come_back(share_missing):
    rng = np.random.default_rng(1)
    rows, groups = planted(rng, 2000, 30, 4)
    parity = rng.integers(2, size=(2000, 4))
    parity[:, 3] = parity[:, :3].sum(1) % 2
    rows = np.where(rng.random((2000, 34)) < share_missing, np.nan, np.hstack([rows, parity]))
    assert best_mcm(rows).groups == (*groups, (30, 31, 32, 33))


@pytest.mark.parametrize(("n_columns", "share_failing"), [(30, 0.1), (60, 0.05), (460, 0)])
def test_long_parities_come_back(n_columns, share_failing):
    rng = np.random.default_rng(2)
    rows = rng.integers(2, size=(1000, n_columns), dtype=np.uint8)
    groups = [sorted(own.tolist()) for own in np.split(rng.permutation(n_columns)[:19], [5, 11])]
    for first, *others in groups:
        rows[:, first] = (rows[:, others].sum(1) + (rng.random(1000) < share_failing)) % 2
    assert best_mcm(rows).groups == tuple(sorted(map(tuple, groups)))


def test_heavy_respondents_with_rare_answers_make_no_group():
    rng = np.random.default_rng(3)
    rows, weights = rng.random((2000, 12)) < 0.02, np.ones(2000)
    rows[0], weights[0] = np.arange(12) < 2, 30
    rows[:, 4:6] = rng.random((2000, 1)) < 0.5
    model = best_mcm(rows, survey_weights=weights)
    assert best_mcm(rows, weights=weights, n_rows=model.n_rows).groups[0][:2] == (0, 1)
    assert model.groups == ((4, 5),)
    assert model.n_rows == pytest.approx(weights.sum() ** 2 / np.square(weights).sum())


def test_the_prior_and_the_gains_follow_their_definitions(X):
    model = best_mcm(X)
    costs = [math.log(math.comb(5, 2) * k * (k - 1)) + 3 for k in (2, 4)]
    assert model.log_prior == pytest.approx(-sum(costs))
    alone = fit_mcm(X, np.arange(5)[:, None], prior="sparse")
    assert model.gains == pytest.approx([model.log_evidence + model.log_prior - alone.log_evidence])
    assert (alone.log_prior, best_mcm(X, prior="uniform").log_prior) == (0, 0)
    assert "x0, x1, x2, x3, x4  (through" in model.summary()
    assert "No groups" in alone.summary()


def test_a_fair_coin_stays_unmodelled():
    model = best_mcm([[row % 2, row < 3] for row in range(41)])
    assert model.is_modelled == (False, True)
    assert model.log_evidences[0] == pytest.approx(-41 * math.log(2))
    assert model.log_prob([[0, 0]]) == model.log_prob([[1, 0]])


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array])
def test_a_table_may_be_too_wide_for_a_basis(container):
    rows, groups = planted(np.random.default_rng(2), 500, 1100, 60)
    with pytest.warns(bitlore.InputWarning, match="1,100 columns are over the limit"):
        model = best_mcm(container(rows))
    assert model.groups == groups
    assert model.log_prob(container(rows[:9])) == pytest.approx(model.log_prob(rows[:9] * 1.0))
    assert model.sample(3).shape == (3, 1100)


def test_a_search_goes_on_from_its_initial_groups():
    rows = np.random.default_rng(3).integers(3, size=(600, 22))
    rows[:, 2] = (rows[:, 0] + rows[:, 1]) % 3
    # No pair shows this dependence.
    assert best_mcm(rows).groups == ()
    model = best_mcm(rows, initial=[[0, 1, 2, 3], [7, 8]])
    assert model.groups == ((0, 1, 2),)
    assert best_mcm(rows, initial=model) == model


def test_a_search_goes_on_from_an_initial_basis():
    rows = np.random.default_rng(4).integers(2, size=(300, 40))
    rows[:, 9] = rows[:, :9].sum(1) % 2
    basis = bitlore.Basis([range(10) if column == 9 else [column] for column in range(40)])
    initial = fit_mcm(rows, np.arange(40)[:, None], basis)
    assert best_mcm(rows, initial=initial).groups == (tuple(range(10)),)


def test_a_sum_modulo_a_prime_is_found_with_its_basis():
    rows = np.random.default_rng(5).integers(3, size=(300, 5))
    rows[:, 2] = (rows[:, 0] + 2 * rows[:, 1]) % 3
    words = np.array(["low", "mid", "top"])[rows]
    basis = bitlore.best_basis(words, n_states=3, prior="sparse")
    model = best_mcm(words, basis)
    assert model.summary() == best_mcm(words, "best", n_states=3).summary()
    assert model.groups == ((0, 1, 2),)
    assert model.log_evidence == best_mcm(basis.transform(words), n_states=3).log_evidence
    assert model.log_prior == pytest.approx(-math.log(10 * 3 * 2 * 2**2) - 3)
    assert model.gains[0] > 300
    assert {*model.sample(20, 0).ravel()} == {"low", "mid", "top"}
    with pytest.raises(bitlore.InputError, match="takes no gaps"):
        model.log_prob([["low", None, "low", "low", "low"]])


def test_gaps_are_summed_out_in_a_basis(X):
    model, full = best_mcm(X), np.array(list(itertools.product([0, 1], repeat=5)))
    probabilities = np.exp(model.log_prob(full))
    partial = np.array(list(itertools.product([0, 1, np.nan], repeat=5)))
    fits = ((partial[:, None] == full) | np.isnan(partial[:, None])).all(2) * probabilities
    assert np.exp(model.log_prob(partial)) == pytest.approx(fits.sum(1))
    of_ones = fits @ full / fits.sum(1, keepdims=True)
    is_clear = np.abs(of_ones - 0.5) > 1e-9
    assert np.array_equal(model.impute(partial)[is_clear], of_ones[is_clear] > 0.5)


def test_too_many_tied_gaps_are_refused():
    basis = bitlore.Basis([range(23), *np.arange(1, 23)[:, None]])
    model = fit_mcm(np.eye(23), np.arange(23)[:, None], basis)
    with pytest.raises(bitlore.LimitError, match="ties 22 gaps"):
        model.log_prob([[0] + [None] * 22])
