"""The sampler's benchmark problems, as factor graphs, with their true marginals where known."""

import math
import re
from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import bitlore
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Problem(NamedTuple):
    graph: bitlore.FactorGraph
    # A row for each variable, or None where no independent answer is at hand.
    truth: Floats | None
    evidence: dict[int, int] | None = None


class SplitMix:
    """SplitMix64, so that programs in any language can build the same problems."""

    def __init__(self) -> None:
        self.state = 2012

    def uniform(self) -> float:
        self.state = z = (self.state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return ((z ^ z >> 31) >> 11) / 2**53

    def below(self, end: int) -> int:
        return int(self.uniform() * end)

    def fields(self, *shape: int) -> Floats:
        return np.array([2 * self.uniform() - 1 for _ in range(math.prod(shape))]).reshape(shape)

    def shuffle(self, items: list[int]) -> list[int]:
        for last in range(len(items) - 1, 0, -1):
            other = self.below(last + 1)
            items[last], items[other] = items[other], items[last]
        return items


def _solved(graph: bitlore.FactorGraph, evidence: dict[int, int] | None = None) -> Problem:
    return Problem(graph, np.array(bitlore.Inference(graph).marginals(evidence)), evidence)


def _coupled(n: int, table: Floats) -> bitlore.FactorGraph:
    graph = bitlore.FactorGraph([len(table)] * n)
    for pair in combinations(range(n), 2):
        graph.add_factor(pair, table, log=True)
    return graph


def toy() -> Problem:
    return _solved(_coupled(2, np.where(np.eye(2), -np.inf, 0)))


def main() -> Problem:
    return _solved(_coupled(3, 5 * np.eye(25) - 5))


def parity(n: int) -> Problem:
    graph = bitlore.FactorGraph([2] * n)
    graph.add_parity(range(n))
    for variable, field in enumerate(SplitMix().fields(n)):
        graph.add_factor([variable], [0, field], log=True)
    return _solved(graph)


def perm(n: int) -> Problem:
    graph = bitlore.FactorGraph([n] * n)
    graph.add_all_different(range(n))
    for variable, fields in enumerate(SplitMix().fields(n, n)):
        graph.add_factor([variable], fields, log=True)
    return _solved(graph) if n < 10 else Problem(graph, None)


def queens(n: int, as_tables: bool = False) -> Problem:
    graph = bitlore.FactorGraph([n] * n)
    if as_tables:
        gaps = abs(np.subtract.outer(range(n), range(n)))
        for upper, lower in combinations(range(n), 2):
            graph.add_factor([upper, lower], (gaps != 0) & (gaps != lower - upper))
    else:
        for slope in (0, 1, -1):
            graph.add_all_different(range(n), offsets=slope * np.arange(n))
    return _solved(graph) if n < 9 else Problem(graph, None)


def ferro(n: int, coupling: float = 8) -> Problem:
    graph = _coupled(n, coupling / n * (np.eye(2) - 1))
    for variable in range(n):
        graph.add_factor([variable], [0, math.log(3) / n], log=True)
    masses = [
        math.comb(n, m) * math.exp((m * math.log(3) - coupling * m * (n - m)) / n)
        for m in range(n + 1)
    ]
    p = np.average(range(n + 1), weights=masses) / n
    return Problem(graph, np.tile([1 - p, p], (n, 1)))


def col(n: int) -> Problem:
    graph, random, edges = bitlore.FactorGraph([3] * n), SplitMix(), set[frozenset[int]]()
    while len(edges) < 2 * n:
        i, j = random.below(n), random.below(n)
        if (i - j) % 3 and {i, j} not in edges:
            edges.add(frozenset((i, j)))
            graph.add_all_different([i, j])
    return Problem(graph, np.full((n, 3), 1 / 3))


def sudoku(n_clues: int) -> Problem:
    graph, cells = bitlore.FactorGraph([9] * 81), np.arange(81).reshape(9, 9)
    for group in (*cells, *cells.T, *cells.reshape(3, 3, 3, 3).swapaxes(1, 2).reshape(9, 9)):
        graph.add_all_different(group)
    clues = SplitMix().shuffle(list(range(81)))[:n_clues]
    evidence = {at: (3 * (at // 9) + at // 27 + at % 9) % 9 for at in clues}
    return _solved(graph, evidence) if n_clues >= 32 else Problem(graph, None, evidence)


def ldpc(n: int) -> Problem:
    random, bits = SplitMix(), np.repeat(range(n), 3).tolist()
    while any(len(set(check)) < 6 for check in np.reshape(random.shuffle(bits), (-1, 6))):
        pass
    graph = bitlore.FactorGraph([2] * n)
    for check in np.reshape(bits, (-1, 6)):
        graph.add_parity(check)
    return Problem(graph, np.full((n, 2), 0.5))


def build(name: str) -> Problem:
    """From a name such as queens30. The suffix t writes queens as tables, and w weakens ferro."""
    [(family, size, suffix)] = re.findall(r"^([a-z]+)(\d*)([tw]?)$", name)
    families: list[Callable[..., Problem]]
    families = [toy, main, parity, perm, queens, ferro, col, sudoku, ldpc]
    options: dict[str, Any] = {"t": {"as_tables": True}, "w": {"coupling": 3}, "": {}}
    builder = next(each for each in families if each.__name__ == family)
    return builder(*([int(size)] if size else []), **options[suffix])
