import json
from pathlib import Path

import bitlore
import numpy as np
import pandas as pd
import pytest
from bitlore.cli import main


@pytest.fixture(autouse=True)
def _in_a_folder_with_trials(X, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(X, columns=list("abcde")).assign(trial=np.arange(200) // 10)
    frame.to_csv("data.csv", index=False)


def test_blocks_by_name_or_length_give_the_report_of_the_library(X, capsys):
    report = bitlore.assess_mcm(X, 10, 1)
    for blocks in (["trial"], ["10", "--drop", "trial"]):
        command = ["mcm", "data.csv", "--assess", "--seed", "1", "--blocks", *blocks]
        assert main([*command, "--json", "--save", "report"]) == 0
        printed = json.loads(capsys.readouterr().out)
        assert printed["named_groups"] == [list("abcde")]
        for key in ("support", "together", "held_out_gain", "shuffled_gain", "n_blocks"):
            assert np.array_equal(printed[key], getattr(report, key))
    assert main(command) == 0
    assert capsys.readouterr().out == bitlore.load("report").summary() + "\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--blocks 10", "go with --assess"),
        ("--assess --components a,b", "takes no --components"),
        ("--assess --blocks run", "'run'"),
        ("--fit", "goes with --plot"),
    ],
)
def test_options_that_do_not_go_together(words, message, capsys):
    assert main(["mcm", "data.csv", *words.split()]) == 2
    assert message in capsys.readouterr().err


def test_the_raw_survey_has_its_scales_and_a_shuffled_copy_nothing(reference_data, capsys):
    path, rng = reference_data / "surveys" / "bfi.csv", np.random.default_rng(0)
    assert main(["mcm", str(path), "--assess", "--seed", "0", "--plot", "groups.png"]) == 0
    assert "1.00  N1, N2, N3\n" in capsys.readouterr().out
    assert Path("groups.png").read_bytes().startswith(b"\x89PNG")
    pd.read_csv(path).apply(rng.permutation).to_csv("shuffled.csv", index=False)
    assert main(["mcm", "shuffled.csv", "--assess", "--seed", "0"]) == 0
    assert capsys.readouterr().out.startswith("No groups")
