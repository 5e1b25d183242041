from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "Basis",
    "Bits",
    "Engine",
    "Graph",
    "Runner",
    "Walk",
    "__version__",
    "best_basis",
    "check_basis_width",
    "diagnose",
    "draw",
    "pack",
    "pack_ones",
    "read_bif",
    "read_evidence",
    "read_query",
    "read_text",
    "read_uai",
    "read_virtual_evidence",
    "score",
    "simd_level",
    "simd_levels",
    "trace",
]

__version__: str

@final
class Runner:
    def __new__(
        cls, n_threads: int | None, on_progress: Callable[[str, float], object] | None
    ) -> Self: ...

@final
class Bits:
    @property
    def shape(self) -> tuple[int, int]: ...
    def unpack(self, runner: Runner) -> NDArray[np.uint8]: ...

def pack(array: NDArray[Any], runner: Runner) -> Bits: ...
def pack_ones(
    shape: tuple[int, int], rows: NDArray[np.uintp], columns: NDArray[np.uintp], runner: Runner
) -> Bits: ...
def simd_level() -> str: ...
def simd_levels() -> list[str]: ...

@type_check_only
class Table(TypedDict):
    values: NDArray[np.uint8]
    names: list[str] | None
    has_row_labels: bool
    line_runs: list[tuple[int, int]]

def read_text(text: bytes, header: bool | None, n_columns: int | None, runner: Runner) -> Table: ...

@type_check_only
class Scores(TypedDict):
    operators: list[list[int]]
    counts: list[int]
    n_rows: int

@type_check_only
class Found(TypedDict):
    scores: Scores
    method: str
    max_order: int | None
    is_optimal: bool
    passes: list[tuple[list[list[int]], int, Scores]]

@final
class Basis:
    def __new__(cls, operators: Sequence[Sequence[int]]) -> Self: ...
    @property
    def operators(self) -> list[list[int]]: ...
    def inverse(self) -> Basis: ...
    def coordinates(self, operators: Sequence[Sequence[int]]) -> list[list[int]]: ...
    def transform(self, bits: Bits, runner: Runner) -> Bits: ...

def check_basis_width(n_columns: int) -> None: ...
def best_basis(
    bits: Bits,
    weights: NDArray[np.uint64] | None,
    method: str,
    max_order: int | None,
    max_hours: float,
    runner: Runner,
) -> Found: ...
def score(
    bits: Bits, weights: NDArray[np.uint64] | None, basis: Basis, runner: Runner
) -> Scores: ...
def trace(
    bits: Bits,
    weights: NDArray[np.uint64] | None,
    variables: Basis,
    max_order: int,
    max_candidates: int,
    runner: Runner,
) -> list[tuple[Scores, Scores]]: ...

@final
class Graph:
    is_bayesian: bool
    def __new__(
        cls,
        cardinalities: Sequence[int],
        names: Sequence[str] | None,
        states: Sequence[Sequence[str]] | None,
    ) -> Self: ...
    @property
    def cardinalities(self) -> list[int]: ...
    @property
    def names(self) -> list[str] | None: ...
    @property
    def states(self) -> list[list[str]] | None: ...
    @property
    def n_factors(self) -> int: ...
    def factors(self) -> list[tuple[list[int], NDArray[np.float64], bool]]: ...
    def add_factor(
        self, scope: Sequence[int], values: NDArray[np.float64], is_log: bool
    ) -> None: ...
    def constraints(self) -> list[tuple[list[int], list[int] | None, bool]]: ...
    def add_all_different(self, scope: Sequence[int], offsets: Sequence[int] | None) -> None: ...
    def add_parity(self, scope: Sequence[int], is_odd: bool) -> None: ...
    def variable(self, key: object) -> int: ...
    def state(self, variable: int, name: str) -> int: ...
    def check_evidence(self, evidence: dict[Any, Any]) -> None: ...
    def copy(self) -> Graph: ...
    def equals(self, other: Graph) -> bool: ...
    def to_uai(self, as_log: bool) -> str: ...

def read_uai(text: bytes, is_log: bool, runner: Runner) -> Graph: ...
def read_bif(text: bytes, runner: Runner) -> Graph: ...
def read_evidence(text: bytes) -> list[list[tuple[int, int]]]: ...
def read_virtual_evidence(text: bytes) -> list[tuple[int, list[float]]]: ...
def read_query(text: bytes) -> list[int]: ...

@final
class Engine:
    def __new__(cls, graph: Graph, memory_limit: int | None, max_hours: float) -> Self: ...
    def cost(
        self, evidence: dict[Any, Any], runner: Runner
    ) -> tuple[int, float, int, int, float]: ...
    def log_partition(self, evidence: dict[Any, Any], runner: Runner) -> float: ...
    def marginals(
        self, evidence: dict[Any, Any], runner: Runner
    ) -> tuple[float, NDArray[np.float64]]: ...
    def batch(
        self,
        sets: NDArray[np.int64] | Sequence[dict[Any, Any]],
        with_marginals: bool,
        runner: Runner,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
    def joint(
        self, variables: Sequence[int], evidence: dict[Any, Any], runner: Runner
    ) -> NDArray[np.float64]: ...
    def best(
        self, query: Sequence[int] | None, evidence: dict[Any, Any], runner: Runner
    ) -> tuple[list[tuple[int, int]], float]: ...
    def explain(
        self,
        evidence: dict[Any, Any],
        query: Sequence[int] | None,
        threshold: float | None,
        runner: Runner,
    ) -> tuple[list[tuple[int, int, float]], float, float, bool]: ...
    def sample(
        self, n: int, evidence: dict[Any, Any], seed: int, runner: Runner
    ) -> NDArray[np.uint32]: ...

_Source: TypeAlias = tuple[Graph, dict[Any, Any]] | tuple[list[int], Callable[..., Any], bool]

@type_check_only
class Drawn(TypedDict):
    states: NDArray[np.uint32]
    log_probs: NDArray[np.float64]
    moves: list[tuple[str, int, int]]
    log_partitions: list[float]
    error: BaseException | None

def draw(
    source: _Source,
    draws: int,
    chains: int,
    seed: int,
    initial: Sequence[Sequence[int]],
    moves: Sequence[str] | None,
    runner: Runner,
) -> Drawn: ...
def diagnose(draws: NDArray[np.uint32], runner: Runner) -> tuple[list[float], list[float]]: ...

@final
class Walk:
    def __new__(
        cls, source: _Source, initial: Sequence[int] | None, seed: int, runner: Runner
    ) -> Self: ...
    def step(self) -> tuple[str, int | None, int | None]: ...
    def level(self) -> int: ...
    def state(self) -> list[int]: ...
