import multiprocessing
import pickle
import sys
from pathlib import Path

import bitlore
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from bitlore import BitloreError, BTNClassifier, InputError
from bitlore._base import running
from bitlore.btn import PRESETS
from scipy import sparse
from scipy.special import logit
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

# Most of these runs are too short to learn.
pytestmark = pytest.mark.filterwarnings("ignore:the network does no better")


def quick(epochs=3, **parameters):
    return BTNClassifier(epochs, "cpu", **{"random_state": 0} | parameters)


@pytest.fixture(scope="module")
def trained(digits):
    return BTNClassifier(random_state=0, n_threads=1).fit(digits[0], digits[2])


def test_digits_as_images_and_as_rows(digits, trained):
    X, test_X, y, test_y = digits
    assert trained.score(test_X, test_y) >= 0.95
    on_rows = quick(30).fit(X.reshape(-1, 64), y)
    assert on_rows.score(test_X.reshape(-1, 64), test_y) >= 0.95


def test_missing_values_work_by_default_thanks_to_masking(digits, trained):
    X, test_X, y, test_y = digits
    holed = np.where(np.random.default_rng(0).random(test_X.shape) < 0.5, np.nan, test_X / 16)
    unmasked = quick(20, masking=0).fit(X, y)
    assert trained.score(holed, test_y) >= max(0.85, unmasked.score(holed, test_y) + 0.05)
    masked = np.ma.masked_array(test_X, np.isnan(holed))
    assert trained.predict_proba(masked) == pytest.approx(trained.predict_proba(holed), abs=1e-4)


def test_probabilities_are_calibrated(digits, trained):
    _, X, _, y = digits
    p, own = trained.predict_proba(X), trained.network_proba(X)
    assert p == pytest.approx(own**trained.beta_ / (own**trained.beta_).sum(1, keepdims=True))
    # Both the test rows and the fewer rows that set the exponent are samples.
    accuracy, n_held_out = p.max(1).mean(), len(digits[0]) // 10
    error = np.sqrt(accuracy * (1 - accuracy) * (1 / len(y) + 1 / n_held_out))
    assert accuracy == pytest.approx(trained.score(X, y), abs=2 * error)
    assert log_loss(y, p) < 0.2 < log_loss(y, own / own.sum(1, keepdims=True))


def test_calibration_holds_with_most_values_missing(digits, trained):
    X, y = np.tile(digits[1], (4, 1, 1)) / 16, np.tile(digits[3], 4)
    X[np.random.default_rng(0).random(X.shape) < 0.7] = np.nan
    assert trained.predict_proba(X).max(1).mean() == pytest.approx(trained.score(X, y), abs=0.05)


def test_a_few_rows_never_give_certainty():
    X = [[0], [0], [1], [1]]
    assert 0.7 < quick(50).fit(X, list("aabb")).predict_proba(X).max() < 0.95


def test_the_factor_graph_gives_the_networks_probabilities(digits, trained):
    x = digits[1][0] / 16
    x[2:4] = np.nan
    marginals = bitlore.Inference(trained.to_factor_graph(x)).marginals()
    assert marginals["class"] == pytest.approx(trained.network_proba([x])[0], abs=1e-5)


def test_influence_is_the_change_when_a_value_goes_missing(digits, trained):
    x = digits[1][1] / 16
    holed = np.where(np.eye(65, 64, -1, bool).reshape(65, 8, 8), np.nan, x)
    powers = trained.network_proba(holed) ** trained.beta_
    odds = logit(powers[:, trained.predict([x])[0]] / powers.sum(1))
    assert trained.influence(x).ravel() == pytest.approx(odds[0] - odds[1:], abs=1e-3)


def test_seeds_repeat_and_leave_global_generators_alone(table):
    state = torch.get_rng_state()
    torch.set_num_threads(2)
    fits = [
        quick(random_state=seed, n_threads=n).fit(*table) for seed, n in [(1, 1), (1, 2), (2, 1)]
    ]
    first, again, other = (fit.predict_proba(table[0]) for fit in fits)
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.get_rng_state().equal(state)
    assert torch.get_num_threads() == 2


