import json

import bitlore
from bitlore.cli import main
from sklearn.datasets import load_digits


def test_the_demo_finds_the_basis_of_the_digits_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    pixels = load_digits().data >= 8
    assert printed["counts"] == [(pixels[:, o].sum(axis=1) % 2).sum() for o in printed["operators"]]
    plain = bitlore.best_basis(pixels, "fixed", 1)
    assert printed["log_likelihood_per_row"] > plain.log_likelihood_per_row + 3
    assert list(tmp_path.iterdir()) == []
