"""`bitlore infer` and `bitlore explain`."""

import json
import math
import shlex
import shutil
from pathlib import Path

import bitlore
import pytest
from bitlore.cli import main


@pytest.fixture(autouse=True)
def folder(lawn, tmp_path, monkeypatch):
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path / "src")
    bitlore.write_model(lawn, "lawn.uai")
    files = {"wet": "1 2 1", "two": "2\n1 2 1\n1 0 1", "never": "3 0 0 1 0 2 1", "query": "1 1"}
    for name, text in {**files, "soft": "1\n2 2 0 0.5", "far": "1 9 0"}.items():
        Path(name).write_text(text)


@pytest.fixture
def run(capsys):
    def run(command):
        assert main([*shlex.split(command), "--json"]) == 0
        printed = json.loads(capsys.readouterr().out)
        assert main(shlex.split(command)) == 0
        return printed, capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("flags", "task", "numbers", "shown"),
    [
        ("--task PR", "PR", [math.log10(0.3884)], "log Z = -0.945720"),
        ("", "MAR", [3, 2, 0.566426, 0.433574, 2, 0.325438, 0.674562, 2, 0, 1], "0.5664  0.4336"),
        ("--task mpe", "MAP", [3, 0, 1, 1], "1 = 1"),
        ("--task MMAP --query query", "MMAP", [1, 1, 1], "log value = -1.339411"),
    ],
)
def test_each_task_and_its_result_file(flags, task, numbers, shown, run):
    _, table = run(f"infer lawn.uai --evidence wet --out result {flags}")
    word, *words = Path("result").read_text().split()
    assert (word, list(map(float, words))) == (task, pytest.approx(numbers, abs=1e-6))
    assert shown in table


def test_other_kinds_of_evidence_and_a_joint(run):
    printed, _ = run("infer lawn.uai --task PR --evidence two")
    assert [each["log_partition"] for each in printed["results"]] == pytest.approx(
        [math.log(0.3884), math.log(0.2)]
    )
    assert run("infer lawn.uai --task PR --evidence never")[0] == {
        "log_partition": None,
        "notes": [],
    }
    for flags in ("--virtual-evidence soft", "--observe 2=1"):
        printed, table = run(f"infer lawn.uai {flags} --query query --plot p.svg --save m")
        assert printed["joint"] == pytest.approx(printed["marginals"][1]) == bitlore.load("m")[1]
        assert "0.674562  1 = 1" in table


def test_explain(run):
    printed, table = run("explain lawn.uai --evidence wet --out explained --plot steps.png")
    assert (printed["states"], printed["is_optimal"]) == ({"1": 1, "0": 0}, True)
    assert "proved optimal" in table
    assert bitlore.read_evidence("explained") == {2: 1, 1: 1, 0: 0}
    assert run("explain lawn.uai --evidence wet --entropy-threshold 0.5")[0]["steps"] == []
    assert not list(Path().glob("*_work.evid"))


def test_the_command_in_the_originals_readme(models, run):
    Path("../uai").mkdir()
    shutil.copyfile(models / "driverlog01ac.wcsp.uai", "../uai/driverlog01ac.wcsp.uai")
    flags = "--iterations 10 --input_file driverlog01ac.wcsp.uai --evidence_size 3"
    flags += " --entropy_threshold 0.2"
    printed, table = run(f"explain {flags} --merlin_folder ../merlin/ --seed 1")
    assert (printed["iterations"], printed["exact_matches"], printed["hamming_similarity"]) == (
        10,
        1,
        1,
    )
    assert "Hamming similarity" in table
    written = bitlore.read_evidence("../uai/driverlog01ac.wcsp.uai_work.evid")
    assert len(written) == 3 + len(printed["steps"]) > 3
    assert written.items() >= {int(v): state for v, state in printed["states"].items()}.items()


def test_an_experiment_counts_a_miss(run):
    graph = bitlore.FactorGraph([2, 3])
    graph.add_factor([0, 1], [[30, 0, 0], [0, 25, 25]])
    bitlore.write_model(graph, "nets/trap.uai")
    printed, _ = run("explain --input_file trap.uai --files_folder nets")
    assert (printed["explained"], printed["exact_matches"], printed["hamming_similarity"]) == (
        2,
        0,
        0,
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("infer missing.uai", "missing.uai: No such file"),
        ("infer wet", "wet: line 1: expected BAYES or MARKOV"),
        ("infer lawn.uai --evidence far", "far: there is no variable 9"),
        ("infer lawn.uai --evidence never --out result", "impossible"),
        ("infer lawn.uai --task MMAP", "needs --query"),
        ("infer lawn.uai --task PR --plot p.png", "--plot goes with"),
        ("infer lawn.uai --evidence wet --observe 2=0", "already has evidence"),
        ("infer lawn.uai --out lawn.uai", "already uses this file"),
        ("infer lawn.uai --memory-limit lots", "such as 500M"),
        ("explain", "give the model once"),
        ("explain lawn.uai --entropy-threshold 2", "from 0 to 1"),
        ("explain lawn.uai --evidence_size 4", "only 3 variables"),
        ("explain lawn.uai --evidence two --out result", "one set of evidence"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(command, message, capsys):
    before = set(Path().iterdir())
    assert main(command.split()) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n"), set(Path().iterdir())) == ("", 1, before)
    assert message in output.err
