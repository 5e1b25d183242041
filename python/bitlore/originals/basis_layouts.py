"""The text of basis files, in the row layouts of MinCompSpin_BasisSearch128.

Only in these files do variables count from 1.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from bitlore._base.errors import InputError
from bitlore.basis.model import Basis

_NEW_BASIS = "########### New Basis:"
_ROW = re.compile(
    r"(?:(?:sig_|s_)?\d+\s+)?(?P<bits>[01]+)\s+(?P<rest>Indices.*|Bias.*|\d.*Indices.*)"
)
_FACT = re.compile(r"##\s*(?P<key>Rows|Names|States) = (?P<value>.*)")


def format_basis(basis: Basis, label: str) -> Iterator[str]:
    """A row for each operator, with its scores. `label` is the format of the row's number."""
    yield f"## Basis: Total number of operators = {len(basis)}"
    yield f"## Rows = {basis.n_rows}"
    if basis.names is not None:
        yield f"## Names = {json.dumps(basis.names)}"
    if basis.states is not None:
        yield f"## States = {json.dumps(basis.states, default=str)}"
    yield "## operator, its columns as bits, bias, odd rows, their share p, 1 - 2p, logL, columns"
    scores = zip(basis.operators, basis.counts, basis.bias, basis.log_likelihoods, strict=True)
    for number, (operator, count, bias, log_likelihood) in enumerate(scores, 1):
        p = count / basis.n_rows
        yield (
            f"{label.format(number)}\t{_bits(operator, len(basis))}\t{bias:.5f} \t{count}"
            f"\t{p:.6f} \t{1 - 2 * p:.6f} \t{log_likelihood:.6f} \t"
            f" Indices = {_indices(operator[::-1])}"
        )
    yield ""
    yield f"##  LogL / N = {basis.log_likelihood_per_row:.6f}"
    bits = abs(basis.log_likelihood_per_row) / math.log(2)
    yield f"## -LogL / N / log(2) = {bits:.6f} bits per row"


def format_inverse(basis: Basis) -> Iterator[str]:
    yield f"## Basis: Total number of operators = {len(basis)}"
    yield "## Column s_j of the data is the XOR of the operators listed; sig_1 is the leftmost bit."
    for number, operator in enumerate(basis.inverse.operators, 1):
        yield f"s_{number}  \t{_bits(operator, len(basis))} \t Indices = {_indices(operator)}"


def format_operators(
    operators: Sequence[Sequence[int]], counts: Iterable[int], n_rows: int, n_variables: int
) -> Iterator[str]:
    for operator, count in zip(operators, counts, strict=True):
        bias = abs(count / n_rows - 0.5)
        yield f"{_bits(operator, n_variables)}\t Bias = {bias:g}\t{_indices(operator[::-1])}"


def format_bases(title: str, bases: Iterable[Basis]) -> Iterator[str]:
    yield f"### {title}"
    for basis in bases:
        yield ""
        yield f"{_NEW_BASIS} \t Total number of operators = {len(basis)}"
        yield from format_operators(basis.operators, basis.counts, basis.n_rows, len(basis))


def _bits(operator: Sequence[int], n_variables: int) -> str:
    return format(sum(1 << column for column in operator), f"0{n_variables}b")[::-1]


def _indices(operator: Sequence[int]) -> str:
    return "".join(f"\t{column + 1}" for column in operator) + "\t"


def parse_basis(content: bytes) -> Basis:
    """The basis in any of these layouts; from a list of bases, the last."""
    rows: list[tuple[int, str, list[str]]] = []
    facts: dict[str, str] = {}
    for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), 1):
        line = line.strip()
        if line.startswith(_NEW_BASIS):
            rows.clear()
        elif fact := _FACT.fullmatch(line):
            facts[fact["key"]] = fact["value"]
        elif row := _ROW.fullmatch(line):
            rows.append((number, row["bits"], row["rest"].split()))
        elif line and not line.startswith("#"):
            raise InputError(f"line {number} is not a row of a basis file: {line[:24]!r}")
    if not rows:
        raise InputError("the file holds no basis")
    for number, bits, _ in rows:
        if len(bits) != len(rows):
            raise InputError(
                f"line {number} has {len(bits)} variables, but there are {len(rows)} operators"
            )
    operators = [[j for j, bit in enumerate(bits) if bit == "1"] for _, bits, _ in rows]
    try:
        names, states = (json.loads(facts.get(key, "null")) for key in ("Names", "States"))
        if not all(fields[0][0].isdigit() for _, _, fields in rows):
            return Basis(operators, names=names, states=states)
        counts = [int(fields[1]) for _, _, fields in rows]
        means = [float(fields[3]) for _, _, fields in rows]
        n_rows = int(facts["Rows"]) if "Rows" in facts else _infer_n_rows(counts, means)
        return Basis(operators, names=names, states=states, counts=counts, n_rows=n_rows)
    except InputError:
        raise
    except (ValueError, IndexError, TypeError, OverflowError) as error:
        raise InputError(f"the names or scores are damaged ({error})") from None


def _infer_n_rows(counts: list[int], means: list[float]) -> int:
    """The original's files leave N out, but give 1 - 2 count / N to six places for each count."""
    if not any(counts):
        return 1
    p, half_step = (1 - np.array(means)) / 2, 2.5e-7
    lowest = np.max(counts / (p + half_step))
    highest = np.min(np.divide(counts, p - half_step, where=p > half_step, out=p + np.inf))
    return round(float(lowest + highest) / 2 if np.isfinite(highest) else float(lowest))
