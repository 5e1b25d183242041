from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from bitlore.art1.settings import Settings
from bitlore.basis.shards import Job, Shards

__all__ = [
    "MISSING_MARKS",
    "Basis",
    "Bits",
    "Engine",
    "Graph",
    "ModularBasis",
    "Runner",
    "TensorLayer",
    "Walk",
    "__version__",
    "best_basis",
    "best_modular_basis",
    "canonical_values",
    "check_art1",
    "check_basis_states",
    "check_basis_width",
    "choice_costs",
    "diagnose",
    "draw",
    "encode_features",
    "extend_art1",
    "factorize",
    "fit_art1",
    "fit_mcm",
    "mcm_groups",
    "mcm_impute",
    "mcm_log_probs",
    "pack",
    "pack_sparse",
    "predict_art1",
    "read_bif",
    "read_evidence",
    "read_query",
    "read_table",
    "read_uai",
    "read_virtual_evidence",
    "recode",
    "score",
    "score_component",
    "score_shard",
    "simd_level",
    "simd_levels",
    "trace",
]

__version__: str

@final
class Runner:
    def __new__(
        cls,
        n_threads: int | None,
        on_progress: Callable[[str, float], object] | None,
        memory_limit: int | None,
    ) -> Self: ...
    def n_threads(self) -> int: ...
    def memory_limit(self) -> int: ...

@final
class Bits:
    def __new__(cls, words: NDArray[np.uint64], n_columns: int) -> Self: ...
    def words(self) -> NDArray[np.uint64]: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    def unpack(self, runner: Runner) -> NDArray[np.uint8]: ...

_Sparse: TypeAlias = tuple[NDArray[np.uintp], NDArray[np.uint32], int]

def pack(array: NDArray[Any], runner: Runner) -> Bits: ...
def pack_sparse(rows: _Sparse, runner: Runner) -> Bits: ...
def simd_level() -> str: ...
def simd_levels() -> list[str]: ...

_Cells: TypeAlias = NDArray[np.uint8 | np.uint32]

MISSING_MARKS: list[str]

@type_check_only
class Table(TypedDict):
    cells: _Cells
    texts: list[str]
    names: list[str] | None
    line_runs: list[tuple[int, int]]
    notes: list[str]
    declared: list[list[str] | None] | None
    encoding: str | None

@type_check_only
class Layout(TypedDict):
    header: bool | None
    separator: int | None
    skip_rows: list[tuple[int, int]] | None
    earlier: tuple[Sequence[str], Sequence[str]] | None

def read_table(
    content: bytes,
    layout: Layout,
    choose: Callable[[list[str] | None, int, list[int]], list[int]],
    runner: Runner,
) -> Table: ...
def canonical_values(values: Sequence[str]) -> list[str]: ...
def factorize(cells: _Cells, runner: Runner) -> tuple[_Cells, list[list[int]]]: ...
def recode(codes: _Cells, lists: _Cells, lengths: Sequence[int], runner: Runner) -> _Cells: ...

_Prototypes: TypeAlias = tuple[NDArray[np.uint64], int]

@type_check_only
class Fit(TypedDict):
    prototypes: NDArray[np.uint64]
    labels: NDArray[np.int32]
    history: list[tuple[int, float, int]]

def check_art1(settings: Settings) -> None: ...
def fit_art1(
    rows: Bits | _Sparse,
    classes: NDArray[np.uint32] | None,
    settings: Sequence[Settings],
    runner: Runner,
) -> list[Fit]: ...
def extend_art1(
    prototypes: _Prototypes,
    rows: Bits | _Sparse,
    classes: tuple[list[int], list[int]] | None,
    settings: Settings,
    runner: Runner,
) -> Fit: ...
def predict_art1(
    prototypes: _Prototypes, rows: Bits | _Sparse, settings: Settings, reject: bool, runner: Runner
) -> NDArray[np.int32]: ...

@type_check_only
class Scores(TypedDict):
    operators: list[list[int]]
    counts: list[int]
    n_rows: int

@type_check_only
class Found(TypedDict):
    scores: Scores
    column_counts: list[int]
    method: str
    max_order: int | None
    is_optimal: bool
    error: BaseException | None
    passes: list[tuple[list[list[int]], int, Scores]]

@final
class Basis:
    def __new__(cls, operators: Sequence[Sequence[int]]) -> Self: ...
    @property
    def operators(self) -> list[list[int]]: ...
    def inverse(self) -> Basis: ...
    def coordinates(self, operators: Sequence[Sequence[int]]) -> list[list[int]]: ...
    def are_significant(
        self, counts: Sequence[int], column_counts: Sequence[int], n_rows: int
    ) -> list[bool]: ...
    def transform(self, bits: Bits, runner: Runner) -> Bits: ...

_Search: TypeAlias = tuple[str, int | None, tuple[float, int] | None, bool]

