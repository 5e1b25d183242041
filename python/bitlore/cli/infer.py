"""Answer a query on a Bayesian or Markov network exactly."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

import bitlore
from bitlore._base.files import about, all_or_nothing
from bitlore.cli import common, models
from bitlore.originals.uai_results import TASKS, write_results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help=models.MODEL_HELP)
    parser.add_argument(
        "--task",
        type=lambda text: text.upper().replace("MPE", "MAP"),
        choices=TASKS,
        default="MAR",
        help="log Z; marginals (default), and with --query their joint; the best states of all "
        "variables; or of those in --query",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="write a UAI result file")
    models.add_options(parser)


def run(options: Namespace) -> None:
    _check_task(options)
    engine, sets, query = models.load(options)
    results: list[Any]
    with about(options.model):
        if options.task == "PR":
            results = (
                engine.log_partition(sets).tolist()
                if len(sets) > 1
                else [engine.log_partition(sets[0])]
            )
        elif options.task == "MAR":
            results = engine.marginals(sets if len(sets) > 1 else sets[0]).split()
        elif query is None:
            results = models.for_each_set(sets, engine.map)
        else:
            results = models.for_each_set(sets, lambda evidence: engine.mmap(query, evidence))
        reports = [_report(options.task, result) for result in results]
        if options.task == "MAR" and query is not None:
            for report, evidence in zip(reports, sets, strict=True):
                report.update(query=query, joint=engine.joint(query, evidence))
    with all_or_nothing():
        if options.out:
            write_results(options.out, options.task, results, sets)
        common.save_and_plot(results[0], options)
    if options.json:
        models.print_json(reports)
        return
    for number, report in enumerate(reports):
        if len(reports) > 1:
            print(f"Evidence set {number}")
        _print(report, engine.graph.variables, options)


def _check_task(options: Namespace) -> None:
    if options.task == "MMAP" and not options.query:
        raise bitlore.InputError("--task MMAP needs --query FILE")
    for flag, tasks in {"query": ("MAR", "MMAP"), "plot": ("MAR",), "save": TASKS[1:]}.items():
        if getattr(options, flag) and options.task not in tasks:
            raise bitlore.InputError(f"--{flag} goes with --task {' or '.join(tasks)}")


def _report(task: str, result: Any) -> dict[str, Any]:
    if task == "PR":
        return {"log_partition": common.finite_or_none(result)}
    if task == "MAR":
        return {
            "log_partition": result.log_partition,
            "marginals": list(result),
            "names": result.variables.names,
        }
    return {key: getattr(result, key) for key in ("states", "named_states", "log_value")}


def _print(report: dict[str, Any], variables: bitlore.Variables, options: Namespace) -> None:
    def show(variable: int, state: int) -> str:
        return f"{variables.name(variable)} = {variables.state_name(variable, state)}"

    if "joint" in report:
        cells = np.ndenumerate(report["joint"])
        rows = [(f"{p:.6f}", ", ".join(map(show, report["query"], states))) for states, p in cells]
        models.print_rows(options, ("probability", "states"), rows)
    elif "marginals" in report:
        rows = [
            (str(variable), models.show_marginal(variables, variable, marginal))
            for variable, marginal in enumerate(report["marginals"])
        ]
        models.print_rows(options, ("variable", "probabilities"), rows)
    elif "states" in report:
        models.print_rows(
            options, ("Best states:",), [(show(*pair),) for pair in report["states"].items()]
        )
    label, log = (
        ("value", report["log_value"]) if "states" in report else ("Z", report["log_partition"])
    )
    if log is None:
        print("log Z = -inf: the evidence is impossible")
    else:
        print(f"log {label} = {log:.6f}  (log10: {log / math.log(10):.6f})")
