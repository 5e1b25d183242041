import io
import itertools
import json
import math
import pickle
import zipfile
from pathlib import Path

import bitlore
import numpy as np
import pytest
from bitlore import FactorGraph, Inference, InputError, LimitError, _saving

SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture
def graph():
    """A parity long enough to need further variables, and an all-different with offsets."""
    graph, rng = FactorGraph([2] * 8 + [3, 4]), np.random.default_rng(0)
    graph.add_parity(range(8), odd=True)
    graph.add_all_different([7, 8, 9], offsets=[1, 0, -1])
    for scope in ([0, 9], [1, 2], [3], [4, 8], [5, 6], [7]):
        graph.add_factor(scope, rng.random(graph._shape(scope)))
    return graph


def joint_of(graph):
    x = np.indices(graph.cardinalities)
    joint = math.prod(factor.table[tuple(x[list(factor.scope)])] for factor in graph.factors)
    are_apart = (x[7] + 1 != x[8]) & (x[7] + 1 != x[9] - 1) & (x[8] != x[9] - 1)
    return joint * (x[:8].sum(axis=0) % 2) * are_apart


def test_every_query_sees_the_constraints_and_no_further_variable(graph):
    engine, joint = Inference(graph), joint_of(graph)
    assert engine.log_partition() == pytest.approx(np.log(joint.sum()))
    assert engine.joint(range(10)) == pytest.approx(joint / joint.sum())
    assert len(engine.marginals()) == 10
    rows = engine.marginals([{0: 1, 1: 0, 2: 0}] * 20)[9]
    assert rows[-1] == pytest.approx(joint[1, 0, 0].reshape(-1, 4).sum(0) / joint[1, 0, 0].sum())
    assert engine.map().states == dict(enumerate(np.unravel_index(joint.argmax(), joint.shape)))
    pair = joint.reshape(-1, 12).sum(axis=0)
    assert engine.mmap([8, 9]).states == dict(zip((8, 9), divmod(pair.argmax(), 4), strict=True))
    found = engine.explain()
    assert found.log_value == pytest.approx(np.log(joint[tuple(map(found.states.get, range(10)))]))
    assert joint[tuple(engine.sample(500, {0: 1, 1: 1, 2: 0}, seed=0).T)].all()


@pytest.mark.parametrize(("n", "states"), [(12, 12), (10, 13)])
def test_long_constraints_stay_cheap(n, states):
    matching, bits = FactorGraph([states] * n), FactorGraph([2] * 500)
    matching.add_all_different(range(n))
    assert Inference(matching).log_partition() == pytest.approx(math.log(math.perm(states, n)))
    bits.add_parity(range(500))
    assert Inference(bits).log_partition() == pytest.approx(499 * math.log(2))


def test_files_keep_the_distribution(graph, tmp_path):
    graph.save(tmp_path / "saved")
    assert bitlore.load(tmp_path / "saved") == pickle.loads(pickle.dumps(graph)) == graph
    bitlore.write_model(graph, tmp_path / "model.uai")
    engine, joint = Inference(bitlore.read_model(tmp_path / "model.uai")), joint_of(graph)
    assert engine.log_partition() == pytest.approx(np.log(joint.sum()))
    assert engine.joint(range(10)) == pytest.approx(joint / joint.sum())


@pytest.mark.parametrize("version", [1, 2])
def test_saved_constraints_keep_opening(version):
    graph = bitlore.load(SAVED / f"constraints-{version}.bitlore")
    assert graph.constraints == (((0, 2), (0, -1)), ((0, 1), True))
    assert [type(each).__name__ for each in graph.constraints] == ["AllDifferent", "Parity"]


def test_a_pickle_of_format_1_opens_and_is_saved_as_tagged_records():
    graph = _saving.from_bytes((SAVED / "constraints-1.bitlore").read_bytes())
    with zipfile.ZipFile(io.BytesIO(_saving.to_bytes(graph))) as archive:
        document = json.loads(archive.read("bitlore.json"))
    assert document["format"] >= 2
    assert document["object"]["state"]["constraints"] == [
        {"kind": "all_different", "scope": [0, 2], "offsets": [0, -1]},
        {"kind": "parity", "scope": [0, 1], "odd": True},
    ]


@pytest.mark.parametrize("kind", ["clause", "factor"])
def test_an_unknown_kind_of_constraint_asks_for_an_upgrade(graph, kind):
    state = graph._state() | {"constraints": [{"kind": kind, "scope": [0]}]}
    with pytest.raises(InputError, match=f"no constraint '{kind}'; upgrade"):
        FactorGraph._from_state(state)


def test_bad_constraints(graph, tmp_path):
    before = graph.constraints
    for add, arguments, message in [
        (graph.add_parity, ([0, 8],), "variable 8 has 3 states"),
        (graph.add_parity, ([1, 1],), "stands twice"),
        (graph.add_all_different, ([0, 10],), "no variable 10"),
        (graph.add_all_different, ([0, 1], [0]), "1 offsets for 2"),
        *itertools.product(
            [graph.add_all_different], [([0], [0.5]), ([0], [2**40]), ([0], 1)], ["whole numbers"]
        ),
    ]:
        with pytest.raises(InputError, match=message):
            add(*arguments)
    assert graph.constraints == before
    huge = FactorGraph([20_000] * 2)
    huge.add_all_different([0, 1])
    with pytest.raises(LimitError, match=r"bitlore\.sample"):
        bitlore.write_model(huge, tmp_path / "huge.uai")