def test_every_kind_of_table_gives_the_same_model(table):
    whole, y = (table[0] * 4).round().astype(np.int64), table[1]
    expected = quick().fit(whole / 4, y).predict_proba(whole / 4)
    names = list("abcde")
    for X in (
        whole,
        whole.astype(np.uint8)[:, ::-1].copy()[:, ::-1],
        np.asfortranarray(whole, ">u2"),
        whole.tolist(),
        whole * 1.0,
        torch.tensor(whole),
        sparse.csr_array(whole),
        pd.DataFrame(whole, columns=names, dtype="Int64"),
        pl.DataFrame(whole, names),
    ):
        assert np.array_equal(quick().fit(X, y).predict_proba(X), expected)
    expected = quick(scale="shared").fit(whole, y).predict_proba(whole)
    assert np.array_equal(quick(scale=4).fit(whole * 1.0, y).predict_proba(whole), expected)
    moved = whole * [1, 2, 4, 8, 16] - 7.0
    assert np.array_equal(quick(scale="columns").fit(moved, y).predict_proba(moved), expected)


def test_the_scale_of_training_holds_for_floats_and_gaps(table, digits, trained):
    whole, y = (table[0] * 4).round().astype(np.int64), table[1]
    gappy = np.where(np.eye(*whole.shape), np.nan, whole)
    model, fixed = quick(scale="shared").fit(gappy, y), quick(scale=4).fit(gappy, y)
    for row in ([1, 0, 1, 0, 0], [1.0, 0, 1, 0, 0], [1, 0, np.nan, 0, 0], [2.5, 0, 1, 0, 0]):
        assert np.array_equal(model.predict_proba([row]), fixed.predict_proba([row]))
    with pytest.warns(bitlore.InputWarning, match="divided by 4"):
        assert np.array_equal(model.predict_proba(whole / 4), fixed.predict_proba(whole / 4))
    for images in (digits[1] * 1.0, digits[1] / 16):
        assert np.array_equal(trained.predict_proba(images), trained.predict_proba(digits[1]))


def test_frames_keep_their_names_and_their_gaps(table):
    frame = pd.DataFrame((table[0] * 4).round(), columns=list("abcde")).astype("Int64")
    frame.iloc[0, 1] = pd.NA
    model = quick().fit(frame, table[1])
    as_floats = frame.to_numpy(float, na_value=np.nan)
    assert np.array_equal(model.predict_proba(frame), model.predict_proba(as_floats))
    graph = model.to_factor_graph(frame.iloc[0])
    assert graph == model.to_factor_graph(as_floats[0])
    assert (graph.names[:5], graph.states[-1]) == (tuple("abcde"), ("down", "up"))
    assert np.array_equal(model.predict_proba(frame[list("bacde")]), model.predict_proba(frame))
    with pytest.raises(InputError, match="'z' stands where training had 'a'"):
        model.predict(frame.rename(columns={"a": "z"}))


def test_shifts_and_flips_teach_what_the_data_never_shows():
    X = np.zeros((200, 5, 7))
    X[::2, 1:3, 1] = X[1::2, 2, 1:3] = 1
    y, unseen = np.arange(200) % 2, np.roll(X[:, :, ::-1], 1, axis=1)
    plain, varied = (quick(40, masking=0, shift=int(on), flip=on).fit(X, y) for on in (False, True))
    assert varied.predict_proba(unseen)[np.arange(200), y].min() > 0.9
    assert plain.predict_proba(unseen)[np.arange(200), y].min() < 0.9


def test_images_with_channels_are_told_apart_by_colour(tmp_path):
    random, y = np.random.default_rng(0), np.arange(150) % 3
    X = random.normal(size=(150, 3, 3, 4)) + 2 * np.eye(3)[y, :, None, None]
    model = quick(25, shift=1, flip=True).fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.9
    model.save(tmp_path / "model")
    model, x = bitlore.load(tmp_path / "model"), X[100]
    marginals = bitlore.Inference(model.to_factor_graph(x)).marginals()
    assert marginals["class"] == pytest.approx(model.network_proba([x])[0], abs=1e-5)
    assert model.influence(x).shape == x.shape
    assert model.plot_influence(x).axes[0].images[0].get_array().shape == (3, 4)


def test_only_large_images_in_long_runs_are_shifted_by_default():
    X, y = np.random.default_rng(0).random((4, 16, 16)), [0, 1, 0, 1]
    for epochs, images, shift in [(5, X, 1), (4, X, 0), (5, X[:, 1:], 0)]:
        fits = [quick(epochs, chi=2, shift=each).fit(images, y) for each in ("auto", shift)]
        assert fits[0].history_ == fits[1].history_


