"""The basis of parity operators whose independent model fits binary data best."""

from bitlore.basis.model import Basis, Pass
from bitlore.basis.search import best_basis

__all__ = ["Basis", "Pass", "best_basis"]
