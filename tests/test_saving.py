import pickle
import zipfile
from pathlib import Path

import bitlore
import numpy as np
import pandas as pd
import pytest
from bitlore import BasisTransformer, InputError, _saving, best_basis

SAVED = Path(__file__).parent / "saved"


def test_a_basis_comes_back_whole(X, tmp_path):
    basis = best_basis(pd.DataFrame(X, columns=list("abcdé")), "varying", 2)
    basis.save(tmp_path / "basis")
    for copy in (bitlore.load(tmp_path / "basis"), pickle.loads(pickle.dumps(basis))):
        assert copy == basis
        assert (copy.names, copy.passes, copy.method) == (basis.names, basis.passes, "varying")
        assert np.array_equal(copy.is_significant, basis.is_significant)


def test_a_transformer_comes_back_whole(X, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcde"))
    transformer = BasisTransformer("fixed", np.int64(2)).set_output(transform="pandas").fit(frame)
    transformer.save(tmp_path / "transformer")
    for copy in (bitlore.load(tmp_path / "transformer"), pickle.loads(pickle.dumps(transformer))):
        assert copy.get_params() == transformer.get_params()
        assert copy.feature_names_in_.tolist() == list("abcde")
        assert copy.transform(frame).equals(transformer.transform(frame))


def test_files_of_format_1_keep_opening():
    basis = bitlore.load(SAVED / "basis-1.bitlore")
    assert (basis.operators, basis.counts.tolist()) == (((0, 1), (2,), (1, 2)), [0, 1, 1])
    assert (basis.names, basis.n_rows, basis.method) == (("a", "b", "c"), 4, "varying")
    assert (basis.max_order, basis.is_optimal, len(basis.passes)) == (2, False, 2)
    transformer = bitlore.load(SAVED / "transformer-1.bitlore")
    assert (transformer.basis_, transformer.max_order) == (basis, 2)
    assert transformer.get_feature_names_out().tolist() == ["a^b", "c", "b^c"]
    assert (basis.prior, transformer.prior, transformer.n_states) == ("uniform", "uniform", 2)


def test_graphs_engines_and_results_come_back_whole(lawn, tmp_path):
    lawn.add_factor([], -2000, log=True)
    engine, wet = bitlore.Inference(lawn, 10**6, 1), {"grass": "wet"}

    def copies(value):
        value.save(tmp_path / "saved")
        return bitlore.load(tmp_path / "saved"), pickle.loads(pickle.dumps(value))

    for value in (lawn, engine.map(wet), engine.explain(wet)):
        assert copies(value) == (value, value)
    for copy in copies(engine):
        assert (copy.n_threads, copy.log_partition(wet)) == (1, engine.log_partition(wet))
    for marginals in (engine.marginals(wet), engine.marginals([wet, {}])):
        for copy in copies(marginals):
            assert np.array_equal(copy["rain"], marginals["rain"])
            assert np.array_equal(copy.log_partition, marginals.log_partition)


def test_inference_files_of_format_1_keep_opening(lawn):
    def load(kind):
        return bitlore.load(SAVED / f"{kind}-1.bitlore")

    assert load("graph") == load("inference").graph == lawn
    assert load("marginals")["rain"][1] == pytest.approx(0.1684 / 0.3884)
    for best in (load("assignment"), load("explanation")):
        assert best.named_states == {"rain": "no", "sprinkler": "on"}
        assert best.log_value == pytest.approx(np.log(0.22))
    assert [step.variable for step in load("explanation").steps] == [1, 0]


def test_a_damaged_file_is_refused_or_unharmed(X, tmp_path):
    basis, path = best_basis(X), tmp_path / "basis"
    content, rng = _saving.to_bytes(basis), np.random.default_rng(0)
    for position in rng.integers(len(content), size=150):
        for damaged in (content[:position], content[:position] + b"7" + content[position + 1 :]):
            path.write_bytes(damaged)
            try:
                loaded = bitlore.load(path)
            except InputError:
                continue
            assert loaded == basis


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ('{"format": 3, "object": {"$kind": "Basis"}}', "format 3.*upgrade"),
        ('{"format": 1, "object": {"$kind": "read_data", "state": {}}}', "has no 'read_data'"),
    ],
)
def test_files_from_a_later_version(document, message, tmp_path):
    with zipfile.ZipFile(tmp_path / "later", "w") as archive:
        archive.writestr("bitlore.json", document)
    with pytest.raises(InputError, match=message):
        bitlore.load(tmp_path / "later")
