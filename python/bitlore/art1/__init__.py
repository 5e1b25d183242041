"""ART1: online clusters of binary rows, with prototypes that can be read."""

from bitlore.art1.sweep import VigilanceSweep, sweep_vigilance

__all__ = ["VigilanceSweep", "sweep_vigilance"]
