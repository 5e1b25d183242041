"""Minimally Complex Models: independent components, each with a full table."""

from bitlore.mcm.model import MCM
from bitlore.mcm.search import best_mcm, fit_mcm

__all__ = ["MCM", "best_mcm", "fit_mcm"]
