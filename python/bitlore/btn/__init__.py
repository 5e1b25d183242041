"""Bayesian tensor networks as torch modules. They need the extra `torch`."""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        "Bayesian tensor networks need torch: run `pip install 'bitlore[torch]'`", name="torch"
    )

from bitlore.btn.nn.features import FeatureMap
from bitlore.btn.nn.layers import Pool, Pool2x2, PoolColumns, PoolRows
from bitlore.btn.nn.networks import Network, btn1, btn2, tree
from bitlore.btn.nn.rotation import Rotation
from bitlore.btn.presets import PRESETS
from bitlore.data.examples import read_examples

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
