"""Learning from discrete data and reasoning about discrete models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bitlore._core import __version__, simd_level, simd_levels
from bitlore._loading import load
from bitlore.basis import Basis, best_basis, read_basis, write_basis_files
from bitlore.dataset import Dataset, read_data
from bitlore.errors import (
    BitloreError,
    ImpossibleEvidenceError,
    InputError,
    LimitError,
    MixingWarning,
)
from bitlore.graph import (
    FactorGraph,
    read_evidence,
    read_model,
    read_query,
    read_virtual_evidence,
    write_evidence,
    write_model,
)
from bitlore.infer import Assignment, Explanation, Inference, Marginals
from bitlore.sampling import BridgingChain, Samples, sample

if TYPE_CHECKING:
    from bitlore.basis.transformer import BasisTransformer

__all__ = [
    "Assignment",
    "Basis",
    "BasisTransformer",
    "BitloreError",
    "BridgingChain",
    "Dataset",
    "Explanation",
    "FactorGraph",
    "ImpossibleEvidenceError",
    "Inference",
    "InputError",
    "LimitError",
    "Marginals",
    "MixingWarning",
    "Samples",
    "__version__",
    "best_basis",
    "load",
    "read_basis",
    "read_data",
    "read_evidence",
    "read_model",
    "read_query",
    "read_virtual_evidence",
    "sample",
    "simd_level",
    "simd_levels",
    "write_basis_files",
    "write_evidence",
    "write_model",
]

# These import scikit-learn, which takes a second.
_LAZY = {"BasisTransformer": "bitlore.basis.transformer"}


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module 'bitlore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