@pytest.mark.parametrize("preset", PRESETS)
def test_presets_learn_and_keep_unit_fibres(digits, preset):
    settings = PRESETS[preset] | {"epochs": 8, "batch_size": 100, "learning_rate": 0.05}
    model = quick(**settings).fit(digits[0], digits[2])
    assert model.history_["loss"][-1] < model.history_["loss"][0]
    for weights in model.network_.parameters():
        assert (weights.square().sum(-1) - 1).abs().max() < 1e-5


def test_the_bar_shows_loss_and_accuracy(table, capsys, monkeypatch):
    monkeypatch.setattr(running, "_SECONDS_BEFORE_BAR", 0)
    model = quick(1, progress=True).fit(*table)
    loss, accuracy = model.history_["loss"][0], model.history_["accuracy"][0]
    assert f"epoch 1/1, loss {loss:.3f}, accuracy {accuracy:.1%}, 100%" in capsys.readouterr().err


def stop_in(epoch):
    def watch(stage, fraction):
        if stage.startswith(f"epoch {epoch}/"):
            raise KeyboardInterrupt

    return watch


@pytest.mark.parametrize("optimizer", ["adam", "rotation"])
def test_a_resumed_run_equals_an_unbroken_one(table, tmp_path, optimizer):
    settings, seen = {"optimizer": optimizer, "checkpoint": tmp_path / "run"}, []
    with pytest.raises(KeyboardInterrupt):
        quick(5, progress=stop_in(3), **settings).fit(*table)
    assert len(bitlore.load(tmp_path / "run").history_["loss"]) == 2
    resumed = quick(5, random_state=None, progress=lambda *step: seen.append(step), **settings)
    resumed, unbroken = resumed.fit(*table), quick(5, optimizer=optimizer).fit(*table)
    assert [stage[:9] for stage, _ in seen] == ["epoch 3/5", "epoch 4/5", "epoch 5/5"]
    assert resumed.history_ == unbroken.history_
    assert np.array_equal(resumed.predict_proba(table[0]), unbroken.predict_proba(table[0]))
    assert len(quick(7, **settings).fit(*table).history_["loss"]) == 7


def test_no_other_file_is_taken_for_the_checkpoint(table, tmp_path):
    (X, y), run = table, tmp_path / "run"
    quick(checkpoint=run).fit(X, y).save(tmp_path / "model")
    (tmp_path / "notes").write_text("keep me")
    before = [path.read_bytes() for path in sorted(tmp_path.iterdir())]
    for model, labels, message in [
        (quick(checkpoint=run, d=3), y, "run with d=4"),
        (quick(2, checkpoint=run), y, "epochs=3"),
        (quick(checkpoint=run, random_state=1), y, "random_state=0"),
        (quick(checkpoint=run), y[::-1], "other data"),
        (quick(checkpoint=tmp_path / "model"), y, "not a checkpoint"),
        (quick(checkpoint=tmp_path / "notes"), y, "no checkpoint"),
    ]:
        with pytest.raises(InputError, match=message):
            model.fit(X, labels)
    assert before == [path.read_bytes() for path in sorted(tmp_path.iterdir())]


def test_a_nan_loss_is_an_error_that_spares_the_checkpoint(table, tmp_path, monkeypatch):
    model = quick().fit(*table)
    before = model.predict_proba(table[0])
    with pytest.raises(BitloreError, match=r"NaN in epoch 1.*learning_rate"):
        model.set_params(learning_rate=1e20).fit(*table)
    assert np.array_equal(model.predict_proba(table[0]), before)

    def poison(stage, fraction):
        if stage.startswith("epoch 2/"):
            monkeypatch.setattr("bitlore.btn.train.step.log_of", lambda p: p * np.nan)

    with pytest.raises(BitloreError, match=r"NaN in epoch 3.*2 epochs are safe in"):
        quick(checkpoint=tmp_path / "run", progress=poison).fit(*table)
    assert np.isfinite(bitlore.load(tmp_path / "run").predict_proba(table[0])).all()


