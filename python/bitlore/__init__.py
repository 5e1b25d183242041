"""Learning from discrete data and reasoning about discrete models."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from bitlore import infer
from bitlore._base.errors import (
    BitloreError,
    ImpossibleEvidenceError,
    InputError,
    InputWarning,
    LimitError,
    MixingWarning,
)
from bitlore._base.memory import memory_limit
from bitlore._core import __version__, simd_level, simd_levels
from bitlore._loading import load
from bitlore._moved import MovedModules
from bitlore.art1 import VigilanceSweep, sweep_vigilance
from bitlore.basis import Basis, ModularBasis, best_basis
from bitlore.data.categories import Categories
from bitlore.data.dataset import Dataset
from bitlore.data.reading import read_categories, read_data
from bitlore.data.variables import Variables
from bitlore.data.vocabulary import Vocabulary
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
from bitlore.mcm import MCM, MCMAssessment, assess_mcm, best_mcm, fit_mcm
from bitlore.originals.basis_files import read_basis, write_basis_files
from bitlore.originals.marginal_search import Trial, run_experiment
from bitlore.sampling import BridgingChain, Samples, sample

if TYPE_CHECKING:
    from bitlore import btn as btn
    from bitlore.art1.estimators import ART1, ART1Classifier
    from bitlore.basis.transformer import BasisTransformer
    from bitlore.btn.classifier import BTNClassifier as BTNClassifier

__all__ = [
    "ART1",
    "MCM",
    "ART1Classifier",
    "Assignment",
    "Basis",
    "BasisTransformer",
    "BitloreError",
    "BridgingChain",
    "Categories",
    "Dataset",
    "Explanation",
    "FactorGraph",
    "ImpossibleEvidenceError",
    "Inference",
    "InputError",
    "InputWarning",
    "LimitError",
    "MCMAssessment",
    "Marginals",
    "MixingWarning",
    "ModularBasis",
    "Samples",
    "Variables",
    "VigilanceSweep",
    "Vocabulary",
    "__version__",
    "assess_mcm",
    "best_basis",
    "best_mcm",
    "fit_mcm",
    "load",
    "memory_limit",
    "read_basis",
    "read_categories",
    "read_data",
    "read_evidence",
    "read_model",
    "read_query",
    "read_virtual_evidence",
    "sample",
    "simd_level",
    "simd_levels",
    "sweep_vigilance",
    "write_basis_files",
    "write_evidence",
    "write_model",
]

sys.meta_path.append(MovedModules())
# The experiment is built on `infer`, so that package cannot import it.
vars(infer).update(Trial=Trial, run_experiment=run_experiment)

# These import scikit-learn, which takes a second.
_LAZY = {
    "ART1": "bitlore.art1.estimators",
    "ART1Classifier": "bitlore.art1.estimators",
    # Not in `__all__`, so that `import *` and `help` work without torch.
    "BTNClassifier": "bitlore.btn.classifier",
    "BasisTransformer": "bitlore.basis.transformer",
}


def __getattr__(name: str) -> Any:
    if name == "btn":
        return import_module("bitlore.btn")
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module 'bitlore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
