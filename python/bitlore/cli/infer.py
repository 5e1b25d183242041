"""Answer a query on a Bayesian or Markov network exactly."""

import math
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import bitlore
from bitlore._base.files import about, all_or_nothing
from bitlore.cli import common, models
from bitlore.cli.report import Report, finite_or_none
from bitlore.originals.uai_results import TASKS, write_results


def add_arguments(parser: common.Parser) -> None:
    parser.add_input("model", type=Path, metavar="MODEL", help=models.MODEL_HELP)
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


def files(options: Namespace) -> common.Files:
    return common.Files("model", {"out": "result.txt"})


def run(options: Namespace) -> Report:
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
        answers = [_values(options.task, result) for result in results]
        if options.task == "MAR" and query is not None:
            for answer, evidence in zip(answers, sets, strict=True):
                answer.update(query=query, joint=engine.joint(query, evidence))
    with all_or_nothing():
        if options.out:
            write_results(options.out, options.task, results, sets)
        common.save_and_plot(results[0], options)

    def table() -> Iterator[str]:
        for number, answer in enumerate(answers):
            if len(answers) > 1:
                yield f"Evidence set {number}"
            yield from _table(answer, engine.graph.variables, options)

    return Report(models.one_object(answers), table)


def _check_task(options: Namespace) -> None:
    if options.task == "MMAP" and not options.query:
        raise bitlore.InputError("--task MMAP needs --query FILE")
    for flag, tasks in {"query": ("MAR", "MMAP"), "plot": ("MAR",), "save": TASKS[1:]}.items():
        if getattr(options, flag) and options.task not in tasks:
            raise bitlore.InputError(f"--{flag} goes with --task {' or '.join(tasks)}")


def _values(task: str, result: Any) -> dict[str, Any]:
    if task == "PR":
        return {"log_partition": finite_or_none(result)}
    if task == "MAR":
        return {
            "log_partition": result.log_partition,
            "marginals": list(result),
            "names": result.variables.names,
        }
    return {key: getattr(result, key) for key in ("states", "named_states", "log_value")}


def _table(
    answer: dict[str, Any], variables: bitlore.Variables, options: Namespace
) -> Iterator[str]:
    def named(variable: int, state: int) -> str:
        return f"{variables.name(variable)} = {variables.state_name(variable, state)}"

    rows: Iterator[tuple[str, ...]]
    if "joint" in answer:
        cells = np.ndenumerate(answer["joint"])
        rows = ((f"{p:.6f}", ", ".join(map(named, answer["query"], states))) for states, p in cells)
        yield from models.short_table(
            options, ("probability", "states"), rows, answer["joint"].size
        )
    elif "marginals" in answer:
        rows = (
            (str(variable), models.show_marginal(variables, variable, marginal))
            for variable, marginal in enumerate(answer["marginals"])
        )
        yield from models.short_table(options, ("variable", "probabilities"), rows, len(variables))
    elif "states" in answer:
        rows = ((named(*pair),) for pair in answer["states"].items())
        yield from models.short_table(options, ("Best states:",), rows, len(answer["states"]))
    label, log = (
        ("value", answer["log_value"]) if "states" in answer else ("Z", answer["log_partition"])
    )
    if log is None:
        yield "log Z = -inf: the evidence is impossible"
    else:
        yield f"log {label} = {log:.6f}  (log10: {log / math.log(10):.6f})"
