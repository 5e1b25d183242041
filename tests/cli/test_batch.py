import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import bitlore
import numpy as np
import pytest
from bitlore.cli import main
from bitlore.cli.batch.journal import opened

FILES = ["one/votes.csv", "two/votes.csv", "three.csv"]


@pytest.fixture(autouse=True)
def _in_a_folder_with_files(X, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(FILES):
        Path(name).parent.mkdir(exist_ok=True)
        np.savetxt(name, X[number * 50 :], "%d", ",")
    Path("bad.csv").write_text("0,1\n0,1,1\n")


@pytest.fixture
def batch(capsys):
    def batch(*words, status=0):
        assert main(["batch", *words, "--json"]) == status
        printed = capsys.readouterr()
        return [json.loads(line) for line in printed.out.splitlines()], printed.err

    return batch


def journal():
    return [json.loads(line) for line in Path("batch/results.jsonl").read_text().splitlines()]


def test_each_input_gets_its_row_and_its_folder_whatever_fails(X, batch):
    rows, messages = batch("basis", "--fix-k", "2", "bad.csv", *FILES, "--save", "kept", status=1)
    assert [(row["file"], row["ok"]) for row in rows] == [
        ("bad.csv", False),
        *((f, True) for f in FILES),
    ]
    assert "bad.csv: line 2 has 3 columns" in messages
    assert "3 of 4 files done, 1 failed" in messages
    for number, row in enumerate(rows[1:]):
        basis = bitlore.best_basis(X[number * 50 :], "fixed", 2)
        assert row["counts"] == basis.counts.tolist()
        assert bitlore.load(Path(row["folder"], "kept")) == basis
    assert sorted(journal(), key=str) == sorted(rows, key=str)


def test_only_what_failed_or_changed_runs_again(X, batch):
    batch("mcm", *FILES, "bad.csv", status=1)
    Path("bad.csv").write_text("0,1\n1,1\n")
    np.savetxt(FILES[0], X[:7], "%d", ",")
    with Path("batch/results.jsonl").open("a") as stream:
        stream.write('{"file": "cut sh')
    rows, messages = batch("mcm", *FILES, "bad.csv")
    assert "4 of 4 files done (2 from an earlier run)" in messages
    assert [row["n_rows"] for row in rows] == [7, 150, 100, 2]
    assert "earlier" not in batch("mcm", FILES[0], "--method", "greedy")[1]
    assert len(journal()) == 4


def test_any_file_that_was_read_or_written_counts(batch):
    def is_kept(*words):
        return "from an earlier run" in batch(*words)[1]

    words = ["mcm", FILES[0], "--basis", "basis", "--save", "model"]
    for operators in ([[0], [1], [2], [3], [4]], [[0, 1], [1], [2], [3], [4]]):
        bitlore.Basis(operators).save("basis")
        assert [is_kept(*words), is_kept(*words)] == [False, True]
    [row] = journal()
    assert [*row["read"]] == [str(Path(name).absolute()) for name in ("basis", FILES[0])]
    Path(row["folder"], "model").unlink()
    assert not is_kept(*words)

    # Another file of the same size and time takes the input's place.
    status, text = Path(FILES[0]).stat(), Path(FILES[0]).read_text()
    Path(FILES[0]).write_text(text.translate({48: 49, 49: 48}))
    os.utime(FILES[0], ns=(status.st_atime_ns, status.st_mtime_ns))
    assert not is_kept(*words)


def test_results_of_data_that_has_changed_go(X, batch):
    [row], _ = batch("mcm", FILES[0], "--save", "first")
    batch("mcm", FILES[0], "--save", "second")
    np.savetxt(FILES[0], X[:7], "%d", ",")
    batch("mcm", FILES[0], "--save", "third")
    assert sorted(path.name for path in Path(row["folder"]).iterdir()) == ["first", "third"]


def test_no_task_replaces_the_input_of_another(batch):
    [row], _ = batch("encode", FILES[0])
    _, message = batch("encode", FILES[0], f"{row['folder']}/encoded.csv", status=2)
    assert f"lies among the results of {FILES[0]}" in message


def test_a_folder_takes_one_batch_at_a_time(batch):
    with opened(Path("batch"), []):
        assert "another batch is at work" in batch("mcm", *FILES, status=2)[1]
    assert len(batch("mcm", *FILES)[0]) == 3


def test_each_row_has_the_notes_on_its_own_input(batch):
    Path("labelled.csv").write_text(",a,b\n0,0,1\n1,1,1\n2,1,0\n")
    rows, messages = batch("mcm", "labelled.csv", *FILES, "bad.csv", "--threads", "3", status=1)
    assert [len(row["notes"]) for row in rows] == [1, 0, 0, 0, 0]
    assert messages.count(rows[0]["notes"][0]) == 1


def test_every_command_runs_in_a_batch(lawn, batch):
    bitlore.write_model(lawn, "lawn.uai")
    rows = {
        command.split()[0]: batch(*command.split())[0][0]
        for command in [
            "infer lawn.uai --task PR --observe 2=1",
            "explain lawn.uai",
            "sample lawn.uai --draws 50 --seed 0",
            "encode three.csv",
            "art1 three.csv -s --save net --plot plot.png",
        ]
    }
    assert [len(row["notes"]) for row in rows.values()] == [0, 0, 0, 0, 1]
    assert rows["infer"]["log_partition"] == pytest.approx(np.log(0.3884))
    assert len(Path(rows["sample"]["folder"], "draws.csv").read_text().splitlines()) == 201
    assert {path.name for path in Path(rows["art1"]["folder"]).iterdir()} >= {"net", "plot.png"}
    tested, _ = batch("art1", *FILES[:2], "--load", f"{rows['art1']['folder']}/net", "-s")
    assert [row["test"]["n_rows"] for row in tested] == [200, 150]


def test_tensor_networks_train_and_predict_in_a_batch(batch):
    pytest.importorskip("torch")
    trained, _ = batch("btn", "train", *FILES[:2], "-s", "--epochs", "2", "--seed", "0")
    model = f"{trained[0]['folder']}/model.bitlore"
    rows, _ = batch("btn", "predict", model, *FILES, "-s", "--out", "predicted")
    assert [len(row["predictions"]) for row in rows] == [200, 150, 100]


@pytest.mark.parametrize("words", [["basis"], ["basis", "three.csv", "--fast"], ["demo"], ["btn"]])
def test_a_wrong_command_line_runs_nothing(words):
    assert main(["batch", *words]) == 2
    assert not Path("batch").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_stopped_run_keeps_its_finished_rows(name, batch):
    np.savetxt("slow.csv", np.random.default_rng(0).integers(2, size=(500, 42)), "%d", ",")
    words = ["basis", *FILES, "slow.csv", "--exhaustive", "--threads", "1"]
    command = [sys.executable, "-m", "bitlore", "batch", *words, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        printed = [json.loads(process.stdout.readline()) for _ in FILES]
        process.send_signal(getattr(signal, name))
        assert process.wait(30) != 0
    Path("slow.csv").write_text("0,1\n1,1\n")
    rows, messages = batch(*words)
    assert rows[:3] == printed
    assert "(3 from an earlier run)" in messages


def test_each_trained_network_has_its_own_notes_once(batch):
    pytest.importorskip("torch")
    names = {"a.csv": 20, "b.csv": 24, "c.csv": 28}
    for name, n_rows in names.items():
        rows = (f"{7001 + row},1,{row % 2}\n" for row in range(n_rows))
        Path(name).write_text("".join(["id,x,label\n", *rows]))
    rows, _ = batch("btn", "train", *names, "--epochs", "3", "--threads", "3")
    for row, n_rows in zip(rows, names.values(), strict=True):
        assert sum("was left out" in note for note in row["notes"]) == 1
        [complaint] = [note for note in row["notes"] if "commonest class" in note]
        assert f"on {n_rows} training rows" in complaint
