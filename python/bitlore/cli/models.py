"""The options that the commands on graphical models share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

import bitlore
from bitlore._base.files import about
from bitlore._base.text import table_lines
from bitlore.cli import common
from bitlore.cli.report import SHORT_TABLE_ROWS

MODEL_HELP = "a UAI, .LG or .bif file; also .gz and .xz"


def add_evidence_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--evidence", "--evidence_file", type=Path, metavar="FILE", help="observed states, as UAI")
    add("--virtual-evidence", type=Path, metavar="FILE", help="likelihoods of states, as UAI")
    add("--observe", action="append", default=[], metavar="VARIABLE=STATE", help="by name or index")
    add("--full", action="store_true", help="print every row of a long table")


def add_options(parser: ArgumentParser) -> None:
    """Those of exact inference."""
    add_evidence_options(parser)
    add = parser.add_argument
    add("--query", type=Path, metavar="FILE", help="a list of variables, as UAI")
    common.add_time_limit(parser)
    common.add_shared_options(parser)


def load(options: Namespace) -> tuple[bitlore.Inference, list[dict[int, Any]], list[int] | None]:
    """The engine, each set of evidence by index, and the query."""
    graph, sets = load_graph(options)
    engine = bitlore.Inference(graph, max_hours=options.max_hours, **common.run_options(options))
    query = bitlore.read_query(options.query) if options.query else None
    with about(options.query):
        graph.indices(query or [])
    return engine, sets, query


def load_graph(options: Namespace) -> tuple[bitlore.FactorGraph, list[dict[int, Any]]]:
    """The model, and each set of evidence by index."""
    graph = bitlore.read_model(options.model)
    read = bitlore.read_evidence(options.evidence) if options.evidence else {}
    sets: list[dict[int, Any]] = read if isinstance(read, list) else [read]
    for number, evidence in enumerate(sets):
        with about(
            f"{options.evidence}: evidence set {number}" if len(sets) > 1 else options.evidence
        ):
            graph.check_evidence(evidence)
    if options.virtual_evidence:
        likelihoods = bitlore.read_virtual_evidence(options.virtual_evidence)
        with about(options.virtual_evidence):
            _extend(graph, sets, likelihoods)
    for text in options.observe:
        with about(f"--observe {text}"):
            _extend(graph, sets, _observation(graph, text))
    if len(sets) > 1 and (options.plot or options.save):
        raise bitlore.InputError(
            f"{options.evidence}: --plot and --save take one set of evidence, not {len(sets)}"
        )
    return graph, sets


def for_each_set(sets: list[dict[int, Any]], query: Callable[[dict[int, Any]], Any]) -> list[Any]:
    results = []
    for number, evidence in enumerate(sets):
        with about(f"evidence set {number}") if len(sets) > 1 else nullcontext():
            results.append(query(evidence))
    return results


def _observation(graph: bitlore.FactorGraph, text: str) -> dict[int, Any]:
    name, equals, state = text.partition("=")
    if not equals:
        raise bitlore.InputError("expected VARIABLE=STATE")
    # A name that is a number wins over that number as an index.
    is_index = name.isdecimal() and name not in (graph.names or ())
    [variable] = graph.indices([int(name) if is_index else name])
    states = graph.states[variable] if graph.states else ()
    if state in states:
        return {variable: states.index(state)}
    # The check of the evidence refuses an unknown name.
    return {variable: int(state) if state.isdecimal() else state}


def _extend(graph: bitlore.FactorGraph, sets: list[dict[int, Any]], more: dict[int, Any]) -> None:
    graph.check_evidence(more)
    for evidence in sets:
        if twice := evidence.keys() & more.keys():
            raise bitlore.InputError(
                f"variable {graph.variables.name(min(twice))} already has evidence"
            )
        evidence.update(more)


def show_marginal(variables: bitlore.Variables, variable: int, marginal: Any) -> str:
    states = variables.states
    names = [f"{name} " for name in states[variable]] if states else [""] * len(marginal)
    shares = "  ".join(f"{name}{p:.4f}" for name, p in zip(names, marginal, strict=True))
    return f"{variables.name(variable)}:  {shares}" if variables.names else shares


def short_table(
    options: Namespace, header: Sequence[str], rows: Iterable[Sequence[str]], n_rows: int
) -> Iterator[str]:
    """Only the rows that are printed are taken from `rows`, so a generator formats no others."""
    shown = list(islice(rows, None if options.full else SHORT_TABLE_ROWS))
    yield from table_lines(header, shown)
    if len(shown) < n_rows:
        yield f"... and {n_rows - len(shown)} more; --full prints them"


def one_object(objects: list[dict[str, Any]]) -> dict[str, Any]:
    """Several sets of evidence make one object too, with a list under `results`."""
    return objects[0] if len(objects) == 1 else {"results": objects}
