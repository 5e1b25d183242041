"""The commands read tables as people save them."""

import io
import json
import sys
from pathlib import Path

import bitlore
import numpy as np
import pandas as pd
import pytest
from bitlore.cli import main

NAMES = ["Café", "Thé", "Größe", "Año", "Crème"]


@pytest.fixture(autouse=True)
def survey(X, tmp_path, monkeypatch):
    """As Excel saves it in western Europe."""
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(np.where(X, "Yes", "No"), range(7001, 7201), NAMES).rename_axis("ID")
    frame.to_csv("survey.csv", sep=";", encoding="cp1252", lineterminator="\r\n")
    frame.to_excel("survey.xlsx")


def run(line, capsys):
    assert main([*line.split(), "--json"]) == 0
    output = capsys.readouterr()
    return json.loads(output.out), output.err


@pytest.mark.parametrize("name", ["survey.csv", "survey.xlsx", "-"])
def test_a_survey_with_ids_and_accents(name, X, capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("survey.csv").read_bytes())))
    printed, remarks = run(f"basis {name} --out results", capsys)
    assert tuple(map(tuple, printed["operators"])) == bitlore.best_basis(X).operators
    assert printed["names"] == NAMES
    assert "column 1 ('ID') was left out" in remarks
    assert any("'ID'" in note for note in printed["notes"])
    [saved] = Path("results").glob("*_BestBasis.dat")
    assert bitlore.read_basis(saved).states == (("No", "Yes"),) * 5


def test_columns_that_copy_each_other_are_found_in_words(capsys):
    printed, _ = run("mcm survey.csv --basis original --columns café,Thé,3", capsys)
    assert printed["components"] == [[0, 1], [2]]


def test_ids_make_no_clusters(capsys):
    rows = [f"{7001 + n},{['tea,cat,sea', 'coffee,dog,hills'][n % 2]}\n" for n in range(40)]
    Path("tastes.csv").write_text("".join(["respondent,drink,pet,holiday\n", *rows]))
    assert main(["art1", "-t", "tastes.csv", "-v", "0.8"]) == 0
    assert "Clusters: 2" in capsys.readouterr().out


@pytest.mark.parametrize("command", ["basis", "mcm", "art1 -t", "encode -i", "btn train"])
def test_every_command_takes_the_options(command, capsys):
    options = "--skip-rows 1,2 --sep ; --encoding cp1252 --missing x --columns 1,2 --drop nothing"
    assert main([*command.split(), "survey.csv", *options.split()]) == 2
    assert "there is no column 'nothing'" in capsys.readouterr().err
