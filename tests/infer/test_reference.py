"""Against published answers, Merlin's optima, the original's traces and pyAgrum."""

import csv
import gzip
import json
import math
import re
import warnings
from functools import cache

import bitlore
import numpy as np
import pytest

read_model = cache(bitlore.read_model)
WITH_PRECISE_MARGINALS = {
    "Alchemy_11",
    "CSP_12",
    "DBN_11",
    "Grids_14",
    "ObjectDetection_74",
    "Pedigree_12",
    "Promedus_11",
    "Promedus_13",
    "Promedus_14",
    "Promedus_28",
    "Segmentation_11",
    "grid10x10.f10",
    "linkage_24",
    "or_chain_111.fg",
}


def read_marginals(path):
    words = iter(path.read_text().split()[1:])
    return [[float(next(words)) for _ in range(int(next(words)))] for _ in range(int(next(words)))]


@pytest.fixture(scope="module")
def index(models):
    with (models / "index.csv").open() as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize("number", range(28))
def test_every_model(number, models, index):
    row = index[number]
    stem, graph = f"{row['name']}.uai", read_model(models / row["model_file"])
    engine, evidence = bitlore.Inference(graph), bitlore.read_evidence(models / f"{stem}.evid")
    marginals = np.concatenate(engine.marginals(evidence))
    for suffix, tolerance in {"MAR": 1e-6, "hp.MAR": 1e-10}.items():
        if suffix == "MAR" or row["name"] in WITH_PRECISE_MARGINALS:
            theirs = np.concatenate(read_marginals(models / f"{stem}.{suffix}"))
            assert np.abs(marginals - theirs).max() < tolerance
    assert engine.log_partition(evidence) / math.log(10) == pytest.approx(
        float(row["log10_Z"]), abs=1e-9
    )

    optima = {"log10_MAP": engine.map(evidence)}
    if row["log10_MMAP"]:
        optima["log10_MMAP"] = engine.mmap(bitlore.read_query(models / f"{stem}.query"), evidence)
    for key, best in optima.items():
        assert engine.log_partition(evidence | best.states) == pytest.approx(best.log_value)
        if row[key]:
            assert best.log_value / math.log(10) == pytest.approx(float(row[key]), abs=1e-9)


def test_the_originals_traces(models):
    for trace in json.loads((models / "mmap2mar_traces.json").read_text()):
        engine = bitlore.Inference(read_model(models / f"{trace['model']}.uai"))
        evidence = dict(trace["evidence"])
        for variable, _, entropy in trace["rounds"][0] if trace["rounds"] else []:
            [step] = engine.explain(evidence, [variable]).steps
            assert step.entropy == pytest.approx(entropy, abs=2e-5)
        explained = [step[0] for steps in trace["rounds"] for step in steps]
        best = engine.mmap(explained, evidence)
        assert engine.log_partition(evidence | best.states) == pytest.approx(best.log_value)
        assert best.log_value / math.log(10) >= trace["log10_Z_explanation"] - 1e-9
        if trace["log10_Z_exact_mmap"] is not None:
            assert best.log_value / math.log(10) == pytest.approx(trace["log10_Z_exact_mmap"])


@pytest.mark.parametrize("name", ["alarm", "asia", "child", "survey", "water"])
def test_bif_files_agree_with_pyagrum_name_by_name(name, models, tmp_path):
    graph, text = (
        read_model(models / "bif" / f"{name}.bif.gz"),
        gzip.decompress((models / "bif" / f"{name}.bif.gz").read_bytes()).decode(),
    )

    # pyAgrum's parser refuses states such as <5, so it gets each state spelled in hexadecimal.
    def spell(state):
        return f"s{state.encode().hex()}"

    def respell(match):
        return ", ".join(spell(state.strip()) for state in match[0].split(","))

    text = re.sub(r"(?<=\] \{).*(?=\};)|(?<=^  \().*(?=\))", respell, text, flags=re.MULTILINE)
    (tmp_path / "net.bif").write_text(text)
    with warnings.catch_warnings(action="ignore"):
        import pyagrum
    # Its engine crashes unless something else keeps the network alive.
    network = pyagrum.loadBN(str(tmp_path / "net.bif"))
    theirs = pyagrum.LazyPropagation(network)
    engine = bitlore.Inference(graph)
    [draw] = engine.sample(1, seed=0)
    evidence = {graph.names[v]: graph.states[v][draw[v]] for v in range(1, len(draw), 4)}
    theirs.setEvidence({name: spell(state) for name, state in evidence.items()})
    ours = engine.marginals(evidence)
    for name, states in zip(graph.names, graph.states, strict=True):
        expected = [theirs.posterior(name)[{name: spell(state)}] for state in states]
        assert ours[name] == pytest.approx(expected, abs=1e-6)
