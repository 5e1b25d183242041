"""Bayesian tensor networks as torch modules. They need the extra `torch`."""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        "Bayesian tensor networks need torch: run `pip install 'bitlore[torch]'`", name="torch"
    )

from bitlore.btn.features import FeatureMap
from bitlore.btn.files import read_examples
from bitlore.btn.layers import Pool, Pool2x2, PoolColumns, PoolRows
from bitlore.btn.networks import Network, btn1, btn2, tree
from bitlore.btn.presets import PRESETS
from bitlore.btn.rotation import Rotation

__all__ = [
    "PRESETS",
    "FeatureMap",
    "Network",
    "Pool",
    "Pool2x2",
    "PoolColumns",
    "PoolRows",
    "Rotation",
    "btn1",
    "btn2",
    "read_examples",
    "tree",
]
