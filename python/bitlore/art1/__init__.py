"""ART1: online clusters of binary rows, with prototypes that can be read."""

from bitlore.art1.network import Network
from bitlore.art1.settings import Settings
from bitlore.art1.sweep import VigilanceSweep, sweep_vigilance

__all__ = ["Network", "Settings", "VigilanceSweep", "sweep_vigilance"]
