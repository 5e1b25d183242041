from collections.abc import Callable, Sequence
from typing import Any, Self, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "Basis",
    "Bits",
    "Runner",
    "__version__",
    "best_basis",
    "check_basis_width",
    "pack",
    "pack_ones",
    "read_text",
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
