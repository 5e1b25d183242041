import bitlore
import numpy as np
import pandas as pd
import pytest
from bitlore import Basis, InputError, best_basis, read_basis, write_basis_files


def test_the_files_read_back_and_undo_each_other(X, tmp_path):
    frame = pd.DataFrame(X, columns=["a b", "é", "line\nbreak", "#", "\u2028"])
    basis = best_basis(frame, "varying", 2)
    prefix = write_basis_files(basis, frame, tmp_path, "my data", trace=True)
    assert prefix == tmp_path / "my data-var-kmax2"

    again = read_basis(f"{prefix}_BestBasis.dat")
    assert again == Basis(basis.operators, names=frame.columns, counts=basis.counts, n_rows=200)
    rewritten = bitlore.read_data(f"{prefix}_inBestBasis.dat")
    assert np.array_equal(rewritten, basis.transform(X))
    assert np.array_equal(read_basis(f"{prefix}_BestBasis_inverse.dat").transform(rewritten), X)
    assert read_basis(prefix / "All_Bases_inR0.dat").operators == basis.operators
    assert read_basis(prefix / "All_Bases_inRi.dat").operators == tuple((i,) for i in range(5))

    assert len(basis.passes) > 2
    for number, step in enumerate(basis.passes):
        traced = read_basis(prefix / f"R{number}_k2_BestBasis.dat")
        assert np.array_equal(
            traced.transform(step.variables.transform(X)), step.basis.transform(X)
        )


def test_a_second_run_leaves_no_stale_trace_and_touches_nothing_else(X, tmp_path):
    prefix = write_basis_files(best_basis(X, "varying"), X, tmp_path, "x", trace=True)
    (prefix / "Readme.txt").write_text("mine")
    write_basis_files(best_basis(X, "varying"), X, tmp_path, "x")
    names = sorted(path.name for path in prefix.iterdir())
    assert names == ["All_Bases_inR0.dat", "All_Bases_inRi.dat", "Readme.txt"]


@pytest.mark.parametrize("n_rows", [1, 895, 60_000, 1_013_558])
def test_the_number_of_rows_is_inferred_where_the_file_leaves_it_out(n_rows, tmp_path):
    counts = np.random.default_rng(0).integers(1, n_rows + 1, 30).tolist()
    lines = [
        f"sig_{i + 1} {1 << i:030b} 0.1 {count} 0.1 {1 - 2 * count / n_rows:f} -0.1 Indices = 1"
        for i, count in enumerate(counts)
    ]
    (tmp_path / "basis.dat").write_text("\r\n".join(lines))
    assert read_basis(tmp_path / "basis.dat").n_rows == n_rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no basis"),
        ("01\n10\n", "line 1 is not a row of a basis file"),
        ("s_1 011 Indices = 2 3\ns_2 001 Indices = 3\n", "3 variables, but there are 2 operators"),
        ("s_1 01 Indices = 2\ns_2 01 Indices = 2\n", "not independent"),
        ("1 1 0.5 x Indices = 1\n", "scores are damaged"),
    ],
)
def test_damaged_basis_files(text, message, tmp_path):
    (tmp_path / "basis.dat").write_text(text)
    with pytest.raises(InputError, match=f"basis.dat: .*{message}"):
        read_basis(tmp_path / "basis.dat")


def test_a_trace_needs_the_weights_of_the_search(X, tmp_path):
    weights = np.arange(len(X))
    basis = best_basis(X, "fixed", 2, weights)
    with pytest.raises(InputError, match="same X and weights"):
        write_basis_files(basis, X, tmp_path / "out", "x", trace=True)
    assert not (tmp_path / "out").exists()
    prefix = write_basis_files(basis, X, tmp_path / "out", "x", trace=True, weights=weights)
    assert np.array_equal(read_basis(prefix / "R0_k2_BestBasis.dat").counts, basis.counts)
