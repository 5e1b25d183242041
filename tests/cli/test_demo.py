import json

import bitlore
from bitlore.cli import main
from sklearn.datasets import load_digits


def test_the_demo_tours_the_methods_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    pixels = load_digits().data[:1500] >= 8
    model = bitlore.fit_mcm(pixels, printed["mcm"]["components"])
    assert printed["mcm"]["log_evidence"] == model.log_evidence
    assert printed["explain"]["accuracy"] > 0.75
    assert printed["sample"]["error"] < 0.05
    assert printed["art1"]["accuracy"] > 0.7
    assert list(tmp_path.iterdir()) == []


def test_it_saves_its_pictures(tmp_path):
    assert main(["demo", "--pictures", str(tmp_path), "--plot", str(tmp_path / "all.png")]) == 0
    names = {path.stem for path in tmp_path.glob("*.png")}
    assert names >= {"all", "basis", "mcm", "explain", "sample", "art1"}
