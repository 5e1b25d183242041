import pickle

import bitlore
import numpy as np
import pandas as pd
import polars as pl
import pytest
from bitlore import BTNClassifier, InputError, InputWarning
from scipy.special import logit
from sklearn.datasets import load_diabetes
from sklearn.metrics import recall_score, roc_auc_score

SHORT_RUNS = pytest.mark.filterwarnings("ignore:the network does no better")


def quick(epochs=15, **parameters):
    return BTNClassifier(epochs, "cpu", 0, **parameters)


@pytest.fixture(scope="module")
def people():
    """The class is an age over 50 or one of two jobs, and the other columns are noise."""
    random, n = np.random.default_rng(0), 600
    frame = pd.DataFrame(
        {
            "income": random.lognormal(10, 2, n),
            "age": random.integers(18, 90, n),
            "pet": random.choice(["cat", "dog", None], n),
            "debt": random.normal(0, 1e-4, n),
            "job": random.choice(list("abcdefg"), n),
        }
    )
    return frame, ((frame.age > 50) | frame.job.isin(["b", "f"])).to_numpy()


@pytest.fixture(scope="module")
def model(people):
    return quick(30).fit(people[0][:400], people[1][:400])


def test_mixed_units_words_and_gaps_need_no_preparation(people, model):
    assert model.score(people[0][400:], people[1][400:]) > 0.93
    assert {at: sorted(words) for at, words in model.categories_.items()} == {
        2: ["cat", "dog"],
        4: list("abcdefg"),
    }


def test_every_kind_of_table_and_a_saved_model_agree(people, model, tmp_path):
    frame, expected = people[0], model.predict_proba(people[0])
    cells = frame.astype(object).where(frame.notna(), None)
    frame.to_csv(tmp_path / "people.csv", index=False, na_rep="?")
    for X in (
        cells.to_numpy().tolist(),
        frame.iloc[:, ::-1].astype({"job": "category"}),
        pl.DataFrame(cells.to_dict("list")),
        bitlore.read_data(tmp_path / "people.csv"),
        bitlore.read_categories(tmp_path / "people.csv"),
    ):
        assert model.predict_proba(X) == pytest.approx(expected, abs=1e-5)
    model.save(tmp_path / "model")
    for copy in (bitlore.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict_proba(frame), expected)
    assert model.predict_proba(frame[7:8]) == pytest.approx(expected[7:8], abs=1e-4)


def test_an_unseen_word_is_missing_and_a_word_is_no_number(people, model):
    unseen, gaps = (model.predict_proba(people[0].assign(job=job)) for job in ("z", np.nan))
    assert np.array_equal(unseen, gaps)
    with pytest.raises(InputError, match=r"\('age'\) holds 'old'"):
        model.predict(people[0].assign(age="old"))


def test_an_input_without_values_gets_the_classes_shares(people, model):
    share = people[1][:400].mean()
    assert model.predict_proba([[None] * 5])[0] == pytest.approx([1 - share, share], abs=1e-4)
    assert model.predict([[np.nan] * 5]).tolist() == [share > 0.5]


def test_explanations_are_in_the_users_columns(people, model):
    x = [2e4, 30, "cat", 0.0, "f"]
    rows = [x, *([*x[:at], None, *x[at + 1 :]] for at in range(5))]
    powers = model.network_proba(rows) ** model.beta_
    odds = logit(powers[:, 1] / powers.sum(1))
    assert model.network_.features.order.tolist() != [*range(5)]
    assert model.influence(x) == pytest.approx(odds[0] - odds[1:], abs=1e-2)
    assert model.influence(x).argmax() == 4
    graph = model.to_factor_graph(x)
    assert graph.names[:5] == tuple(people[0].columns)
    marginals = bitlore.Inference(graph).marginals()
    assert marginals["class"] == pytest.approx(model.network_proba([x])[0], abs=1e-5)
    unknown = bitlore.Inference(model.to_factor_graph(rows[5]))
    assert unknown.marginals({"job": "f"})["class"] == pytest.approx(marginals["class"], abs=1e-5)


@SHORT_RUNS
def test_declared_codes_are_categories_and_too_many_get_a_warning():
    frame = pd.DataFrame({"code": pd.Categorical(np.arange(70) % 3), "n": np.arange(70)})
    assert quick(1).fit(frame, frame.n % 2).categories_ == {0: ["0", "1", "2"]}
    with pytest.warns(InputWarning, match="'id' has 70 categories"):
        quick(1).fit(frame.assign(id=[f"p{n}" for n in frame.n]), frame.n % 2)


@pytest.mark.parametrize("n_columns", [11, 16, 21])
def test_far_columns_that_decide_together_are_joined_first(n_columns):
    X = np.random.default_rng(0).normal(size=(500, n_columns))
    y = (X[:, 1] > 0) ^ (X[:, -1] > 0)
    model = quick().fit(X[:400], y[:400])
    first, second = model.network_.features.order.argsort()[[1, -1]] // 2
    assert first == second
    assert model.score(X[400:], y[400:]) > 0.75


def test_small_data_stops_early_and_resumes_with_the_same_epochs(tmp_path):
    X, progress = load_diabetes(return_X_y=True)
    y, settings = progress > np.median(progress), {"checkpoint": tmp_path / "run"}
    model = quick("auto", **settings).fit(X[:300], y[:300])
    assert len(model.history_["loss"]) < 100
    assert roc_auc_score(y[300:], model.predict_proba(X[300:])[:, 1]) > 0.8
    assert BTNClassifier(**settings).fit(X[:300], y[:300]).history_ == model.history_


@pytest.mark.parametrize("epochs", ["auto", 5])
def test_pure_noise_gets_a_warning_and_no_confidence(epochs):
    X, y = np.random.default_rng(0).normal(size=(600, 6)), np.arange(300) % 3 == 0
    with pytest.warns(InputWarning, match="no better than the commonest class"):
        model = quick(epochs).fit(X[:300], y)
    assert model.predict_proba(X[300:]).max(1).mean() < 0.75


@SHORT_RUNS
def test_weights_find_a_rare_class(tmp_path):
    random, y = np.random.default_rng(0), (np.arange(2000) % 10 == 0) * 1
    X = random.normal(size=(2000, 2)) + 0.8 * y[:, None]
    plain, balanced, by_class, by_row = (
        quick(5, class_weight=classes).fit(X[:1000], y[:1000], rows)
        for classes, rows in [
            (None, None),
            ("balanced", None),
            ({1: 9}, None),
            (None, 1 + 8 * y[:1000]),
        ]
    )
    recalls = [recall_score(y[1000:], each.predict(X[1000:])) for each in (plain, balanced)]
    assert recalls[0] < 0.35 < 0.6 < recalls[1]
    for other in (by_class, by_row):
        assert other.predict_proba(X) == pytest.approx(balanced.predict_proba(X), abs=1e-3)
    assert balanced.predict_proba([[np.nan] * 2])[0] == pytest.approx([0.5, 0.5], abs=1e-4)
    by_class.save(tmp_path / "model")
    assert bitlore.load(tmp_path / "model").class_weight == {1: 9}


@SHORT_RUNS
def test_rows_without_weight_are_left_out(table):
    (X, y), is_kept = table, np.arange(200) < 150
    weighted, cut = quick(2).fit(X, y, is_kept), quick(2).fit(X[:150], y[:150])
    assert np.array_equal(weighted.predict_proba(X), cut.predict_proba(X))
