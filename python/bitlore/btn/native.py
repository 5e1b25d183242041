"""Handing tensors to the compiled core, which works in single precision on the CPU."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bitlore import _core


def fits_core(*tensors: Tensor) -> bool:
    return all(each.is_cpu and each.dtype == torch.float32 and each.numel() for each in tensors)


def call_core(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a function that uses the core, which `torch.compile` must leave as it is."""
    if torch.compiler.is_compiling():
        function = torch.compiler.disable(function)
    return function(*arguments)


def runner() -> _core.Runner:
    return _core.Runner(torch.get_num_threads(), None)


def as_array(tensor: Tensor) -> NDArray[np.float32]:
    return tensor.contiguous().numpy(force=True)


def new_array(*shape: int) -> NDArray[np.float32]:
    # NumPy, unlike torch, asks for huge pages, without which large batches wait on page faults.
    return np.empty(shape, np.float32)
