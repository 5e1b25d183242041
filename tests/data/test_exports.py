"""Tables as surveys, spreadsheets and other programs export them."""

import io

import numpy as np
import pandas as pd
import pytest
from bitlore import InputError, read_categories

RNG = np.random.default_rng(0)
BITS = RNG.integers(0, 2, (40, 4))
TRAVEL = RNG.choice(["Bike", "Bus", "Foot"], 40)


def lines(rows, sep=","):
    return "".join(sep.join(map(str, row)) + "\n" for row in rows)


def cells(data):
    return np.asarray(data).tolist()


def test_each_column_has_its_own_states_and_gaps(load):
    data = load("vote,score,pet,tame\ny,1,dog,TRUE\nn,6,,FALSE\n?,NA,cat,TRUE\ny,2.0,dog,\n")
    assert data.names == ("vote", "score", "pet", "tame")
    assert data.states == (("n", "y"), (1, 2, 6), ("cat", "dog"), (False, True))
    assert data.cardinalities == (2, 3, 2, 2)
    assert data.codes.tolist() == [[1, 0, 1, 1], [0, 2, -1, 0], [-1, -1, 0, 1], [1, 1, 1, -1]]
    frame = data.to_pandas()
    assert frame.isna().to_numpy().tolist() == (data.codes < 0).tolist()
    assert frame.iloc[0].tolist() == ["y", 1, "dog", True]
    assert frame["pet"].dtype == "category"


def test_a_unit_that_never_fires_has_both_states(load):
    data = load("0,1,1\n0,0,1\n0,1,1\n")
    assert data.states == ((0, 1),) * 3
    assert data.codes.tolist() == data.to_pandas().to_numpy().tolist() == cells(data)


@pytest.mark.parametrize("word", ["x", "1O", "yes"])
def test_a_stray_word_among_numbers_is_refused_by_its_cell(load, word):
    rows = BITS.astype(object)
    rows[30, 2] = word
    with pytest.raises(InputError, match=f"line 31, column 3 holds '{word}', which is not a num"):
        load(lines(rows))
    assert load(lines(rows), missing=word).codes[30, 2] == -1


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("respondent", range(7001, 7041)),
        ("Motion", [f"M {n}" for n in range(101, 141)]),
        ("Unnamed: 0", range(40)),
        ("", range(1, 41)),
        ("id", RNG.permutation(9000)[:40]),
        ("when", [f"2026-05-04 09:{minute:02}:00" for minute in range(40)]),
    ],
)
def test_row_labels_are_left_out_and_the_user_is_told(load, name, labels):
    rows = [[label, *row] for label, row in zip(labels, BITS, strict=True)]
    data = load(lines([[name, *"abcd"], *rows]))
    assert (data.names, cells(data), data.has_row_labels) == (tuple("abcd"), BITS.tolist(), True)
    assert "column 1" in data.notes[0]
    assert cells(load(lines(rows))) == BITS.tolist()
    if name:
        assert load(lines([[name, *"abcd"], *rows]), keep=name).cardinalities == (40, 2, 2, 2, 2)


@pytest.mark.parametrize("label", ["Total", "Grand total:", ""])
def test_totals_are_no_row(load, label):
    rows = [[f"p{n}", *row] for n, row in enumerate(BITS)]
    data = load(lines([["id", *"abcd"], *rows, [label, *BITS.sum(axis=0)]]))
    assert cells(data) == BITS.tolist()
    assert "totals" in data.notes[-1]


@pytest.mark.parametrize("names", [(4, 9, 17, 23), (2019, 2020, 2021, 2022)])
@pytest.mark.parametrize("reader", [{}, {"reader": read_categories}])
def test_numbers_may_be_names(load, names, reader):
    data = load(lines([names, *BITS]), **reader)
    assert (data.names, len(data)) == (tuple(map(str, names)), 40)


def test_the_three_header_rows_of_qualtrics(load):
    head = [
        ["StartDate", "Progress", "Q1"],
        ["Start Date", "Progress", "How do you get to work?"],
        [f'"{{""ImportId"":""{name}""}}"' for name in ("startDate", "progress", "QID1")],
    ]
    rows = [[f"2026-05-04 09:{minute:02}:00", 100, way] for minute, way in enumerate(TRAVEL)]
    data = load(lines(head + rows))
    assert (data.names, cells(data)) == (("Progress", "Q1"), [row[1:] for row in rows])


