import math
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
from bitlore import FactorGraph, ImpossibleEvidenceError, Inference, InputError, LimitError
from scipy.special import entr

WET = {"grass": "wet"}


def graph_of(cardinalities, *factors, log=False):
    graph = FactorGraph(cardinalities)
    for scope, table in factors:
        graph.add_factor(scope, table, log)
    return graph


def grid(side, seed=0):
    rng, cells = np.random.default_rng(seed), np.arange(side * side).reshape(side, side)
    pairs = [
        pair
        for lines in (cells, cells.T)
        for pair in zip(lines[:-1].flat, lines[1:].flat, strict=True)
    ]
    return graph_of([2] * side**2, *((pair, rng.random((2, 2)) + 0.2) for pair in pairs))


def test_every_query_by_name(lawn):
    engine = Inference(lawn)
    assert engine.log_partition() == pytest.approx(0, abs=1e-15)
    assert engine.log_partition(WET) == pytest.approx(math.log(0.3884))
    marginals = engine.marginals(WET)
    assert marginals["rain"] == pytest.approx([0.22 / 0.3884, 0.1684 / 0.3884])
    assert (len(marginals), marginals[-1].tolist()) == (3, [0, 1])
    masses = np.array([[0, 0.1264], [0.22, 0.042]])
    assert engine.joint(["sprinkler", "rain"], WET) == pytest.approx(masses / 0.3884)
    assert engine.map(WET).states == {0: 0, 1: 1}
    best = engine.mmap(["sprinkler", "grass"], {2: 1})
    assert (best.named_states, best.log_value) == (
        {"sprinkler": "on"},
        pytest.approx(math.log(0.262)),
    )
    draws = engine.sample(20_000, WET, seed=1)
    assert draws.mean(axis=0) == pytest.approx([p[1] for p in marginals], abs=0.015)
    assert np.array_equal(Inference(lawn, n_threads=3).sample(20_000, WET, seed=1), draws)
    assert engine.sample(0).shape == (0, 3)


def test_virtual_evidence_is_one_more_factor(lawn):
    engine = Inference(lawn)
    lawn.add_factor(["grass"], [0.1, 0.7])
    for likelihoods in ([0.1, 0.7], np.array([0.1, 0.7])):
        assert np.allclose(engine.marginals({"grass": likelihoods}), Inference(lawn).marginals())
    assert 2 in engine.map({"grass": [0.1, 0.7]}).states
    assert engine.log_partition() == pytest.approx(0, abs=1e-15), "the engine keeps its own copy"


def test_a_batch_equals_single_queries(lawn):
    engine, table = Inference(lawn), np.array([[-1, -1, 1], [1, -1, -1], [-1, -1, -1]] * 9)
    sets = [WET, {"rain": "yes"}, None] * 9
    for batch in (sets, table, sets[:3]):
        marginals = engine.marginals(batch)
        singles = [engine.marginals(evidence) for evidence in sets[: len(batch)]]
        assert np.allclose(marginals["rain"], [single["rain"] for single in singles])
        assert np.allclose(
            engine.log_partition(batch), [single.log_partition for single in singles]
        )
    assert engine.marginals([])[0].shape == (0, 2)
    with ThreadPoolExecutor(4) as executor:
        assert np.allclose(
            list(executor.map(engine.log_partition, sets)), engine.log_partition(sets)
        )


def test_impossible_evidence(lawn):
    engine, never = Inference(lawn), {"rain": "no", "sprinkler": "off", "grass": "wet"}
    assert engine.log_partition(never) == -math.inf
    assert engine.log_partition([{}, never])[1] == -math.inf
    queries = [engine.marginals, engine.map, engine.explain, lambda e: engine.marginals([{}, e])]
    queries += [
        lambda e: engine.mmap([0], e),
        lambda e: engine.joint([0], e),
        lambda e: engine.sample(1, e),
    ]
    for query in queries:
        with pytest.raises(ImpossibleEvidenceError, match="impossible"):
            query(never)


@pytest.mark.parametrize("scale", [1e300, 1e-300])
def test_totals_beyond_a_float(scale):
    engine = Inference(
        graph_of([2] * 6, *(([v, v + 1], [[scale, scale], [scale, 3 * scale]]) for v in range(5)))
    )
    chain = np.linalg.matrix_power([[1, 1], [1, 3]], 5)
    assert engine.log_partition() == pytest.approx(5 * math.log(scale) + math.log(chain.sum()))
    assert engine.marginals()[0] == pytest.approx(chain.sum(axis=1) / chain.sum())
    assert set(engine.map().states.values()) == {1}


