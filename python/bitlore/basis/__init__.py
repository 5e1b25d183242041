"""The basis of parity operators whose independent model fits binary data best."""

from bitlore.basis.model import Basis, Pass
from bitlore.basis.modular import ModularBasis
from bitlore.basis.search import PRIORS, best_basis

__all__ = ["PRIORS", "Basis", "ModularBasis", "Pass", "best_basis"]
