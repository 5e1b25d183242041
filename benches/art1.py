"""ART1 beside artlib's C++ BinaryFuzzyART, and at a million rows.

The comparison needs `pip install artlib`. Real data comes from BITLORE_REFERENCE_DATA and from
Debian's dataset-fashion-mnist.
"""

import os
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import bitlore
import numpy as np
from datasets import FASHION, fashion
from measuring import best_time, report, run_call, run_command
from numpy.typing import NDArray

Bits = NDArray[np.uint8]
# The settings under which ART1 is BinaryFuzzyART.
AS_ARTLIB: dict[str, Any] = {
    "complement": True,
    "beta": 1e-7,
    "uncommitted_test": False,
    "max_passes": 1,
}


def beside_artlib(
    name: str, train: Bits, test: Bits, vigilance: float, fit_target: float, predict_target: float
) -> None:
    print(f"{name}: {len(train):,} rows of {train.shape[1]} bits, vigilance {vigilance}")
    ours = {}
    for label, n_threads in {"one thread": 1, "all threads": None}.items():
        model = bitlore.ART1(vigilance, n_threads=n_threads, **AS_ARTLIB)
        ours = {
            "fit": best_time(lambda model=model: model.fit(train)),  # type: ignore[misc]
            "predict": best_time(lambda model=model: model.predict(test)),  # type: ignore[misc]
        }
        for job, seconds in ours.items():
            report(f"{job}, {label} ({model.n_clusters_} clusters)", 1e3 * seconds, "ms")
    if not find_spec("artlib"):
        return
    from artlib.optimized.backends.cpp.BinaryFuzzyART import BinaryFuzzyART

    # artlib gets its complement coding for free.
    coded_train, coded_test = (np.hstack([rows, 1 - rows]).astype(bool) for rows in (train, test))
    peer, predicted = BinaryFuzzyART(vigilance), []
    repeats = 5 if train.size < 2e6 else 1
    fit = best_time(lambda: peer.fit(coded_train), repeats)
    predict = best_time(lambda: predicted.append(peer.predict(coded_test)), repeats)
    assert np.array_equal(peer.labels_, model.labels_)
    report("artlib's fit", 1e3 * fit, "ms")
    report("artlib's predict", 1e3 * predict, "ms")
    report("fit, artlib over bitlore", fit / ours["fit"], "x", at_least=fit_target)
    report("predict, artlib over bitlore", predict / ours["predict"], "x", at_least=predict_target)
    report("predictions that agree", 100 * np.mean(predicted[0] == model.predict(test)), "%")


def fingerprints(n_rows: int, n_kinds: int) -> Any:
    """Sparse rows of 2,048 bits: a kind's 36 ones, less one now and then, and 8 at random."""
    from scipy.sparse import csr_array

    rng = np.random.default_rng(0)
    kinds = rng.integers(2048, size=(n_kinds, 44), dtype=np.int32)
    columns = np.empty((n_rows, 44), np.int32)
    for part in np.array_split(columns, 100):
        part[:] = kinds[rng.integers(n_kinds, size=len(part))]
        is_random = (np.arange(44) >= 36) | (rng.random(part.shape) < 0.001)
        part[is_random] = rng.integers(2048, size=is_random.sum())
    starts = np.arange(0, columns.size + 1, 44, dtype=np.int32)
    matrix = csr_array((np.ones(columns.size, bool), columns.ravel(), starts), (n_rows, 2048))
    matrix.sum_duplicates()
    return matrix


def at_scale(n_rows: int) -> None:
    X = fingerprints(n_rows, 3000)
    model = bitlore.ART1(0.5, min_fluctuation=0)
    seconds, megabytes = run_call(lambda: model.fit(X))
    moves = [each["moved"] for each in model.history_]
    print(f"{n_rows:,} sparse rows of 2,048 bits: {model.n_clusters_} clusters, moves {moves}")
    report("fit", seconds, "s")
    packed = n_rows * 2048 / 8e6
    report(
        f"memory added, over the {packed:g} MB of packed rows",
        megabytes / packed,
        "x",
        at_most=1.5,
    )
    pass_costs(X, {"vigilance": 0.5})


def pass_costs(X: Any, parameters: dict[str, Any]) -> None:
    """The second pass beside a first that starts with as many clusters."""

    def fitted(n_passes: int) -> Any:
        return bitlore.ART1(max_passes=n_passes, min_fluctuation=0, **parameters).fit(X)

    one, two = (best_time(lambda n=n: fitted(n), 3) for n in (1, 2))  # type: ignore[misc]
    models = [fitted(2) for _ in range(3)]
    first = best_time(lambda: models.pop().partial_fit(X), 3)
    report("first pass", 1e3 * one, "ms")
    report("second pass over a first with as many clusters", (two - one) / first, "x", at_most=1)


def commands(mushrooms: Path) -> None:
    print("Commands")
    with tempfile.TemporaryDirectory() as name:
        jobs = {"mushrooms, raw": ["-t", mushrooms, "-T", mushrooms, "-s"]}
        if FASHION.exists():
            np.savetxt(Path(name, "fashion.csv"), fashion("train"), "%d", ",")
            jobs["Fashion-MNIST, 94 MB of CSV"] = ["-t", "fashion.csv", "--complement"]
        for label, arguments in jobs.items():
            command = [sys.executable, "-m", "bitlore", "art1", "--quiet", *arguments]
            usage = run_command(command, Path(name), 2)
            report(f"{label} ({usage.megabytes:.0f} MB)", usage.seconds, "s")


def main() -> None:
    parts = ("small", "10k", "slices", "60k", "scale", "commands")
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--rows", type=int, help="run only the sparse case, with this many rows")
    options = parser.parse_args()
    if options.rows:
        at_scale(options.rows)
        return
    reference = os.environ.get("BITLORE_REFERENCE_DATA")
    mushrooms = Path(reference or "", "art1", "mushrooms.data.gz").resolve()
    if "small" in options.only:
        if reference:
            table, _ = bitlore.read_categories(mushrooms).split(0)
            rows = bitlore.Vocabulary.of(table).encode(table)
            for vigilance in (0.5, 0.8, 0.9):
                beside_artlib("Mushrooms", rows[:7723], rows, vigilance, 5, 5)
        from sklearn.datasets import load_digits

        rows = (load_digits().data > 7).view(np.uint8)
        beside_artlib("Digits", rows, rows, 0.7, 2, 2)
        rows = fingerprints(5000, 300).toarray().view(np.uint8)
        beside_artlib("Fingerprints", rows, rows, 0.97, 2, 2)
    for part, n_rows in {"10k": 10_000, "60k": 60_000}.items():
        if part in options.only and FASHION.exists():
            train = fashion("train")[:n_rows]
            beside_artlib("Fashion-MNIST", train, fashion("t10k"), 0.5, 80, 100)
            pass_costs(train, {"complement": True})
    if "slices" in options.only and FASHION.exists():
        images = fashion("train")
        for first in (20_000, 50_000):
            train = images[first : first + 10_000]
            beside_artlib(f"Fashion-MNIST from row {first:,}", train, images[:10_000], 0.5, 80, 100)
    if "scale" in options.only:
        # In a process of its own, whose peak memory is this job's.
        subprocess.run([sys.executable, __file__, "--rows", "1000000"], check=True)
    if "commands" in options.only and reference:
        commands(mushrooms)


if __name__ == "__main__":
    main()
