import copy
import math
import pickle
from itertools import product

import numpy as np
import pytest
import torch
from bitlore import InputError, LimitError
from bitlore.btn import FeatureMap, Pool2x2, PoolColumns, PoolRows
from scipy.stats import binom
from torch import nn

OFFSETS = {
    Pool2x2: [(0, 0), (1, 0), (0, 1), (1, 1)],
    PoolRows: [(0, 0), (1, 0)],
    PoolColumns: [(0, 0), (0, 1)],
}
CHANNELS = [
    {},
    {"channels_in": 2, "channels_out": 3, "bias": True},
    {"channels_in": 2, "channels_out": 2, "separate_channels": True, "bias": True},
]


def naive(layer, x):
    """One einsum for each position and input channel."""
    (height, width), offsets = layer.shape, OFFSETS[type(layer)]
    steps = [max(offset[axis] for offset in offsets) + 1 for axis in (0, 1)]
    grid = math.ceil(height / steps[0]), math.ceil(width / steps[1])
    y = torch.zeros(len(x), layer.channels_out, layer.states_out, *grid, dtype=x.dtype)
    for channel, row, column in np.ndindex(layer.channels_in, *grid):
        places = [(row * steps[0] + r, column * steps[1] + c) for r, c in offsets]
        if layer.edges == "exact":
            places = [(r, c) for r, c in places if r < height and c < width]
        parents = [x[:, channel, :, min(r, height - 1), min(c, width - 1)] for r, c in places]
        states = "ijkl"[: len(parents)]
        formula = ",".join(f"n{state}" for state in states) + f",{states}po->npo"
        channels = slice(channel, channel + 1) if layer.separate_channels else slice(None)
        y[:, channels, :, row, column] += torch.einsum(
            formula, *parents, layer.table(row, column, channel)
        )
    return y if layer.bias is None else y + layer.bias


def random_case(kind, shape, n=3, states=(3, 2), **options):
    layer = kind(shape, *states, init="randn", dtype=torch.float64, **options)
    if layer.bias is not None:
        nn.init.normal_(layer.bias)
    x = torch.rand(n, layer.channels_in, states[0], *shape, dtype=torch.float64)
    return layer, x.requires_grad_()


@pytest.mark.parametrize("kind", OFFSETS)
@pytest.mark.parametrize("channels", CHANNELS)
def test_layers_equal_a_naive_einsum(kind, channels):
    for shape, edges, table_map in product(
        [(4, 2), (3, 5), (1, 1)], ["exact", "copy"], ["square", "softmax", "abs", "none"]
    ):
        layer, x = random_case(kind, shape, edges=edges, table_map=table_map, **channels)
        torch.testing.assert_close(layer(x), naive(layer, x), atol=1e-12, rtol=0)


@pytest.mark.parametrize("kind", OFFSETS)
@pytest.mark.parametrize("edges", ["exact", "copy"])
def test_gradcheck(kind, edges):
    layer, x = random_case(kind, (3, 3), 2, (2, 2), edges=edges, **CHANNELS[1])

    def call(x, weight, bias):
        return torch.func.functional_call(layer, {"weight": weight, "bias": bias}, x)

    assert torch.autograd.gradcheck(call, (x, layer.weight, layer.bias), fast_mode=True)


@pytest.mark.parametrize("seed", range(24))
def test_the_core_agrees_with_double_precision(seed):
    rng = np.random.default_rng(seed)
    exact, x = random_case(
        list(OFFSETS)[seed % 3],
        rng.integers(1, 6, 2).tolist(),
        rng.choice([1, 17, 64, 600]),
        (rng.integers(1, 7), rng.integers(2, 19)),
        edges=str(rng.choice(["exact", "copy"])),
        table_map=str(rng.choice(["square", "square", "softmax"])),
        **CHANNELS[rng.integers(3)],
    )
    fast, direction = copy.deepcopy(exact).float(), torch.randn_like(exact(x))
    results = []
    for layer, inputs in ((fast, x.float()), (exact, x)):
        y = layer(inputs)
        results.append([y, *torch.autograd.grad(y, (inputs, layer.weight), direction.to(y))])
    for found, expected in zip(*results, strict=True):
        assert (found - expected).abs().max() <= 1e-5 * expected.abs().max()


def test_second_derivatives_in_single_precision():
    exact, x = random_case(Pool2x2, (3, 3))
    results = []
    for layer, inputs in ((copy.deepcopy(exact).float(), x.float()), (exact, x)):
        (slope,) = torch.autograd.grad(layer(inputs).square().sum(), inputs, create_graph=True)
        results.append(torch.autograd.grad(slope.square().sum(), layer.weight)[0].float())
    torch.testing.assert_close(*results, atol=1e-2, rtol=1e-3)