def test_evidence_of_a_probability_below_the_least_float():
    children = [([0, v], [[1 - 1e-5, 1e-5], [1 - 2e-5, 2e-5]]) for v in range(1, 101)]
    engine, evidence = (
        Inference(graph_of([2] * 101, ([0], [0.5, 0.5]), *children)),
        dict.fromkeys(range(1, 101), 1),
    )
    assert engine.log_partition(evidence) == pytest.approx(math.log(0.5) + 100 * math.log(2e-5))
    assert engine.marginals(evidence)[0] == pytest.approx([2.0**-100, 1], rel=1e-9, abs=0)


def test_a_later_factor_favours_the_entry_that_would_underflow():
    same = [[0, -np.inf], [-np.inf, 0]]
    engine = Inference(
        graph_of([2, 2], ([0], [0, -2000]), ([0, 1], same), ([1], [0, 2001]), log=True)
    )
    assert engine.marginals()[0][1] == pytest.approx(math.e / (1 + math.e))


def test_a_disconnected_model_with_a_lone_variable_and_a_constant():
    engine = Inference(graph_of([2, 3, 2], ([0], [1, 3]), ([2], [2, 6]), ([], 5)))
    assert engine.log_partition() == pytest.approx(math.log(4 * 3 * 8 * 5))
    assert engine.joint([1, 0]) == pytest.approx(np.outer([1 / 3] * 3, [0.25, 0.75]))
    assert Inference(FactorGraph([])).log_partition() == 0


def test_marginal_map_is_not_the_map():
    engine = Inference(graph_of([2, 2], ([0, 1], [[0, 3], [2, 2]])))
    assert (engine.map().states[0], engine.mmap([0]).states) == (0, {0: 1})


def test_marginals_build_no_joint_table_and_a_huge_one_is_refused():
    engine = Inference(graph_of([5] * 20, *(([v, v + 1], np.eye(5) + 1) for v in range(19))))
    assert np.allclose(engine.marginals(), 0.2)
    assert engine.cost().peak_memory < 10**5
    with pytest.raises(LimitError, match="joint table"):
        engine.joint(range(20))


def test_13000_variables_of_width_2():
    n, table = 13_000, np.random.default_rng(0).dirichlet([1, 1], (2, 2))
    factors = [([0, 1], np.full((2, 2), 0.25)), *(([v - 2, v - 1, v], table) for v in range(2, n))]
    engine, pair = Inference(graph_of([2] * n, *factors)), np.full((2, 2), 0.25)
    for _ in range(2, n):
        pair = np.einsum("ab,abc->bc", pair, table)
    assert engine.marginals()[n - 1] == pytest.approx(pair.sum(axis=0))
    assert engine.cost().width == 2


def test_the_memory_limit_is_kept_by_slicing_and_changes_no_answer():
    free, tight = Inference(grid(11)), Inference(grid(11), memory_limit=60_000)
    assert tight.cost().peak_memory <= 60_000 < free.cost().peak_memory
    assert "slices" in repr(Inference(grid(11), memory_limit=40_000))
    assert np.allclose(tight.marginals(), free.marginals())
    assert tight.map().states == free.map().states
    assert tight.mmap(range(0, 121, 13)).states == free.mmap(range(0, 121, 13)).states
    assert np.allclose(tight.joint([5, 60]), free.joint([5, 60]))
    assert np.allclose(
        tight.sample(4000, seed=0).mean(axis=0), np.array(free.marginals())[:, 1], atol=0.04
    )
    with pytest.raises(LimitError, match="memory_limit"):
        Inference(grid(11), memory_limit=100).marginals()


