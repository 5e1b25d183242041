"""A device's results against the CPU's. Each check raises an error if it fails."""

import copy
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import bitlore
import numpy as np
import torch
from bitlore.btn import btn1, btn2
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split


def digits() -> Any:
    data = load_digits()
    images = data.images.astype(np.uint8)
    return train_test_split(images, data.target, random_state=0, stratify=data.target)


def outputs_and_gradients_equal_double_precision(device: str) -> None:
    torch.manual_seed(0)
    # Layers of 9 states are past the kernels of btn1.
    for build, chi, edges in product((btn1, btn2), ((4, 8), 9), ("exact", "copy")):
        on_cpu, x = build(4, chi, (13, 10), edges=edges), torch.rand(100, 13, 10)
        x[x < 0.1] = torch.nan
        results = []
        for network in (copy.deepcopy(on_cpu).to(device), on_cpu.double()):
            y = network(x.to(network.features.missing))
            results.append([y, *torch.autograd.grad(y[:, 0].sum(), list(network.parameters()))])
        for found, expected in zip(*results, strict=True):
            assert (found.cpu() - expected).norm() <= 1e-4 * expected.norm(), (build, chi, edges)


def a_seed_repeats_a_fit(device: str) -> None:
    X, _, y, _ = digits()
    for settings in ({}, {"network": "btn2", "edges": "copy", "optimizer": "rotation"}):
        model = bitlore.BTNClassifier(2, device, random_state=0).set_params(**settings)
        first, second = (model.fit(X[:, 1:, 1:], y).network_proba(X[:, 1:, 1:]) for _ in range(2))
        assert np.array_equal(first, second), settings


def rows_are_learned(device: str) -> None:
    X, test_X, y, test_y = digits()
    model = bitlore.BTNClassifier(30, device, random_state=0).fit(X.reshape(-1, 64), y)
    assert model.score(test_X.reshape(-1, 64), test_y) >= 0.9


def a_model_predicts_and_resumes_on_the_cpu(device: str) -> None:
    X, test_X, y, test_y = digits()
    with tempfile.TemporaryDirectory() as folder:
        settings: dict[str, Any] = {
            "random_state": 0,
            "shift": 1,
            "checkpoint": Path(folder, "run"),
        }
        model = bitlore.BTNClassifier(40, device, **settings).fit(X, y)
        assert model.score(test_X, test_y) >= 0.94
        model.save(Path(folder, "model"))
        on_cpu = bitlore.load(Path(folder, "model")).set_params(device="cpu")
        assert np.allclose(on_cpu.predict_proba(test_X), model.predict_proba(test_X), atol=1e-3)
        resumed = bitlore.BTNClassifier(41, "cpu", **settings).fit(X, y)
        assert resumed.history_["loss"][:40] == model.history_["loss"]


CHECKS = [
    outputs_and_gradients_equal_double_precision,
    a_seed_repeats_a_fit,
    rows_are_learned,
    a_model_predicts_and_resumes_on_the_cpu,
]
