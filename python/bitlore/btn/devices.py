"""Choosing where tensors live."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import torch

from bitlore._base.errors import InputError, LimitError

Device: TypeAlias = str | int | torch.device | None
Module = TypeVar("Module", bound=torch.nn.Module)

# The multiplications that a CPU does in the second or two that a GPU takes to start.
_WORK_FOR_GPU = 4e10
_mirrors: WeakKeyDictionary[torch.nn.Module, tuple[object, Any]] = WeakKeyDictionary()


def find_device(device: Device, work: float = math.inf) -> torch.device:
    """`"auto"` is a GPU if there is one and the work repays it, and None is torch's default."""
    if device is None:
        return torch.get_default_device()
    if device == "auto":
        # Counting devices, unlike `is_available`, leaves CUDA usable in a forked child.
        if work >= _WORK_FOR_GPU and torch.cuda.device_count():
            with suppress(InputError):
                return find_device("cuda")
        device = "cpu"
    try:
        return torch.empty(0, device=device).device
    # What torch raises for a device that it lacks depends on how it was built.
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise InputError(f"device {device!r} cannot be used ({cause}); try 'auto'") from None


def forward_work(module: torch.nn.Module, n_inputs: int) -> float:
    return float(n_inputs) * sum(each.numel() for each in module.parameters())


def moved(module: Module, device: torch.device) -> Module:
    """The module itself if it is on this device, and otherwise a copy there."""
    return module if next(module.parameters()).device == device else deepcopy(module).to(device)


def mirrored(module: Module, device: torch.device) -> Module:
    """The same as `moved`, but the copy is kept and shared until the module changes."""
    if next(module.parameters()).device == device:
        return module
    tensors = (*module.parameters(), *module.buffers())
    key = device, [(each.data_ptr(), each.is_inference() or each._version) for each in tensors]
    if (kept := _mirrors.get(module)) is None or kept[0] != key:
        kept = _mirrors[module] = key, moved(module, device)
    return kept[1]


@contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise LimitError(
            "the GPU is out of memory; use a smaller batch_size, fewer states or fewer inputs at "
            "once, or device='cpu' (--device cpu)"
        ) from None
