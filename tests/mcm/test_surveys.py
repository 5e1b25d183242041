"""Each column's own states, gaps, weights, and the user's own kind of table."""

import itertools
import math
import pickle
from datetime import date, time
from decimal import Decimal

import bitlore
import numpy as np
import pandas as pd
import pytest
from bitlore import InputError, best_mcm, fit_mcm
from scipy.special import gammaln, logsumexp

STATES = {"region": ["north", "south", "west"], "car": ["no", "yes"], "mood": [1, 2, 5, 9]}


@pytest.fixture
def survey():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice(own, 400) for name, own in STATES.items()})
    frame["car"] = np.where(rng.random(400) < 0.1 + 0.8 * (frame.region == "west"), "yes", "no")
    frame.loc[::7, "car"], frame.loc[::11, "region"] = None, None
    return frame.set_axis(range(1000, 1400))


def evidence(counts):
    counts = np.ravel(counts)
    cells = (gammaln(counts + 0.5) - gammaln(0.5)).sum()
    return cells + gammaln(counts.size / 2) - gammaln(counts.sum() + counts.size / 2)


def test_each_column_has_its_own_states(survey):
    complete = survey.dropna()
    model = fit_mcm(complete, [["region", "mood"]])
    assert model.variables.states == tuple(map(tuple, STATES.values()))
    expected = evidence(pd.crosstab(complete.region, complete.mood).to_numpy())
    assert model.log_evidences == pytest.approx([expected, evidence(complete.car.value_counts())])


def test_the_evidence_with_nested_gaps_is_the_sum_over_their_fillings():
    rows = np.array([[0, 0], [0, 1], [1, 2], [1, 2], [0, 0], [0, -1], [1, -1], [1, -1]])
    terms = []
    for filling in itertools.product(range(3), repeat=3):
        cells = rows[:, 0] * 3 + [*rows[:5, 1], *filling]
        terms.append(evidence(np.bincount(cells, minlength=6)))
    model = fit_mcm(np.ma.masked_less(rows, 0), [[0, 1]])
    assert model.log_evidence == pytest.approx(logsumexp(terms))


def test_fitting_uses_the_rows_with_gaps():
    rows = [[0, 0]] * 900 + [[0, 1]] * 100 + [[1, 1]] * 1000 + [[0, None]] * 2000
    found = np.exp(fit_mcm(rows, [[0, 1]]).log_prob([[0, 0], [0, 1], [1, 1]]))
    assert found == pytest.approx([0.675, 0.075, 0.25], abs=1e-3)


def test_gaps_are_summed_out_and_filled(survey):
    model = best_mcm(survey)
    assert model.named_groups == (("region", "car"),)
    full = pd.DataFrame(itertools.product(*STATES.values()), columns=list(STATES))
    full["p"] = np.exp(model.log_prob(full))
    assert full.p.sum() == pytest.approx(1)
    partial = pd.DataFrame([["west", None, 5], [None, "yes", None]], columns=list(STATES))
    sums = [
        full.p[(full.region == "west") & (full.mood == 5)].sum(),
        full.p[full.car == "yes"].sum(),
    ]
    assert np.exp(model.log_prob(partial)) == pytest.approx(sums)
    assert model.impute(partial).iloc[:, :2].to_numpy().tolist() == [["west", "yes"]] * 2
    graph = bitlore.Inference(model.to_factor_graph())
    assert graph.log_partition({"car": "yes"}) == pytest.approx(math.log(sums[1]))


@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_imputing_changes_only_the_gaps(survey, dtype):
    given = survey.astype({"car": dtype}).assign(note="x").iloc[:, ::-1]
    filled = best_mcm(survey).impute(given)
    assert given.isna().any(axis=None)
    assert not filled.isna().any(axis=None)
    pd.testing.assert_frame_equal(filled.mask(given.isna()).isna(), given.isna())
    pd.testing.assert_frame_equal(filled[given.notna().all(axis=1)], given.dropna())


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_frame_in_gives_a_frame_out(survey, library):
    module = pytest.importorskip(library)
    columns = survey.astype(object).where(survey.notna(), None).to_dict("list")
    table = (module.table if library == "pyarrow" else module.DataFrame)(columns)
    model = pickle.loads(pickle.dumps(best_mcm(table)))
    for result in (model.sample(200, 0), model.impute(table)):
        assert type(result) is type(table)
        assert {name: sorted({*np.asarray(result[name])}) for name in STATES} == STATES
    assert len(model.sample(0)) == 0


def test_arrays_and_files_come_back_in_their_own_values(X, survey, tmp_path):
    assert {*best_mcm(2 * X.astype(int) - 1).sample(50, 0).ravel()} == {-1, 1}
    constant = best_mcm([["a", "x"], ["b", "x"]]).sample(50, 0)
    assert {*constant[:, 1]} == {"x"}
    survey.to_csv(tmp_path / "survey.csv", index=False)
    data = bitlore.read_data(tmp_path / "survey.csv")
    filled = best_mcm(data).impute(data)
    assert np.asarray(filled).tolist() == best_mcm(survey).impute(survey).to_numpy().tolist()


