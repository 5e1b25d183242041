import pickle
import signal
import threading

import bitlore
import numpy as np
import pandas as pd
import pytest
from bitlore import InputError, InputWarning, assess_mcm, best_mcm
from bitlore.mcm.resampling import Design, positions_in
from scipy import sparse

# What a copy with 10% errors says about a fair coin, in nats.
INFORMATION = np.log(2) + 0.1 * np.log(0.1) + 0.9 * np.log(0.9)


def planted(n_rows=2000, seed=0):
    """Fair coins, of which 1 copies 0 and 3 copies 2, with 10% errors."""
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(n_rows, 6))
    X[:, [1, 3]] = X[:, [0, 2]] ^ (rng.random((n_rows, 2)) < 0.1)
    return X


def cells(n_trials=40, length=100):
    """Cells 0 to 2 follow one stimulus, each by itself, and 4 copies 3 within the trial."""
    rng = np.random.default_rng(0)
    rates = np.tile(np.where(rng.random(length) < 0.3, 0.8, 0.05), n_trials)
    return np.c_[rng.random((len(rates), 3)) < rates[:, None], planted(len(rates))[:, :2]]


@pytest.mark.parametrize(("shape", "n_states"), [((60, 25), 2), ((30, 40), 2), ((200, 8), 6)])
def test_noise_has_no_groups_in_any_resample(shape, n_states):
    X = np.random.default_rng(1).integers(n_states, size=shape)
    report = assess_mcm(X, seed=0)
    assert (report.model.groups, len(report.support)) == ((), 0)
    assert (report.together - np.eye(shape[1])).max() <= 0.1
    assert abs(report.held_out_gain) < 0.02
    assert report.shuffled_gain == 0
    assert report.summary().startswith("No groups")


def test_groups_that_the_uniform_prior_finds_in_noise_fail_every_check():
    X = np.random.default_rng(0).integers(2, size=(100, 22))
    report = assess_mcm(X, seed=0, prior="uniform", n_resamples=5, method="greedy")
    assert report.model.groups
    assert report.held_out_gain < -2 * report.held_out_error
    assert report.shuffled_gain > 0.7 * report.gain
    assert report.summary().endswith("may be noise.")


@pytest.mark.parametrize("basis", ["auto", "original", "best"])
def test_planted_groups_are_sure_and_gain_their_information(basis):
    report = assess_mcm(X := planted(), seed=0, basis=basis)
    assert report.model == best_mcm(X, basis)
    assert (report.model.groups, report.support.tolist()) == (((0, 1), (2, 3)), [1, 1])
    owners = np.array([0, 0, 1, 1, 2, 3])
    assert np.array_equal(report.together, owners == owners[:, None])
    assert report.held_out_gain == pytest.approx(2 * INFORMATION, abs=3 * report.held_out_error)
    # Each pair's gain in a row is ln 1.8 or ln 0.2.
    assert report.held_out_error == pytest.approx(0.3 * np.log(9) * np.sqrt(2 / 2000), rel=0.1)
    assert report.shuffled_gain == 0


def test_groups_in_a_basis_of_sums_modulo_three():
    X = np.random.default_rng(0).integers(3, size=(300, 6))
    X[:, 2], X[:, 5] = (X[:, 0] + 2 * X[:, 1]) % 3, (X[:, 3] + X[:, 4]) % 3
    report = assess_mcm(X, seed=0, n_resamples=5, basis="best", n_states=3)
    assert (report.support.tolist(), report.shuffled_gains.tolist()) == ([1, 1], [0, 0])
    assert report.held_out_gain == pytest.approx(2 * np.log(3), abs=0.02)


def test_support_is_the_mean_of_together_and_a_weak_group_has_less():
    X = planted(400)
    X[:, 5] = X[:, 4] ^ (np.arange(400) < 140)
    report = assess_mcm(X, seed=0, basis="original")
    for group, support in zip(report.model.groups, report.support, strict=True):
        inside = report.together[np.ix_(group, group)][np.triu_indices(len(group), 1)]
        assert support == pytest.approx(inside.mean())
    assert 0 < report.together[4, 5] < 1


def test_shuffling_across_trials_leaves_what_the_stimulus_explains():
    report = assess_mcm(X := cells(), 100, 0, basis="original")
    assert (report.model.groups, report.n_blocks) == (((0, 1, 2), (3, 4)), 40)
    driven = report.model.gains[0] / len(X)
    assert report.shuffled_gains == pytest.approx([driven, 0], rel=0.1)
    assert report.shuffled_gain == pytest.approx(driven, rel=0.1)
    assert assess_mcm(X, seed=0, basis="original").shuffled_gain == 0


def test_blocks_may_be_a_length_labels_or_a_column():
    frame, labels = pd.DataFrame(cells(12, 50)), np.repeat(list("abcdefghijkl"), 50)
    report = assess_mcm(frame, 50, 0)
    assert assess_mcm(frame, labels, 0) == report
    assert assess_mcm(frame.assign(t=labels), "t", 0).summary() == report.summary()
    with pytest.warns(InputWarning, match="only 10 of 59 rows"):
        assess_mcm(frame, 59)
    with pytest.warns(InputWarning, match="only 2 blocks"):
        assert assess_mcm(frame, 300).support.min() > 0


