import gzip
import json
import subprocess
import sys
from pathlib import Path

import bitlore
import numpy as np
import pytest
from bitlore.cli import main

BITS = "# class first\na,1,1,0,0,\nb,1,1,1,0,\n\nb,0,0,0,0,\nb,0,0,0,1,\na,1,1,0,0,\n"
PETS = "coat,legs,kind\n" + "fur,4,cat\nfeathers,2,=emu\n" * 3


@pytest.fixture(autouse=True)
def _in_a_folder_with_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bits.csv").write_text(BITS)
    Path("pets.csv").write_text(PETS)


@pytest.fixture
def run(capsys):
    def run(command):
        assert main([*command.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_the_table_and_the_result_files(capsys):
    assert main(["art1", "-t", "bits.csv", "-T", "bits.csv", "-s"]) == 0
    printed = capsys.readouterr().out
    assert "   2      0        0.00%         2  kept" in printed
    assert "Rows of zeros, in no cluster: 1" in printed
    assert printed.endswith("a  b\n2  0  a\n1  2  b\n")
    assert Path("results/clusters/art_clust_0.csv").read_text() == (
        "# prototype:\n1,1,0,0\n\n# patterns:\n1,1,0,0\n1,1,1,0\n1,1,0,0\n"
    )
    assert "0: 0, 1, 4\n1: 3\n" in Path("results/train/art_results").read_text()
    assert "SUCCESS: 4 of 5" in Path("results/test/art_results").read_text()


def test_a_second_run_removes_its_own_stale_files_and_no_others(run):
    assert run("art1 -t bits.csv -s -v 1")["n_clusters_"] == 3
    run("art1 -t bits.csv -s -v 1 -o art_clust_0")
    others = {"art_clust_7.csv", "art_clust_notes.csv"}
    for name in others:
        Path("results/clusters", name).write_text("mine")
    run("art1 -t bits.csv -s")
    others |= {f"art_clust_0_clust_{number}.csv" for number in range(3)}
    names = {path.name for path in Path("results/clusters").iterdir()}
    assert names == others | {"art_clust_0.csv", "art_clust_1.csv"}


def test_a_saved_network_is_tested_later_with_its_vocabulary(run):
    run("art1 -t pets.csv -s kind --save net --plot plot.png --sweep sweep.svg")
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    assert "vigilance" in Path("sweep.svg").read_text()
    Path("later.csv").write_text("LEGS;COAT;KIND\n4;scales;CAT\n2;Feathers;dodo\n6;hair;cat\n")
    test = run("art1 --load net -T later.csv -s -1")["test"]
    assert (test["labels"], test["n_unseen"], test["n_empty_rows"]) == ([0, 1, -1], 3, 1)
    assert test["classes"] == ["=emu", "cat", "dodo"]
    assert test["confusion_matrix"] == [[0, 0, 0], [1, 1, 0], [1, 0, 0]]
    Path("one.csv").write_text("fur,4\n")
    assert run("art1 --load net -T one.csv")["test"]["predictions"] == ["cat"]
    assert bitlore.load("net").predict([["fur", 4]]).tolist() == ["cat"]


def test_a_network_from_python_is_tested_on_a_file(run):
    bitlore.ART1Classifier(binarize=5).fit([[9, 0], [0, 9]], [3, 7]).save("net")
    Path("test.csv").write_text("7,1,8.5\n3.0,6,2\n")
    assert run("art1 --load net -T test.csv -s")["test"]["n_correct"] == 2


@pytest.mark.parametrize("command", ["art1 -t bits.csv -T bits.csv -s", "basis plain.csv"])
def test_a_command_starts_without_heavy_libraries(command):
    Path("plain.csv").write_text("0,1\n1,1\n")
    code = "import sys, bitlore.cli; assert not bitlore.cli.main(); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, *command.split()], text=True)
    assert not {"sklearn", "matplotlib"} & set(printed.split())


def test_encoding_shares_a_vocabulary(run):
    run("encode -i pets.csv -o train.csv -s -1 --save words")
    assert Path("train.csv").read_text() == "cat,1,0,1,0\n'=emu,0,1,0,1\n" * 3
    Path("later.csv").write_text("feathers,3,emu\n")
    assert run("encode -i later.csv -s -1 --vocabulary words")["n_unseen"] == 1
    assert Path("out.csv").read_text() == "emu,0,1,0,0\n"


@pytest.mark.parametrize(
    ("content", "command", "message"),
    [
        (BITS + "a,1,1,0,\n", "-t bad.csv -s", "bad.csv: line 8 has 4 columns, but line 2 has 5"),
        (BITS + "a,1,2,0,0,\n", "-t bad.csv -s", "line 8, column 3 holds '2', though nearly all"),
        (BITS + ",1,0,0,0,\n", "-t bad.csv -s", "line 8, column 1: the class is empty"),
        ("a,1,0,1\n", "-t bits.csv -T bad.csv -s", "bad.csv: the rows have 3 attributes, but"),
        ("a,1,0,1,x\n", "-t bits.csv -T bad.csv -s", "bad.csv: line 1, column 5 holds 'x'"),
        (BITS + "a,1,NA,0,0,\n" * 5, "-t bad.csv -s", "holds 'NA', though nearly all"),
        ("", "-t bits.csv", "name a column of classes with -s"),
        ("", "-t bits.csv -s 9", "-s is 9, but the rows have 5 columns"),
        ("", "-t bits.csv -s -v 2", "vigilance must be a number from 0 to 1"),
        ("", "-t bits.csv -s -b -1", "beta must be"),
        ("", "-t bits.csv -s -n 101", "percentage from 0 to 100"),
        ("", "-t bits.csv -s -f nan", "percentage from 0 to 100"),
        ("", "-t bits.csv -s -p 0", "at least 1"),
        ("", "-t bits.csv -s -o ../up", "is a path"),
        ("", "-t bits.csv -s --shape 3x3", "hold 4 cells"),
        ("", "-t pets.csv --match-tracking", "needs the classes"),
        ("", "--load net -v 0.3", "without options for training"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(content, command, message, capsys):
    Path("bad.csv").write_text(content)
    assert main(["art1", "--quiet", *command.split()]) == 2
    error = capsys.readouterr().err
    assert message in error
    assert error.count("\n") == 1
    assert not Path("results").exists()


def test_results_never_replace_an_input(run, capsys):
    run("art1 -t bits.csv -s")
    assert main(["art1", "-t", "results/clusters/art_clust_0.csv"]) == 2
    assert "the command already uses this file" in capsys.readouterr().err


def test_mushrooms_as_in_the_original_readme(run, reference_data):
    lines = gzip.decompress((reference_data / "art1/mushrooms_onehot.csv.gz").read_bytes()).split()
    Path("train.csv").write_bytes(b"\n".join(lines[:7723]))
    Path("test.csv").write_bytes(b"\n".join(lines[7723:]))
    command = "art1 -t train.csv -T test.csv -s"
    assert run(command)["test"]["n_correct"] == 401
    noisy = [run(f"{command} -n 5 -N 5 -p 5 --seed {seed}") for seed in range(6)]
    assert np.mean([each["test"]["n_correct"] for each in noisy]) == pytest.approx(397, abs=3)
    assert np.mean([each["n_clusters_"] for each in noisy]) == pytest.approx(395, abs=12)
    assert np.mean([each["train"]["n_bits_cleared"] for each in noisy]) == pytest.approx(
        8500, abs=80
    )
    assert run(f"{command} -n 5 -N 5 -p 5") == noisy[0] != noisy[1]


def test_no_test_row_is_taken_for_a_header_and_no_header_for_a_row(run):
    Path("plain.csv").write_text("cat,fur,four\nemu,feathers,two\n" * 5)
    Path("new.csv").write_text("snake,scales,no legs\ncat,fur,four\n")
    assert run("art1 -t plain.csv -T new.csv -s")["test"]["accuracy"] == 0.5
    Path("drinks.csv").write_text("kind,tea,favourite\n" + "a,yes,tea\nb,no,coffee\n" * 20)
    assert run("art1 -t drinks.csv -T drinks.csv -s kind")["test"]["n_rows"] == 40
    Path("unlabelled.csv").write_text("tea,favourite\nno,coffee\n")
    assert run("art1 -t drinks.csv -T unlabelled.csv -s kind")["test"]["predictions"] == ["b"]
