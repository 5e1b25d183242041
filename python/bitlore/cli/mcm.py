"""Find the Minimally Complex Model of binary or categorical data."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

import numpy as np

import bitlore
from bitlore._base.arguments import check_image_shape
from bitlore._base.files import about, all_or_nothing
from bitlore.cli import common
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


def add_arguments(parser: ArgumentParser) -> None:
    common.add_data_options(parser)
    add = parser.add_argument
    add("--basis", metavar="auto|original|best|FILE", help="the variables (default: auto)")
    add("--n-states", type=common.count, default=2, metavar="Q", help="of each column (default: 2)")
    choice = parser.add_mutually_exclusive_group().add_argument
    choice("--method", choices=METHODS, default="auto", help="default: auto")
    choice("--components", type=_components, metavar="0,2/1,3", help="score these, with no search")
    add("--shape", type=common.shape, metavar="HxW", help="--plot draws on this image grid")
    common.add_shared_options(parser)


def run(options: Namespace) -> None:
    basis = options.basis or ("original" if options.components else "auto")
    basis_file = None if basis in BASES else Path(basis)
    common.check_outputs(options, options.file, basis_file)
    if basis_file:
        loaded = bitlore.load(basis_file)
        if not isinstance(basis := getattr(loaded, "basis", loaded), bitlore.Basis):
            raise bitlore.InputError(f"{basis_file}: holds no basis")
    data = common.read_data(options)
    if options.shape:
        check_image_shape(options.shape, data.shape[1])
    if (largest := int(np.max(data[:]))) >= options.n_states > 1:
        place = data.locate(*divmod(int(np.argmax(data[:])), data.shape[1]))
        raise bitlore.InputError(
            f"{place} holds {largest}, but there are {options.n_states} states, from 0; "
            f"if that is right, pass --n-states {largest + 1}"
        )
    with about(options.file, bitlore.LimitError):
        if options.components:
            model = bitlore.fit_mcm(
                data, options.components, basis, options.n_states, n_threads=options.threads
            )
        else:
            model = bitlore.best_mcm(
                data, basis, options.method, options.n_states, **common.run_options(options)
            )
    with all_or_nothing():
        common.save_and_plot(model, options, lambda: model.plot(data, options.shape))
    print_mcm(model, as_json=options.json)


def print_mcm(model: bitlore.MCM, *, as_json: bool) -> None:
    totals = {key: getattr(model, key) for key in _MEASURES}
    by_component = {plural: getattr(model, plural).tolist() for plural, _ in _MEASURES.values()}
    if as_json:
        # The complexities of a table too large for a float are null.
        values: dict[str, object] = {
            key: common.finite_or_none(total) for key, total in totals.items()
        }
        for key, parts in by_component.items():
            values[key] = [common.finite_or_none(part) for part in parts]
        values |= {
            key: getattr(model, key) for key in ("components", "n_states", "n_rows", "is_optimal")
        }
        common.print_json(
            values | {"basis": {"operators": model.basis.operators, "names": model.basis.names}}
        )
        return
    names = model.basis.operator_names
    labels = [*map(str, range(len(model.components))), "total"]
    variables = [*(" ".join(names[element] for element in own) for own in model.components), ""]
    scores = [*zip(*by_component.values(), strict=True), totals.values()]
    rows = [
        (label, *(f"{score:.3f}" if abs(score) < 1e12 else f"{score:.3e}" for score in own), text)
        for label, own, text in zip(labels, scores, variables, strict=True)
    ]
    common.print_table(
        ("component", *(title for _, title in _MEASURES.values()), "variables"), rows
    )
    proof = "optimal in this basis" if model.is_optimal else "not proved optimal"
    print(f"\n{model.n_rows} rows, {len(names)} variables; the partition is {proof}")
