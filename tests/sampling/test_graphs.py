import itertools
import math
import signal
import threading

import bitlore
import numpy as np
import pytest
from bitlore import FactorGraph, ImpossibleEvidenceError, Inference, InputError, LimitError, sample

MARKOV_MOVES = ["gibbs", "bridge", "regrow", "enumerate", "eliminate", "cluster", "flip", "swap"]
MARKOV_MOVES += ["mixture", "hub"]
BOTH_WAYS = pytest.mark.parametrize("moves", [None, MARKOV_MOVES], ids=["default", "by moves"])


def queens(n):
    graph = FactorGraph([n] * n)
    for slope in (-1, 0, 1):
        graph.add_all_different(range(n), slope * np.arange(n))
    return graph


def largest_error(samples, truth):
    """In standard errors, with room for states that are expected only a few times."""
    rows = zip(truth, samples.marginals(), samples.ess, strict=True)
    return max((abs(p - q) / np.sqrt((p * (1 - p) + 2 / n) / n)).max() for p, q, n in rows)


@BOTH_WAYS
def test_all_92_solutions_of_8_queens_come_up_evenly(moves):
    samples = sample(queens(8), seed=0, moves=moves)
    solutions, counts = np.unique(samples.draws[:, ::2].reshape(-1, 8), axis=0, return_counts=True)
    assert len(solutions) == 92
    assert all(
        len({*(row + slope * np.arange(8))}) == 8 for row in solutions for slope in (-1, 0, 1)
    )
    assert ((counts - counts.mean()) ** 2 / counts.mean()).sum() < 91 + 4 * math.sqrt(2 * 91)
    assert samples.is_exact == (moves is None)
    assert samples.log_partition == pytest.approx(math.log(92), abs=0.2)


