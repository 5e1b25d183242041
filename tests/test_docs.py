"""The examples in the manual run. Those in Python print what their comments say."""

import lzma
import re
import shlex
from pathlib import Path

import bitlore
import numpy as np
import pytest
from bitlore.cli import main
from sklearn.datasets import load_digits, load_iris

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ALARM = """network alarm {}
variable LVFAILURE { type discrete [2] { TRUE, FALSE }; }
variable HISTORY { type discrete [2] { TRUE, FALSE }; }
probability (LVFAILURE) { table 0.05, 0.95; }
probability (HISTORY | LVFAILURE) { (TRUE) 0.9, 0.1; (FALSE) 0.01, 0.99; }
"""


def examples(page, language):
    return "\n".join(
        re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    )


def commands(page):
    lines = examples(page, "sh").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("bitlore ")]


def pages_with(find):
    return pytest.mark.parametrize("page", list(filter(find, PAGES)), ids=lambda page: page.name)


@pytest.mark.filterwarnings("ignore::bitlore.InputWarning")
@pages_with(lambda page: examples(page, "python"))
def test_python_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = examples(page, "python")
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)


def write_idx(path, array):
    header = np.array([0x800 + array.ndim, *array.shape], ">u4")
    path.write_bytes(header.tobytes() + array.astype(np.uint8).tobytes())


@pytest.fixture
def _the_files_that_the_manual_names(X, lawn, tmp_path, monkeypatch):
    """Small stand-ins, of the right kinds."""
    monkeypatch.chdir(tmp_path)
    rng, digits, iris = np.random.default_rng(0), load_digits(), load_iris()
    wide = np.hstack([rng.integers(2, size=(60, 12)), np.zeros((60, 109), int)])
    np.savetxt("votes.csv", X, "%d", ",")
    np.savetxt("images.dat", wide, "%d", "")
    np.savetxt("survey.dat", rng.integers(5, size=(60, 6)), "%d", "")
    np.save("images.npy", X)
    for name in ("spikes.dat.xz", "mnist11.dat.xz"):
        Path(name).write_bytes(lzma.compress(Path("images.dat").read_bytes()))
    for name in ("train.csv", "test.csv", "zoo.data"):
        np.savetxt(name, X, "%d", ",")
    for name in ("survey.csv", "later.csv"):
        Path(name).write_text("party,tax,rail\n" + "red,yes,no\nblue,no,maybe\n" * 5)
    rows = [
        ",".join([*map(str, row), iris.target_names[kind]])
        for row, kind in zip(iris.data, iris.target, strict=True)
    ]
    Path("iris.csv").write_text("\n".join(["a,b,c,d,species", *rows[::5]]))
    Path("fashion-mnist").mkdir()
    for part in ("train", "t10k"):
        write_idx(Path(f"fashion-mnist/{part}-images-idx3-ubyte"), digits.images[:30, :4, :4])
        write_idx(Path(f"fashion-mnist/{part}-labels-idx1-ubyte"), digits.target[:30])
    Path("alarm.bif").write_text(ALARM)
    Path("model.evid").write_text("1 2 1\n")
    Path("model.query").write_text("1 0\n")
    bitlore.write_model(lawn, "model.uai")
    bitlore.write_model(bitlore.best_mcm(X).to_factor_graph(), "driverlog01ac.wcsp.uai")
    assert main(["basis", "votes.csv", "--quiet"]) == 0


@pytest.mark.usefixtures("_the_files_that_the_manual_names")
@pages_with(commands)
def test_commands(page, capsys):
    for words in commands(page):
        assert main(words) == 0, (words, capsys.readouterr().err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
            ]
