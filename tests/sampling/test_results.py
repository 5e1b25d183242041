import io
import pickle
import warnings
from pathlib import Path

import bitlore
import numpy as np
import pytest
from bitlore import FactorGraph, Samples, sample

with warnings.catch_warnings(action="ignore"):
    import arviz


def lazy_chains(stay, n_states=3, shape=(4, 2000, 1)):
    """Each draw repeats the last with this probability, and is otherwise uniform."""
    rng = np.random.default_rng(0)
    steps = np.arange(shape[1])[:, None] * (rng.random(shape) >= stay)
    fresh = rng.integers(n_states, size=shape, dtype=np.int32)
    return np.take_along_axis(fresh, np.maximum.accumulate(steps, axis=1), axis=1)


def samples_of(draws, move="gibbs"):
    variables = bitlore.Variables([draws.max() + 1] * draws.shape[2])
    return Samples(variables, draws, np.zeros(draws.shape[:2]), [(move, 1, 1)], [])


@pytest.mark.parametrize("stay", [0.3, 0.9, 0.99])
def test_diagnostics_agree_with_arviz(stay):
    samples = samples_of(lazy_chains(stay, shape=(3, 1501, 18)))
    for variable in (0, 17):
        indicators = [(samples.draws[..., variable] == state) * 1.0 for state in range(3)]
        ess = min(arviz.ess(each, method="mean") for each in indicators)
        assert samples.ess[variable] == pytest.approx(ess, rel=0.05)
        r_hat = max(arviz.rhat(each, method="split") for each in indicators)
        assert samples.r_hat[variable] == pytest.approx(r_hat)


def test_the_effective_size_of_a_known_chain_with_many_states():
    samples = samples_of(lazy_chains(0.5, 300, (2, 200_000, 1)))
    assert 0.7 < samples.ess[0] / (400_000 / 3) < 1
    assert samples.warnings == []


def test_each_warning_names_its_cause():
    [slow] = samples_of(lazy_chains(0.96)).warnings
    assert "mix slowly: for variable 0, 8000 draws" in slow
    apart = lazy_chains(0, 2, (2, 500, 2))
    apart[1, :, 1] += 2
    assert "disagree on variable 1" in samples_of(apart).warnings[0]


def test_renaming_all_states_at_once_does_not_pass_for_mixing():
    coins = lazy_chains(0, 2, (2, 500, 1))
    samples = samples_of(np.concatenate([coins, coins ^ np.int32([[[0]], [[1]]])], 2), "cluster")
    assert samples.r_hat.max() < 1.01
    assert "disagree on whether variable 0 equals 1" in samples.warnings[0]


def test_arviz_gets_names_and_log_probabilities(lawn):
    samples = sample(lawn, 50, seed=0)
    data = samples.to_arviz()
    assert np.array_equal(data.posterior["x"].sel(model_variable="grass"), samples.draws[..., 2])
    assert np.array_equal(data.sample_stats["lp"], samples.log_probs)
    assert list(arviz.summary(data).index) == ["x[rain]", "x[sprinkler]", "x[grass]"]


def test_samples_come_back_whole(lawn, tmp_path):
    samples = sample(lawn, 100, seed=0, moves=["bridge", "gibbs"])
    samples.save(tmp_path / "samples")
    for copy in (bitlore.load(tmp_path / "samples"), pickle.loads(pickle.dumps(samples))):
        assert np.array_equal(copy.draws, samples.draws)
        assert np.array_equal(copy.log_probs, samples.log_probs)
        assert (copy.moves, copy.log_partition) == (samples.moves, samples.log_partition)
        assert (repr(copy), copy.variables.states) == (repr(samples), lawn.states)


def test_samples_of_format_1_keep_opening():
    samples = bitlore.load(Path(__file__).parents[1] / "saved" / "samples-1.bitlore")
    assert (samples.draws.shape, samples.moves) == ((2, 5, 2), {"exact": 1})
    assert (samples.draws.sum(axis=2) == 1).all()
    assert samples.log_partition == pytest.approx(np.log(2))
    assert samples.marginals()["a"].sum() == 1


def test_plots_show_each_chain_and_names_stay_text():
    graph = FactorGraph([2, 500], [r"$\no$", "b"], [[r"$\no$", "x"], map(str, range(500))])
    samples = sample(graph, 30, 3, seed=0)
    figure = samples.plot()
    assert len(figure.axes) == 6
    for line, chain in zip(figure.axes[4].lines, samples.draws, strict=True):
        assert np.array_equal(line.get_ydata().round(), chain[:, 1])
    for each in (figure, samples.plot([]), samples.marginals().plot([0]), sample(graph, 1).plot()):
        each.savefig(io.BytesIO(), dpi=30)
