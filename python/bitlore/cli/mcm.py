"""Find the columns that depend on each other, as a Minimally Complex Model."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bitlore
from bitlore._base.arguments import check_image_shape
from bitlore._base.files import about, all_or_nothing
from bitlore._base.text import table_lines
from bitlore.basis import PRIORS
from bitlore.cli import common, mcm_assess, tables
from bitlore.cli.report import Report, finite_or_none
from bitlore.mcm.search import BASES, METHODS, MISSING

# The plural of each measure, which has an entry for each component, and its column's title.
_MEASURES = {
    "log_evidence": ("log_evidences", "log evidence"),
    "log_likelihood": ("log_likelihoods", "log-likelihood"),
    "geometric_complexity": ("geometric_complexities", "geometric"),
    "parametric_complexity": ("parametric_complexities", "parametric"),
    "description_length": ("description_lengths", "description"),
}
_PASSED_ON = ("n_states", "weights", "survey_weights", "n_rows")


def _components(text: str) -> list[list[int | str]]:
    parts = [[word.strip() for word in part.split(",")] for part in text.split("/")]
    if not all(map(all, parts)):
        raise ArgumentTypeError(f"expected components such as 0,2/1,3,4 or a,b/c,d, not {text!r}")
    return [[int(word) if word.isdecimal() else word for word in part] for part in parts]


def _basis(text: str) -> str | Path:
    return text if text in BASES else Path(text)


def add_arguments(parser: common.Parser) -> None:
    tables.add_data_options(parser)
    add = parser.add_argument
    add(
        "--basis",
        type=_basis,
        metavar="auto|original|best|FILE",
        help="the variables (default: auto)",
    )
    add("--prior", choices=PRIORS, help="default: sparse, or with --components uniform")
    add("--n-states", type=common.count, metavar="Q", help="of every column (default: its own)")
    add("--gaps", choices=MISSING, default="ignore", help="sum them out (default), or model them")
    weights = parser.add_mutually_exclusive_group().add_argument
    weights("--weights", metavar="COLUMN", help="how many rows each row counts as")
    weights("--survey-weights", metavar="COLUMN", help="sampling weights, of any scale")
    add("--n-rows", type=float, metavar="N", help="analyse as if there were this many rows")
    choice = parser.add_mutually_exclusive_group().add_argument
    choice("--method", choices=METHODS, default="auto", help="default: auto")
    choice("--components", type=_components, metavar="A,B/C,D", help="score these, with no search")
    add("--initial", type=_components, metavar="A,B/C,D", help="start the search from these groups")
    add("--effort", type=float, default=1, metavar="E", help="to search on (default: 1)")
    add("--details", action="store_true", help="also list every component with its measures")
    add("--shape", type=common.shape, metavar="HxW", help="--plot draws on this image grid")
    mcm_assess.add_arguments(parser)
    common.add_shared_options(parser)


def files(options: Namespace) -> common.Files:
    return common.Files("file", {})


def run(options: Namespace) -> Report:
    basis = options.basis or ("original" if options.components else "auto")
    if isinstance(basis_file := basis, Path):
        loaded = bitlore.load(basis_file)
        loaded = getattr(loaded, "model", loaded)
        if not isinstance(basis := getattr(loaded, "basis", loaded), bitlore.Basis):
            raise bitlore.InputError(f"{basis_file}: holds no basis")
    if options.components and (options.initial or options.effort != 1):
        raise bitlore.InputError(
            "--components runs no search, so it takes no --initial or --effort"
        )
    mcm_assess.check(options)
    # A column of weights may look like one of row labels.
    weights = [name for name in (options.weights, options.survey_weights) if name is not None]
    aside = [*weights, *([options.blocks] if isinstance(options.blocks, str) else [])]
    options.keep = [*(options.keep or ()), *aside] or None
    # An empty row still takes its place in a trial.
    data = tables.read_data(options, keeps_empty_rows=isinstance(options.blocks, int))
    if options.shape:
        check_image_shape(options.shape, data.shape[1] - len(aside))
    shared = {name: getattr(options, name) for name in _PASSED_ON} | {"missing": options.gaps}
    shared |= {"prior": options.prior} if options.prior else {}
    assessment = None
    with about(options.file, bitlore.LimitError):
        if options.components:
            shared["n_threads"] = options.threads
            model = bitlore.fit_mcm(data, options.components, basis, **shared)
        else:
            shared |= {"initial": options.initial, "effort": options.effort}
            shared |= common.run_options(options)
            shared |= {"basis": basis, "method": options.method}
            assessment = mcm_assess.assess(data, options, shared)
            model = assessment.model if assessment else bitlore.best_mcm(data, **shared)
    result = assessment or model
    for note in result.notes:
        common.note_on_success(options, f"{options.file}: {note}.")
    with all_or_nothing():
        common.save_and_plot(result, options, lambda: mcm_assess.plot(result, data, options))
    values = _values(model) | (mcm_assess.values(assessment) if assessment else {})
    has_details = options.details or options.components
    return Report(values, lambda: [result.summary(), *(_details(model) if has_details else ())])


def _values(model: bitlore.MCM) -> dict[str, Any]:
    # The complexities of a table too large for a float are null.
    values: dict[str, Any] = {key: finite_or_none(getattr(model, key)) for key in _MEASURES}
    for key, _ in _MEASURES.values():
        values[key] = list(map(finite_or_none, getattr(model, key).tolist()))
    for key in ("groups", "named_groups", "gains", "prior", "log_prior", "components"):
        values[key] = getattr(model, key)
    for key in ("is_modelled", "n_states", "n_rows", "is_optimal"):
        values[key] = getattr(model, key)
    values["cardinalities"] = model.variables.cardinalities
    return values | {"basis": {"operators": model.operators, "names": model.variables.names}}


def _details(model: bitlore.MCM) -> Iterator[str]:
    yield ""
    names = model.operator_names
    labels = [*map(str, range(len(model.components))), "total"]
    variables = [*(" ".join(names[element] for element in own) for own in model.components), ""]
    scores = [*zip(*(getattr(model, key) for key, _ in _MEASURES.values()), strict=True)]
    scores.append(tuple(getattr(model, key) for key in _MEASURES))
    rows = [
        (label, *(f"{score:.3f}" if abs(score) < 1e12 else f"{score:.3e}" for score in own), text)
        for label, own, text in zip(labels, scores, variables, strict=True)
    ]
    titles = [title for _, title in _MEASURES.values()]
    yield from table_lines(("component", *titles, "variables"), rows)
