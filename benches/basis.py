"""Time best-basis search beside a NumPy baseline, MinCompSpin_BasisSearch128 and mcmpy.

Needs the reference data, whose folder BITLORE_REFERENCE_DATA names. Every peer's answer is checked
against bitlore's. mcmpy is used if it can be imported.
"""

import argparse
import math
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from multiprocessing.synchronize import Barrier
from pathlib import Path

import bitlore
import numpy as np
import numpy_basis
from measuring import Usage, best_time, report, run_command
from numpy.typing import NDArray

Bits = NDArray[np.uint8]
BITLORE = Path(sys.executable).with_name("bitlore")
MNIST = "mnist11_train_n121_N60000.dat.xz"
RETINA = "retina_n50_N283041.dat.xz"
BIG5 = "Big5-IPC1_VS3_N5e4.dat.xz"
FIVE_STATES = "big5_2014_q5_n50_N19718.dat.xz"
SCOTUS = "SCOTUS_n9_N895_Data.dat"


@dataclass
class Bench:
    data: Path
    scratch: Path
    original: Path | None
    long: bool

    def read(self, name: str, n_columns: int | None = None) -> Bits:
        return np.asarray(bitlore.read_data(self.data / name, n_columns))

    def write(self, X: Bits, separator: str = "") -> Path:
        """As digit lines or CSV, in the folder where the original looks."""
        step = 1 + len(separator)
        text = np.full((len(X), X.shape[1] * step + 1 - len(separator)), ord(","), np.uint8)
        text[:, : X.shape[1] * step : step] = X + ord("0")
        text[:, -1] = ord("\n")
        path = self.scratch / "INPUT" / "data.dat"
        path.parent.mkdir(exist_ok=True)
        text.tofile(path)
        return path

    def command(self, path: Path, *flags: object, repeats: int = 3) -> Usage:
        return run_command([BITLORE, "basis", path, "--quiet", *flags], self.scratch, repeats)

    def time_original(
        self, X: Bits, expected: bitlore.Basis, *flags: object
    ) -> tuple[float, list[float]]:
        """The whole run's seconds, and those that it prints for each of its steps."""
        command = [str(part) for part in (self.original, self.write(X).name, X.shape[1], *flags)]
        start = time.perf_counter()
        log = subprocess.check_output(command, cwd=self.scratch, text=True)
        seconds = time.perf_counter() - start
        suffix = "exh" if expected.method == "exhaustive" else f"fix-kmax{expected.max_order}"
        theirs = bitlore.read_basis(self.scratch / "OUTPUT" / f"data-{suffix}_BestBasis.dat")
        check_same(minorities(theirs.rescore(X)), expected)
        return seconds, [float(step) for step in re.findall(r"Elapsed time \(in s\): (\S+)", log)]


def minorities(basis: bitlore.Basis) -> list[int]:
    return sorted(np.minimum(basis.counts, basis.n_rows - basis.counts).tolist())


def check_same(theirs: list[int], ours: bitlore.Basis) -> None:
    if theirs != minorities(ours):
        raise SystemExit(f"a peer disagrees with {ours}")


def time_search(X: Bits, method: str, order: int | None = None, threads: int = 1) -> float:
    return best_time(lambda: bitlore.best_basis(X, method, order, n_threads=threads))


def work(X: Bits, max_order: int) -> int:
    """Operators times distinct rows, which is what the original's time follows."""
    operators = sum(math.comb(X.shape[1], order) for order in range(1, max_order + 1))
    return operators * len(np.unique(np.packbits(X, axis=1), axis=0))


def coins(n_rows: int, n_columns: int) -> Bits:
    return np.random.default_rng(1).integers(0, 2, (n_rows, n_columns), np.uint8)


def survey(bench: Bench, n_rows: int) -> Bits:
    """Big5 answers drawn with replacement, with 5% of them flipped so that few rows repeat."""
    rng, answers = np.random.default_rng(2), bench.read(BIG5)
    rows = answers[rng.integers(len(answers), size=n_rows)]
    return np.asarray(rows ^ (rng.integers(0, 20, rows.shape, np.uint8) == 0), np.uint8)


