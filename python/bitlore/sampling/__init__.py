"""Sampling from a factor graph or a log-probability function, under hard constraints too."""

from bitlore.sampling.drawing import sample
from bitlore.sampling.results import Samples
from bitlore.sampling.stepping import BridgingChain, Move

__all__ = ["BridgingChain", "Move", "Samples", "sample"]
