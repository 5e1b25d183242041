"""The set of files that describes a search, named as MinCompSpin_BasisSearch128 names them."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitlore import _core
from bitlore._base.errors import InputError
from bitlore._base.files import PathLike, all_or_nothing, reading, remove_unless_rewritten, writing
from bitlore._base.running import ProgressOption, running
from bitlore.basis.model import Basis, Pass
from bitlore.basis.modular import ModularBasis
from bitlore.data.converting import Table
from bitlore.data.encoding import fitting_rows
from bitlore.originals import basis_layouts as layouts

MAX_TRACED_CANDIDATES = 50_000
_SUFFIXES = {
    "exhaustive": "-exh",
    "fixed": "-fix-kmax{}",
    "varying": "-var-kmax{}",
    "thorough": "-thorough",
}
_PASS_FILE = re.compile(r"(All_Bases_inR[0i]|R\d+_k\d+_(BestBasis|OpSet))\.dat")
_ROWS_PER_WRITE = 1 << 13


def read_basis(path: PathLike) -> Basis:
    """Read a basis file of bitlore's or of the original program's.

    An inverse file gives the inverse basis, and a list of bases its last one. Those have no counts.
    """
    with reading(path) as stream:
        return layouts.parse_basis(stream.read())


def write_basis_files(
    basis: Basis,
    X: Table,
    folder: PathLike,
    name: str,
    *,
    trace: bool = False,
    weights: ArrayLike | None = None,
    n_threads: int | None = None,
    progress: ProgressOption = None,
) -> Path:
    """Write a basis, its inverse, `X` in that basis and the search's passes: all, or none.

    With `trace`, each pass is replayed on `X` and `weights` to write its state after every order.
    Returns the path that the files' names start with: `folder/name`, then the method.
    """
    suffix = _SUFFIXES.get(basis.method or "", "").format(basis.max_order)
    if isinstance(basis, ModularBasis):
        prefix = Path(folder) / f"{name}-mod{basis.n_states}{suffix}"
        _write_modular(prefix, basis, basis.transform(fitting_rows(X), n_threads=n_threads))
        return prefix
    prefix = Path(folder) / f"{name}{suffix}"
    with all_or_nothing(), running(n_threads, progress) as runner:
        data = basis._matched(fitting_rows(X, weights))
        bits, _ = basis._pack(data, runner, may_learn=False)
        _write_lines(f"{prefix}_BestBasis.dat", layouts.format_basis(basis, "sig_{}  "))
        _write_lines(f"{prefix}_BestBasis_inverse.dat", layouts.format_inverse(basis))
        rewritten = basis._linear.transform(bits, runner).unpack(runner)
        _write_digit_lines(f"{prefix}_inBestBasis.dat", rewritten)
        if basis.method != "exhaustive" and basis.passes:
            _write_passes(prefix, basis.passes)
        remove_unless_rewritten(lambda: _pass_files(prefix))
        for number, step in enumerate(basis.passes if trace else ()):
            _write_trace(f"{prefix / f'R{number}'}", step, bits, data.weights, runner)
    return prefix


def _write_modular(prefix: Path, basis: ModularBasis, rewritten: NDArray[np.uint8]) -> None:
    """The original has no layout for these, so each file is a plain table."""
    tables: dict[str, NDArray[Any]] = {
        "BestBasis": basis.coefficients,
        "BestBasis_inverse": basis.inverse.coefficients,
        "inBestBasis": rewritten,
    }
    with all_or_nothing():
        for name, table in tables.items():
            if basis.n_states < 10:
                _write_digit_lines(f"{prefix}_{name}.dat", table.astype(np.uint8))
            else:
                lines = (",".join(map(str, row.tolist())) for row in table)
                _write_lines(f"{prefix}_{name}.dat", lines)


def _pass_files(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.dat") if _PASS_FILE.fullmatch(path.name)]


def _write_passes(folder: Path, passes: tuple[Pass, ...]) -> None:
    title = "The basis after each pass, in the data's own variables"
    bases = [step.basis for step in passes]
    _write_lines(folder / "All_Bases_inR0.dat", layouts.format_bases(title, bases))
    title = "The basis after each pass, in the variables that the pass started from"
    bases = [_rewrite(step.basis, step.variables) for step in passes]
    _write_lines(folder / "All_Bases_inRi.dat", layouts.format_bases(title, bases))


def _write_trace(
    prefix: str,
    step: Pass,
    bits: _core.Bits,
    weights: NDArray[np.uint64] | None,
    runner: _core.Runner,
) -> None:
    variables, most = step.variables, MAX_TRACED_CANDIDATES
    replay = (variables._linear, step.max_order, step.basis.prior == "sparse")
    stages = _core.trace(bits, weights, replay, most, runner)
    replayed = stages[-1][0]
    if (replayed["n_rows"], replayed["counts"]) != (step.basis.n_rows, step.basis.counts.tolist()):
        raise InputError("a trace needs the same X and weights as the search had")
    for order, (best, kept) in enumerate(stages, 1):
        basis = _rewrite(Basis(**best), variables)
        _write_lines(f"{prefix}_k{order}_BestBasis.dat", layouts.format_basis(basis, "{}"))
        operators = variables.coordinates(kept["operators"])
        scope = f", the most biased {most} only" if len(operators) == most else ""
        title = f"--> Candidates kept{scope}: \t Total number of operators = {len(operators)}"
        rows = layouts.format_operators(operators, kept["counts"], kept["n_rows"], len(basis))
        _write_lines(f"{prefix}_k{order}_OpSet.dat", [title, "", *rows])


def _rewrite(basis: Basis, variables: Basis) -> Basis:
    return Basis(variables.coordinates(basis.operators), counts=basis.counts, n_rows=basis.n_rows)


def _write_lines(path: PathLike, lines: Iterable[str]) -> None:
    with writing(path) as stream:
        stream.writelines(f"{line}\n".encode() for line in lines)


def _write_digit_lines(path: PathLike, rows: NDArray[np.uint8]) -> None:
    lines = np.full((_ROWS_PER_WRITE, rows.shape[1] + 1), ord("\n"), np.uint8)
    with writing(path) as stream:
        for start in range(0, len(rows), _ROWS_PER_WRITE):
            digits = rows[start : start + _ROWS_PER_WRITE] + np.uint8(ord("0"))
            lines[: len(digits), :-1] = digits
            stream.write(lines[: len(digits)].data)
