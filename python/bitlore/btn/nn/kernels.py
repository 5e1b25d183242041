"""A layer on a GPU, as one Triton kernel for each direction.

A node's table is a matrix with a row for each combination of its parents' states. A program takes
a share of those rows and a tile of samples. It gathers the rows' joint probabilities, and
multiplies them by the table. Programs write partial sums and use no atomics, so a seed repeats.

Triton's interpreter, in which the tests run, needs constant loop bounds, and masks that do not mix
scalars with blocks.
"""

from typing import Any

import triton
import triton.language as tl

# A node is its child, its table's first row and number of rows, and from here on its parents.
# Those that it lacks come first, as -1.
_PARENTS = tl.constexpr(3)
# The least side of a matrix product. Blocks of twice as many rows spill registers.
_SIDE = 16


def constants(n_states: int, arity: int, n_outputs: int, is_squared: bool) -> dict[str, Any]:
    """The sizes that the kernels are compiled for, and how they are launched."""
    return {
        "STATES": n_states,
        "ARITY": arity,
        "OUTPUTS": n_outputs,
        "IS_SQUARED": is_squared,
        "ROWS": _SIDE,
        # Networks of two parents have many layers, and each further share costs two launches.
        "BLOCKS": min(triton.cdiv(n_states**arity, _SIDE), 16 if arity <= 2 else 8),
        "COLUMNS": max(_SIDE, triton.next_power_of_2(n_outputs)),
        "SAMPLES": 64,
        "num_warps": 4,
        "num_stages": 1,
        "enable_fp_fusion": True,
    }


def n_slots(n_states: int, arity: int) -> int:
    return max(_SIDE, triton.next_power_of_2(arity * n_states))


@triton.jit
def _product(left: tl.tensor, right: tl.tensor) -> tl.tensor:
    # Three passes on the tensor cores keep nearly all of single precision.
    return tl.dot(left, right, input_precision="tf32x3")


@triton.jit
def _sources(
    node: tl.tensor, rows: tl.tensor, K: tl.constexpr, STATES: tl.constexpr, ARITY: tl.constexpr
) -> tl.tensor:
    """The rows of the input that these rows of a table read from parent K, or negative ones."""
    return tl.load(node + _PARENTS + K) * STATES + rows // STATES ** (ARITY - 1 - K) % STATES


@triton.jit
def _joint(
    inputs: tl.tensor,
    node: tl.tensor,
    rows: tl.tensor,
    samples: tl.tensor,
    n_samples: tl.int32,
    LEFT_OUT: tl.constexpr,
    STATES: tl.constexpr,
    ARITY: tl.constexpr,
) -> tl.tensor:
    """The product of all parents' probabilities but one's, as (row, sample)."""
    joint = tl.full((rows.shape[0], samples.shape[1]), 1.0, tl.float32)
    for k in tl.static_range(ARITY):
        if k != LEFT_OUT:
            sources = _sources(node, rows, k, STATES, ARITY)[:, None]
            is_read = (sources >= 0) & (samples < n_samples)
            joint *= tl.load(inputs + sources * n_samples + samples, is_read, 1.0)
    return joint


