"""Measure the sampler in effective samples a second, on one thread, beside the original program.

An effective sample size here is the variance of the state indicators over the mean squared error of
their means in independent replicates. Errors are taken about the true marginals, so bias counts.
Where those are unknown, they are taken about the mean of the replicates, and the line says so.

A worker is a program that takes a problem's name, a number of replicates and their length. For each
replicate it prints a line: the seconds of warm-up, the seconds after that, and the share of the
full states in which each variable had each value. `sampler_worker.rs` is bitlore's, and --original
names one that calls the original library.
"""

import argparse
import math
import subprocess
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import bitlore
import numpy as np
from measuring import best_time, report
from sampler_problems import Floats, Problem, SplitMix, build

ROOT = Path(__file__).parent.parent
OURS = ("cargo", "run", "-q", "--release", "--example", "sampler_worker", "--")
SMALL = ("toy", "main", "parity8", "parity12", "perm5")
# A prototype's rates on factor graphs, on a machine where the original gave TOY_RATE on the toy.
TOY_RATE = 4.0e5
PROTOTYPE = {
    "parity20": 2.2e5,
    "perm7": 3.0e5,
    "queens8": 3.0e4,
    "ferro32": 8e3,
    "ferro128w": None,
    "queens30": 890,
    "queens30t": 890,
    "queens64": 250,
    "queens64t": 250,
    "col100": 330,
    "sudoku32": 2400,
    "ldpc100": 290,
    "perm50": 1.6e4,
}
CHAINS, BATCHES = 4, 25


class Rate(NamedTuple):
    """Effective samples a second."""

    after_warm_up: float
    in_all: float


def rate_of(means: Floats, truth: Floats | None, warm_up: float, drawing: float) -> Rate:
    """`means` has a row for each replicate, and the times are those of all together."""
    centre = means.mean(axis=0) if truth is None else truth.ravel()
    squared_error = ((means - centre) ** 2).sum() / (len(means) - (truth is None))
    effective = len(means) * (centre * (1 - centre)).sum() / squared_error
    return Rate(effective / drawing, effective / (warm_up + drawing))


def run_worker(command: Sequence[object], name: str, replicates: int, length: int) -> Rate:
    arguments = list(map(str, (*command, name, replicates, length)))
    lines = np.loadtxt(subprocess.check_output(arguments, cwd=ROOT, text=True).splitlines())
    return rate_of(lines[:, 2:], build(name).truth, *lines[:, :2].sum(axis=0))


def timed(problem: Problem, draws: int, **options: Any) -> tuple[float, bitlore.Samples]:
    start = time.perf_counter()
    samples = bitlore.sample(
        problem.graph, draws, evidence=problem.evidence, seed=1, n_threads=1, **options
    )
    return time.perf_counter() - start, samples


def run_graph(problem: Problem) -> Rate:
    """Batches of a chain stand for replicates. Each is far longer than the chain's memory."""
    warm_up, draws = min(timed(problem, 1)[0] for _ in range(2)), 40 * BATCHES
    while (run := timed(problem, draws))[0] < 2 * warm_up + 0.1:
        draws *= 3
    batches = run[1].draws.reshape(CHAINS * BATCHES, draws // BATCHES, -1)
    states = range(problem.graph.cardinalities[0])
    means = np.stack([(batches == state).mean(axis=1) for state in states], axis=-1)
    return rate_of(means.reshape(len(batches), -1), problem.truth, warm_up, run[0] - warm_up)


def closures(options: argparse.Namespace) -> None:
    print("A Rust closure")
    for name in SMALL:
        replicates = {"toy": 200, "parity12": 10}.get(name, 30)
        ours = run_worker(options.worker, name, replicates, 100_000)
        report(f"{name}: bitlore", ours.after_warm_up, "/s")
        if options.original:
            theirs = run_worker([options.original], name, replicates, 100_000)
            report(f"{name}: the original", theirs.after_warm_up, "/s")
            report(f"{name}: ratio", ours.after_warm_up / theirs.after_warm_up, "x", at_least=20)
    for name in ("parity20", "perm7", "ferro32", "perm50"):
        ours = run_worker(options.worker, name, 6 if name == "perm50" else 20, 20_000)
        report(f"{name}: bitlore", ours.after_warm_up, "/s")


def graphs(options: argparse.Namespace) -> None:
    print("A factor graph, through Python, diagnostics included")
    scale = 1.0
    if options.original:
        scale = run_worker([options.original], "toy", 1000, 10_000).after_warm_up / TOY_RATE
        report("this machine against the prototype's", scale, "x")
    for name, theirs in PROTOTYPE.items():
        problem = build(name)
        ours = run_graph(problem)
        label = name + (", about the pooled mean" if problem.truth is None else "")
        report(label, ours.after_warm_up, "/s", at_least=theirs and round(2 * theirs * scale))
        report(f"{name}, with warm-up", ours.in_all, "/s")


def large(_: argparse.Namespace) -> None:
    print("Large models: 4 chains of 1,000 draws, warm-up included")
    for name in ("col1000", "queens200"):
        seconds, samples = timed(build(name), 1000)
        report(f"{name}: time", seconds, "s")
        report(f"{name}: least effective sample size", samples.ess.min(), "")
    print("The cost of a local move")
    for name in ("col100", "col1000", "col10000"):
        problem, moves = build(name), ["gibbs"]
        with warnings.catch_warnings(action="ignore", category=bitlore.MixingWarning):
            runs = [timed(problem, draws, chains=1, moves=moves) for draws in (1, 500)]
        made = runs[1][1].n_moves - runs[0][1].n_moves
        report(f"{name}: a Gibbs move", (runs[1][0] - runs[0][0]) / made * 1e9, "ns")


def callables(_: argparse.Namespace) -> None:
    def milliseconds(log_prob: Callable[[Any], Any], n: int, vectorized: bool = False) -> float:
        return 1e3 * best_time(
            lambda: bitlore.sample(log_prob, cardinalities=[2] * n, vectorized=vectorized), 3
        )

    print("A Python function: 4 chains of 1,000 draws, warm-up included")
    report("toy", milliseconds(lambda x: -math.inf if x[0] == x[1] else 0, 2), "ms", at_most=50)
    fields = SplitMix().fields(20)
    plain = milliseconds(lambda x: -math.inf if x.sum() % 2 else x @ fields, 20)
    report("parity20", plain, "ms", at_most=10_000)
    batched = milliseconds(lambda x: np.where(x.sum(axis=1) % 2, -np.inf, x @ fields), 20, True)
    report("parity20, vectorized", batched, "ms")


def main() -> None:
    parts = {part.__name__: part for part in (closures, graphs, large, callables)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="run one part")
    parser.add_argument("--original", type=Path, help="a worker around the original library")
    parser.add_argument("--worker", nargs=1, default=OURS, help="bitlore's worker, if built")
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](options)


if __name__ == "__main__":
    main()
