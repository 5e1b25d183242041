"""Time exact inference beside pyAgrum and Merlin, on Linux.

The models are those of the reference data, whose folder BITLORE_REFERENCE_DATA names, or those in
--models. Each library's time leaves out reading the model, and Merlin's is the time that it prints.
A peer counts only where its marginals agree with bitlore's.
"""

import argparse
import json
import math
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import bitlore
import numpy as np
from inference_worker import load
from measuring import best_time, report

WORKER = Path(__file__).with_name("inference_worker.py")
PEER_BYTES = 6 * 10**9
EXPLAINED = (
    "alarm",
    "hepar2",
    "pathfinder",
    "andes",
    "pigs",
    "or_chain_111.fg",
    "driverlog01ac.wcsp",
    "GEOM30a_4.wcsp",
    "grid10x10.f10",
)
Result = dict[str, Any]
FAILED: Result = {"seconds": math.inf, "megabytes": 0}


class Model(NamedTuple):
    path: Path
    evidence: Path | None

    def load(self) -> tuple[bitlore.FactorGraph, dict[int, int]]:
        return load(str(self.path), str(self.evidence) if self.evidence else None)


def find_models(folder: Path) -> dict[str, Model]:
    models = {}
    for path in sorted(folder.iterdir()):
        if match := re.fullmatch(r"(.*)\.(uai|bif)(\.gz)?", path.name):
            evidence = folder / f"{match[1]}.uai.evid"
            models[match[1]] = Model(path, evidence if evidence.exists() else None)
    return models


def run_limited(command: list[object], seconds: float) -> str | None:
    def limit_memory() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (PEER_BYTES, PEER_BYTES))

    arguments = ["timeout", str(seconds), *map(str, command)]
    done = subprocess.run(arguments, capture_output=True, text=True, preexec_fn=limit_memory)
    return done.stdout + done.stderr if done.returncode == 0 else None


def run_worker(job: str, model: Model, seconds: float) -> Result:
    output = run_limited([sys.executable, WORKER, job, *filter(None, model)], seconds)
    return json.loads(output.splitlines()[0]) if output else FAILED


def run_merlin(merlin: Path, model: Model, seconds: float) -> Result:
    graph, evidence = model.load()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bitlore.write_model(graph, folder / "m.uai")
        bitlore.write_evidence(evidence, folder / "m.evid")
        files = [
            "--input-file",
            folder / "m.uai",
            "--evidence-file",
            folder / "m.evid",
            "--output-file",
            folder / "out",
        ]
        command = [
            "/usr/bin/time",
            "-f",
            "peak %M",
            merlin,
            *files,
            "--task",
            "MAR",
            "--algorithm",
            "bte",
        ]
        if not (log := run_limited(command, seconds)) or not (folder / "out.MAR").exists():
            return FAILED
        words, marginals = iter((folder / "out.MAR").read_text().split("MAR")[-1].split()), []
    for _ in range(int(next(words))):
        marginals += [float(next(words)) for _ in range(int(next(words)))]
    elapsed, peak = (
        re.findall(r"Finished.* in (\S+) seconds", log)[-1],
        re.findall(r"peak (\d+)", log)[-1],
    )
    return {"seconds": float(elapsed), "megabytes": int(peak) * 1024 / 1e6, "marginals": marginals}


def checked(theirs: Result, ours: Result) -> Result:
    is_right = "marginals" in theirs and np.allclose(
        theirs["marginals"], ours["marginals"], atol=1e-5
    )
    return theirs if is_right else FAILED


