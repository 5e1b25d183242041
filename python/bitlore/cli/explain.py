"""Explain evidence by marginal search, the most certain variable first."""

from argparse import SUPPRESS, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bitlore
from bitlore._base.files import about, all_or_nothing
from bitlore.cli import common, models
from bitlore.cli.report import Report
from bitlore.originals.marginal_search import Trial, run_experiment

_DEFAULT_FOLDER = Path("../uai")
_AVERAGES = {
    "explained": "variables explained",
    "hamming_similarity": "Hamming similarity to exact marginal MAP",
    "exact_matches": "share of exact matches",
    "search_seconds": "seconds for the marginal search",
    "exact_seconds": "seconds for exact marginal MAP",
}


def add_arguments(parser: common.Parser) -> None:
    parser.add_input("model", type=Path, nargs="?", metavar="MODEL", help=models.MODEL_HELP)
    add = parser.add_argument
    add(
        "--entropy-threshold",
        "--entropy_threshold",
        type=float,
        metavar="T",
        help="stop at the first entropy, from 0 to 1, that is not below T",
    )
    add("--out", type=Path, metavar="FILE", help="write the evidence and its explanation, as UAI")
    models.add_options(parser)
    add = parser.add_argument_group(
        "experiment",
        "Any of these compares the search with exact marginal MAP, as MMAP2MAR does, and makes "
        "MODEL_work.evid the default of --out.",
    ).add_argument
    add("--input_file", "--input-file", type=Path, metavar="FILE", help="in place of MODEL")
    add(
        "--files_folder",
        "--files-folder",
        type=Path,
        metavar="DIR",
        help="where --input_file and the evidence are; default: here, or else ../uai",
    )
    add("--evidence_size", "--evidence-size", type=int, metavar="N", help="draw N observations")
    add("--iterations", type=common.count, metavar="N", help="average over N runs (default: 1)")
    add("--merlin_folder", help=SUPPRESS)


def files(options: Namespace) -> common.Files:
    return common.Files("model", {"out": "explanation.evid"})


def run(options: Namespace) -> Report:
    is_experiment = any(
        value is not None
        for value in (options.input_file, options.evidence_size, options.iterations)
    )
    if (options.model is None) == (options.input_file is None):
        raise bitlore.InputError("give the model once: as MODEL, or as --input_file")
    if options.input_file:
        _find_files(options)
    if is_experiment and not options.out:
        options.out = Path(f"{options.model}_work.evid")
        common.plan_outputs(options.out)
    engine, sets, query = models.load(options)
    if len(sets) > 1 and options.out:
        raise bitlore.InputError(
            f"{options.evidence}: --out and experiments take one set of evidence, not {len(sets)}"
        )

    averages: dict[str, float] = {}
    with about(options.model):
        if is_experiment:
            trials = list(
                run_experiment(
                    engine,
                    options.iterations or 1,
                    options.evidence_size or 0,
                    evidence=sets[0],
                    query=query,
                    entropy_threshold=options.entropy_threshold,
                    seed=options.seed,
                )
            )
            sets, found, averages = (
                [trials[-1].evidence],
                [trials[-1].explanation],
                _average(trials),
            )
        else:
            found = models.for_each_set(
                sets, lambda each: engine.explain(each, query, options.entropy_threshold)
            )
    with all_or_nothing():
        if options.out:
            observed = {
                variable: state for variable, state in sets[0].items() if isinstance(state, int)
            }
            bitlore.write_evidence(observed | found[0].states, options.out)
        common.save_and_plot(found[0], options)
    keys = ("states", "named_states", "log_value", "confidence", "is_optimal", "steps")
    return Report(
        models.one_object([{key: getattr(each, key) for key in keys} | averages for each in found]),
        lambda: _table(found, averages, options),
        [f"The evidence and its explanation are in {options.out}"] if options.out else [],
    )


def _find_files(options: Namespace) -> None:
    folder = options.files_folder or (Path() if options.input_file.exists() else _DEFAULT_FOLDER)
    options.model = folder / options.input_file
    if options.evidence and not options.evidence.exists():
        options.evidence = folder / options.evidence


def _average(trials: list[Trial]) -> dict[str, float]:
    rows = [
        (
            len(each.explanation.steps),
            each.hamming_similarity,
            each.is_match,
            each.search_seconds,
            each.exact_seconds,
        )
        for each in trials
    ]
    means = [sum(column) / len(rows) for column in zip(*rows, strict=True)]
    return {"iterations": len(rows), **dict(zip(_AVERAGES, means, strict=True))}


def _table(
    found: list[bitlore.Explanation], averages: dict[str, Any], options: Namespace
) -> Iterator[str]:
    if averages:
        yield f"Means over {averages['iterations']} iterations"
        for key, label in _AVERAGES.items():
            yield f"{averages[key]:10.4g}  {label}"
    else:
        for each in found:
            pairs = zip(each.steps, each.named_states.items(), strict=True)
            rows = ((f"{step.entropy:.6f}", f"{name} = {state}") for step, (name, state) in pairs)
            yield from models.short_table(
                options, ("entropy", "explained as"), rows, len(each.steps)
            )
            proof = "proved optimal" if each.is_optimal else "not proved optimal"
            scores = f"log value {each.log_value:.6f}, confidence {each.confidence:.4f}"
            yield f"{len(each.steps)} variables, {scores}, {proof}"
