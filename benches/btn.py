"""Time a tensor network's training step and prediction beside einsum and the original BayesianTN.

All run the same network, with edges copied as the original does, and each peer's output is checked
against bitlore's. A training step is the feature map, both passes and the loss, without the
optimiser, which any of them could share.
"""

import argparse
import math
import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple
from unittest.mock import MagicMock

import bitlore
import numpy as np
import opt_einsum
import torch
from bitlore import btn
from measuring import best_time, peak_megabytes, report
from torch import Tensor, nn


class Case(NamedTuple):
    network: str
    d: int
    chi: int | tuple[int, ...]
    batch: int


CASES = {
    "default": Case("btn1", 4, (4, 8), 64),
    "default-large-batch": Case("btn1", 4, (4, 8), 1024),
    "small": Case("btn1", 2, 2, 64),
    "paper": Case("btn1", 2, 2, 6000),
    "wide": Case("btn1", 8, 8, 256),
    "widest": Case("btn1", 4, 14, 128),
    "btn2-small": Case("btn2", 2, 2, 64),
    "btn2-paper": Case("btn2", 2, 2, 6000),
    "btn2-wide": Case("btn2", 8, 16, 256),
}
# Against each peer: without and with torch.compile.
TARGETS = {"einsum": (4, 6), "original": (10, 15)}
DEFAULT_STEP_TARGET = 5
GPU_TARGET = 10
# Timing repeats for this long, and at least twice.
SECONDS = 0.5


def grid_weights(layer: btn.Pool) -> Tensor:
    """Shaped (row, column, each parent's state, the child's state)."""
    parents = [layer.states_in] * math.prod(layer.window)
    return layer.weight.detach().view(*layer.output_shape, *parents, layer.states_out).clone()


class Einsum(nn.Module):
    """One einsum for each layer, in an order that opt_einsum finds once."""

    def __init__(self, network: btn.Network) -> None:
        super().__init__()
        self.d, self.windows = network.features.d, [layer.window for layer in network.layers]
        self.weights = nn.ParameterList(map(grid_weights, network.layers))
        self.plans: dict[int, Any] = {}

    def forward(self, x: Tensor) -> Tensor:
        p, last = (x * (math.pi / 2)).sin() ** 2, self.d - 1
        h = torch.stack(
            [math.comb(last, k) * p**k * (1 - p) ** (last - k) for k in range(self.d)], 1
        )
        for depth, (rows, columns) in enumerate(self.windows):
            if h.shape[2] % rows or h.shape[3] % columns:
                h = nn.functional.pad(
                    h, (0, h.shape[3] % columns, 0, h.shape[2] % rows), "replicate"
                )
            operands = [h[:, :, r::rows, c::columns] for c in range(columns) for r in range(rows)]
            operands.append(self.weights[depth] ** 2)
            if depth not in self.plans:
                states = "ijkl"[: rows * columns]
                formula = ",".join(f"n{state}xy" for state in states) + f",xy{states}o->noxy"
                shapes = [operand.shape for operand in operands]
                self.plans[depth] = opt_einsum.contract_expression(formula, *shapes)
            h = self.plans[depth](*operands)
        return h.flatten(1)


def original(network: btn.Network, folder: Path) -> nn.Module:
    """The original's own layers, joined as its BayesTN.py joins them."""
    # Its files import these for loading data and for logs, which are not timed.
    unused = "colorlog cv2 termcolor torchvision torchvision.transforms CollectedTNN"
    sys.modules.update({name: MagicMock() for name in unused.split()})
    sys.path.append(str(folder))
    theirs = __import__("TensorNetworkExpasion")
    kinds = {(2, 2): "TTN_Pool_2by2to1", (2, 1): "TTN_Pool_2xto1", (1, 2): "TTN_Pool_2yto1"}
    device = network.features.missing.device
    features = theirs.Vectorization(network.features.d, "cos_sin", device)
    features.register_forward_hook(lambda _, inputs, amplitudes: amplitudes**2)
    layers = [nn.Unflatten(1, (1, -1)), features]
    for layer in network.layers:
        sizes = (1, 1, *layer.output_shape, layer.states_in, layer.states_out)
        options = {"ini_way": "randn", "if_pre_proc_T": "square", "add_bias": False}
        layers.append(getattr(theirs, kinds[layer.window])(*sizes, device, **options))
        layers[-1].tensors.data = grid_weights(layer)[None, None]
    return nn.Sequential(*layers, nn.Flatten())


