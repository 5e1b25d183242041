"""The checks that need a GPU. They live in the benchmarks, which run them without pytest."""

import runpy
from pathlib import Path

import pytest
import torch

CHECKS = runpy.run_path(str(Path(__file__).parents[2] / "benches/gpu_checks.py"))["CHECKS"]


@pytest.mark.skipif(not torch.cuda.device_count(), reason="needs a GPU")
@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_on_the_gpu(check):
    check("cuda")
