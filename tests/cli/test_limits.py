"""Commands keep within their memory, however many classes or rows there are."""

import json
import tracemalloc
from pathlib import Path

import bitlore
import pytest
from bitlore.cli import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_files_that_run_at_once_share_the_memory_limit(capsys):
    for name in ("a.uai", "b.uai"):
        bitlore.write_model(bitlore.FactorGraph([2, 2]), name)
    # The draws of each take 640 kB.
    words = ["batch", "sample", "a.uai", "b.uai", "--draws", "10000", "--memory-limit", "1M"]
    assert main([*words, "--threads", "2"]) == 1
    assert "the limit is 500000" in capsys.readouterr().err
    assert main([*words, "--threads", "1"]) == 0
    assert main(["sample", "a.uai", "--draws", "10000", "--memory-limit", "500K"]) == 2


def test_many_classes_are_counted_sparsely(capsys):
    rows = (f"P{at},{'xy'[at % 2]},{'uvw'[at % 3]}\n" for at in range(3000))
    Path("t.csv").write_text("id,a,b\n" + "".join(rows))
    tracemalloc.start()
    main(["art1", "-t", "t.csv", "-T", "t.csv", "-s", "-v", "1", "--json"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    test = json.loads(capsys.readouterr().out)["test"]
    assert (test["confusion_matrix"], test["n_correct"]) == (None, 6)
    cells = [[test["classes"][a], test["classes"][b], n] for a, b, n in test["confusion_cells"]]
    assert sorted(cells) == sorted([f"P{at}", test["predictions"][at], 1] for at in range(3000))
    assert peak < 8 * 3000**2 / 2


def test_a_long_table_formats_only_its_first_rows(capsys, monkeypatch):
    bitlore.write_model(bitlore.FactorGraph([2] * 10), "m.uai")
    Path("query").write_text("10 0 1 2 3 4 5 6 7 8 9")
    named = []
    monkeypatch.setattr(bitlore.Variables, "state_name", lambda *key: named.append(key) or "0")
    main(["infer", "m.uai", "--query", "query"])
    assert "and 1004 more" in capsys.readouterr().out
    assert len(named) == 20 * 10
