import json
from pathlib import Path

import bitlore
import numpy as np
import pytest
from bitlore.cli import main


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(X, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("data.csv", X, "%d", ",", header="a,b,c,d,e", comments="")


def test_the_table_the_plot_and_the_saved_model(X, capsys):
    assert main(["mcm", "data.csv", "--save", "model", "--plot", "plot.png", "--details"]) == 0
    printed = capsys.readouterr().out
    assert "a^c^d^e" in printed
    assert f"total  {bitlore.best_mcm(X).log_evidence:12.3f}" in printed
    assert bitlore.load("model").basis.names == tuple("abcde")
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_basis_file_and_given_components(X, capsys):
    assert main(["basis", "data.csv", "--thorough", "--seed", "1", "--quiet"]) == 0
    capsys.readouterr()
    basis_file = "OUTPUT/data-thorough_BestBasis.dat"
    assert (
        main(["mcm", "data.csv", "--basis", basis_file, "--components", "0,1/2,3,4", "--json"]) == 0
    )
    printed = json.loads(capsys.readouterr().out)
    model = bitlore.fit_mcm(X, [[0, 1], [2, 3, 4]], "best")
    assert printed["log_evidences"] == model.log_evidences.tolist()
    assert printed["description_length"] == model.description_length


def test_a_number_of_states_is_enforced(capsys):
    Path("three.dat").write_text("012\n" + "110\n220\n" * 20)
    assert main(["mcm", "three.dat", "--n-states", "2"]) == 2
    assert "line 1, column 3 holds 2" in capsys.readouterr().err
    assert main(["mcm", "three.dat", "--n-states", "3", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["components"] == [[0, 1], [2]]


def test_a_survey_with_weights_and_gaps(capsys):
    rows = ["north,yes,1", "south,no,2", "west,,1", "north,yes,2", "south,no,1", "west,,2"] * 20
    lines = [f"{row},{1000 + number}" for number, row in enumerate(rows)]
    Path("survey.csv").write_text("\n".join(["region,car,mood,w", *lines]))
    assert main(["mcm", "survey.csv", "--survey-weights", "w"]) == 0
    assert "region, car\n\nIn no group: mood\n120 rows, 3 columns" in capsys.readouterr().out
    options = ["--weights", "w", "--n-rows", "60", "--gaps", "state", "--prior", "uniform"]
    assert main(["mcm", "survey.csv", *options, "--components", "car,mood", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["named_groups"], printed["cardinalities"]) == ([["car", "mood"]], [3, 3, 2])
    assert (printed["n_rows"], printed["log_prior"]) == (60, 0)
    assert printed["gains"][0] < 0
