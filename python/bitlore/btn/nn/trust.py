"""Checking a fast path on the user's own GPU, and doing without it if it fails."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor


def check_agreement(found: Sequence[Tensor], expected: Sequence[Tensor], tolerance: float) -> None:
    for ours, plain in zip(found, expected, strict=True):
        if not (error := (ours - plain).norm()) <= tolerance * (size := plain.norm()):
            raise ArithmeticError(f"it differs from plain torch by {float(error / size):.2g}")


@contextmanager
def falling_back(what: str) -> Iterator[None]:
    """Turn a failure of the block into a warning."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    # Drivers and compilers fail in many ways.
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".strip().partition("\n")[0]
        message = f"{what} cannot be used ({cause}); going on in plain torch, which is slower"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