def scan(bench: Bench) -> None:
    """Order-k scan, one thread"""
    for name, X in {"MNIST11": bench.read(MNIST), "fair coins": coins(60_000, 121)}.items():
        ours = time_search(X, "fixed", 4) / work(X, 4)
        report(f"{name}, order 4, per operator and distinct row", ours * 1e12, "ps")
        check_same(numpy_basis.fixed(X, 3), bitlore.best_basis(X, "fixed", 3))
        baseline = best_time(lambda X=X: numpy_basis.fixed(X, 3), 2)  # type: ignore[misc]
        report(f"{name}, order 3, against NumPy", baseline / time_search(X, "fixed", 3), "x")
        if bench.original:
            # Order 4 would take it hours, and its cost per operator does not fall with the order.
            _, steps = bench.time_original(X, bitlore.best_basis(X, "fixed", 2), "--fix-k", 2)
            # Its steps are reading, order 1, order 2 and more; only the two scans count.
            seconds = steps[1] + steps[2]
            theirs = seconds / work(X, 2)
            report(f"{name}, the original at order 2, per operator and row", theirs * 1e9, "ns")
            report(
                f"{name}, per operator and row, against the original", theirs / ours, "x", 10_000
            )
            report(
                f"{name}, order 2, against the original", seconds / time_search(X, "fixed", 2), "x"
            )


def _time_in_step(X: Bits, barrier: Barrier, times: "multiprocessing.Queue[float]") -> None:
    barrier.wait()
    times.put(time_search(X, "fixed", 4))


def threads(bench: Bench) -> None:
    """Two threads against two processes, order 4"""
    context = multiprocessing.get_context("spawn")
    for name, X in {"MNIST11": bench.read(MNIST), "fair coins": coins(60_000, 121)}.items():
        arguments = (X, context.Barrier(2), times := context.Queue())
        processes = [context.Process(target=_time_in_step, args=arguments) for _ in range(2)]
        for process in processes:
            process.start()
        per_search = 1 / sum(1 / times.get() for _ in processes)
        for process in processes:
            process.join()
        ratio = time_search(X, "fixed", 4, threads=2) / per_search
        report(f"{name}, time per search", ratio, "x", at_most=1.1)


def varying(bench: Bench) -> None:
    """MNIST11, varying search at order 4"""
    X = bench.read(MNIST)
    for count in (1, 2):
        whole = time_search(X, "varying", 4, count)
        report(f"best_basis on {count} thread(s)", whole, "s")
        report("in order-4 passes", whole / time_search(X, "fixed", 4, count), "x", at_most=3)
    usage = bench.command(bench.data / MNIST, "--var-k", 4)
    report("command, from the xz file to written results", usage.seconds, "s")
    report("its peak memory", usage.megabytes, "MB", at_most=200)


def exhaustive(bench: Bench) -> None:
    """Exhaustive search"""
    X = bench.read(RETINA, 20)
    basis, ours = bitlore.best_basis(X, "exhaustive"), time_search(X, "exhaustive")
    report("retina, n = 20, one thread", ours * 1e3, "ms")
    check_same(numpy_basis.exhaustive(X), basis)
    report("against NumPy", best_time(lambda: numpy_basis.exhaustive(X)) / ours, "x")
    if bench.original:
        theirs, _ = bench.time_original(X, basis, "--exhaustive")
        report("against the original", theirs / ours, "x", at_least=2000)
    tables = {
        "Big5": bench.read(BIG5),
        "retina": bench.read(RETINA),
        "fair coins": coins(60_000, 32),
    }
    for name, X in tables.items():
        usage = bench.command(bench.write(X), 32, "--exhaustive")
        report(f"{name}, n = 32, command", usage.seconds, "s", at_most=5)
        report("its peak memory", usage.megabytes, "MB", at_most=512)
    if bench.long:
        usage = bench.command(bench.data / BIG5, 40, "--exhaustive", repeats=1)
        report("Big5, n = 40, command", usage.seconds, "s")
        report("its peak memory", usage.megabytes, "MB")


