"""Exact inference in a factor graph, and marginal MAP by marginal search."""

from importlib import import_module
from typing import Any

from bitlore.infer.engine import Cost, Inference
from bitlore.infer.results import Assignment, Explanation, Marginals, Step

__all__ = ["Assignment", "Cost", "Explanation", "Inference", "Marginals", "Step"]


def __getattr__(name: str) -> Any:
    # The experiment is built on this package, so it cannot be imported before it.
    if name in ("Trial", "run_experiment"):
        return getattr(import_module("bitlore.originals.marginal_search"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
