import json
import math
import shlex
from pathlib import Path

import bitlore
import numpy as np
import pytest
from bitlore.cli import main

BIF = """
variable =cmd { type discrete [ 2 ] { no, yes }; }
variable copy { type discrete [ 2 ] { no, yes }; }
probability ( =cmd ) { table 0.25, 0.75; }
probability ( copy | =cmd ) { (no) 1, 0; (yes) 0, 1; }
"""


@pytest.fixture(autouse=True)
def folder(lawn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bitlore.write_model(lawn, "lawn.uai")
    for name, text in {"wet": "1 2 1", "two": "2\n1 2 1\n1 0 1", "pair.bif": BIF}.items():
        Path(name).write_text(text)


def run(command):
    return main(["sample", *shlex.split(command)])


def test_json_and_every_output(lawn, capsys):
    assert run("lawn.uai --evidence wet --seed 3 --json --out x.npy --save s --plot p.png") == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["marginals"][0][1] == pytest.approx(0.1684 / 0.3884, abs=0.03)
    assert printed["log_partition"] == pytest.approx(math.log(0.3884))
    assert (printed["warnings"], len(printed["ess"]), len(printed["r_hat"])) == ([], 3, 3)
    expected = bitlore.sample(lawn, evidence={2: 1}, seed=3).draws
    assert np.array_equal(np.load("x.npy"), expected)
    assert np.array_equal(bitlore.load("s").draws, expected)
    assert Path("p.png").stat().st_size


def test_a_table_and_a_csv_file_whose_names_stay_text(capsys):
    assert run("pair.bif --draws 30 --chains 2 --observe copy=yes --out x.csv") == 0
    assert "=cmd:  no 0.0000  yes 1.0000" in capsys.readouterr().out
    assert Path("x.csv").read_text().splitlines() == ["'=cmd,copy", *["1,1"] * 60]


def test_a_warning_is_printed_even_when_quiet_and_json_stays_valid(monkeypatch, capsys):
    sample, stuck = bitlore.sample, {"initial": [[0, 0], [1, 1]], "moves": ["gibbs"]}
    monkeypatch.setattr(bitlore, "sample", lambda *given, **named: sample(*given, **named, **stuck))
    assert run("pair.bif --draws 5 --chains 2 --quiet --json") == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["r_hat"] == [None, None]
    assert printed.err.startswith("bitlore: warning: 2 of 2 chains never moved")


def test_ctrl_c_writes_the_draws_so_far(lawn, monkeypatch):
    interrupt = KeyboardInterrupt()
    interrupt.samples = bitlore.sample(lawn, 7)

    def interrupted(*_, **__):
        raise interrupt

    monkeypatch.setattr(bitlore, "sample", interrupted)
    assert run("lawn.uai --out x.csv") == 130
    assert bitlore.read_data("x.csv").shape == (28, 3)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("lawn.uai --evidence two", "two: sampling takes one set"),
        ("lawn.uai --out lawn.uai", "already uses this file"),
        ("lawn.uai --draws 0", "at least 1"),
        ("pair.bif --observe 0=0 --observe 1=1", "pair.bif: the evidence is impossible"),
    ],
)
def test_bad_input(command, message, capsys):
    assert run(command) == 2
    assert message in capsys.readouterr().err
