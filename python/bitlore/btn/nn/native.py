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
# For each running call, the number of threads that torch gets back afterwards.
_held_threads: dict[object, int] = {}

# A forked child lacks its parent's OpenMP threads, and torch would wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
    os.register_at_fork(after_in_child=_held_threads.clear)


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
    own, most = _torch_threads(), n_cores()
    # Loaded by a thread that OpenMP had bound, torch saw only that thread's core.
    is_misled = own <= n_bound_cores() < most and not os.getenv("OMP_NUM_THREADS")
    return most if is_misled else min(own, most)


@contextmanager
def using_threads(n_threads: int | None, device: torch.device | None = None) -> Iterator[None]:
    """Give the core these threads, or else torch's, and leave torch one for the block.

    torch's idle threads spin after each operation, on the cores that the core's threads need.
    """
    n_threads = optional_count("n_threads", n_threads)
    if device is not None and device.type != "cpu":
        yield
        return
    outer, own = _core_threads.get(), object()
    token = _core_threads.set(n_threads or outer or _default_threads())
    try:
        if outer is None:
            _held_threads[own] = _torch_threads()
            torch.set_num_threads(1)
        yield
    finally:
        _core_threads.reset(token)
        if own in _held_threads:
            torch.set_num_threads(_held_threads[own])
            del _held_threads[own]


def _torch_threads() -> int:
    """The user's setting, which a call on another thread may have replaced for now."""
    return next(iter([*_held_threads.values()]), None) or torch.get_num_threads()


def as_array(tensor: Tensor) -> NDArray[np.float32]:
    return tensor.contiguous().numpy(force=True)


def new_array(*shape: int) -> NDArray[np.float32]:
    # NumPy, unlike torch, asks for huge pages, without which large batches wait on page faults.
    return np.empty(shape, np.float32)
