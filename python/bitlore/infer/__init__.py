"""Exact inference in a factor graph, and marginal MAP by marginal search."""

from bitlore.infer.engine import Cost, Inference
from bitlore.infer.results import Assignment, Explanation, Marginals, Step

__all__ = ["Assignment", "Cost", "Explanation", "Inference", "Marginals", "Step"]
