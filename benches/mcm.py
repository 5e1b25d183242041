"""Minimally Complex Models beside mcmpy, if it can be imported, and MinCompSpin_Greedy."""

import resource
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from bitlore import best_mcm, fit_mcm, read_data
from datasets import FASHION, REFERENCE, fashion, reference
from measuring import best_time, report, run_command
from numpy.typing import NDArray

Rows = NDArray[np.uint8]


def write_digits(X: Rows, path: Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(np.pad(X + ord("0"), ((0, 0), (0, 1)), constant_values=ord("\n")).tobytes())
    return path


def mcmpy_seconds(path: Path, X: Rows, method: str, log_evidence: float) -> float:
    """The search alone, on data that it has read."""
    import mcmpy

    data, found = mcmpy.Data(str(path), X.shape[1], int(X.max()) + 1), []
    name = "exhaustive" if method == "exact" else "hierarchical_greedy_merging"
    search = getattr(mcmpy.MCMSearch(), name)
    seconds = best_time(lambda: found.append(search(data)), 3 if X.size < 1e6 else 1)
    assert abs(data.log_evidence(found[0]) - log_evidence) < 1e-3
    return seconds


def greedy_seconds(program: Path, path: Path, X: Rows) -> float:
    """The command's user time, which leaves out what it spends in the kernel."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    command = [str(program), path.name, str(X.shape[1])]
    subprocess.run(command, cwd=path.parent.parent, stdout=subprocess.DEVNULL, check=True)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def beside_peers(name: str, X: Rows, method: str, target: float, greedy: Path | None) -> None:
    search = partial(best_mcm, X, "original", method, int(X.max()) + 1, prior="uniform")
    ours, log_evidence = best_time(search), search().log_evidence
    print(f"{name}, {len(X):,} rows of {X.shape[1]}, {method}: {log_evidence:,.3f}")
    report("bitlore", 1e3 * ours, "ms")
    report("bitlore, one thread", 1e3 * best_time(partial(search, n_threads=1), 3), "ms")
    peers = {}
    with tempfile.TemporaryDirectory() as folder:
        path = write_digits(X, Path(folder, "INPUT", "rows.dat"))
        # Above 64 variables mcmpy takes minutes, far longer than the other peer.
        if find_spec("mcmpy") and (X.shape[1] <= 64 or not greedy):
            peers["mcmpy"] = mcmpy_seconds(path, X, method, log_evidence)
        if greedy and method == "greedy" and X.max() == 1:
            peers["MinCompSpin_Greedy"] = greedy_seconds(greedy.resolve(), path, X)
    for peer, seconds in peers.items():
        report(peer, 1e3 * seconds, "ms")
    if peers:
        report("the faster peer over bitlore", min(peers.values()) / ours, "x", at_least=target)


def alone() -> None:
    print("Without a peer")
    for n in (18, 20):
        search = partial(best_mcm, reference("Big5")[:, :n], "original", "exact")
        report(f"Big5, exact partition of {n} variables", best_time(search, 1), "s")
    sets = {name: reference(name) for name in ("SCOTUS", "Big5", "Retina", "MNIST11")}
    for name, X in sets.items():
        for basis in ("original", "auto"):
            found: list[float] = []
            search = partial(best_mcm, X, basis, prior="uniform")
            seconds = best_time(lambda: found.append(search().log_evidence), 1)  # noqa: B023
            report(f"{name}, basis={basis!r}, uniform prior: {found[0]:,.1f}", seconds, "s")
    model = best_mcm(X, "original", "greedy")
    report("MNIST11, log_prob of every row", 1e3 * best_time(partial(model.log_prob, X)), "ms")
    report("MNIST11, as many samples", 1e3 * best_time(partial(model.sample, len(X))), "ms")
    many = model.sample(10 * len(X), 0)
    report(
        "ten times the rows, greedy",
        best_time(partial(best_mcm, many, "original", "greedy"), 1),
        "s",
    )
    if FASHION.exists():
        search = partial(best_mcm, fashion("train"), "original", "greedy")
        report("Fashion-MNIST, 784 variables, greedy", best_time(search, 1), "s")
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "bitlore",
            "mcm",
            write_digits(X, Path(folder, "rows.dat")),
        ]
        usage = run_command(command, Path(folder))
        report(f"MNIST11, the command ({usage.megabytes:.0f} MB)", usage.seconds, "s")


def defaults() -> None:
    print("With the defaults")
    folder, rng = Path(REFERENCE or ""), np.random.default_rng(0)
    for name, most in {"Retina": 3, "Big5": None, "MNIST11": None}.items():
        report(name, best_time(partial(best_mcm, reference(name)), 2), "s", at_most=most)
    found = best_mcm(reference("Retina"), "original", prior="uniform").log_evidence
    report("Retina, the columns' log evidence", found, "nats", at_least=-1_973_653.7)
    survey = read_data(folder / "surveys/bfi.csv", drop=["rownames"])
    resamples = rng.multinomial(len(survey), np.full(len(survey), 1 / len(survey)), 40)
    seconds = best_time(lambda: [best_mcm(survey, weights=own) for own in resamples], 2)
    report("bfi, a refit with weights", 1e3 * seconds / len(resamples), "ms")
    wide = rng.integers(2, size=(1000, 10_000), dtype=np.uint8)
    wide[:, 1:900:3] = wide[:, :900:3] ^ (rng.random((1000, 300)) < 0.2)
    report("1,000 rows of 10,000", best_time(partial(best_mcm, wide, "original"), 1), "s")

    print("Held-out log-likelihood of a row, beside that of independent columns")
    for path in sorted(folder.glob("density/*.train.csv.xz")):
        name = path.name.split(".")[0]
        train, test = read_data(path), read_data(str(path).replace(".train.", ".test."))
        alone = fit_mcm(train, np.arange(train.shape[1])[:, None]).log_prob(test).mean()
        least = {"nips": -285, "mushrooms": -14}.get(name, alone)
        found = best_mcm(train).log_prob(test).mean()
        report(f"{name} ({alone:.2f})", found, "nats", at_least=least)

    print("Of 100 tables of independent columns, those with any group")
    for n_rows, n, share in ((100, 25, 0.5), (20, 300, 0.3), (2000, 40, 0.01), (1000, 100, 0.5)):
        found = sum(bool(best_mcm(rng.random((n_rows, n)) < share).groups) for _ in range(100))
        report(f"{n_rows} rows of {n}, {share:.0%} ones", found, "tables", at_most=5)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--greedy", type=Path, help="a built MinCompSpin_Greedy")
    parser.add_argument("--only", choices=("peers", "alone", "defaults"))
    options = parser.parse_args()
    if not REFERENCE:
        print("benches/mcm.py needs BITLORE_REFERENCE_DATA")
        return
    if options.only in (None, "peers"):
        for name, target in {
            "MNIST11": 50,
            "Big5": 20,
            "Retina": 2,
            "Big5, five states": 2,
        }.items():
            beside_peers(name, reference(name), "greedy", target, options.greedy)
        beside_peers("Big5", reference("Big5")[:10_000, :12], "exact", 50, None)
        beside_peers("Retina", reference("Retina")[:, :12], "exact", 2, None)
        beside_peers("SCOTUS", reference("SCOTUS"), "exact", 2, None)
    if options.only in (None, "alone"):
        alone()
    if options.only in (None, "defaults"):
        defaults()


if __name__ == "__main__":
    main()
