"""Factor graphs over discrete variables, and their files."""

from bitlore.graph.files import (
    read_evidence,
    read_model,
    read_query,
    read_virtual_evidence,
    write_evidence,
    write_model,
)
from bitlore.graph.model import AllDifferent, Factor, FactorGraph, Parity

__all__ = [
    "AllDifferent",
    "Factor",
    "FactorGraph",
    "Parity",
    "read_evidence",
    "read_model",
    "read_query",
    "read_virtual_evidence",
    "write_evidence",
    "write_model",
]
