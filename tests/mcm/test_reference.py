"""Against mcmpy and MinCompSpin_Greedy."""

from functools import partial

import bitlore
import numpy as np
import pytest
from bitlore import fit_mcm

best_mcm = partial(bitlore.best_mcm, prior="uniform")
FILES = {"scotus": "SCOTUS_n9_N895_Data.dat", "shapes": "Shapes_n9_Dataset_N1e5.dat.xz"}


def as_indices(masks):
    return [[at for at, bit in enumerate(mask) if bit == "1"] for mask in masks]


@pytest.mark.parametrize("variables", ["original", "best_basis"])
@pytest.mark.parametrize("name", FILES)
def test_every_value_of_mcmpy(reference, expected, name, variables):
    X, case = bitlore.read_data(reference / FILES[name]), expected["mcmpy_small"][name]
    basis = "original" if variables == "original" else bitlore.Basis(as_indices(case["basis"]))
    values = case[variables]
    found, given = best_mcm(X, basis), fit_mcm(X, as_indices(values["partition"]), basis)
    for model in (found, given):
        assert model.log_evidence == pytest.approx(values["logE"], abs=1e-6)
        assert model.log_likelihood == pytest.approx(values["logL"], abs=1e-6)
        assert model.geometric_complexity == pytest.approx(values["c_geom"], abs=1e-6)
        assert model.parametric_complexity == pytest.approx(values["c_param"], abs=1e-6)
        assert model.description_length == pytest.approx(-values["mdl"], abs=1e-6)
        assert sorted(model.log_evidences) == pytest.approx(sorted(values["logE_icc"]), abs=1e-6)
    assert (found.components, found.is_optimal) == (given.components, True)
    independent, complete = fit_mcm(X, np.arange(9)[:, None], basis), fit_mcm(X, [range(9)], basis)
    assert independent.log_evidence == pytest.approx(values["logE_independent"], abs=1e-6)
    assert independent.log_likelihood == pytest.approx(values["logL_independent"], abs=1e-6)
    assert complete.log_evidence == pytest.approx(values["logE_complete"], abs=1e-6)
    assert -complete.log_likelihood / len(X) / np.log(2) == pytest.approx(case["entropy_bits"])
    heuristics = values["heuristics_logE"]
    greedy = best_mcm(X, basis, "greedy").log_evidence
    assert greedy == pytest.approx(heuristics["hierarchical_greedy_merging"], abs=1e-6)
    assert best_mcm(X).log_evidence >= max(heuristics.values()) - 1e-6


def test_no_result_is_below_mcmpy(reference, expected):
    runs = [run for run in expected["mcmpy_runs"]["runs"] if "logE" in run]
    assert len(runs) == 10
    for run in runs:
        X = bitlore.read_data(reference / run["file"], run["first_columns"])[: run["first_rows"]]
        assert best_mcm(X, "original", n_states=run["q"]).log_evidence >= run["logE"] - 1e-4
        if run["what"] in ("greedy", "exh"):
            method = "greedy" if run["what"] == "greedy" else "exact"
            found = best_mcm(X, "original", method, run["q"])
            assert found.log_evidence == pytest.approx(run["logE"], abs=1e-4)


def test_mnist_ends_far_above_the_published_models(reference):
    X = bitlore.read_data(reference / "mnist11_train_n121_N60000.dat.xz")
    assert best_mcm(X, "original", "greedy").log_evidence == pytest.approx(-2495146.199, abs=1e-3)
    assert best_mcm(X).log_evidence > -2_471_677.5 + 50_000


def test_kicks_leave_the_first_optimum_of_the_retina(reference):
    X = bitlore.read_data(reference / "retina_n50_N283041.dat.xz")
    first, found = (best_mcm(X, "original", effort=effort).log_evidence for effort in (0, 1))
    assert first < -1_973_653.7 < found


@pytest.mark.filterwarnings("ignore::bitlore.InputWarning")
def test_a_raw_survey_and_its_shuffled_copy(reference_data):
    frame = bitlore.read_data(reference_data / "surveys/bfi.csv").to_pandas()
    assert ("N1", "N2", "N3") in bitlore.best_mcm(frame).named_groups
    assert bitlore.best_mcm(frame.apply(np.random.default_rng(0).permutation)).groups == ()


def test_held_out_mushrooms(reference_data):
    paths = (reference_data / f"density/mushrooms.{part}.csv.xz" for part in ("train", "test"))
    train, test = map(bitlore.read_data, paths)
    assert bitlore.best_mcm(train).log_prob(test).mean() > -14
