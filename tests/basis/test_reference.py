"""Against the original program's runs, and the logs that its authors published."""

from functools import cache

import bitlore
import numpy as np
import pytest

METHODS = {"--exhaustive": "exhaustive", "--fix-k": "fixed", "--var-k": "varying"}
read_data = cache(bitlore.read_data)


def minorities(counts, n_rows):
    return sorted(min(count, n_rows - count) for count in counts)


def test_every_original_run(reference, expected):
    runs = expected["original_runs"]["runs"]
    assert runs
    for run in runs:
        X = read_data(reference / run["file"])[: run["first_rows"], : run["first_columns"]]
        flag, *order = run["args"]
        basis = bitlore.best_basis(X, METHODS[flag], *map(int, order))
        by_pass = [step.basis.log_likelihood_per_row for step in basis.passes]
        assert basis.log_likelihood_per_row == pytest.approx(run["logL_per_row"], abs=1e-6)
        assert by_pass == pytest.approx(run.get("logL_per_row_by_pass", by_pass[-1:]), abs=1e-6)
        assert len(by_pass) == run["passes"]
        if "basis" in run:
            theirs = [count for _, count in run["basis"]]
            assert minorities(basis.counts, len(X)) == minorities(theirs, len(X))


def test_mnist11_reaches_the_published_basis(reference, expected):
    log = expected["original_author_logs"]["MNIST11"]
    data = read_data(reference / log["file"])
    basis = bitlore.best_basis(data, "varying", 4)
    assert basis.log_likelihood_per_row == pytest.approx(-45.200534, abs=1e-6)
    theirs = [count for _, count in log["basis"]]
    assert minorities(basis.counts, log["N"]) == minorities(theirs, log["N"])
    by_pass = [step.basis.log_likelihood_per_row for step in basis.passes]
    assert by_pass == pytest.approx(log["logL_per_row_by_pass"], abs=1e-4)
    assert bitlore.best_basis(data).log_likelihood_per_row >= basis.log_likelihood_per_row


def test_every_data_file_has_its_shape(reference, expected):
    for name, facts in expected["files"].items():
        values = np.asarray(read_data(reference / name))
        assert values.shape == (facts["rows"], facts["width"])
        assert len(set(map(bytes, values))) == facts["unique"]


def rows_of(path):
    lines = path.read_text().splitlines()
    return [line for line in lines if line.strip() and not line.startswith(("#", "-->"))]


def test_files_have_the_rows_of_the_originals(reference, tmp_path):
    data = read_data(reference / "SCOTUS_n9_N895_Data.dat")
    basis = bitlore.best_basis(data, "varying", 3)
    prefix = bitlore.write_basis_files(basis, data, tmp_path, "scotus", trace=True)
    theirs = reference / "original_output"
    for name in ["scotus-var-kmax3_BestBasis.dat", "scotus-var-kmax3_BestBasis_inverse.dat"]:
        assert rows_of(tmp_path / name) == rows_of(theirs / name)
    for name in ["All_Bases_inR0.dat", "R0_k2_BestBasis.dat"]:
        assert rows_of(prefix / name) == rows_of(theirs / name)
    # Tied operators may stand in another order.
    assert sorted(rows_of(prefix / "R0_k2_OpSet.dat")) == sorted(
        rows_of(theirs / "R0_k2_OpSet.dat")
    )
    # The original numbers a later pass's variables from the right.
    assert rows_of(prefix / "All_Bases_inRi.dat")[:9] == rows_of(theirs / "All_Bases_inRi.dat")[:9]


def test_the_originals_files_read_back(reference):
    basis = bitlore.best_basis(read_data(reference / "SCOTUS_n9_N895_Data.dat"))
    theirs = reference / "original_output"
    for name in ["scotus-var-kmax3_BestBasis.dat", "R0_k2_BestBasis.dat"]:
        assert bitlore.load(theirs / name) == bitlore.Basis(
            basis.operators, counts=basis.counts, n_rows=895
        )
    assert bitlore.load(theirs / "scotus-var-kmax3_BestBasis_inverse.dat") == basis.inverse
    assert bitlore.load(theirs / "All_Bases_inR0.dat").operators == basis.operators
    assert sorted(bitlore.load(theirs / "All_Bases_inRi.dat").operators) == [(j,) for j in range(9)]
