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

from bitlore import BTNClassifier
from bitlore.btn.train.recipe import resolve_recipe

SHAPES = [("btn1", (28, 28)), ("btn2", (28, 28)), ("tree", (30,))]
ARCHITECTURES = (80, 90)


def default_kinds():
    """Each kind of layer, and whether it passes a gradient on to an earlier one."""
    for network, shape in SHAPES:
        recipe = resolve_recipe(BTNClassifier(network=network).get_params(), (60_000, *shape))
        for depth, layer in enumerate(recipe.build(shape, 10, None).layers):
            yield layer.wiring.kind, depth > 0


def resources(kernel, sizes, architecture):
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    constants = {name: value for name, value in sizes.items() if name.isupper()}
    types = {"nodes": "*i32"} | dict.fromkeys(constants, "constexpr")
    signature = {
        name: types.get(name, "i32" if re.search("^n_|_size", name) else "*fp32")
        for name in kernel.arg_names
    }
    # As at a launch with the default batch.
    aligned = {
        (place,): [["tt.divisibility", 16]]
        for place, kind in enumerate(signature.values())
        if kind != "constexpr"
    }
    compiled = triton.compile(
        ASTSource(kernel, signature, constants, aligned),
        target=GPUTarget("cuda", architecture, 32),
        options={name: sizes[name] for name in sizes.keys() - constants.keys()},
    )
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        Path(file.name).write_bytes(compiled.asm["cubin"])
        tool = triton.knobs.nvidia.cuobjdump.path
        usage = subprocess.check_output([tool, "-res-usage", file.name], text=True)
    return tuple(int(re.search(rf"{name}:(\d+)", usage)[1]) for name in ("REG", "STACK"))


def main():
    from bitlore.btn.nn import kernels

    n_spilling = 0
    for (kind, is_inner), architecture in product(dict.fromkeys(default_kinds()), ARCHITECTURES):
        sizes = kernels.constants(*kind)
        slots = {"SLOTS": kernels.n_slots(kind.n_states, kind.arity) * is_inner}
        for kernel, own in ((kernels.forward, sizes), (kernels.backward, sizes | slots)):
            registers, spilled = resources(kernel, own, architecture)
            if spilled or "-v" in sys.argv:
                print(f"sm_{architecture} {kernel.__name__} {kind}: {registers=}, {spilled=}")
            n_spilling += spilled > 0
    return n_spilling


if __name__ == "__main__":
    sys.exit(main() if find_spec("triton") else print("Triton is not installed"))
