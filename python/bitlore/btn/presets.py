"""The settings of the paper's experiments."""

from typing import Any

_PAPER = {
    "epochs": 400,
    "d": 2,
    "chi": 2,
    "init": "randn",
    "edges": "copy",
    "learning_rate": 0.01,
    "schedule": "constant",
    "batch_size": 6000,
    "loss": "paper",
    "masking": 0.0,
    "shift": 0,
}
PRESETS: dict[str, dict[str, Any]] = {
    f"{network}-{optimizer}": {**_PAPER, "network": network, "optimizer": optimizer}
    for network in ("btn1", "btn2")
    for optimizer in ("rotation", "adam")
}
