"""Every public function and command, on a small input, a large one and ten times that.

The inputs are generated, and nothing was tuned on them. Each cell gives the time and the peak of
the memory that the call adds, or for a command of the whole process. The peer for encoding stands
below our rows; reading and the methods have benchmarks of their own.
"""

import os
import sys
import tempfile
import warnings
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import bitlore
import numpy as np
from measuring import Usage, run_call, run_command

SIZES = {"small": 1_000, "large": 100_000, "ten times": 1_000_000}
WIDTH = 40
ROWS_PER_VARIABLE = 50
ROWS_PER_IMAGE = 20

Case = tuple[str, Callable[[], object] | str]


def chained_rows(n_rows: int, n_states: int) -> Any:
    """Each column mostly repeats the one before."""
    rng = np.random.default_rng(n_states)
    steps = (rng.random((n_rows, WIDTH), np.float32) < rng.uniform(0.02, 0.2, WIDTH)).view(np.uint8)
    return steps.cumsum(axis=1, dtype=np.uint8) % n_states


def ladder(n_variables: int) -> bitlore.FactorGraph:
    """Variables of three states, each joined to the next and to the fourth after it."""
    rng, graph = np.random.default_rng(0), bitlore.FactorGraph([3] * n_variables)
    for step in (1, 4):
        for first, table in enumerate(rng.uniform(0.2, 1, (n_variables - step, 3, 3))):
            graph.add_factor([first, first + step], table)
    return graph


def write_csv(path: str, cells: Any, symbols: bytes) -> None:
    text = np.full((len(cells), 2 * WIDTH), ord(","), np.uint8)
    text[:, ::2], text[:, -1] = np.frombuffer(symbols, np.uint8)[cells], ord("\n")
    Path(path).write_bytes(text.tobytes())


def data_cases(n_rows: int) -> Iterator[Case]:
    import pandas as pd
    from sklearn.preprocessing import OneHotEncoder

    write_csv("bits.csv", chained_rows(n_rows, 2), b"01")
    write_csv("words.csv", chained_rows(n_rows, 3), b"abc")
    yield "read_data", partial(bitlore.read_data, "bits.csv")
    yield "read_data, words", partial(bitlore.read_data, "words.csv")
    yield "read_categories", partial(bitlore.read_categories, "words.csv")
    table = bitlore.read_categories("words.csv")
    vocabulary, frame = bitlore.Vocabulary.of(table), pd.read_csv("words.csv", header=None)
    yield "Vocabulary.encode", partial(vocabulary.encode, table)
    yield "Vocabulary.encode, a frame", partial(vocabulary.encode, frame)
    yield (
        "  OneHotEncoder.transform",
        partial(
            OneHotEncoder(dtype=np.uint8)
            .fit(frame[:999])
            .set_params(handle_unknown="ignore")
            .transform,
            frame,
        ),
    )
    yield "bitlore encode", "encode -i words.csv"


def basis_cases(n_rows: int) -> Iterator[Case]:
    X = chained_rows(n_rows, 2)
    basis, model = bitlore.best_basis(X), bitlore.best_mcm(X, "original", "greedy")
    yield "best_basis", partial(bitlore.best_basis, X)
    yield "best_basis, thorough", partial(bitlore.best_basis, X, "thorough", effort=0.2, seed=0)
    yield "BasisTransformer.fit_transform", partial(bitlore.BasisTransformer().fit_transform, X)
    yield "Basis.transform", partial(basis.transform, X)
    yield "Basis.inverse_transform", partial(basis.inverse_transform, X)
    yield "Basis.rescore", partial(basis.rescore, X)
    yield "write_basis_files", partial(bitlore.write_basis_files, basis, X, ".", "b")
    yield "read_basis", partial(bitlore.read_basis, next(Path().glob("b-*_BestBasis.dat")))
    yield "best_mcm", partial(bitlore.best_mcm, X)
    yield "best_mcm, greedy", partial(bitlore.best_mcm, X, "original", "greedy")
    yield "best_mcm, three states", partial(bitlore.best_mcm, chained_rows(n_rows, 3), n_states=3)
    yield "fit_mcm", partial(bitlore.fit_mcm, X, model.components)
    yield "MCM.log_prob", partial(model.log_prob, X)
    yield "MCM.sample", partial(model.sample, n_rows)
    yield "MCM.to_factor_graph", model.to_factor_graph
    write_csv("bits.csv", X, b"01")
    yield "bitlore basis", "basis bits.csv"
    yield "bitlore mcm", "mcm bits.csv"
    for number, part in enumerate(np.array_split(X, 50)):
        write_csv(f"part{number}.csv", part, b"01")
    yield (
        "bitlore batch basis, in 50 files",
        "batch basis " + " ".join(f"part{number}.csv" for number in range(50)),
    )


