import math
import subprocess
import sys

import bitlore
import numpy as np
import pytest
import torch
from bitlore import InputError
from bitlore.btn import Rotation, btn1, btn2, tree

DOUBLE = {"init": "randn", "dtype": torch.float64}
SMALL = {
    "btn1 3x3": lambda: btn1(2, 2, (3, 3), 3, **DOUBLE),
    "btn1 1x5": lambda: btn1(3, 2, (1, 5), 4, **DOUBLE),
    "btn1 1x1": lambda: btn1(3, 2, (1, 1), 2, **DOUBLE),
    "btn2 3x2": lambda: btn2(2, (3, 2), (3, 2), 3, table_map="softmax", **DOUBLE),
    "tree": lambda: tree(3, 2, 5, 2, **DOUBLE),
}


def enumerate_classes(network, x):
    """The last variable's marginal, from the joint table of all of them."""
    chances, last = np.sin(x.numpy().ravel() * np.pi / 2) ** 2, network.features.d - 1
    joint = np.ones(())
    for p in chances:
        prior = [math.comb(last, k) * p**k * (1 - p) ** (last - k) for k in range(last + 1)]
        joint = np.multiply.outer(joint, prior)
    grid = np.arange(len(chances)).reshape(network.layers[0].shape)
    for layer in network.layers:
        (rows, columns), first = layer.window, joint.ndim
        for r, c in np.ndindex(layer.output_shape):
            parents = grid[r * rows : (r + 1) * rows, c * columns : (c + 1) * columns].T.ravel()
            table, axes = layer.table(r, c).detach().numpy()[..., 0, :], list(range(joint.ndim + 1))
            joint = np.einsum(joint, axes[:-1], table, [*parents.tolist(), axes[-1]], axes)
        grid = np.arange(first, joint.ndim).reshape(layer.output_shape)
    return joint.reshape(-1, joint.shape[-1]).sum(0)


@pytest.mark.parametrize("name", SMALL)
def test_small_networks_equal_enumeration_and_inference(name):
    network = SMALL[name]()
    x = torch.rand(2, *network.shape, dtype=torch.float64)
    assert network(x)[1].tolist() == pytest.approx(enumerate_classes(network, x[1]), abs=1e-13)
    x[1].view(-1)[0] = math.nan
    engine = bitlore.Inference(network.to_factor_graph(x[1]))
    assert engine.marginals()["class"] == pytest.approx(network(x)[1].tolist(), abs=1e-13)
    assert engine.log_partition() == pytest.approx(0, abs=1e-13)


def test_copied_edges_are_no_bayesian_network():
    with pytest.raises(InputError, match="copied edges"):
        btn1(2, 2, (3, 3), edges="copy").to_factor_graph(torch.rand(3, 3))


def test_the_papers_grids():
    assert [layer.output_shape for layer in btn1(2, 3).layers] == [(n, n) for n in (14, 7, 4, 2, 1)]
    layers = btn2(2, (3, 4)).layers
    assert [layer.output_shape for layer in layers[:3]] == [(14, 28), (14, 14), (7, 14)]
    assert [layer.states_out for layer in layers] == [3, *[4] * 8, 10]


@pytest.mark.parametrize("build", [btn1, btn2])
def test_a_network_is_its_layers_in_turn_on_any_thread_count(build):
    network, x = build(4, 5, (13, 10), 7), torch.rand(300, 13, 10)
    results = []
    for n_threads in (1, 3):
        torch.set_num_threads(n_threads)
        y = network(x)
        results.append([y, *torch.autograd.grad(y[:, 0].sum(), list(network.parameters()))])
    assert all(map(torch.equal, *results))
    y = torch.nn.Sequential(network.features, *network.layers)(x).flatten(1)
    found = [y, *torch.autograd.grad(y[:, 0].sum(), list(network.parameters()))]
    torch.testing.assert_close(found, results[0])


@pytest.mark.parametrize("optimizer", [Rotation, torch.optim.Adam])
def test_tables_stay_stochastic_while_the_loss_falls(optimizer):
    network, x, y = btn1(2, 3, (3, 5), 4), torch.rand(32, 3, 5), torch.randint(4, (32,))
    optimizer, losses = optimizer(network.parameters(), lr=0.03), []
    for _ in range(40):
        optimizer.zero_grad()
        losses.append(torch.nn.functional.nll_loss(network(x).log(), y))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.8 * losses[0]
    for layer in network.layers:
        for table in (layer.table(*place) for place in np.ndindex(layer.output_shape)):
            assert table.min() >= 0
            assert (table.sum(-1) - 1).abs().max() < 1e-6


def test_rotation_turns_each_fibre_by_the_same_angle():
    fibres = torch.tensor([[1.0, 0.0], [0.0, 1.0], [0.6, 0.8]], requires_grad=True)
    fibres.grad = torch.tensor([[5.0, -1e-3], [70.0, 2.0], [0.0, 0.0]])
    Rotation([fibres], lr=0.75).step()
    torch.testing.assert_close(fibres, torch.tensor([[0.8, 0.6], [-0.6, 0.8], [0.6, 0.8]]))


# torch hides this warning of its own, unless warnings are errors.
@pytest.mark.filterwarnings("ignore:The .grad attribute")
def test_torch_compile_leaves_results_alone():
    network, x = btn1(2, 2, (3, 3)), torch.rand(5, 3, 3)
    # This backend traces as the default does, and needs no C++ compiler.
    compiled = torch.compile(network, backend="eager")
    torch.testing.assert_close(compiled(x), network(x))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: btn1(2, 2)(torch.zeros(2, 784)), r"shaped \(28, 28\)"),
        (lambda: tree(2, 2, 2, 2)(torch.tensor([[0.5, -0.25]])), r"\[0, 1\].*-0.25"),
        (lambda: btn1(2, ()), "chi must be"),
        (lambda: btn1(2, 2, bias=True), "not bias"),
        (lambda: Rotation(btn1(2, 2).parameters(), lr=0), "lr must be"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_without_torch_the_names_say_how_to_install_it():
    code = """
import sys
sys.modules["torch"] = None
import bitlore.cli
for use in (lambda: bitlore.BTNClassifier, lambda: bitlore.btn):
    try:
        use()
    except ImportError as error:
        print(error, file=sys.stderr)
sys.exit(bitlore.cli.main(["btn", "train", "data.csv"]))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("pip install 'bitlore[torch]'")) == (2, 3)
