import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bitlore
import numpy as np
import pandas as pd
import pytest
from bitlore import ART1, ART1Classifier, InputError, sweep_vigilance
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

SAVED = Path(__file__).parent.parent / "saved"
ROWS = [[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 0, 0], [0, 0, 0, 1], [1, 1, 0, 0]]
CLASSES = ["a", "b", "b", "b", "a"]
GREYS, DIGITS = load_digits(return_X_y=True)
PIXELS = GREYS > 7


@parametrize_with_checks(
    [
        ART1(binarize=0.0),
        ART1Classifier(binarize=0.0),
        ART1Classifier(binarize=0.5, match_tracking=False),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_small_case_by_hand():
    model = ART1Classifier(match_tracking=False, smoothing=0).fit(ROWS, CLASSES)
    assert model.labels_.tolist() == [0, 0, -1, 1, 0]
    assert model.cluster_centers_.tolist() == [[1, 1, 0, 0], [0, 0, 0, 1]]
    assert (model.n_empty_rows_, model.cluster_sizes_.tolist()) == (1, [3, 1])
    assert model.history_ == [
        {"moved": 4, "fluctuation": 1, "n_clusters": 2},
        {"moved": 0, "fluctuation": 0, "n_clusters": 2},
    ]
    unseen = [[0, 1, 1, 0], [0, 0, 1, 0], [0, 0, 0, 0]]
    assert model.predict_clusters(unseen).tolist() == [0, 0, -1]
    assert model.predict_clusters(unseen, reject=True).tolist() == [-1, -1, -1]
    assert model.predict_proba(unseen).tolist() == [[2 / 3, 1 / 3], [2 / 3, 1 / 3], [0.4, 0.6]]
    model.set_params(smoothing=1)
    assert model.predict_proba(unseen)[1:].tolist() == [[2.5 / 4, 1.5 / 4], [2.5 / 6, 3.5 / 6]]


@pytest.mark.parametrize("vigilance", [0.6, np.float32(0.6)])
def test_three_of_five_pass_a_vigilance_of_six_tenths(vigilance):
    rows = [[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]]
    assert ART1(vigilance, uncommitted_test=False).fit(rows).n_clusters_ == 1


def test_only_rows_of_zeros():
    model = ART1Classifier().fit(np.zeros((3, 70)), [1, 2, 2])
    assert (model.cluster_centers_.shape, model.n_empty_rows_) == ((0, 70), 3)
    assert model.predict(np.ones((1, 70))).tolist() == [2]
    assert model.partial_fit(np.ones((1, 70)), [1]).n_clusters_ == 1


@pytest.mark.parametrize("options", [{}, {"complement": True}, {"match_tracking": False}])
def test_parts_equal_one_pass(options):
    whole = ART1Classifier(0.7, max_passes=1, **options).fit(PIXELS, DIGITS)
    stream, labels = ART1Classifier(0.7, **options), []
    for part in np.split(np.arange(len(DIGITS)), [1, 4, 700]):
        labels += stream.partial_fit(PIXELS[part], DIGITS[part]).labels_.tolist()
    assert labels == whole.labels_.tolist()
    assert np.array_equal(stream.cluster_centers_, whole.cluster_centers_)
    assert np.array_equal(stream.class_counts_, whole.class_counts_)


def test_match_tracking_keeps_clusters_pure_and_settles_on_conflicts():
    model = ART1Classifier(0.1, complement=True, min_fluctuation=0, match_tracking=True)
    assert model.fit(PIXELS, DIGITS).score(PIXELS, DIGITS) == 1
    assert (np.count_nonzero(model.class_counts_, axis=1) == 1).all()
    assert model.fit([[1, 0]] * 6, [0, 1] * 3).labels_.tolist() == [0, 1] * 3


def test_the_default_tracks_and_rules_no_class_out():
    model = ART1Classifier().fit(PIXELS[::2], DIGITS[::2])
    assert model.score(PIXELS[1::2], DIGITS[1::2]) > 0.8
    shares = model.partial_fit(PIXELS[:1], [0], classes=range(11)).predict_proba(PIXELS)
    assert shares.min() > 0
    assert np.allclose(shares.sum(axis=1), 1)
    assert np.array_equal(shares.argmax(axis=1), model.predict(PIXELS))
    with pytest.raises(InputError, match="smoothing must be"):
        ART1Classifier(smoothing=-1).fit(ROWS, CLASSES)


def test_equal_rows_of_different_classes_vote_together():
    model = ART1Classifier().fit([[1, 0]] * 9 + [[0, 1]], list("abbbbbbbba"))
    assert model.predict([[1, 0], [0, 1]]).tolist() == ["b", "a"]
    assert model.predict_proba([[1, 0]]).tolist() == [[0.15, 0.85]]


def test_tracking_settles_on_noise():
    rng = np.random.default_rng(0)
    X, y = rng.random((8000, 6)) < 0.5, rng.integers(2, size=8000)
    model = ART1Classifier(min_fluctuation=0).fit(X, y)
    assert model.history_[-1]["moved"] == 0
    assert model.n_clusters_ <= 2 * 2**6
    assert np.abs(model.predict_proba(X) - 0.5).max() < 0.2


def test_every_form_of_the_data_gives_the_same_clusters():
    expected = ART1().fit(PIXELS).labels_
    with_stored_zeros = sparse.csr_array(GREYS)
    with_stored_zeros.data = (with_stored_zeros.data > 7).astype(float)
    for X in (2 * PIXELS - 1, pd.DataFrame(PIXELS), sparse.csc_matrix(PIXELS), with_stored_zeros):
        assert np.array_equal(ART1().fit_predict(X), expected)
    for X in (GREYS, GREYS.astype(np.uint8), sparse.coo_array(GREYS), pd.DataFrame(GREYS)):
        assert np.array_equal(ART1(binarize=7.5).fit_predict(X), expected)
    assert with_stored_zeros.nnz == np.count_nonzero(GREYS)


def test_a_wide_sparse_matrix_is_never_made_dense():
    n_rows, n_columns = 20_000, 200_000
    columns = np.arange(n_rows) % 5 * 40_000
    X = sparse.csr_array((np.ones(n_rows), columns, np.arange(n_rows + 1)), (n_rows, n_columns))
    tracemalloc.start()
    model = ART1(max_passes=1).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(model.labels_, np.arange(n_rows) % 5)
    assert peak < 5e6


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(OneHotEncoder(handle_unknown="ignore"), ART1Classifier())
    search = GridSearchCV(pipeline, {"art1classifier__vigilance": [0.1, 0.8]}, cv=3)
    search.fit(GREYS // 6, DIGITS)
    assert search.best_params_ == {"art1classifier__vigilance": 0.8}
    assert search.best_score_ > 0.8


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, [[0, 1], [1, 2]], "row 1, column 1 holds 2"),
        ({}, [[0, 1], [1, np.nan]], "row 1, column 1 holds nan"),
        ({}, sparse.csr_array([[0, 1], [0.5, 0]]), "row 1, column 0 holds 0.5"),
        ({}, [[0, 1], [1]], "row 1 has 1 columns"),
        ({"binarize": 0}, [[0, np.nan]], "NaN"),
        ({"binarize": -1}, sparse.eye_array(2), "dense"),
        ({"binarize": True}, ROWS, "binarize must be a number"),
        ({"vigilance": 1.5}, ROWS, "vigilance must be a number from 0 to 1, not 1.5"),
        ({"vigilance": np.nan}, ROWS, "vigilance"),
        ({"beta": 0}, ROWS, "beta must be a finite number above 0"),
        ({"n_clusters": 0}, ROWS, "n_clusters"),
        ({}, [[0, 1], [1, 2], [2, 0]], "give binarize for measurements"),
        ({"max_passes": 0}, ROWS, "max_passes"),
        ({"min_fluctuation": 5}, ROWS, "min_fluctuation must be a number from 0 to 1"),
        ({"complement": "no"}, ROWS, "complement must be True or False"),
    ],
)
def test_bad_input(options, X, message):
    with pytest.raises(InputError, match=message):
        ART1(**options).fit(X)