class Figures(NamedTuple):
    training: float
    prediction: float
    megabytes: float


def measure(case: Case, contender: str, options: argparse.Namespace) -> Figures:
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    device = torch.device(options.device)
    network = getattr(btn, case.network)(case.d, case.chi, edges="copy", device=device)
    x = torch.rand(case.batch, 28, 28, device=device)
    labels = torch.randint(10, (case.batch,), device=device)
    builders: dict[str, Callable[[], Any]] = {
        "bitlore": lambda: network,
        "compiled": lambda: torch.compile(network),
        "einsum": lambda: Einsum(network),
        "original": lambda: original(network, options.original),
    }
    model = builders[contender]()

    def train() -> None:
        model.zero_grad()
        nn.functional.nll_loss(model(x).log(), labels).backward()

    def seconds(job: Callable[[], object]) -> float:
        times: list[float] = []
        while len(times) < 2 or sum(times[1:]) < SECONDS:
            start = perf_counter()
            job()
            if device.type == "cuda":
                torch.cuda.synchronize()
            times.append(perf_counter() - start)
        return min(times)

    # Writing 5 here sets the process's peak back to its present size.
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_megabytes()
    training = seconds(train)
    megabytes = peak_megabytes() - before
    if device.type == "cuda":
        megabytes = torch.cuda.max_memory_allocated() / 1e6
    with torch.no_grad():
        prediction = seconds(partial(model, x))
        torch.testing.assert_close(model(x), network(x), atol=1e-4, rtol=1e-3)
    return Figures(training, prediction, megabytes)


def compare(case: Case, options: argparse.Namespace) -> None:
    ours = ["bitlore", "compiled"] if options.compile else ["bitlore"]
    peers = ["einsum", "original"] if options.original else ["einsum"]
    # A fresh process each, so that memory is its own.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["bitlore.btn", "opt_einsum"])
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        found = {name: pool.submit(measure, case, name, options).result() for name in ours + peers}
    for is_compiled, name in enumerate(ours):
        for job in ("training", "prediction"):
            seconds = getattr(found[name], job)
            report(f"{name}, {job}", seconds * 1e3, "ms")
            for peer in peers:
                target = TARGETS[peer][is_compiled] if options.device == "cpu" else GPU_TARGET
                if (case, job, peer) == (CASES["default"], "training", "einsum"):
                    target = max(target, DEFAULT_STEP_TARGET)
                report(f"  against {peer}", getattr(found[peer], job) / seconds, "x", target)
    for peer in peers:
        report(f"{peer}, memory of a training step", found[peer].megabytes, "MB")
    least = round(min(found[peer].megabytes for peer in peers))
    report("bitlore, memory of a training step", found["bitlore"].megabytes, "MB", at_most=least)


def time_epoch(options: argparse.Namespace) -> None:
    # The labels are noise.
    warnings.simplefilter("ignore", bitlore.InputWarning)
    rng = np.random.default_rng(0)
    X, y = rng.integers(256, size=(60_000, 28, 28), dtype=np.uint8), rng.integers(10, size=60_000)
    classifier = bitlore.BTNClassifier(
        1, device=options.device, compile=options.compile, n_threads=options.threads
    )
    classifier.fit(X[:1000], y[:1000])
    seconds = best_time(lambda: classifier.fit(X, y), 1)
    report("fit", seconds, "s", at_most=None if options.device == "cpu" else 1)
    report("predict", best_time(lambda: classifier.predict(X), 1), "s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*CASES, "epoch"], default=[*CASES, "epoch"])
    parser.add_argument("--original", type=Path, help="the folder of ranshiju/BayesianTN")
    parser.add_argument("--compile", action="store_true", help="also time torch.compile")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    print(f"torch {torch.__version__}, {bitlore.simd_level()}, {os.cpu_count()} cores")
    for name in options.only:
        if name == "epoch":
            print("BTNClassifier, one epoch on 60,000 images")
            time_epoch(options)
        else:
            print(CASES[name])
            compare(CASES[name], options)


if __name__ == "__main__":
    main()
