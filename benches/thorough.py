"""What a thorough search finds and costs, and bases of 784 variables."""

import time
from functools import partial

import numpy as np
from bitlore import Basis, InputError, best_basis
from datasets import FASHION, REFERENCE, fashion, reference
from measuring import best_time, report
from numpy.typing import NDArray


def planted(n: int, most_ones: float, seed: int) -> tuple[NDArray[np.uint8], Basis]:
    """Independent biased bits, mixed so that the true operators have order 6 to 12."""
    rng = np.random.default_rng(seed)
    bits = rng.random((20_000, n)) < rng.uniform(0.02, most_ones, n)
    while True:
        try:
            basis = Basis(rng.choice(n, rng.integers(6, 13), replace=False) for _ in range(n))
        except InputError:
            continue
        return basis.inverse_transform(bits), basis


def on_mnist() -> None:
    X = reference("MNIST11")
    one_pass = best_time(partial(best_basis, X, "fixed", 4))
    print(f"MNIST11: a pass of order 4 takes {1e3 * one_pass:.0f} ms")
    for seed in range(3):
        start = time.perf_counter()
        found = best_basis(X, "thorough", seed=seed).log_likelihood_per_row
        passes = (time.perf_counter() - start) / one_pass
        verdict = "met" if found >= -45.1977 else "MISSED"
        report(f"seed {seed}: {found:.6f} ({verdict}), in passes", passes, "x", at_most=40)


def on_planted() -> None:
    print("Planted operators that are found, of five sets each")
    for n, most_ones in [(40, 0.3), (64, 0.2), (100, 0.1)]:
        shares = []
        for seed in range(5):
            X, truth = planted(n, most_ones, 100 + seed)
            bases = best_basis(X, "varying", 4), best_basis(X, "thorough", seed=0)
            shares.append([len({*each.operators} & {*truth.operators}) / n for each in bases])
        for name, share in zip(("varying", "thorough"), np.mean(shares, axis=0), strict=True):
            report(f"{n} variables with up to {most_ones:.0%} ones, {name}", 100 * share, "%")


def on_subsets() -> None:
    print("Subsets of 28 to 32 columns on which a search equals the exhaustive optimum")
    rng, equal = np.random.default_rng(0), []
    for name in ("MNIST11", "Big5", "Retina"):
        X = reference(name)
        for n in [*range(28, 33)] * 2:
            first = rng.integers(X.shape[1] - n)
            part = X[:20_000, first : first + n]
            # At this effort the search does not turn exhaustive itself.
            found = best_basis(part, "varying", 4), best_basis(part, "thorough", effort=0.1, seed=0)
            assert not found[1].is_optimal
            optimum = best_basis(part, "exhaustive").log_likelihood_per_row
            equal.append([each.log_likelihood_per_row == optimum for each in found])
    for name, count in zip(("varying", "thorough, effort 0.1"), np.sum(equal, axis=0), strict=True):
        report(f"{name}, of {len(equal)}", count, "")


def main() -> None:
    if REFERENCE:
        on_mnist()
        on_subsets()
    on_planted()
    if FASHION.exists():
        X = fashion("train")
        print("Fashion-MNIST, 60,000 rows of 784 variables")
        for method in ("fixed", "varying"):
            seconds = best_time(partial(best_basis, X, method, 3), 1)
            report(f"{method}, order 3", seconds, "s", at_most=60)
        report("auto", best_time(partial(best_basis, X), 1), "s")


if __name__ == "__main__":
    main()
