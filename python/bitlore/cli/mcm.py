"""Find the Minimally Complex Model of binary or categorical data."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bitlore
from bitlore._base.arguments import check_image_shape
from bitlore._base.files import about, all_or_nothing
from bitlore._base.text import table_lines
from bitlore.cli import common, tables
from bitlore.cli.report import Report, finite_or_none
from bitlore.mcm.search import BASES, METHODS

# The plural of each measure, which has an entry for each component, and its column's title.
_MEASURES = {
    "log_evidence": ("log_evidences", "log evidence"),
    "log_likelihood": ("log_likelihoods", "log-likelihood"),
    "geometric_complexity": ("geometric_complexities", "geometric"),
    "parametric_complexity": ("parametric_complexities", "parametric"),
    "description_length": ("description_lengths", "description"),
}


def _components(text: str) -> list[list[int]]:
    try:
        return [list(map(int, part.split(","))) for part in text.split("/")]
    except ValueError:
        raise ArgumentTypeError(f"expected components such as 0,2/1,3,4, not {text!r}") from None


def add_arguments(parser: common.Parser) -> None:
    tables.add_data_options(parser)
    add = parser.add_argument
    add("--basis", metavar="auto|original|best|FILE", help="the variables (default: auto)")
    add("--n-states", type=common.count, default=2, metavar="Q", help="of each column (default: 2)")
    choice = parser.add_mutually_exclusive_group().add_argument
    choice("--method", choices=METHODS, default="auto", help="default: auto")
    choice("--components", type=_components, metavar="0,2/1,3", help="score these, with no search")
    add("--shape", type=common.shape, metavar="HxW", help="--plot draws on this image grid")
    common.add_shared_options(parser)


def files(options: Namespace) -> common.Files:
    return common.Files("file", {})


def run(options: Namespace) -> Report:
    basis = options.basis or ("original" if options.components else "auto")
    basis_file = None if basis in BASES else Path(basis)
    common.check_outputs(options, options.file, basis_file)
    if basis_file:
        loaded = bitlore.load(basis_file)
        if not isinstance(basis := getattr(loaded, "basis", loaded), bitlore.Basis):
            raise bitlore.InputError(f"{basis_file}: holds no basis")
    data = tables.read_data(options)
    if options.shape:
        check_image_shape(options.shape, data.shape[1])
    with about(options.file, bitlore.LimitError):
        if options.components:
            model = bitlore.fit_mcm(
                data, options.components, basis, options.n_states, n_threads=options.threads
            )
        else:
            model = bitlore.best_mcm(
                data, basis, options.method, options.n_states, **common.run_options(options)
            )
    tables.note_states(options, model.basis)
    with all_or_nothing():
        common.save_and_plot(model, options, lambda: model.plot(data, options.shape))
    return Report(_values(model), lambda: _table(model))


def _values(model: bitlore.MCM) -> dict[str, Any]:
    # The complexities of a table too large for a float are null.
    values: dict[str, Any] = {key: finite_or_none(getattr(model, key)) for key in _MEASURES}
    for key, _ in _MEASURES.values():
        values[key] = list(map(finite_or_none, getattr(model, key).tolist()))
    for key in ("components", "n_states", "n_rows", "is_optimal"):
        values[key] = getattr(model, key)
    return values | {"basis": {"operators": model.basis.operators, "names": model.basis.names}}


def _table(model: bitlore.MCM) -> Iterator[str]:
    names = model.basis.operator_names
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
    proof = "optimal in this basis" if model.is_optimal else "not proved optimal"
    yield f"\n{model.n_rows} rows, {len(names)} variables; the partition is {proof}"