def check_basis_width(n_columns: int) -> None: ...
def best_basis(
    bits: Bits,
    weights: NDArray[np.uint64] | None,
    search: _Search,
    max_hours: float,
    shards: tuple[Shards, int] | None,
    runner: Runner,
) -> Found: ...

@final
class ModularBasis:
    def __new__(cls, forms: Sequence[Sequence[int]], n_states: int) -> Self: ...
    @property
    def forms(self) -> NDArray[np.uint8]: ...
    @property
    def inverse_forms(self) -> NDArray[np.uint8]: ...
    def are_significant(
        self, counts: Sequence[Sequence[int]], column_counts: Sequence[Sequence[int]]
    ) -> list[bool]: ...
    def transform(self, cells: NDArray[np.uint8], runner: Runner) -> NDArray[np.uint8]: ...
    def count(
        self, cells: NDArray[np.uint8], weights: NDArray[np.uint64] | None, runner: Runner
    ) -> tuple[list[list[int]], list[list[int]]]: ...

def check_basis_states(n_states: int) -> None: ...
def best_modular_basis(
    cells: NDArray[np.uint8],
    n_states: int,
    weights: NDArray[np.uint64] | None,
    search: _Search,
    max_hours: float,
    runner: Runner,
) -> dict[str, Any]: ...
def score_shard(
    bits: Bits, weights: NDArray[np.uint64] | None, job: Job, shard: tuple[int, int], runner: Runner
) -> list[list[int]]: ...

_McmRows: TypeAlias = Bits | NDArray[np.uint8] | tuple[NDArray[np.uintp], NDArray[np.uint32], int]
_McmTable: TypeAlias = tuple[Sequence[int], NDArray[np.uint8], NDArray[np.float64], bool]
_McmFitted: TypeAlias = tuple[Sequence[_McmTable], Basis | None, Sequence[int]]

@type_check_only
class Model(TypedDict):
    operators: list[list[int]] | None
    tables: list[_McmTable]
    scores: list[list[float]]
    column_evidences: list[float]
    is_optimal: bool

def fit_mcm(
    table: tuple[_McmRows, Sequence[int], NDArray[np.float64] | None],
    basis: Basis | None,
    components: Sequence[Sequence[int]] | None,
    search: tuple[str, float, bool] | None,
    is_sparse: bool,
    runner: Runner,
) -> Model: ...
def score_component(counts: Sequence[float], cardinalities: Sequence[int]) -> list[float]: ...
def choice_costs(n_columns: int, sizes: Sequence[int]) -> list[float]: ...
def mcm_groups(columns_read: Sequence[Sequence[int]]) -> list[list[int]]: ...
def mcm_log_probs(model: _McmFitted, rows: _McmRows, runner: Runner) -> NDArray[np.float64]: ...
def mcm_impute(model: _McmFitted, rows: _McmRows, runner: Runner) -> NDArray[np.uint8]: ...
def score(
    bits: Bits, weights: NDArray[np.uint64] | None, basis: Basis, runner: Runner
) -> tuple[Scores, list[int]]: ...
def trace(
    bits: Bits,
    weights: NDArray[np.uint64] | None,
    step: tuple[Basis, int, bool],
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
    def constraints(self) -> list[dict[str, Any]]: ...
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
    chains: tuple[int, int],
    seed: int,
    initial: Sequence[Sequence[int]],
    moves: Sequence[str] | None,
    runner: Runner,
) -> Drawn: ...
def diagnose(
    draws: NDArray[np.uint32], with_agreements: bool, runner: Runner
) -> tuple[NDArray[np.float64], NDArray[np.float64], list[tuple[int, int | None]]]: ...

@final
class Walk:
    def __new__(
        cls, source: _Source, initial: Sequence[int] | None, seed: int, runner: Runner
    ) -> Self: ...
    def step(self) -> tuple[str, int | None, int | None]: ...
    def level(self) -> int: ...
    def state(self) -> list[int]: ...

@final
class TensorLayer:
    def __new__(
        cls,
        nodes: Sequence[tuple[int, Sequence[int]]],
        states_in: int,
        states_out: int,
        squared_fibre: int | None,
    ) -> Self: ...
    def forward(
        self,
        weights: NDArray[np.float32],
        inputs: NDArray[np.float32],
        outputs: NDArray[np.float32],
        runner: Runner,
    ) -> None: ...
    def backward(
        self,
        weights: NDArray[np.float32],
        inputs: NDArray[np.float32],
        d_outputs: NDArray[np.float32],
        d_weights: NDArray[np.float32],
        d_inputs: NDArray[np.float32] | None,
        runner: Runner,
    ) -> None: ...

def encode_features(
    values: NDArray[np.float32],
    missing: NDArray[np.float32],
    n_states: int,
    distributions: NDArray[np.float32],
    runner: Runner,
) -> None: ...