def test_whole_blocks_are_held_out():
    X = np.repeat(np.random.default_rng(0).integers(2, size=(30, 8)), 20, axis=0)
    assert assess_mcm(X, seed=0).held_out_gain > 1
    assert assess_mcm(X, 20, 0).held_out_gain < 0


@pytest.mark.parametrize("lengths", [[5] * 6, [5, 3, 7, 5, 2, 5]])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_shuffle_keeps_each_cell_at_its_position(lengths, is_sparse):
    trials = np.random.default_rng(0).permutation(np.repeat(np.arange(6), lengths))
    positions, n = positions_in(trials), len(trials)
    X = np.repeat((10 * positions + trials + 1)[:, None], 4, axis=1)
    table = bitlore.Dataset.of_array(sparse.csr_array(X) if is_sparse else X, None)
    design = Design(table, np.arange(n), np.ones(n), np.ones(n, int), trials, positions)
    rows = np.asarray(design.shuffled(np.random.default_rng(0))[0])
    assert (np.ptp(rows // 10, axis=1) == 0).all()
    assert (np.sort(rows, axis=0) == np.sort(X[positions < 5], axis=0)).all()
    if len({*lengths}) == 1:
        assert all(len({*row}) == 4 for row in rows)


def test_counted_rows_are_split_like_the_rows_that_they_stand_for():
    distinct, counts = np.unique(X := planted(), axis=0, return_counts=True)
    plain, report = assess_mcm(X, seed=0), assess_mcm(distinct, seed=0, weights=counts)
    assert np.array_equal(report.together, plain.together)
    assert report.held_out_gain == pytest.approx(plain.held_out_gain, abs=0.01)
    assert report.held_out_error == pytest.approx(plain.held_out_error, rel=0.05)
    assert report.shuffled_gain == 0
    huge = assess_mcm(distinct[:, :2], seed=0, weights=counts * 10**9, n_resamples=5)
    assert huge.held_out_gain == pytest.approx(huge.gain, abs=1e-4)


def test_survey_weights_have_no_scale_and_rows_of_weight_0_no_say():
    weights = np.random.default_rng(0).uniform(1, 3, 2000)
    small, large = (assess_mcm(planted(), seed=0, survey_weights=k * weights) for k in (1, 4096))
    assert small == large
    padded = np.r_[planted(), np.ones((500, 6), int)]
    same = assess_mcm(padded, seed=0, survey_weights=np.r_[weights, np.zeros(500)])
    assert same.held_out_gain == pytest.approx(small.held_out_gain)


def test_gaps_and_states_that_only_held_out_rows_show():
    frame = pd.DataFrame(np.array(["no", "yes"], object)[planted()], columns=list("abcdef"))
    frame.loc[:999, ["b", "e", "f"]] = None
    frame.loc[1500, "a"] = "perhaps"
    report = assess_mcm(frame, seed=0)
    assert report.model.named_groups == (("a", "b"), ("c", "d"))
    assert (report.support.min(), report.together[4, 5]) == (1, 0)
    assert report.held_out_gain == pytest.approx(1.5 * INFORMATION, abs=0.05)
    assert isinstance(report.model.sample(1), pd.DataFrame)
    assert assess_mcm(frame, seed=0, missing="state").together[4, 5] == 1


def test_a_seed_fixes_the_result_for_any_threads_and_kind_of_table():
    X = planted(200)
    report = assess_mcm(X, seed=3, n_threads=1)
    assert assess_mcm(X, seed=3, n_threads=4) == report != assess_mcm(X, seed=4)
    assert assess_mcm(sparse.coo_array(X), seed=3).held_out_gain == report.held_out_gain


def test_a_report_comes_back_whole(tmp_path):
    report = assess_mcm(cells(12, 50), 50, 0)
    report.save(tmp_path / "report")
    for copy in (bitlore.load(tmp_path / "report"), pickle.loads(pickle.dumps(report))):
        assert (copy, copy.summary()) == (report, report.summary())
        assert np.array_equal(copy.together, report.together)


def test_progress_rises_and_ctrl_c_leaves_no_thread():
    seen, before = [], threading.active_count()

    def watch(stage, fraction):
        seen.append(fraction)
        if fraction > 0.002:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        assess_mcm(planted(200), n_resamples=2000, progress=watch)
    assert seen == sorted(seen)
    assert threading.active_count() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blocks": 0}, "blocks must be a whole number"),
        ({"blocks": 2.5}, "blocks must be a label for each row"),
        ({"blocks": [0, 1]}, "2 labels in blocks for 20 rows"),
        ({"blocks": [0] * 10 + [None] + [1] * 9}, "block of row 10 is missing"),
        ({"blocks": "trial"}, "no single column 'trial'"),
        ({"blocks": 20}, "at least 2 blocks"),
        ({"n_resamples": 4}, "at least 5"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        assess_mcm(planted(20), **options)