def test_the_two_header_rows_of_survey_monkey(load):
    head = [["RespondentID", "Do you cycle?", "How?"], ["", "Response", "Response"]]
    rows = [[5000 + n, ["No", "Yes"][BITS[n, 0]], way] for n, way in enumerate(TRAVEL)]
    data = load(lines(head + rows))
    assert (data.names, cells(data)) == (("Do you cycle?", "How?"), [row[1:] for row in rows])


@pytest.mark.parametrize("row", [0, 17, 39])
def test_a_row_without_values_stays(load, row):
    frame = pd.DataFrame(BITS * 1.0, columns=[*"abcd"])
    frame.iloc[row] = np.nan
    data = load(frame.to_csv(index=False))
    np.testing.assert_array_equal(data, frame)
    assert f"line {row + 2} has no values" in data.notes[0]


@pytest.mark.parametrize("first", ["#", "# of pets", "#tag"])
def test_names_and_values_may_start_with_a_hash(load, first):
    rows = [[["#f00", "#1"][bit], way] for bit, way in zip(BITS[:, 0], TRAVEL, strict=True)]
    data = load(lines([[first, "way"], *rows]))
    assert (data.names, cells(data)) == ((first, "way"), rows)


@pytest.mark.parametrize("sep", ",;\t")
def test_a_quoted_cell_may_hold_anything(load, sep):
    answers = RNG.choice(['said "no", twice', "two\nlines", "a;b\tc", "plain"], (30, 2))
    frame = pd.DataFrame(answers, columns=["why,\nthen", 'the "rest"'])
    data = load(frame.to_csv(index=False, sep=sep))
    assert (data.names, cells(data)) == (tuple(frame.columns), answers.tolist())


def test_free_text_in_two_cases_is_one_value(load):
    text = "walks,other\nYes,Local Paper website\nNo,radio\nYes,local paper website\n"
    data = load(text + "No,radio\nYes,radio\n" * 8)
    assert (len(data), data.states[1]) == (19, ("Local Paper website", "radio"))


def test_tabs_and_spaces_may_mix(load):
    text = "1\t0\t0\t0\n0 0\t0\t0\n0\t0\t1\t0\n1\t0\t1\t0\n0\t0\t0\t1\n1\t0\t0\t1\n"
    assert cells(load(text, "mixed.dat")) == np.loadtxt(io.StringIO(text)).tolist()


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1252", "café"), ("cp1252", "Größe"), ("utf-16", "żółć")]
)
def test_excels_encodings(load, encoding, word):
    text = f"{word};size\r\n" + f"{word}s;small\r\ntea;large\r\n" * 10
    for options in ({}, {"encoding": encoding}):
        data = load(text.encode(encoding), **options)
        assert (data.names, {*data.states[0]}) == ((word, "size"), {f"{word}s", "tea"})


def test_arff_as_weka_specifies_it(load):
    data = load(
        "% A poll\n@RELATION poll\n"
        "@attribute 'the answer' {yes,'don\\'t know',\"a, b\",never}\n"
        "@attribute gene\t{Aa,aa,NA}\n@attribute on {0,1}\n@data\n"
        "yes,Aa,1 % a remark\n'don\\'t know'\taa\t0\n\"a, b\",NA,?\n{1 aa}\n%\n",
        "poll.arff",
    )
    assert data.names == ("the answer", "gene", "on")
    assert data.states == (("yes", "don't know", "a, b", "never"), ("Aa", "aa", "NA"), (0, 1))
    assert data.codes.tolist() == [[0, 0, 1], [1, 1, 0], [2, 2, -1], [0, 1, 0]]
    with pytest.raises(InputError, match=r"line 4, .* 'Y', which its ARFF attribute does not"):
        load("@relation r\n@attribute a {y,n}\n@data\nY\n", "case.arff")
    notes = "@relation r\n@attribute a string\n@data\n'fine'\n'it\\'s late, again'\n"
    assert cells(load(notes, reader=read_categories)) == [["fine"], ["it's late, again"]]
