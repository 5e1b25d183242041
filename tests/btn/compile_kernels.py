"""Compile the default networks' kernels for two GPUs, and fail if any spills its registers.

`make lint` runs this. It needs Triton, but no GPU.
"""

import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from unittest.mock import Mock, patch

import torch
from bitlore import BTNClassifier
from bitlore.btn.train.recipe import resolve_recipe

SHAPES = [("btn1", (28, 28)), ("btn2", (28, 28)), ("tree", (30,))]
ARCHITECTURES = (80, 90)


def default_layers():
    """One layer of each kind, and whether it passes a gradient on to an earlier one."""
    found = {}
    for network, shape in SHAPES:
        recipe = resolve_recipe(BTNClassifier(network=network).get_params(), (60_000, *shape))
        for depth, layer in enumerate(recipe.build(shape, 10, None).layers):
            found.setdefault((layer.wiring.kind, depth > 0), layer)
    return [(layer, is_inner) for (_, is_inner), layer in found.items()]


def compiled(layer, is_inner, architecture, n_samples):
    """The kernels, from the very arguments of their launches."""
    import triton
    from bitlore.btn.nn.launching import Launch
    from triton.backends.compiler import GPUTarget

    driver = Mock()
    driver.get_current_device.return_value = architecture
    driver.get_current_target.return_value = GPUTarget("cuda", architecture, 32)
    triton.runtime.driver.set_active(driver)
    run, kernels = triton.JITFunction.run, []

    def compile_only(*arguments, **options):
        kernels.append(run(*arguments, **options | {"warmup": True}))

    inputs = torch.empty(len(layer.wiring.parents), layer.states_in, n_samples)
    with patch.object(triton.JITFunction, "run", compile_only):
        launch = Launch(layer.wiring, inputs)
        launch.backward(inputs, layer.weight, launch.forward(inputs, layer.weight), is_inner)
    return kernels


def resources(kernel):
    import triton

    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        Path(file.name).write_bytes(kernel.asm["cubin"])
        tool = triton.knobs.nvidia.cuobjdump.path
        usage = subprocess.check_output([tool, "-res-usage", file.name], text=True)
    return tuple(int(re.search(rf"{name}:(\d+)", usage)[1]) for name in ("REG", "STACK"))


def main():
    n_spilling, layers = 0, default_layers()
    for (layer, is_inner), architecture in product(layers, ARCHITECTURES):
        for kernel in compiled(layer, is_inner, architecture, BTNClassifier().batch_size):
            registers, spilled = resources(kernel)
            if spilled or "-v" in sys.argv:
                print(
                    f"sm_{architecture} {kernel.name} {layer.wiring.kind}: {registers=}, {spilled=}"
                )
            n_spilling += spilled > 0
    # Triton makes a constant of an argument that is 1.
    compiled(*layers[0], ARCHITECTURES[0], 1)
    return n_spilling


if __name__ == "__main__":
    sys.exit(main() if find_spec("triton") else print("Triton is not installed"))
