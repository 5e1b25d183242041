"""Models, evidence and queries in files. Any of them may be compressed, as `.gz` or `.xz`."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from bitlore import _core
from bitlore._base.arguments import whole_number
from bitlore._base.errors import InputError
from bitlore._base.files import PathLike, reading, without_compression, write_bytes
from bitlore._base.running import running
from bitlore.graph.model import FactorGraph


def read_model(path: PathLike) -> FactorGraph:
    """Read a `.bif` file, a `.LG` file of logarithms, or under any other name, a UAI file."""
    with reading(path) as stream, running(None) as runner:
        if _format(path) == ".bif":
            return FactorGraph._wrap(_core.read_bif(stream.read(), runner))
        return FactorGraph._wrap(_core.read_uai(stream.read(), _format(path) == ".lg", runner))


def write_model(graph: FactorGraph, path: PathLike) -> None:
    """Write a UAI file, of logarithms if it is named `.LG`. To keep names too, use `graph.save`.

    Constraints become small tables, and large ones add binary variables after the graph's own.
    """
    if not isinstance(graph, FactorGraph):
        raise InputError(f"expected a FactorGraph, not {type(graph).__name__}")
    if _format(path) == ".bif":
        raise InputError(f"{path}: models are written as UAI; name the file .uai or .LG")
    write_bytes(path, graph._core.to_uai(_format(path) == ".lg").encode())


def read_evidence(path: PathLike) -> dict[int, int] | list[dict[int, int]]:
    """Read `{variable: state}`. A file of several sets gives a list of them."""
    with reading(path) as stream:
        sets = [dict(pairs) for pairs in _core.read_evidence(stream.read())]
    return sets[0] if len(sets) == 1 else sets


def write_evidence(evidence: Mapping[int, int], path: PathLike) -> None:
    """Write `{variable: state}`, both by index."""
    if not isinstance(evidence, Mapping):
        raise InputError(f"expected one set of evidence, not a {type(evidence).__name__}")
    numbers = [len(evidence), *(number for pair in evidence.items() for number in pair)]
    words = [str(whole_number("each variable and state", number)) for number in numbers]
    write_bytes(path, f"{' '.join(words)}\n".encode())


def read_virtual_evidence(path: PathLike) -> dict[int, NDArray[np.float64]]:
    """Read `{variable: likelihoods}`, which can be merged with other evidence."""
    with reading(path) as stream:
        pairs = _core.read_virtual_evidence(stream.read())
    return {variable: np.array(likelihoods) for variable, likelihoods in pairs}


def read_query(path: PathLike) -> list[int]:
    """Read a list of variables."""
    with reading(path) as stream:
        return _core.read_query(stream.read())


def _format(path: PathLike) -> str:
    return without_compression(path).suffix.lower()
