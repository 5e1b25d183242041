import math
import signal
import threading
import traceback
from collections import Counter

import bitlore
import numpy as np
import pytest
from bitlore import BridgingChain, ImpossibleEvidenceError, InputError, LimitError, sample

FIELDS = np.linspace(-1, 1, 20).round(2)


def must_differ(x):
    return -math.inf if x[0] == x[1] else 0.0


def even_parity(x):
    return np.where(x.sum(axis=-1) % 2, -np.inf, (x * FIELDS).sum(axis=-1))


def test_a_small_space_costs_one_call_for_each_state():
    calls = Counter()

    def log_prob(x):
        calls[tuple(x)] += 1
        return -math.inf if x[0] == x[1] else math.log(1 + x[1])

    samples = sample(log_prob, cardinalities=[2, 3], seed=0, initial=[0, 1])
    assert list(calls.values()) == [1] * 6
    assert samples.marginals()[1] == pytest.approx([1 / 9, 2 / 9, 6 / 9], abs=0.03)
    assert (samples.log_partition, samples.log_partition_error) == (pytest.approx(math.log(9)), 0)


def test_twenty_variables_plain_and_vectorized():
    sizes = []

    def batched(rows):
        sizes.append(len(rows))
        return even_parity(rows)

    plain = sample(even_parity, 1000, 2, cardinalities=[2] * 20, seed=0)
    assert (plain.draws.sum(axis=2) % 2 == 0).all()
    assert plain.log_probs == pytest.approx(plain.draws @ FIELDS)
    # The constraint hardly moves a marginal, and halves the mass.
    assert plain.draws.mean(axis=(0, 1)) == pytest.approx(1 / (1 + np.exp(-FIELDS)), abs=0.05)
    assert plain.log_partition == pytest.approx(np.log(np.prod(1 + np.exp(FIELDS)) / 2), abs=0.1)
    together = sample(batched, 1000, 2, cardinalities=[2] * 20, vectorized=True, seed=0)
    assert np.array_equal(together.draws, plain.draws)
    assert np.mean(sizes) > 4


@pytest.mark.parametrize("offset", [0, 800, -800])
def test_two_modes_come_up_3_to_1_whatever_the_constant(offset):
    def ferro(x):
        ones = x.sum(axis=1)
        return offset - ones * (32 - ones) / 4 + ones * math.log(3) / 32

    samples = sample(ferro, cardinalities=[2] * 32, vectorized=True, seed=0)
    assert (samples.draws.sum(axis=2) > 16).mean() == pytest.approx(0.75, abs=0.03)
    assert samples.log_partition == pytest.approx(1.400 + offset, abs=0.03)


def test_isolated_solutions_under_a_graded_penalty_are_all_found():
    def queens(x):
        lines = x[:, None] + np.outer([-1, 0, 1], range(7))
        return -30.0 * (np.diff(np.sort(lines)) == 0).sum(axis=(1, 2))

    draws = sample(queens, 2000, 1, cardinalities=[7] * 7, vectorized=True, seed=0).draws[0]
    counts = np.unique(draws, axis=0, return_counts=True)[1]
    assert len(counts) == 40
    assert 20 < counts.min() < counts.max() < 90


def test_sparse_states_are_found_and_a_needle_needs_initial():
    def three_ones(x):
        return np.where(x.sum(axis=1) == 3, 0, -np.inf)

    options = {"draws": 100, "chains": 1, "vectorized": True, "seed": 0}
    assert (sample(three_ones, cardinalities=[2] * 40, **options).draws.sum(axis=2) == 3).all()

    key = np.arange(300) % 7 % 2

    def needle(x):
        return np.where((x == key)[:, 1:].all(axis=1), 0, -np.inf)

    with pytest.raises(LimitError, match=r"no valid state.*FactorGraph.*graded.*initial"):
        sample(needle, cardinalities=[2] * 300, **options)
    chain = BridgingChain(needle, [2] * 300, initial=key, vectorized=True, seed=0)
    assert chain.state[1:] == tuple(key[1:])


def test_an_exception_arrives_with_its_traceback_and_the_draws_so_far():
    is_drawing = False

    def watch(stage, fraction):
        nonlocal is_drawing
        is_drawing = stage == "drawing" and fraction > 0

    def fragile(x):
        assert threading.current_thread() is threading.main_thread()
        return 1 / (not is_drawing) + 0.1 * x.sum()

    with pytest.raises(ZeroDivisionError) as caught:
        sample(fragile, 10**5, 1, cardinalities=[2] * 30, progress=watch)
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "fragile"
    assert 0 < caught.value.samples.draws.shape[1] < 10**5


def test_ctrl_c_stops_a_run_that_no_longer_calls_the_function():
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        sample(must_differ, 10**7, cardinalities=[2, 2], moves=["refill"])


@pytest.mark.parametrize("n", [2, 40])
@pytest.mark.parametrize(
    ("value", "message"),
    [
        (math.nan, r"log p is NaN at \[\d"),
        (math.inf, "log p is inf"),
        (None, "must return a log-probability"),
        (np.True_, "must return a log-probability"),
        ([0, 0], "must return a log-probability"),
    ],
)
def test_bad_values(value, message, n):
    with pytest.raises(InputError, match=message):
        sample(lambda x: value, cardinalities=[2] * n)
    with pytest.raises(InputError, match=message):
        sample(lambda x: [value] * len(x), cardinalities=[2] * n, vectorized=True)


@pytest.mark.parametrize(
    ("target", "arguments", "error", "message"),
    [
        (lambda x: -math.inf, {"cardinalities": [2, 3]}, ImpossibleEvidenceError, "all 6 states"),
        (must_differ, {}, InputError, "needs cardinalities"),
        (must_differ, {"cardinalities": []}, InputError, "no variables"),
        (must_differ, {"cardinalities": [2, 0]}, InputError, "no states"),
        (must_differ, {"cardinalities": [2, 2], "evidence": {0: 1}}, InputError, "evidence goes"),
        (must_differ, {"cardinalities": [2, 2], "initial": [1, 1]}, InputError, "probability 0"),
        ("model.uai", {}, InputError, "FactorGraph or a function"),
    ],
)
def test_bad_targets(target, arguments, error, message):
    with pytest.raises(error, match=message):
        sample(target, **arguments)


@pytest.mark.parametrize("as_graph", [False, True])
def test_a_chain_visits_both_solutions_and_every_bridge_and_reports_each_move(as_graph):
    graph = bitlore.FactorGraph([2, 2])
    graph.add_all_different([0, 1])
    chain = BridgingChain(graph, seed=0) if as_graph else BridgingChain(must_differ, [2, 2], seed=0)
    visits, state = Counter(), list(chain.state)
    for _ in range(6000):
        move = chain.step()
        if move.kind == "backward":
            assert state[move.variable] == move.value
        if move.kind != "turn":
            state[move.variable] = move.value if move.kind == "forward" else -1
        assert (chain.state, chain.level) == (tuple(state), move.level)
        assert move.level == state.count(-1)
        visits[chain.state] += 1
    assert set(visits) == {(0, 1), (1, 0), (0, -1), (1, -1), (-1, 0), (-1, 1), (-1, -1)}
    assert visits[0, 1] == pytest.approx(visits[1, 0], rel=0.2)


def test_a_chain_never_unsets_evidence(lawn):
    chain = BridgingChain(lawn, evidence={"rain": "yes"}, seed=0)
    assert {chain.step().variable for _ in range(200)} == {1, 2, None}
    assert chain.state[0] == 1
    assert BridgingChain(lawn, evidence={0: 1, 1: 1}).step().kind == "turn"
