import csv
import json
from pathlib import Path

import bitlore
import numpy as np
import pandas as pd
import pytest
from bitlore.cli import main
from sklearn.metrics import confusion_matrix


@pytest.fixture(autouse=True)
def frame(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(table[0], columns=list("abcde")).assign(trend=table[1])
    frame.iloc[1, 2] = np.nan
    frame.to_csv("data.csv", index=False)
    return frame


@pytest.fixture
def run(capsys):
    def run(words):
        assert main(["btn", *words.split(), "--json", "--device", "cpu"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_training_on_a_table_equals_the_python_call(frame, run):
    trained = run("train data.csv --epochs 15 --seed 1 --chi 3,4 --plot curves.png")
    X = frame.drop(columns="trend")
    model = bitlore.BTNClassifier(15, "cpu", 1, chi=(3, 4)).fit(X, frame.trend)
    assert (trained["history_"], trained["classes_"]) == (model.history_, ["down", "up"])
    found = run("predict OUTPUT/data-btn1.bitlore data.csv --plot confusion.png")
    assert found["probabilities"] == model.predict_proba(X).tolist()
    assert found["confusion_matrix"] == confusion_matrix(frame.trend, model.predict(X)).tolist()
    assert found["accuracy"] == model.score(X, frame.trend)
    X[list("edcba")].assign(id=1, age=2).to_csv("new.csv", sep=";", decimal=",", na_rep="NA")
    unlabelled = run("predict OUTPUT/data-btn1.bitlore new.csv --explain 1 --plot why.png")
    assert (unlabelled["predictions"], "accuracy" in unlabelled) == (found["predictions"], False)
    assert len(list(Path().glob("*.png"))) == 3
    run("train data.csv --epochs 1")
    assert bitlore.load("OUTPUT/data-btn1.bitlore").epochs == 15


def test_images_from_npz_and_from_csv(digits, run, capsys):
    X, test_X, y, test_y = digits
    np.savez("digits.npz", x_train=X, y_train=y, x_test=test_X, y_test=test_y)
    np.savetxt("train.csv", np.c_[y, X.reshape(-1, 64)], "%d", ",")
    settings = "--preset btn2-rotation --epochs 2 --batch-size 500 --seed 0 --save model"
    trained = run(f"train digits.npz --test digits.npz {settings}")
    from_csv = run(f"train train.csv -s --shape 8x8 --test digits.npz {settings}")
    assert from_csv["notes"].pop(0) == "train.csv: the classes are in column 1."
    assert from_csv == {"notes": []} | trained
    model = bitlore.load("model")
    assert (model.optimizer, model.d, model.epochs) == ("rotation", 2, 2)
    assert trained["test"]["accuracy"] == model.score(test_X, test_y)
    assert run("predict model train.csv -s 1")["accuracy"] == model.score(X, y)
    assert main(["btn", "predict", "model", "digits.npz"]) == 0
    assert f"Correct: {(model.predict(test_X) == test_y).sum()} of 450" in capsys.readouterr().out


def test_words_gaps_and_unseen_values_in_files(frame, run):
    frame = frame.assign(a=np.where(frame.trend == "up", "high", "none"), b=frame.b * 1e4 - 7)
    frame.loc[3, "a"] = "?"
    frame.to_csv("data.csv", index=False)
    Path("new.csv").write_text("a,b,c,d,e\nnone,1,1,1,1\nHIGH,1,1,1,1\nodd,,,,\n")
    words = "train data.csv -s trend --epochs 20 --seed 0 --test data.csv --save model"
    assert run(words)["test"]["accuracy"] > 0.98
    found = run("predict model new.csv")
    assert found["predictions"][:2] == ["down", "up"]
    assert found["probabilities"][2][1] == pytest.approx(np.mean(frame.trend == "up"), abs=1e-3)


def test_a_useless_fit_of_colour_images_gets_a_note(run):
    np.savez("colour.npz", X=np.ones((20, 5, 6, 3), np.uint8), y=np.arange(20) % 2)
    (note,) = run("train colour.npz --epochs 1 --class-weight balanced --save model")["notes"]
    assert "no better than the commonest class" in note
    assert bitlore.load("model").network_.shape == (3, 5, 6)
    assert run("predict model colour.npz")["accuracy"] == 0.5


def test_labels_stay_text_in_a_spreadsheet_and_a_terminal(frame, capsys):
    frame.replace({"up": "=1+1", "down": "\x1b[2J"}).to_csv("data.csv", index=False)
    assert main(["btn", "train", "data.csv", "--epochs", "20", "--save", "model"]) == 0
    assert main(["btn", "predict", "model", "data.csv", "--out", "out.csv"]) == 0
    assert "\x1b" not in capsys.readouterr().out
    header, *rows = csv.reader(Path("out.csv").read_text().splitlines())
    assert (header[2], len(rows)) == ("p(=1+1)", 200)
    assert {row[0] for row in rows} == {"'=1+1", "\x1b[2J"}


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("a,class\n0.5,x\n1.5,y\n", "--scale 1", "bad.csv: line 3, column 1 ('a') holds 1.5"),
        ("class,a\nx,0.5\ny,much\n", "--header", "bad.csv: line 3, column 2 ('a') holds 'much'"),
        ("a;class\n1,200;x\n0.5;y\n", "--header", "bad.csv: line 2, column 1 ('a') holds '1,200'"),
        ("a,class\n0.5,x\n1,\n", "", "bad.csv: line 3, column 2: the class is empty"),
        ("a,class\n0.5,x\n1,x\n", "", "bad.csv: y holds only one class"),
        ("a,b\n0,1\n1,0\n", "", "bad.csv: found no labels; name their column with -s"),
        ("a,y\n0,1\n1,0\n", "--shape 2x2", "bad.csv: shape must be"),
        ("z,y\n0,1\n1,0\n", "--test data.csv", "data.csv: X has 6 features"),
        ("a,y\n0,1\n1,0\n", "--preset best", "--preset must be one of"),
        ("a,y\n0,1\n1,0\n", "--checkpoint bad.csv", "already uses this file"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(text, words, message, capsys):
    Path("bad.csv").write_text(text)
    assert main(["btn", "train", "bad.csv", *words.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert sorted(path.name for path in Path().iterdir()) == ["bad.csv", "data.csv"]
