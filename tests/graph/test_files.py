import bitlore
import numpy as np
import pytest
from bitlore import FactorGraph, InputError, read_model, write_model


@pytest.mark.parametrize("name", ["m.uai", "m.uai.gz", "m.uai.LG", "m.lg.xz"])
def test_a_model_written_and_read_back_is_the_same(name, tmp_path):
    rng, graph, is_log = np.random.default_rng(0), FactorGraph([2, 1, 3, 4]), ".lg" in name.lower()
    for scope in [(2, 0), (), (1,), (2, 0), (0, 0)]:
        logs = rng.uniform(-700, 700, [graph.cardinalities[variable] for variable in scope])
        logs = np.where(rng.random(logs.shape) < 0.3, -np.inf, logs)
        graph.add_factor(scope, 9 * logs if is_log else np.exp(logs), log=is_log)
    write_model(graph, tmp_path / name)
    assert read_model(tmp_path / name) == graph


def test_weights_and_logarithms_convert_unless_that_loses_them(tmp_path):
    graph = FactorGraph([2])
    graph.add_factor([0], [0, 3])
    graph.add_factor([0], [-np.inf, 2], log=True)
    for name in ("m.uai", "m.LG"):
        write_model(graph, tmp_path / name)
        tables = [factor.table for factor in read_model(tmp_path / name).factors]
        assert np.allclose(tables, [[0, 3], [0, np.exp(2)]])
    graph.add_factor([0], [0, -800], log=True)
    with pytest.raises(InputError, match=r"factor 2 .* \.LG"):
        write_model(graph, tmp_path / "lossy.uai")
    with pytest.raises(InputError, match="written as UAI"):
        write_model(graph, tmp_path / "m.bif")


def test_evidence_and_query_files(tmp_path):
    path = tmp_path / "file"
    bitlore.write_evidence({3: 1, 0: 2}, path)
    assert bitlore.read_evidence(path) == {3: 1, 0: 2}
    path.write_text("2\n1 3 1\n1 3 0\n")
    assert bitlore.read_evidence(path) == [{3: 1}, {3: 0}]
    path.write_text("1\n4 2 0.6 0.8\n")
    assert bitlore.read_virtual_evidence(path)[4].tolist() == [0.6, 0.8]
    path.write_text("2 7 3")
    assert bitlore.read_query(path) == [7, 3]
    with pytest.raises(InputError, match="file: line 1: expected BAYES or MARKOV"):
        read_model(path)
