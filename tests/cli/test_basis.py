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


@pytest.fixture(autouse=True)
def folder(X, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("my data.v2.dat.gz", X, "%d", delimiter="")


def files():
    return sorted(path.as_posix() for path in Path().rglob("*") if path.suffix != ".gz")


@pytest.mark.parametrize(
    ("flags", "suffix", "n", "search"),
    [
        ("", "exh", 5, ["auto"]),
        ("4 --exhaustive", "exh", 4, ["exhaustive"]),
        ("--exhaustive 3", "exh", 3, ["exhaustive"]),
        ("--fix-k", "fix-kmax3", 5, ["fixed", 3]),
        ("5 --fix-k 9", "fix-kmax9", 5, ["fixed", 9]),
        ("--var-k", "var-kmax3", 5, ["varying", 3]),
        ("4 --var-k 2 --threads 1", "var-kmax2", 4, ["varying", 2]),
    ],
)
def test_the_originals_flags_and_files(flags, suffix, n, search, X, capsys):
    assert main(["basis", "my data.v2.dat.gz", *flags.split(), "--json", "--quiet"]) == 0
    basis, output = bitlore.best_basis(X[:, :n], *search), capsys.readouterr()
    printed = json.loads(output.out)
    assert (output.err, printed.pop("notes")) == ("", [])
    assert tuple(map(tuple, printed.pop("operators"))) == basis.operators
    assert {"counts", "bias", "log_likelihood_per_row", "is_optimal"} <= set(printed)
    for key, value in printed.items():
        assert np.array_equal(value, getattr(basis, key))

    endings = ["_BestBasis.dat", "_BestBasis_inverse.dat", "_inBestBasis.dat"]
    if suffix != "exh":
        endings = ["", "/All_Bases_inR0.dat", "/All_Bases_inRi.dat", *endings]
    assert files() == ["OUTPUT"] + [f"OUTPUT/my data.v2-{suffix}{ending}" for ending in endings]


def test_table_trace_plot_and_save(X, capsys):
    np.savetxt("named.csv", X, "%d", ",", header="a,[bold]b\x1b,c,d,e", comments="")
    flags = "--fix-k 2 --trace --out deep/er --plot plot.PNG --save basis.bitlore"
    assert main(["basis", "named.csv", *flags.split()]) == 0
    basis, printed = bitlore.load("basis.bitlore"), capsys.readouterr().out
    assert basis.operators == bitlore.best_basis(X, "fixed", 2).operators
    assert r"a ^ [bold]b\x1b" in printed
    assert f"{basis.log_likelihood_per_row:.6f}" in printed
    assert "Inverse:" in printed
    assert Path("plot.PNG").read_bytes().startswith(b"\x89PNG")
    assert "deep/er/named-fix-kmax2/R0_k2_OpSet.dat" in files()


def test_noise_is_said_not_to_be_significant(capsys):
    np.savetxt("noise.dat", np.random.default_rng(0).integers(2, size=(100, 10)), "%d", "")
    assert main(["basis", "noise.dat"]) == 0
    printed = capsys.readouterr().out
    assert "join columns: 9, of which 0 significant" in printed
    assert (printed.count(" no "), printed.count(" yes ")) == (10, 0)
    assert main(["basis", "noise.dat", "--prior", "sparse", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["prior"], printed["is_significant"]) == ("sparse", [False] * 10)
    assert sorted(printed["operators"]) == [[column] for column in range(10)]


@pytest.mark.parametrize("q", [3, 11])
def test_more_states(q, capsys):
    X = np.random.default_rng(0).integers(q, size=(200, 3))
    X[:, 2] = (X[:, 0] + X[:, 1]) % q
    np.savetxt("dice.csv", X, "%d", ",", header="a,b,c", comments="")
    assert main(["basis", "dice.csv", "--n-states", str(q), "--plot", "plot.png"]) == 0
    assert f"a + b + {q - 1}*c" in capsys.readouterr().out
    assert main(["basis", "dice.csv", "--n-states", str(q), "--json"]) == 0
    forms, inverse, Z = (
        np.asarray(bitlore.read_data(f"OUTPUT/dice-mod{q}-exh_{name}.dat"), int)
        for name in ("BestBasis", "BestBasis_inverse", "inBestBasis")
    )
    assert json.loads(capsys.readouterr().out)["coefficients"] == forms.tolist()
    assert np.array_equal(Z, X @ forms.T % q)
    assert np.array_equal(Z @ inverse.T % q, X)


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("01\n011\n", "", "bad.dat: line 2 has 3 columns"),
        ("01\n\n21\n", "", "bad.dat: line 3, column 1 holds 2"),
        ("0,1\n1,NaN\n", "", "bad.dat: line 2, column 2: the value is missing"),
        ("", "", "bad.dat: the file has no rows"),
        (None, "", "bad.dat: No such file"),
        ("01\n", "3", "bad.dat: cannot keep 3 columns"),
        ("01" * 515, "", "bad.dat: 1030 variables"),
        ("01" * 30 + "\n" + "10" * 30, "--exhaustive", "--max-hours"),
        ("01\n", "--n-states 4", "prime"),
        ("01\n", "--n-states 3 --trace", "only a search on binary data"),
        ("01\n", "--var-k 0", "at least 1"),
        ("01\n", "--var-k --exhaustive", "not allowed with"),
        ("01\n", "--plot plot.doc", "must end in"),
        ("01\n", "--save bad.dat", "already uses this file"),
        ("01\n", "--save .", "not a plain file"),
        ("01\n", "--out bad.dat/results", "bad.dat: is not a folder"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(content, flags, message, capsys):
    if content is not None:
        Path("bad.dat").write_text(content)
    before = files()
    assert main(["basis", "bad.dat", *flags.split()]) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert message in output.err
    assert files() == before


def test_a_remark_is_a_line_and_an_entry_unless_the_command_fails(capsys):
    Path("labelled.csv").write_text(",a,b\n0,0,1\n1,1,1\n2,1,0\n")
    assert main(["basis", "labelled.csv", "--json"]) == 0
    output = capsys.readouterr()
    [note] = json.loads(output.out)["notes"]
    assert output.err.splitlines().count(note) == 1
    assert main(["basis", "labelled.csv", "--json", "--quiet"]) == 0
    assert capsys.readouterr() == (output.out, "")
    assert main(["mcm", "labelled.csv", "--shape", "3x3"]) == 2
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_bar_and_ctrl_c_ends_cleanly():
    import pty

    np.save("wide.npy", np.random.default_rng(0).integers(0, 2, (999, 44)))
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "bitlore", "basis", "wide.npy", "--exhaustive"]
    with subprocess.Popen(command, stderr=terminal) as process, os.fdopen(screen, "rb", 0) as shown:
        os.close(terminal)
        text = b""
        while b" left " not in text:
            text += shown.read(999)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert files() == ["wide.npy"]
