"""Check and time the tensor networks on a GPU, and write a report.

This needs only bitlore with torch, and Fashion-MNIST. A step is a whole one, from the bytes of a
batch to the optimiser's update. The peers are the same step with its layers in plain torch, and
with one einsum for each layer; both run eagerly.
"""

import argparse
import io
import sys
import traceback
import warnings
from contextlib import nullcontext, redirect_stdout
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import bitlore
import torch
from bitlore.btn import Network, read_examples
from bitlore.btn.nn.contraction import in_plain_torch
from bitlore.btn.nn.tables import share_of_squares
from bitlore.btn.train.recipe import resolve_recipe
from bitlore.btn.train.scaling import Rows
from bitlore.btn.train.step import Batches
from bitlore.btn.train.training import Trainer
from datasets import FASHION
from gpu_checks import CHECKS
from measuring import best_time, report
from torch import Tensor

TIMED_STEPS = 320


class EagerTrainer(Trainer):
    def run(self, batches: Batches) -> None:
        self.step.run_each(batches)


def einsum_layers(network: Network, h: Tensor) -> Tensor:
    """With copied edges, every node has four parents. The table comes third, which is cheapest."""
    for layer in network.layers:
        a, b, c, d = h[layer.wiring.parents].unflatten(0, (-1, 4)).unbind(1)
        tables = share_of_squares(layer.weight).view(len(a), *[layer.states_in] * 4, -1)
        h = torch.einsum("xin,xjn,xijklo,xkn,xln->xon", a, b, tables, c, d)
    return h[0].T


def step_seconds(contender: str, edges: str, X: Any, y: Any, device: str) -> float:
    recipe = resolve_recipe(bitlore.BTNClassifier(edges=edges).get_params(), X.shape)
    network = recipe.build(X.shape[1:], 10, torch.Generator().manual_seed(0)).to(device)
    if contender == "einsum":
        x = network.features.encode(torch.rand(8, *X.shape[1:], device=device))
        torch.testing.assert_close(einsum_layers(network, x), network.propagate(x))
        network.propagate = partial(einsum_layers, network)  # type: ignore[method-assign]
    trainer = (Trainer if contender == "bitlore" else EagerTrainer)(network, recipe, 0, False)
    values, labels, low, span = (torch.tensor(each, device=device) for each in (X, y, 0.0, 255.0))
    rows = torch.arange(min(len(X), TIMED_STEPS * recipe.batch_size), device=device)
    epoch = partial(trainer.run_epoch, 0, Rows(values, low, span), labels.long(), rows, max)
    with in_plain_torch() if contender == "eager torch" else nullcontext():
        # An epoch ends by reading its loss, and so waits for the device.
        return best_time(epoch, 3) / (len(rows) / recipe.batch_size)


def time_steps(X: Any, y: Any, device: str) -> None:
    for edges, peer, target in (("exact", "eager torch", None), ("copy", "einsum", 10)):
        ours, theirs = (step_seconds(name, edges, X, y, device) for name in ("bitlore", peer))
        report(f"A default step, edges={edges!r}", 1e3 * ours, "ms", at_most=0.2)
        report(f"  times as fast as {peer}", theirs / ours, "", at_least=target)


def time_fit(X: Any, y: Any, test_X: Any, test_y: Any, device: str) -> None:
    model = bitlore.BTNClassifier(device=device, random_state=0, progress=False)
    report("The default fit, once warm", best_time(partial(model.fit, X, y), 2), "s", at_most=4)
    report("  its accuracy", 100 * model.score(test_X, test_y), "%", at_least=90)
    report("Predicting the test images", 1e3 * best_time(partial(model.predict, test_X)), "ms")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=FASHION, help="Fashion-MNIST")
    parser.add_argument("--report", type=Path, default="gpu-report.txt")
    parser.add_argument("--device", default="cuda", help="cpu tries this script without a GPU")
    parser.add_argument("--rows", type=int, help="train on only so many images")
    options = parser.parse_args()
    if options.device != "cpu" and not torch.cuda.is_available():
        parser.error("torch finds no GPU")
    X, y = read_examples(options.folder)
    X, y, device = X[: options.rows], None if y is None else y[: options.rows], options.device
    name = "the CPU" if device == "cpu" else torch.cuda.get_device_name(device)
    triton = version("triton") if find_spec("triton") else "missing"
    text = f"{name}; torch {torch.__version__}; Triton {triton}; {len(X)} images\n"
    print(text, end="")
    jobs = [partial(check, device) for check in CHECKS] + [
        partial(time_steps, X, y, device),
        partial(time_fit, X, y, *read_examples(options.folder, "test"), device),
    ]
    # Falling back on plain torch must not pass for success.
    warnings.filterwarnings("error", ".*going on in plain torch")
    n_failed = 0
    for job in jobs:
        with redirect_stdout(io.StringIO()) as output:
            print(job.func.__name__.replace("_", " "))
            try:
                job()
            except Exception:
                n_failed += 1
                print("  FAILED", traceback.format_exc(-4))
        print(output.getvalue(), end="", flush=True)
        text += output.getvalue()
        options.report.write_text(f"{text}{n_failed} failed\n")
    print(f"{n_failed} failed. The report is in {options.report}")
    return n_failed


if __name__ == "__main__":
    sys.exit(main())