@triton.jit
def _cells(
    node: tl.tensor, rows: tl.tensor, OUTPUTS: tl.constexpr, COLUMNS: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """Where these rows of a table lie among the weights, and which cells exist."""
    columns = tl.arange(0, COLUMNS)[None, :]
    exists = (rows[:, None] < tl.load(node + 2)) & (columns < OUTPUTS)
    return (tl.load(node + 1) + rows[:, None]) * OUTPUTS + columns, exists


@triton.jit
def _squared(weights: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """Each row's shares of its squares, and the factor that scales them."""
    scale = 1.0 / (tl.sum(weights * weights, 1)[:, None] + 1e-30)
    return weights * weights * scale, scale


@triton.jit
def forward(
    inputs: tl.tensor,
    weights: tl.tensor,
    nodes: tl.tensor,
    outputs: tl.tensor,
    n_samples: tl.int32,
    output_size: tl.int32,
    STATES: tl.constexpr,
    ARITY: tl.constexpr,
    OUTPUTS: tl.constexpr,
    IS_SQUARED: tl.constexpr,
    ROWS: tl.constexpr,
    BLOCKS: tl.constexpr,
    COLUMNS: tl.constexpr,
    SAMPLES: tl.constexpr,
) -> None:
    """The grid is (node, share, tile), and `outputs` are (share, child, state, sample)."""
    node, share = nodes + tl.program_id(0) * (_PARENTS + ARITY), tl.program_id(1)
    samples = tl.program_id(2) * SAMPLES + tl.arange(0, SAMPLES)[None, :]
    total = tl.zeros((COLUMNS, SAMPLES), tl.float32)
    for block in range(BLOCKS):
        rows = (share * BLOCKS + block) * ROWS + tl.arange(0, ROWS)
        cells, exists = _cells(node, rows, OUTPUTS, COLUMNS)
        table = tl.load(weights + cells, exists, 0.0)
        if IS_SQUARED:
            table, _ = _squared(table)
        joint = _joint(inputs, node, rows, samples, n_samples, -1, STATES, ARITY)
        total += _product(tl.trans(table), joint)
    states = tl.arange(0, COLUMNS)[:, None]
    places = share * output_size + (tl.load(node) * OUTPUTS + states) * n_samples + samples
    tl.store(outputs + places, total, (states < OUTPUTS) & (samples < n_samples))


@triton.jit
def backward(
    inputs: tl.tensor,
    weights: tl.tensor,
    nodes: tl.tensor,
    d_outputs: tl.tensor,
    d_inputs: tl.tensor,
    d_weights: tl.tensor,
    n_samples: tl.int32,
    input_size: tl.int32,
    n_weights: tl.int32,
    STATES: tl.constexpr,
    ARITY: tl.constexpr,
    OUTPUTS: tl.constexpr,
    IS_SQUARED: tl.constexpr,
    ROWS: tl.constexpr,
    BLOCKS: tl.constexpr,
    COLUMNS: tl.constexpr,
    SAMPLES: tl.constexpr,
    SLOTS: tl.constexpr,
) -> None:
    """`d_inputs` have a part for each share, and `d_weights` one for each tile.

    `SLOTS` holds a node's parents' states, or is 0 if `d_inputs` are not wanted.
    """
    node, share = nodes + tl.program_id(0) * (_PARENTS + ARITY), tl.program_id(1)
    samples = tl.program_id(2) * SAMPLES + tl.arange(0, SAMPLES)[None, :]
    states = tl.arange(0, COLUMNS)[:, None]
    places = (tl.load(node) * OUTPUTS + states) * n_samples + samples
    d_child = tl.load(d_outputs + places, (states < OUTPUTS) & (samples < n_samples), 0.0)
    if SLOTS > 0:
        slots = tl.arange(0, SLOTS)[:, None]
        parents = tl.load(node + _PARENTS + slots // STATES, slots < ARITY * STATES, -1)
        # A parent that a copied edge reads twice has two slots, and both get its whole gradient.
        targets = parents * STATES + slots % STATES
        d_parents = tl.zeros((SLOTS, SAMPLES), tl.float32)
    for block in range(BLOCKS):
        rows = (share * BLOCKS + block) * ROWS + tl.arange(0, ROWS)
        cells, exists = _cells(node, rows, OUTPUTS, COLUMNS)
        table = tl.load(weights + cells, exists, 0.0)
        joint = _joint(inputs, node, rows, samples, n_samples, -1, STATES, ARITY)
        d_table = _product(joint, tl.trans(d_child))
        if IS_SQUARED:
            roots = table
            table, scale = _squared(roots)
            d_table = 2.0 * roots * scale * (d_table - tl.sum(d_table * table, 1)[:, None])
        if SLOTS > 0:
            d_joint = _product(table, d_child)
            for k in tl.static_range(ARITY):
                is_source = targets == _sources(node, rows, k, STATES, ARITY)[None, :]
                others = _joint(inputs, node, rows, samples, n_samples, k, STATES, ARITY)
                d_parents += _product(is_source.to(tl.float32), d_joint * others)
        tl.store(d_weights + tl.program_id(2) * n_weights + cells, d_table, exists)
    if SLOTS > 0:
        places = share * input_size + targets * n_samples + samples
        tl.store(d_inputs + places, d_parents, (targets >= 0) & (samples < n_samples))