def test_table_maps():
    weights = torch.tensor([3.0, -1.0])
    for table_map, expected in {
        "square": [0.9, 0.1],
        "abs": [0.75, 0.25],
        "softmax": [1 / (1 + math.exp(-4)), 1 / (1 + math.exp(4))],
        "none": [3, -1],
    }.items():
        layer = PoolRows((1, 1), 1, 2, table_map=table_map)
        layer.weight.data[:] = weights
        assert layer(torch.ones(1, 1, 1, 1, 1)).flatten().tolist() == pytest.approx(expected)


@pytest.mark.parametrize("table_map", ["square", "softmax", "abs", "none"])
def test_the_average_start(table_map):
    table = PoolRows((2, 1), 3, 5, table_map=table_map).table(0, 0)[:, :, 0].detach()
    noise = table[0, 1] - torch.tensor([0.45, 0, 0.45, 0, 0])
    assert noise.min() >= 0
    assert noise.sum() == pytest.approx(0.1, abs=1e-6)
    assert table[2, 2, 4] >= 0.9


def test_the_other_starts():
    linear = Pool2x2((2, 2), 3, 2, init="linear", table_map="none").table(0, 0)
    assert linear.abs().sum((4, 5)).nonzero().tolist() == np.eye(4, dtype=int)[::-1].tolist()
    assert Pool2x2((2, 2), 3, 2, init="linear")(torch.rand(2, 1, 3, 2, 2)).isfinite().all()
    uniform = Pool2x2((4, 4), 3, 2, init="rand", table_map="none").weight
    assert 0 <= uniform.min() < 0.1 < 0.9 < uniform.max() < 1


def test_layers_mix_with_torch_nn():
    model = nn.Sequential(
        nn.Conv2d(1, 2, 3),
        nn.Sigmoid(),
        FeatureMap(2),
        PoolRows((4, 4), 2, 3, channels_in=2, channels_out=2, merge_output=True),
        nn.Conv2d(6, 4, 1),
        Pool2x2((2, 4), 2, 5, channels_in=2, merge_output=True),
        nn.ReLU(inplace=True),
        nn.Flatten(),
        nn.Linear(10, 1),
    )
    x = torch.randn(7, 1, 6, 6)
    model(x).sum().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in model.parameters())
    assert pickle.loads(pickle.dumps(model))(x).equal(model(x))
    assert model(x[:0]).shape == (0, 1)


@pytest.mark.parametrize("d", [2, 3, 7, 64])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-5), (torch.float64, 1e-13)])
def test_the_feature_map_is_binomial(d, dtype, tolerance):
    x = torch.linspace(0, 1, 60, dtype=dtype).view(2, 2, 3, 5)
    chances = np.sin(x.double().numpy() * np.pi / 2)[:, :, None] ** 2
    expected = binom.pmf(np.arange(d)[:, None, None], d - 1, chances)
    assert FeatureMap(d, dtype=dtype)(x).numpy() == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_missing_value_gets_the_mean_of_the_known_ones(dtype):
    features = FeatureMap(2, (1, 3), dtype=dtype)
    features.fit_missing(torch.tensor([[0, 1, math.nan], [0.5, math.nan, math.nan]]))
    found = features(torch.full((1, 1, 3), math.nan))[0, 0, 1, 0]
    assert found.tolist() == pytest.approx([0.25, 1, 0.5])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: FeatureMap(1), "d must be from 2"),
        (lambda: FeatureMap(2)(torch.tensor([[[math.nan, 1.5]]])), r"\(0, 0, 1\) is 1.5"),
        (lambda: FeatureMap(2)(torch.zeros(3)), "must be shaped"),
        (lambda: Pool2x2(4, 2, 2), "a height and a width"),
        (lambda: Pool2x2((4, 4), 2, 2, init="zeros"), "init must be one of"),
        (lambda: Pool2x2((4, 4), 2, 2, channels_in=2, separate_channels=True), "as many"),
        (lambda: Pool2x2((4, 4), 2, 2, device="abacus"), "device 'abacus'"),
        (lambda: Pool2x2((4, 4), 2, 2)(torch.zeros(1, 1, 2, 4, 5)), r"\(1, 2, 4, 4\)"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_huge_layer_is_refused():
    with pytest.raises(LimitError, match="fewer states"):
        Pool2x2((28, 28), 100, 100)
    with pytest.raises(LimitError, match="shrink"):
        Pool2x2((10**5, 10**5), 2, 2)