def art1_cases(n_rows: int) -> Iterator[Case]:
    X = chained_rows(n_rows, 2)
    y, model = X[:, 0], bitlore.ART1Classifier(complement=True)
    yield "ART1.fit", partial(bitlore.ART1(complement=True).fit, X)
    yield "ART1Classifier.fit", partial(model.fit, X, y)
    yield "ART1Classifier.predict_proba", partial(model.predict_proba, X)
    yield "ART1Classifier.partial_fit", partial(model.partial_fit, X, y)
    yield (
        "sweep_vigilance",
        partial(bitlore.sweep_vigilance, X, y, [0.3, 0.4, 0.5], complement=True),
    )
    write_csv("bits.csv", X, b"01")
    yield "bitlore art1", "art1 -t bits.csv -T bits.csv -s --complement"


def graph_cases(n_rows: int) -> Iterator[Case]:
    n = n_rows // ROWS_PER_VARIABLE
    graph, evidence, query = ladder(n), dict.fromkeys(range(0, n, 7), 1), [1, 2, 8, 9]

    def ask(name: str, *arguments: Any) -> Case:
        return f"Inference.{name}", lambda: getattr(bitlore.Inference(graph), name)(*arguments)

    yield "FactorGraph.add_factor", partial(ladder, n)
    yield "write_model", partial(bitlore.write_model, graph, "model.uai")
    yield "read_model", partial(bitlore.read_model, "model.uai")
    yield "write_evidence", partial(bitlore.write_evidence, evidence, "model.evid")
    yield "read_evidence", partial(bitlore.read_evidence, "model.evid")
    yield "save", partial(graph.save, "saved")
    yield "load", partial(bitlore.load, "saved")
    yield from (ask(name, evidence) for name in ("log_partition", "marginals", "map"))
    yield from (ask(name, query, evidence) for name in ("joint", "mmap"))
    yield ask("explain", evidence, query)
    yield ask("sample", 100, evidence)
    yield "sample", partial(bitlore.sample, graph, 100, evidence=evidence, seed=0)
    chain = bitlore.BridgingChain(ladder(20), seed=0)
    yield "BridgingChain.step, once for each row", lambda: all(chain.step() for _ in range(n_rows))
    Path("model.query").write_text("4 1 2 8 9\n")
    for command in ("infer", "explain --query model.query", "sample --draws 100 --out draws.csv"):
        yield f"bitlore {command.split()[0]}", f"{command} model.uai --evidence model.evid"


def btn_cases(n_rows: int) -> Iterator[Case]:
    if not find_spec("torch"):
        return
    X = chained_rows(n_rows // ROWS_PER_IMAGE, 5).reshape(-1, 5, 8)
    y, model = X[:, 0, 3] > 0, bitlore.BTNClassifier(epochs=1, random_state=0)
    yield "BTNClassifier.fit, one epoch", partial(model.fit, X, y)
    yield "BTNClassifier.predict_proba", partial(model.predict_proba, X)
    np.savez("images.npz", X=X, y=y)
    yield "bitlore btn train", "btn train images.npz --epochs 1 --save model"
    yield "bitlore btn predict", "btn predict model images.npz"


GROUPS = {
    "data": data_cases,
    "basis": basis_cases,
    "art1": art1_cases,
    "graph": graph_cases,
    "btn": btn_cases,
}


def measure(job: Callable[[], object] | str) -> Usage:
    if isinstance(job, str):
        return run_command([sys.executable, "-m", "bitlore", *job.split(), "--quiet"], Path())
    return run_call(job)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=GROUPS, nargs="+", default=GROUPS)
    for kind in (bitlore.InputWarning, bitlore.MixingWarning):
        warnings.simplefilter("ignore", kind)
    print(f"{'':<40}", *(f"{f'{name}: {n_rows:,} rows':>26}" for name, n_rows in SIZES.items()))
    home = Path.cwd()
    for group in parser.parse_args().only:
        results: dict[str, list[Usage]] = {}
        for n_rows in SIZES.values():
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                for name, job in GROUPS[group](n_rows):
                    results.setdefault(name, []).append(measure(job))
                os.chdir(home)
        for name, usages in results.items():
            cells = (f"{1e3 * each.seconds:13,.1f} ms {each.megabytes:6.0f} MB" for each in usages)
            print(f"{name:<40}", *cells, flush=True)


if __name__ == "__main__":
    main()