@pytest.mark.parametrize(("n", "coupling"), [(32, 8), (128, 3)])
def test_the_two_modes_of_a_ferromagnet(n, coupling):
    graph = FactorGraph([2] * n)
    for pair in itertools.combinations(range(n), 2):
        graph.add_factor(pair, coupling / n * (np.eye(2) - 1), log=True)
    for variable in range(n):
        graph.add_factor([variable], [1, 3 ** (1 / n)])
    masses = [
        math.comb(n, m) * 3 ** (m / n) * math.exp(-coupling / n * m * (n - m)) for m in range(n + 1)
    ]
    samples = sample(graph, chains=2, seed=0)
    upper = (samples.draws.sum(axis=2) > n / 2).mean()
    assert upper == pytest.approx(sum(masses[n // 2 + 1 :]) / sum(masses), abs=0.04)
    assert samples.log_partition == pytest.approx(math.log(sum(masses)), abs=0.12)


@BOTH_WAYS
def test_names_evidence_and_log_probabilities(lawn, moves):
    evidence = {"grass": "wet", "rain": [1, 2]}
    samples = sample(lawn, evidence=evidence, seed=0, moves=moves)
    assert samples.draws.shape == (4, 1000, 3)
    assert largest_error(samples, Inference(lawn).marginals(evidence)) < 4
    assert samples.marginals()["grass"].tolist() == [0, 1]
    rain, sprinkler, _ = samples.draws.T
    weights = np.array([[0, 0.22], [2 * 0.1264, 2 * 0.042]])
    assert np.exp(samples.log_probs.T) == pytest.approx(weights[rain, sprinkler])
    assert sum(samples.moves.values()) == pytest.approx(1)


@BOTH_WAYS
def test_a_constant_in_log_p_changes_nothing(lawn, moves):
    plain = sample(lawn, 200, seed=0, moves=moves)
    for change, offset in [(800, 800), (-1600, -800)]:
        lawn.add_factor([0, 2], np.full((2, 2), change), log=True)
        shifted = sample(lawn, 200, seed=0, moves=moves)
        assert np.array_equal(shifted.draws, plain.draws)
        assert shifted.log_probs == pytest.approx(plain.log_probs + offset)


def test_a_colouring_mixes_in_pairs_of_nodes_too():
    rng, graph = np.random.default_rng(0), FactorGraph([3] * 50)
    for pair in [pair for pair in rng.integers(50, size=(150, 2)) if np.ptp(pair) % 3]:
        graph.add_all_different(pair)
    draws = sample(graph, 500, 2, seed=0, moves=MARKOV_MOVES).draws
    like_the_first = np.array(Inference(graph).marginals({0: 0}))[:, 0]
    assert (draws == draws[..., :1]).mean(axis=(0, 1)) == pytest.approx(like_the_first, abs=0.08)


def test_large_models_give_valid_draws():
    [board] = sample(queens(200), 3, 1, seed=0).draws[:, -1]
    assert all(len({*(board + slope * np.arange(200))}) == 200 for slope in (-1, 0, 1))

    rng, code = np.random.default_rng(0), FactorGraph([2] * 600)
    checks = [rng.choice(600, 7, replace=False) for _ in range(400)]
    for check in checks:
        code.add_parity(check, odd=True)
    samples = sample(code, 100, 2, seed=0)
    assert (samples.draws[..., checks].sum(axis=-1) % 2 == 1).all()
    assert len(np.unique(samples.draws.reshape(-1, 600), axis=0)) > 150


def test_gibbs_alone_sticks_and_the_warning_says_so():
    graph = FactorGraph([2, 2], ["a", "b"])
    graph.add_parity(["a", "b"], odd=True)
    with pytest.warns(
        bitlore.MixingWarning, match="2 of 2 chains never moved: the chains disagree"
    ):
        stuck = sample(graph, 10, 2, initial=[[0, 1], [1, 0]], moves=["gibbs"])
    assert (stuck.r_hat.tolist(), stuck.log_partition) == ([math.inf] * 2, None)
    with pytest.warns(bitlore.MixingWarning, match="never moved: that state holds"):
        assert sample(graph, 10, 2, initial=[0, 1], moves=["gibbs"]).ess.max() == 1
    bridged = sample(graph, initial=[0, 1], moves=["bridge"], seed=0)
    assert bridged.marginals()["a"] == pytest.approx([0.5, 0.5], abs=0.04)


def test_targets_without_a_valid_state(lawn):
    crowded, contradictory = FactorGraph([29] * 30), FactorGraph([2] * 200)
    crowded.add_all_different(range(30))
    for scope, odd in [(range(100), False), (range(100, 200), False), (range(200), True)]:
        contradictory.add_parity(scope, odd)
    for graph in (queens(3), crowded, contradictory):
        with pytest.raises(ImpossibleEvidenceError, match="weight 0"):
            sample(graph)
    with pytest.raises(ImpossibleEvidenceError, match="evidence is impossible"):
        sample(lawn, evidence={0: 0, 1: 0, 2: 1})


def test_a_search_that_cannot_succeed_ends():
    graph = FactorGraph([17] * 18)
    for pair in itertools.combinations(range(18), 2):
        graph.add_all_different(pair)
    with pytest.raises(LimitError, match=r"no valid state was found.*initial"):
        sample(graph, chains=1)


def test_ctrl_c_keeps_the_draws_so_far():
    def interrupt_once_under_way(stage, fraction):
        if stage == "drawing" and fraction > 0:
            threading.Thread(target=signal.raise_signal, args=[signal.SIGINT]).start()

    with pytest.raises(KeyboardInterrupt) as caught:
        sample(queens(20), 10**6, 3, seed=0, n_threads=2, progress=interrupt_once_under_way)
    kept = caught.value.samples.draws
    assert 0 < kept.shape[1] < 10**6
    assert np.array_equal(kept[:, :3], sample(queens(20), 3, 3, seed=0).draws)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"draws": 0}, InputError, "draws must be"),
        ({"chains": None}, InputError, "chains must be"),
        ({"chains": 10**6}, LimitError, "chains are past the limit"),
        ({"draws": 10**12, "chains": 1000}, LimitError, "would take .* bytes"),
        ({"seed": -1}, InputError, "seed must be"),
        ({"initial": [0, 0]}, InputError, "needs 3 values"),
        ({"initial": [0, 0, 2]}, InputError, "variable 2 has no state 2"),
        ({"initial": [0, 0, 1]}, InputError, "probability 0"),
        ({"initial": [0, 0, 0], "evidence": {0: 1}}, InputError, "probability 0"),
        ({"initial": [0, 0, -1]}, InputError, "whole numbers from 0"),
        ({"initial": [[0, 0, 0], [0]]}, InputError, "whole numbers from 0"),
        ({"initial": [[0, 0, 0]] * 2}, InputError, "2 initial states for 4 chains"),
        ({"evidence": {"snow": 1}}, InputError, "no variable named"),
        ({"evidence": [{}]}, InputError, "evidence must map"),
        ({"cardinalities": [2]}, InputError, "go with a function"),
        ({"moves": ["leap"]}, InputError, "no move .leap"),
        ({"moves": "gibbs"}, InputError, "list of names"),
        ({"moves": ["refill"]}, InputError, "none of the chosen moves"),
    ],
)
def test_bad_arguments(lawn, arguments, error, message):
    with pytest.raises(error, match=message):
        sample(lawn, **arguments)


@BOTH_WAYS
@pytest.mark.parametrize("name", ["or_chain_111.fg", "Promedus_13", "Pedigree_12", "pigs"])
def test_reference_models_with_deterministic_tables(models, name, moves):
    graph = bitlore.read_model(models / f"{name}.uai")
    evidence = bitlore.read_evidence(models / f"{name}.uai.evid")
    samples = sample(graph, 500, 2, evidence, seed=0, moves=moves)
    assert largest_error(samples, Inference(graph).marginals(evidence)) < 5


def test_a_reference_model_that_does_not_mix_says_so(models):
    with pytest.warns(bitlore.MixingWarning, match="chains disagree"):
        sample(bitlore.read_model(models / "Grids_14.uai"), 100, seed=0, moves=["gibbs"])


def test_a_long_chain_is_drawn_exactly():
    graph, table = FactorGraph([2] * 60_000), np.array([[0.9, 0.1], [0.2, 0.8]])
    for at in range(59_999):
        graph.add_factor([at, at + 1], table)
    samples = sample(graph, 4, 1, seed=0)
    before, after = samples.draws[..., :-1], samples.draws[..., 1:]
    assert samples.is_exact
    assert [after[before == state].mean() for state in (0, 1)] == pytest.approx([0.1, 0.8], 0.05)
