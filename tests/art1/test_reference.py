"""Label for label against the original program, an independent C program and artlib."""

import bitlore
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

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
        model.set_params(match_tracking=False)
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


def test_mushrooms_with_the_original_settings(datasets):
    X, y = datasets["mushrooms"]
    model = bitlore.ART1Classifier(match_tracking=False).fit(X[:N_TRAIN], y[:N_TRAIN])
    assert (model.n_clusters_, model.score(X[N_TRAIN:], y[N_TRAIN:])) == (17, 1)


def test_soybean_with_default_settings(datasets):
    X, y = datasets["soybean"]
    is_test = np.arange(len(y)) % 4 == 0
    model = bitlore.ART1Classifier().fit(X[~is_test], y[~is_test])
    assert model.score(X[is_test], y[is_test]) > 0.85


def test_two_merged_clusters_of_the_votes_are_the_parties(folder):
    table, parties = bitlore.read_data(folder / "house-votes-84.data").split("Class")
    assert adjusted_rand_score(parties, bitlore.ART1(n_clusters=2).fit_predict(table)) > 0.56