def test_a_model_comes_back_whole(table, tmp_path):
    frame, y = pd.DataFrame(table[0], columns=list("abcdé")), table[1].astype(object)
    model = quick(chi=(3, 4), scale="columns").fit(frame, y)
    model.save(tmp_path / "model")
    for copy in (bitlore.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (copy.get_params(), copy.history_) == (model.get_params(), model.history_)
        assert copy.feature_names_in_.tolist() == list("abcdé")
        assert np.array_equal(copy.predict_proba(frame), model.predict_proba(frame))
        assert np.array_equal(copy.predict(frame), model.predict(frame))
    model.set_params(device="cuda:7").save(tmp_path / "model")
    assert bitlore.load(tmp_path / "model").score(frame, y) > 0.5


def test_files_of_format_1_keep_opening(tmp_path):
    saved = Path(__file__).parent.parent / "saved"
    X, y = [[0, 0, 1], [0, 2, 1], [2, 0, 0], [2, 2, 0]], ["no", "yes", "yes", "no"]
    model = bitlore.load(saved / "btn-1.bitlore")
    assert model.predict(X).tolist() == y
    (tmp_path / "run").write_bytes((saved / "btn-checkpoint-1.bitlore").read_bytes())
    given = {name: getattr(model, name) for name in ("d", "chi", "random_state")}
    resumed = BTNClassifier(61, checkpoint=tmp_path / "run", **given).fit(X, y)
    assert resumed.predict(X).tolist() == y
    assert resumed.history_["loss"][:60] == bitlore.load(saved / "btn-1.bitlore").history_["loss"]


@pytest.mark.parametrize(
    ("X", "y", "parameters", "message"),
    [
        ([[0.5, np.nan], [0.2, 1.5]], [0, 1], {"scale": 1}, r"row 1, column 1 holds 1.5.*\[0, 1\]"),
        ([[[0, 3]], [[-1, 2]]], [0, 1], {"scale": 3}, r"image 1, pixel \(0, 0\) holds -1"),
        ([[0.5], [np.inf]], [0, 1], {"scale": "columns"}, "must be finite"),
        ([0.5, 0.2], [0, 1], {}, "must be shaped"),
        (np.zeros((2, 8, 8, 3)), [0, 1], {}, "channels last"),
        (np.zeros((2, 2, 2)), [0, 1], {"scale": "quantiles"}, "needs X shaped"),
        ([[0], [1]], [0, 1], {"class_weight": "equal"}, "class_weight must be"),
        ([[0], [1]], [0, 1], {"class_weight": {0: -1}}, "from 0 up"),
        ([[0], [1]], [0, 1], {"class_weight": {0: 0}}, "all but one class"),
        ([[0], [1]], [0, 1], {"class_weight": {"0": 2}}, "not in class_weight"),
        ([[0, 1], [1]], [0, 1], {}, "row 1 has 1 columns"),
        ([[0.5], ["b"]], [0, 1], {}, "row 1, column 0 holds 'b', which is not a number"),
        ([[0], [1]], [0, 1, 1], {}, "2 rows, but y has 3"),
        ([[0], [1]], [1, 1], {}, "one class"),
        ([[0], [1]], ["a", None], {}, "none may be missing"),
        ([[0], [1]], [0.5, 0.7], {}, "continuous"),
        ([[0], [1]], [0, 1], {"network": "btn1"}, "needs X shaped"),
        ([[0], [1]], [0, 1], {"flip": True}, "need X shaped"),
        ([[0], [1]], [0, 1], {"epochs": 0}, "epochs must be"),
        ([[0], [1]], [0, 1], {"validation_fraction": 1}, "validation_fraction must be"),
        ([[0], [1]], [0, 1], {"random_state": -1}, "random_state must be"),
    ],
)
def test_bad_training_input(X, y, parameters, message):
    with pytest.raises(InputError, match=message):
        quick(**parameters).fit(X, y)


def test_bad_input_to_a_trained_model(digits, trained):
    for X, message in [
        (digits[1].reshape(-1, 64), r"shaped \(n, 8, 8\)"),
        (digits[1] * 15, r"must lie in \[0, 16\]"),
        (digits[1] * 1.5, r"must lie in \[0, 16\]"),
    ]:
        with pytest.raises(InputError, match=message):
            trained.predict(X)
    with pytest.raises(InputError, match="one input"):
        trained.to_factor_graph(digits[1][:2])


@parametrize_with_checks(
    [quick(10, chi=4)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "repeated rows fall into other batches"
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_child_fits_loads_and_calls_a_network(tmp_path):
    X, y = np.random.default_rng(0).random((8, 16, 16)), np.arange(8) % 2

    def work():
        quick(1).fit(X, y).save(tmp_path / "model")
        bitlore.load(tmp_path / "model").network_(torch.rand(200, 16, 16)).sum().backward()

    # This starts torch's threads, which the child then lacks.
    torch.set_num_threads(2)
    work()
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