def test_a_refused_part_leaves_the_model_as_it_was():
    model = ART1Classifier().fit(ROWS, CLASSES)
    for X, y in [([[1, 0, 1]], ["a"]), (ROWS, ["a"]), (ROWS[:1], [7]), (ROWS[:2], ["a", None])]:
        with pytest.raises(InputError):
            model.partial_fit(X, y)
    assert model.class_counts_.tolist() == [[2, 0], [0, 1], [0, 1]]


def test_a_network_comes_back_whole_with_its_vocabulary(tmp_path):
    (tmp_path / "pets.csv").write_text("kind,coat,legs\n" + "cat,fur,4\nemu,feathers,2\n" * 3)
    table, kinds = bitlore.read_categories(tmp_path / "pets.csv").split("kind")
    model = ART1Classifier(0.6, smoothing=0).fit(table, kinds)
    model.save(tmp_path / "saved")
    earlier = [bitlore.load(SAVED / f"art1-classifier-{format}.bitlore") for format in (1, 2)]
    for copy in (bitlore.load(tmp_path / "saved"), pickle.loads(pickle.dumps(model)), *earlier):
        assert (copy.get_params(), copy.history_) == (model.get_params(), model.history_)
        assert copy.vocabulary_ == model.vocabulary_ == bitlore.load(SAVED / "vocabulary-1.bitlore")
        assert copy.predict([["feathers", 2], ["scales", 4]]).tolist() == ["emu", "cat"]
        assert copy.partial_fit([["fur", 4]], ["dog"]).class_counts_.tolist() == [
            [3, 0, 0],
            [0, 0, 3],
            [0, 1, 0],
        ]