@pytest.mark.parametrize("kind", ["masked", "pandas", "polars", "pyarrow"])
def test_imputing_widens_a_type_that_cannot_hold_the_filling(kind):
    if kind == "masked":
        rows = np.ma.array([[1], [0]], mask=[[0], [1]])
    elif kind == "pandas":
        rows = pd.DataFrame({"dose": [1, None]}, dtype="Int64")
    else:
        library = pytest.importorskip(kind)
        rows = (library.table if kind == "pyarrow" else library.DataFrame)({"dose": [1, None]})
    filled = best_mcm([[1], [1.5], [1.5]]).impute(rows)
    assert np.asarray(filled).tolist() == [[1], [1.5]]


def test_words_fill_an_array_of_nothing_but_gaps():
    assert best_mcm([["a", 2]]).impute(np.full((1, 2), np.nan)).tolist() == [["a", 2]]


def test_bins_dates_and_decimals_are_saved():
    frame = pd.DataFrame(
        {
            "age": pd.cut([20, 30, 70], [0, 40, np.inf]),
            "wave": pd.to_datetime(["2020-01-01", "2021-06-01", None], utc=True),
            "day": [date(2020, 1, day) for day in (1, 2, 3)],
            "hour": [time(hour) for hour in (8, 8, 9)],
            "fee": list(map(Decimal, ["0.10", "0.10", "2"])),
        }
    )
    model = best_mcm(frame)
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.variables.states == model.variables.states
    assert np.array_equal(loaded.log_prob(frame), model.log_prob(frame))
    assert loaded.impute(frame).equals(model.impute(frame))
    assert np.isfinite(model.log_prob(loaded.sample(20, 0))).all()


def test_a_gap_may_be_an_answer():
    rows = np.random.default_rng(0).integers(2, size=(300, 3)).astype(float)
    rows[:100, :2] = np.nan
    assert best_mcm(rows).groups == ()
    model = best_mcm(rows, missing="state")
    assert model.groups == ((0, 1),)
    assert np.isnan(model.sample(3000, 0)).mean(0) == pytest.approx([1 / 3, 1 / 3, 0], abs=0.03)


@pytest.mark.parametrize("is_complete", [False, True])
def test_weights_count_rows(survey, X, is_complete):
    table = pd.DataFrame(X).rename(columns=str) if is_complete else survey
    weights = np.random.default_rng(0).integers(1, 4, len(table))
    repeated = best_mcm(table.iloc[np.repeat(np.arange(len(table)), weights)])
    assert best_mcm(table, weights=weights) == repeated
    assert best_mcm(table.assign(w=weights), weights="w") == repeated


def test_survey_weights_and_another_number_of_rows(survey):
    weights = np.random.default_rng(0).uniform(1000, 9000, len(survey))
    kish = weights.sum() ** 2 / (weights**2).sum()
    model = best_mcm(survey, survey_weights=weights)
    assert model.n_rows == pytest.approx(kish)
    scaled = best_mcm(survey, weights=weights, n_rows=kish)
    assert (model.groups, model.log_evidence) == (((0, 1),), pytest.approx(scaled.log_evidence))
    assert best_mcm(survey, n_rows=800) == best_mcm(pd.concat([survey, survey]))
    assert best_mcm(survey, n_rows=8).groups == ()


def test_a_column_of_too_many_values_stays_out(survey):
    table = survey.assign(income=np.arange(400) / 8, blank=None)
    with pytest.warns(bitlore.InputWarning, match=r"\(income\)"):
        model = best_mcm(table)
    assert model.groups == ((0, 1),)
    assert {*model.sample(500, 0).income} <= {*table.income}
    assert np.isfinite(model.log_prob(table)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1]}, "1 weights for 400 rows"),
        ({"weights": [-1] * 400}, "row 0 has -1"),
        ({"weights": [0] * 400}, "all weights are 0"),
        ({"weights": [1e-9] * 400}, "survey_weights"),
        ({"survey_weights": "region"}, "one number for each row"),
        ({"weights": "w"}, "no single column 'w'"),
        ({"weights": "mood", "survey_weights": "mood"}, "not both"),
        ({"n_rows": math.nan}, "n_rows must be"),
        ({"effort": -1}, "effort must be"),
        ({"prior": "flat"}, "prior must be one of"),
        ({"missing": "drop"}, "missing must be one of"),
        ({"initial": [["car", "bus"]]}, 'no variable named "bus"'),
        ({"initial": [[0, 1], [1, 2]]}, "variable 1 twice"),
    ],
)
def test_bad_options(survey, options, message):
    with pytest.raises(InputError, match=message):
        best_mcm(survey, **options)


def test_bad_cells(survey):
    with pytest.raises(InputError, match="holds 'east', but its states are 'north'"):
        best_mcm(survey).log_prob(survey.assign(region="east"))
    with pytest.raises(InputError, match="every column has over 255"):
        best_mcm(np.random.default_rng(0).random((300, 2)))
    with pytest.raises(InputError, match="gaps can be fitted only in its own columns"):
        best_mcm([[0, 1], [1, None]], bitlore.Basis([[0], [0, 1]]))