def large(bench: Bench) -> None:
    """50 variables, from text file to written --var-k 4 results"""
    for n_rows in (10**6, 10**7) if bench.long else (10**6,):
        X = survey(bench, n_rows)
        for name, separator in {"digit lines": "", "CSV": ","}.items():
            usage = bench.command(bench.write(X, separator), "--var-k", 4)
            report(f"{n_rows:,} rows, {name}", usage.seconds, "s", at_most=n_rows / 1e6)
            report("its peak memory", usage.megabytes, "MB")


def small(bench: Bench) -> None:
    """Small inputs"""
    X = bench.read(SCOTUS)
    report(
        "SCOTUS, best_basis", best_time(lambda: bitlore.best_basis(X), 50) * 1e3, "ms", at_most=1
    )
    seconds = bench.command(bench.data / SCOTUS, repeats=10).seconds
    report("SCOTUS, whole command", seconds, "s", at_most=0.3)
    if bench.original:
        seconds, _ = bench.time_original(X, bitlore.best_basis(X), "--exhaustive")
        report("SCOTUS, the original's whole command", seconds, "s")


def wide(bench: Bench) -> None:
    """Few rows and many columns, against 2,000 rows, one thread"""
    for prior in ("uniform", "sparse"):
        search = partial(bitlore.best_basis, prior=prior, n_threads=1)
        for n_rows, n in ((10, 200), (30, 500), (100, 1000)):
            few, many = (best_time(partial(search, coins(N, n)), 1) for N in (n_rows, 2000))
            report(f"{n_rows} by {n}, {prior} prior", few, "s")
            report("over the time for many rows", few / many, "x", at_most=1)


def mcmpy_seconds(path: Path, X: Bits, ours: bitlore.Basis) -> float:
    """The search alone, on data that it has read."""
    import mcmpy

    data, found = mcmpy.Data(str(path), len(ours), ours.n_states), None
    start = time.perf_counter()
    # It keeps each chosen operator's rank in a byte, so its last step fails if one is above 255.
    with suppress(ValueError):
        found = mcmpy.BasisSearch().up_to_order_k_fixed(data, ours.max_order or len(ours))
    seconds = time.perf_counter() - start
    if found is None:
        print("  mcmpy scores every operator, and then fails to make a basis")
        return seconds
    theirs = bitlore.ModularBasis(found.matrix.T, ours.n_states).rescore(X)
    if abs(ours.log_likelihood_per_row - theirs.log_likelihood_per_row) > 1e-9:
        raise SystemExit(f"mcmpy disagrees with {ours}")
    return seconds


def modular(bench: Bench) -> None:
    """Big5 with five states, and with the answers cut to three, one thread"""
    five = bench.read(FIVE_STATES)
    three = np.array([0, 0, 1, 2, 2], np.uint8)[five]
    for X, order in ((five[:, :6], 6), (five[:, :10], 3), (five, 2), (three[:, :9], 9), (three, 2)):
        q, n = int(X.max()) + 1, X.shape[1]
        search = partial(bitlore.best_basis, X, "fixed", order, n_states=q, n_threads=1)
        report(f"{q} states, {n} columns, order {order}", 1e3 * (ours := best_time(search)), "ms")
        if find_spec("mcmpy"):
            theirs = mcmpy_seconds(bench.write(X), X, search())
            report(f"mcmpy, in {theirs:.2f} s, over bitlore", theirs / ours, "x", at_least=100)
    search = partial(bitlore.best_basis, five, n_states=5, n_threads=1)
    report("5 states, 50 columns, the default search", best_time(search), "s")


def main() -> None:
    every_part = (scan, threads, varying, exhaustive, large, small, wide, modular)
    parts = {part.__name__: part for part in every_part}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--original", type=Path, help="the path of the built BestBasis.out")
    parser.add_argument("--long", action="store_true", help="add n = 40 and ten million rows")
    options = parser.parse_args()
    if not (data := os.environ.get("BITLORE_REFERENCE_DATA")):
        parser.error("set BITLORE_REFERENCE_DATA to the folder of the reference data")
    print(f"bitlore {bitlore.__version__}, {bitlore.simd_level()}, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as scratch:
        original = options.original and options.original.resolve()
        bench = Bench(Path(data).resolve() / "basis", Path(scratch), original, options.long)
        for name in options.only:
            print(parts[name].__doc__)
            parts[name](bench)


if __name__ == "__main__":
    main()
