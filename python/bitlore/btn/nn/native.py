"""Handing tensors to the compiled core, which works in single precision on the CPU."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bitlore import _core
from bitlore._base.arguments import optional_count
from bitlore._base.cores import n_bound_cores, n_cores
from bitlore._base.running import running

_core_threads: ContextVar[int | None] = ContextVar("core_threads", default=None)

# A forked child lacks its parent's OpenMP threads, and torch would wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def fits_core(*tensors: Tensor) -> bool:
    return all(each.is_cpu and each.dtype == torch.float32 and each.numel() for each in tensors)


def untraced(function: Callable[..., Tensor], *arguments: object) -> Tensor:
    """Call a function that `torch.compile` must leave as it is, such as one that uses the core.

    A bound method would be a new object, and so be traced again, at every call.
    """
    if torch.compiler.is_compiling():
        function = torch.compiler.disable(function)
    return function(*arguments)


def core_running() -> AbstractContextManager[_core.Runner]:
    return running(_core_threads.get() or _default_threads())


def _default_threads() -> int:
    """torch's own setting, which knows nothing of CPU quotas."""
    own, most = torch.get_num_threads(), n_cores()
    # Loaded by a thread that OpenMP had bound, torch saw only that thread's core.
    is_misled = own <= n_bound_cores() < most and not os.getenv("OMP_NUM_THREADS")
    return most if is_misled else min(own, most)


@contextmanager
def using_threads(n_threads: int | None) -> Iterator[None]:
    """Give the core these threads, or else torch's, and leave torch one for the block.

    torch's idle threads spin after each operation, on the cores that the core's threads need.
    """
    before = torch.get_num_threads()
    token = _core_threads.set(
        optional_count("n_threads", n_threads) or _core_threads.get() or _default_threads()
    )
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
        _core_threads.reset(token)


def as_array(tensor: Tensor) -> NDArray[np.float32]:
    return tensor.contiguous().numpy(force=True)


def new_array(*shape: int) -> NDArray[np.float32]:
    # NumPy, unlike torch, asks for huge pages, without which large batches wait on page faults.
    return np.empty(shape, np.float32)
