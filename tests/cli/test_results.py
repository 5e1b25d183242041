"""No command loses, replaces or misattributes a result."""

import json
import os
import sys
from pathlib import Path

import bitlore
import numpy as np
import pytest
from bitlore.cli import main

SURVEY = "party,region,answer\n" + "left,north,yes\nright,south,no\nleft,south,yes\n" * 4


@pytest.fixture(autouse=True)
def _in_a_folder_with_files(X, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("votes.csv", X, "%d", ",")
    Path("survey.csv").write_text(SURVEY)


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        assert main(line.split()) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run


def files():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "encode -i survey.csv -o link.csv",
        "art1 -t survey.csv --save results/train/art_results",
        "basis votes.csv --save OUTPUT/votes-exh_BestBasis.dat",
        "btn train images.npy --save labels.npy",
        "btn train images.npy --checkpoint labels.npy",
    ],
)
def test_no_output_replaces_an_input_or_another_output(line, X, run):
    if line.startswith("btn"):
        pytest.importorskip("torch")
    np.save("images.npy", X)
    np.save("labels.npy", X[:, 0])
    Path("link.csv").hardlink_to("survey.csv")
    before = files()
    assert "choose another name" in run(line, 2).err
    assert files() == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs a folder that not even root can write")
@pytest.mark.parametrize(
    "line",
    ["basis none --out", "mcm none --save", "art1 -t none --out", "batch mcm none --out"],
)
def test_a_folder_that_cannot_be_written_is_refused_first(line, run):
    assert "/proc: cannot write in this folder" in run(f"{line} /proc/new/deep", 2).err


def test_replacing_other_results_is_said(X, run):
    assert "replaced" not in run("basis votes.csv").err + run("basis votes.csv").err
    Path("2026").mkdir()
    np.savetxt("2026/votes.csv", X[:50], "%d", ",")
    assert "replaced earlier, different results" in run("basis 2026/votes.csv").err


def test_the_test_results_of_an_earlier_network_go(run):
    run("art1 -t survey.csv -T survey.csv -s")
    assert "results/test/art_results" in files()
    run("art1 -t votes.csv")
    assert "results/test/art_results" not in files()


def test_an_interrupted_search_stands_beside_a_finished_one(X, run, monkeypatch):
    run("basis votes.csv --var-k 2 --trace --save kept")
    finished, interrupt = files(), KeyboardInterrupt()
    interrupt.basis = bitlore.best_basis(X[:, ::-1], "varying", 2)

    def search(*_, **__):
        raise interrupt

    monkeypatch.setattr(bitlore, "best_basis", search)
    for number in (1, 2):
        assert f"interrupted{number}-votes" in run("basis votes.csv --var-k 2 --save kept", 130).err
        assert bitlore.load(f"interrupted{number}-kept") == interrupt.basis
    assert finished.items() < files().items()


def test_a_result_on_standard_output_is_all_that_goes_there(run):
    run("encode -i survey.csv")
    output = run("encode -i survey.csv -o -")
    assert (output.out, "12 rows" in output.err) == (Path("out.csv").read_text(), True)
    assert "can use standard output" in run("encode -i survey.csv -o - --json", 2).err
    assert "is not a folder" in run("basis votes.csv --out -", 2).err
    assert not os.path.lexists("-")


def test_a_closed_standard_output_costs_no_result(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert main(["encode", "-i", "survey.csv"]) == 0
    sys.stdout.close()
    assert "out.csv" in files()


def test_a_class_column_that_a_number_names(run):
    Path("t.csv").write_text("0,1,2,3,4\n" + "a,b,a,c,yes\nb,a,b,d,no\na,a,b,c,no\n" * 10)
    message = "give -s +4 for the column named '3', or +5 for the column named '4'"
    assert message in run("art1 -t t.csv -s 4", 2).err
    output = run("art1 -t t.csv -s +5 --json")
    assert json.loads(output.out)["classes_"] == ["no", "yes"]
    assert "the classes are in column 5 ('4')" in output.err
    Path("t.csv").write_text("2019,2020\n" + "a,yes\nb,no\n" * 10)
    assert "column 2 ('2020')" in run("encode -i t.csv -s 2020").err


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("sex,age,died", "m,30,0\nf,41,1\nf,35,0\n", "could be in column 1 ('sex') or column 3"),
        ("a,class,label", "1,0,1\n0,1,1\n", "could be in column 2 ('class') or column 3"),
        ("x,y,kind", "1,2,0\n3,4,1\n", "found no labels"),
        ("x,y,kind", "1,2,cat\n3,4,dog\n", "the classes are in column 3 ('kind')"),
    ],
)
def test_a_guessed_class_column_is_said_or_refused(header, rows, message, run):
    pytest.importorskip("torch")
    Path("t.csv").write_text(f"{header}\n{rows * 4}")
    assert message in run("btn train t.csv --epochs 1", 0 if "are in" in message else 2).err


def test_art1_and_encode_line_up_with_the_inputs_rows(run):
    Path("t.csv").write_text(SURVEY.replace("yes\n", "yes\n,,\n", 1))
    Path("u.csv").write_text("party,region,answer\nleft,north,yes\n,,\n,south,no\nleft,south,no\n")
    clean = json.loads(run("art1 -t survey.csv -s --json").out)
    found = json.loads(run("art1 -t t.csv -T u.csv -s --json").out)
    assert found["labels_"] == [clean["labels_"][0], -1, *clean["labels_"][1:]]
    assert found["cluster_centers_"] == clean["cluster_centers_"]
    assert found["test"]["predictions"] == ["left", None, "right", "right"]
    assert (found["test"]["n_scored"], found["test"]["accuracy"]) == (2, 0.5)
    run("encode -i u.csv -s --header")
    assert [line.split(",")[0] for line in Path("out.csv").read_text().splitlines()] == [
        "left",
        "",
        "",
        "left",
    ]


def test_btn_keeps_every_model_and_predicts_every_row(run):
    pytest.importorskip("torch")
    Path("t.csv").write_text("a,b,label\n" + "0.1,0.2,no\n0.8,0.3,yes\n" * 5)
    for number in (1, 2):
        assert f"t-btn{number}.bitlore" in run("btn train t.csv --epochs 1").err
    Path("u.csv").write_text("a,b,label\n0.1,0.2,no\n,,\n0.8,0.3,\n0.8,0.3,yes\n")
    found = json.loads(run("btn predict OUTPUT/t-btn1.bitlore u.csv --json").out)
    expected = bitlore.load("OUTPUT/t-btn1.bitlore").predict_proba(
        [[0.1, 0.2], [np.nan, np.nan], [0.8, 0.3], [0.8, 0.3]]
    )
    np.testing.assert_allclose(found["probabilities"], expected, rtol=1e-5)
    assert np.sum(found["confusion_matrix"]) == 2
