"""Minimally Complex Models: independent components, each with a full table."""

from bitlore.mcm.assess import assess_mcm
from bitlore.mcm.assessment import MCMAssessment
from bitlore.mcm.model import MCM
from bitlore.mcm.search import best_mcm, fit_mcm

__all__ = ["MCM", "MCMAssessment", "assess_mcm", "best_mcm", "fit_mcm"]