def marginals(models: dict[str, Model], options: argparse.Namespace) -> None:
    """All marginals in ms, planning included unless planned; a peer that fails shows inf"""
    titles = ("bitlore", "planned", "2 threads", "Merlin", "pyAgrum", "ratio", "MB", "peer MB")
    print(f"  {'':20}", *(f"{title:>9}" for title in titles))
    rows = []
    for name, model in models.items():
        if (ours := run_worker("ours", model, 10 * options.timeout)) is FAILED:
            print(f"  {name:20} refused, or too slow")
            continue
        merlin = (
            checked(run_merlin(options.merlin, model, options.timeout), ours)
            if options.merlin
            else FAILED
        )
        agrum = checked(run_worker("agrum", model, options.timeout), ours)
        peer = min(merlin, agrum, key=lambda result: result["seconds"])
        times = [
            *(ours[key] for key in ("seconds", "planned", "two_threads")),
            merlin["seconds"],
            agrum["seconds"],
        ]
        cells = [1e3 * time for time in times] + [peer["seconds"] / ours["seconds"]]
        print(
            f"  {name:20}",
            *(f"{cell:9.2f}" for cell in cells),
            f"{ours['megabytes']:9.0f} {peer['megabytes']:9.0f}",
            flush=True,
        )
        rows.append((ours, merlin, peer))
    report("slowest model", max(ours["seconds"] for ours, *_ in rows), "s", at_most=1)
    report(
        "least ratio to the faster peer",
        min(p["seconds"] / o["seconds"] for o, _, p in rows),
        "x",
        1,
    )
    hard = [row for row in rows if 0.1 <= row[2]["seconds"] < math.inf]
    if ratios := [peer["seconds"] / ours["seconds"] for ours, _, peer in hard]:
        report(
            f"geometric mean on the {len(ratios)} where it needs 0.1 s",
            geometric_mean(ratios),
            "x",
            20,
        )
    if ratios := [
        merlin["seconds"] / ours["planned"] for ours, merlin, _ in hard if merlin is not FAILED
    ]:
        report(
            f"planned, against Merlin, on the {len(ratios)} of those it solves",
            geometric_mean(ratios),
            "x",
            45,
        )
    if shares := [
        ours["megabytes"] / peer["megabytes"] for ours, _, peer in rows if peer["megabytes"] > 500
    ]:
        report(
            f"largest share of its memory, on the {len(shares)} over 500 MB",
            max(shares),
            "x",
            at_most=0.25,
        )


def batch(models: dict[str, Model], options: argparse.Namespace) -> None:
    """alarm: all marginals for 100,000 sets that each observe a random quarter of the variables"""
    graph, _ = models["alarm"].load()
    draws = bitlore.Inference(graph).sample(100_000, seed=0)
    table = np.where(np.random.default_rng(0).random(draws.shape) < 0.25, draws, -1)
    dicts = [{v: state for v, state in enumerate(row) if state >= 0} for row in table.tolist()]

    def rate(sets: Any, n_threads: int) -> float:
        return len(sets) / best_time(
            lambda: bitlore.Inference(graph, None, n_threads).marginals(sets), 3
        )

    for n_threads in (1, 2):
        for name, sets in {"an array": table, "dicts": dicts}.items():
            report(f"as {name}, {n_threads} thread(s)", rate(sets, n_threads), "/s", 100_000)


def explain(models: dict[str, Model], options: argparse.Namespace) -> None:
    """A full explanation on one thread, against the same loop on pyAgrum"""

    def compare(name: str) -> float:
        graph, evidence = models[name].load()
        ours = best_time(lambda: bitlore.Inference(graph, n_threads=1).explain(evidence))
        theirs = run_worker("agrum_explain", models[name], 10 * options.timeout)
        confidence = bitlore.Inference(graph).explain(evidence).confidence
        remark = "" if abs(theirs.get("confidence", 9) - confidence) < 1e-6 else ", another path"
        report(f"{name}, {1e3 * ours:.2f} ms{remark}", theirs["seconds"] / ours, "x", 50)
        return float(theirs["seconds"] / ours)

    report("geometric mean", geometric_mean([compare(name) for name in EXPLAINED]), "x", 50)


def mmap(models: dict[str, Model], options: argparse.Namespace) -> None:
    """Exact marginal MAP where Merlin did not finish"""
    for trace in json.loads((options.models / "mmap2mar_traces.json").read_text()):
        if trace["exact_mmap"] is None:
            graph, evidence = models[trace["model"]].load()[0], dict(trace["evidence"])
            query = [step[0] for round in trace["rounds"] for step in round]
            seconds = best_time(lambda: bitlore.Inference(graph, None, 1).mmap(query, evidence))  # noqa: B023
            report(f"{trace['model']}, {len(query)} variables", seconds, "s", at_most=0.1)


def main() -> None:
    parts = {part.__name__: part for part in (marginals, batch, explain, mmap)}
    data = os.environ.get("BITLORE_REFERENCE_DATA")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--merlin", type=Path, help="the path of the built Merlin")
    parser.add_argument(
        "--models",
        type=Path,
        default=data and Path(data) / "models",
        required=not data,
        help="other models need --only marginals",
    )
    parser.add_argument("--timeout", type=float, default=30, help="seconds for a peer")
    options = parser.parse_args()
    for name in options.only:
        print(parts[name].__doc__)
        parts[name](find_models(options.models), options)


if __name__ == "__main__":
    main()