def test_a_clusterer_of_format_1_keeps_opening():
    model = bitlore.load(SAVED / "art1-1.bitlore")
    frame = pd.DataFrame(ROWS, columns=list("abcd"))
    assert model.predict(frame).tolist() == model.labels_.tolist() == [0, 0, -1, 1, 0]
    assert model.predict(frame[list("dacb")]).tolist() == [0, 0, -1, 1, 0]
    with pytest.raises(InputError, match="'e' stands where training had 'a'"):
        model.predict(frame.rename(columns={"a": "e"}))


def test_a_sweep_equals_separate_fits():
    train, test = (PIXELS[:900], DIGITS[:900]), (PIXELS[900:], DIGITS[900:])
    sweep = sweep_vigilance(*train, [0.8, 0.3, 0.6], test=test, complement=True)
    models = [ART1Classifier(v, complement=True).fit(*train) for v in (0.8, 0.3, 0.6)]
    assert sweep.n_clusters.tolist() == [model.n_clusters_ for model in models]
    assert sweep.test_accuracy.tolist() == [model.score(*test) for model in models]
    assert sweep.accuracy[1] == np.mean(models[1].cluster_classes_[models[1].labels_] == train[1])
    clusters, accuracy = sweep.plot().axes
    assert clusters.lines[0].get_xdata().tolist() == [0.3, 0.6, 0.8]
    assert len(accuracy.lines) == 2


def test_prototypes_are_drawn_largest_first():
    model = ART1Classifier(0.9).fit(ROWS[::-1], ["$x^{", "b", "b", "b", "$x^{"])
    figure = model.plot((2, 2))
    figure.canvas.draw()
    assert figure.axes[0].get_title() == "#0 (2) $x^{"
    assert figure.axes[0].images[0].get_array().tolist() == [[1, 1], [0, 0]]
    assert model.plot().axes[0].images[0].get_array().shape == (3, 4)
    with pytest.raises(InputError, match="hold 4 cells"):
        model.plot((3, 2))


def test_tables_from_files(tmp_path):
    def read(reader, text):
        (tmp_path / "table.csv").write_text(text)
        return reader(tmp_path / "table.csv")

    model = ART1().fit(read(bitlore.read_data, "a,b\n0,1\n"))
    assert model.predict(read(bitlore.read_data, "b,a\n1,0\n"), reject=True).tolist() == [0]
    greys = read(bitlore.read_categories, "3,9\n8,2\n")
    assert ART1(binarize=5).fit(greys).cluster_centers_.tolist() == [[0, 1], [1, 0]]
    table, kinds = read(bitlore.read_categories, "cat,fur,4\nemu,NA,2\n" * 4).split(0)
    search = GridSearchCV(ART1Classifier(), {"beta": [1, 2]}, cv=2).fit(table, kinds)
    assert search.best_score_ == 1
    assert search.best_estimator_.predict([[np.nan, 7]]).tolist() == ["emu"]
    with pytest.raises(InputError, match="values that the first had not"):
        search.best_estimator_.partial_fit([["scales", 4]], ["cat"])


def test_class_counts_equal_a_plain_count_and_stay_sparse(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.random((3000, 24)) < 0.15, rng.integers(0, 2500, 3000)
    model, expected = (
        ART1Classifier(0.9, match_tracking=False, smoothing=0),
        np.zeros((3001, 2500), np.int16),
    )
    tracemalloc.start()
    for part in np.split(np.arange(3000), 3):
        np.add.at(expected, (model.partial_fit(X[part], y[part]).labels_, y[part]), 1)
    model.save(tmp_path / "model")
    model = bitlore.load(tmp_path / "model")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    counts, total = expected[: model.n_clusters_, model.classes_], expected.sum(0)[model.classes_]
    assert peak < 2 * counts.size
    assert np.array_equal(model.class_counts_, counts)
    assert np.array_equal(model.cluster_classes_, model.classes_[counts.argmax(1)])
    rows = np.vstack([counts, total])[model.predict_clusters(X[:200])]
    assert np.allclose(model.predict_proba(X[:200]), rows / rows.sum(1, keepdims=True))


def test_partial_fit_from_threads_keeps_every_row():
    parts = np.random.default_rng(0).random((12, 500, 64)) < 0.5
    model = ART1(0.9, n_threads=1)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(model.partial_fit, parts))
    assert model.cluster_sizes_.sum() == 12 * 500
