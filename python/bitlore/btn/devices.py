"""Choosing where tensors live."""

from copy import deepcopy
from typing import TypeAlias, TypeVar

import torch

from bitlore._base.errors import InputError

Device: TypeAlias = str | int | torch.device | None
Module = TypeVar("Module", bound=torch.nn.Module)


def find_device(device: Device) -> torch.device:
    """`"auto"` is CUDA where there is a GPU, and None is torch's default."""
    if device is None:
        return torch.get_default_device()
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=device).device
    # What torch raises for a device that it lacks depends on how it was built.
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise InputError(f"device {device!r} cannot be used ({cause}); try 'auto'") from None


def moved(module: Module, device: torch.device) -> Module:
    """The module itself if it is on this device, and otherwise a copy there."""
    return module if next(module.parameters()).device == device else deepcopy(module).to(device)
