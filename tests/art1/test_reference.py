"""Label for label against the original program, an independent C program and artlib."""

import bitlore
import numpy as np
import pytest

N_TRAIN = 7723
SETTINGS = {
    "original_pass1": {"max_passes": 1},
    "repaired_converged": {"min_fluctuation": 0},
    "artlib_cpp_BinaryFuzzyART": {
        "complement": True,
        "beta": 1e-7,
        "uncommitted_test": False,
        "max_passes": 1,
    },
}


@pytest.mark.parametrize("n_threads", [1, 2, 5])
@pytest.mark.parametrize("level", bitlore.simd_levels())
def test_labels(cases, datasets, level, n_threads, monkeypatch):
    monkeypatch.setenv("BITLORE_SIMD", level)
    n_checked = 0
    for case in cases:
        kind, name, vigilance = case["id"].split("/")
        if kind not in SETTINGS:
            continue
        (X, y), n = datasets[name], len(case["labels"])
        model = bitlore.ART1Classifier(float(vigilance), n_threads=n_threads, **SETTINGS[kind])
        model.fit(X[:n], y[:n])
        assert model.labels_.tolist() == case["labels"], case["id"]
        assert model.n_clusters_ == case["n_clusters"]
        if "purity" in case:
            assert model.class_counts_.max(axis=1).sum() == case["purity"]
        if "reassigned" in case:
            assert [each["moved"] for each in model.history_] == case["reassigned"]
            assert [each["n_clusters"] for each in model.history_] == case["clusters"]
        if "test_correct" in case:
            assert np.sum(model.predict(X[n:]) == y[n:]) == case["test_correct"]
        n_checked += 1
    assert n_checked == 23


def test_the_encoder_gives_the_original_bits(datasets, folder):
    table, classes = bitlore.read_categories(folder / "mushrooms_onehot.csv.gz").split(0)
    assert np.array_equal(np.asarray(table, np.uint8), datasets["mushrooms"][0])
    assert np.array_equal(classes, datasets["mushrooms"][1])


def test_mushrooms_with_default_settings(datasets):
    X, y = datasets["mushrooms"]
    model = bitlore.ART1Classifier().fit(X[:N_TRAIN], y[:N_TRAIN])
    assert (model.n_clusters_, model.score(X[N_TRAIN:], y[N_TRAIN:])) == (17, 1)