def test_a_long_model_fits_a_fraction_of_its_memory_without_slices():
    rng = np.random.default_rng(0)
    chain = graph_of([40] * 300, *(([v - 1, v], rng.random((40, 40))) for v in range(1, 300)))
    free = Inference(chain)
    tight = Inference(chain, memory_limit=free.cost().peak_memory // 8)
    assert tight.cost().slices == 1
    assert np.array_equal(tight.marginals(), free.marginals())


@pytest.mark.parametrize("n_states", range(2, 12))
def test_an_entropy_at_the_threshold_is_not_below_it(n_states):
    assert Inference(FactorGraph([n_states])).explain(entropy_threshold=1).steps == []


def test_branch_and_bound_keeps_the_limits():
    rng = np.random.default_rng(0)
    chain = graph_of(
        [2] * 3000, *(([v - 2, v - 1, v], rng.random((2, 2, 2))) for v in range(2, 3000))
    )
    with pytest.raises(LimitError, match=r"branch and bound.*memory_limit"):
        Inference(chain, memory_limit=10**7).mmap(range(0, 3000, 3))
    with pytest.raises(LimitError, match=r"not proved.*max_hours"):
        Inference(grid(12), max_hours=1e-5).mmap(range(0, 144, 5))


def test_threads_change_no_bit():
    results = [np.array(Inference(grid(16), n_threads=count).marginals()) for count in (1, 2, 5)]
    assert np.array_equal(results[0], results[1])
    assert np.array_equal(results[0], results[2])


@pytest.mark.parametrize("n", [50, 90])
def test_a_hopeless_model_is_refused_with_the_estimate(n):
    engine = Inference(
        graph_of([2] * n, *((pair, [[1, 2], [3, 1]]) for pair in combinations(range(n), 2)))
    )
    with pytest.raises(LimitError, match=r"width \d+.*\d (days|years).*bitlore\.sample"):
        engine.marginals()
    assert engine.marginals(dict.fromkeys(range(5, n), 0))[0].sum() == pytest.approx(1)


def test_repr_gives_the_cost(lawn):
    assert "width 2, work" in repr(Inference(lawn))
    assert "peak memory" in repr(Inference(lawn))


def test_an_explanation_fixes_one_variable_a_step():
    # Fixing all that pass the threshold at once would turn every indicator off.
    indicators = [([0, v + 1], np.eye(2)[(np.arange(6) == v).astype(int)]) for v in range(6)]
    found = Inference(graph_of([6] + [2] * 6, *indicators)).explain(entropy_threshold=0.7)
    assert found.steps == [(1, 0, pytest.approx(0.650022))]
    assert (found.log_value, found.confidence) == pytest.approx((math.log(5), 0.349978), abs=1e-6)
    assert found.is_optimal


def test_the_certificate_is_withheld_from_a_wrong_explanation():
    graph = graph_of([2, 3], ([0, 1], [[30, 0, 0], [0, 25, 25]]))
    graph.add_factor([], -1e12, log=True)
    engine = Inference(graph)
    found = engine.explain()
    assert (found.states, found.is_optimal) == ({0: 1, 1: 1}, False)
    assert engine.mmap([0, 1]).states == {0: 0, 1: 0}


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({3: 0}, "no variable 3"),
        ({"sun": 0}, 'no variable named "sun"'),
        ({"rain": 2}, '"rain" has no state 2'),
        ({"rain": -1}, "not -1"),
        ({"rain": "maybe"}, 'no state named "maybe"'),
        ({"rain": True}, "not True"),
        ({"rain": np.True_}, "True"),
        ({"rain": 0.5}, "not 0.5"),
        ({"rain": [1, 2, 3]}, "2 states, but 3 likelihoods"),
        ({"rain": [1, math.nan]}, "likelihood NaN"),
        ([{}, {"rain": 7}], "evidence set 1: .* no state 7"),
        ([(0, 1)], "must map variables to states"),
        (np.zeros((2, 2), int), "3 columns"),
        (np.full((2, 3), -2), "-1 if unobserved"),
    ],
)
def test_bad_evidence(evidence, message, lawn):
    with pytest.raises(InputError, match=message):
        Inference(lawn).marginals(evidence)


@pytest.mark.parametrize(("reach", "zeros"), [(1, 0), (3, 0), (2, 0.1)])
def test_explaining_a_long_model_follows_the_rule(reach, zeros):
    rng, n = np.random.default_rng(reach), 240
    sizes = rng.integers(2, 4, n)
    graph = FactorGraph(sizes.tolist())
    for at in range(1, n):
        for other in {at - 1, max(0, at - reach)}:
            table = rng.random(sizes[[other, at]]) ** 3
            table[1:] *= rng.random(table[1:].shape) >= zeros
            graph.add_factor([other, at], table)
    engine, evidence, left = Inference(graph), {}, set(range(0, n, 2))
    found = engine.explain(query=sorted(left))
    for variable, state, entropy in found.steps:
        marginals = engine.marginals(evidence)
        entropies = {at: entr(marginals[at]).sum() / np.log(sizes[at]) for at in left}
        assert [entropies[variable], min(entropies.values())] == pytest.approx([entropy] * 2)
        assert state == marginals[variable].argmax()
        evidence[variable] = state
        left.remove(variable)
    assert not left
    assert found.log_value == pytest.approx(engine.log_partition(evidence))
