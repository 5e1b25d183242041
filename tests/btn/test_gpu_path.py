"""What can be proved of the GPU's path without one. Triton runs in its interpreter."""

import copy
import threading

import bitlore
import numpy as np
import pytest
import torch
from bitlore import btn
from bitlore.btn import devices
from bitlore.btn.nn import contraction
from bitlore.btn.nn.native import using_threads
from bitlore.btn.train import replay, training
from bitlore.btn.train.recipe import resolve_recipe
from bitlore.btn.train.scaling import Rows
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

launching = pytest.importorskip("bitlore.btn.nn.launching")
pytestmark = pytest.mark.skipif(torch.cuda.device_count() > 0, reason="test_cuda.py runs instead")


@pytest.fixture
def as_if_on_a_gpu(monkeypatch):
    """Single precision goes to the kernels, which are taken to be right."""
    monkeypatch.setattr(contraction, "suits_triton", lambda x, *_: x.dtype == torch.float32)
    monkeypatch.setattr(launching, "has_kernel", lambda *_: True)


def outputs_and_gradients(layer, x):
    outputs = layer(x.requires_grad_())
    slopes = torch.randn(outputs.shape, generator=torch.Generator().manual_seed(0))
    return outputs, *torch.autograd.grad(outputs, [x, layer.weight], slopes.to(x.dtype))


@pytest.mark.usefixtures("as_if_on_a_gpu")
@pytest.mark.parametrize(
    ("build", "n_samples"),
    [
        (lambda: btn.btn1(3, 2, (2, 3), 10, init="randn").layers, 5),
        (lambda: btn.btn1(2, 2, (3, 3), 3, init="randn", edges="copy").layers, 70),
        (lambda: btn.btn2(4, 16, (2, 3), 2, init="randn", edges="copy").layers, 3),
        (
            lambda: (
                btn.tree(4, 7, 5, 3, init="randn", table_map="softmax", categories={0: 5}).layers
            ),
            1,
        ),
        (lambda: [btn.Pool2x2((2, 2), 8, 8, init="randn")], 2),
        (lambda: [btn.PoolRows((2, 1), 2, 3, channels_in=2, channels_out=2)], 4),
    ],
    ids=["btn1", "copied edges, two tiles", "btn2", "tree", "8 states", "channels"],
)
def test_the_kernels_equal_double_precision(build, n_samples):
    for layer in build():
        x = torch.rand(n_samples, layer.channels_in, layer.states_in, *layer.shape)
        expected = outputs_and_gradients(copy.deepcopy(layer).double(), x.double())
        for found, plain in zip(outputs_and_gradients(layer, x), expected, strict=True):
            assert (found - plain).abs().max() <= 1e-5 * plain.abs().max()


@pytest.mark.usefixtures("as_if_on_a_gpu")
def test_second_derivatives_pass_through_the_kernels():
    def curvature(module, x):
        [slope] = torch.autograd.grad(module(x.requires_grad_())[0, 0], x, create_graph=True)
        return torch.autograd.grad(slope[0, 0], x)[0].double()

    module, x = btn.tree(2, 2, 2, 2, init="randn"), torch.rand(1, 2)
    found = curvature(module, x.clone())
    torch.testing.assert_close(found, curvature(module.double(), x.double()), atol=1e-5, rtol=0)


def test_a_kernel_is_used_only_if_it_gets_a_small_layer_right(monkeypatch):
    has_kernel, cpu = launching.has_kernel.__wrapped__, torch.device("cpu")
    kind = btn.tree(2, 2, 2, 2).layers[0].wiring.kind
    with torch.inference_mode():
        assert has_kernel(kind, cpu)
    assert not has_kernel(kind._replace(n_states=9, arity=4), cpu)
    forward = launching.Launch.forward
    monkeypatch.setattr(launching.Launch, "forward", lambda *arguments: 1.01 * forward(*arguments))
    with pytest.warns(RuntimeWarning, match="differs from plain torch by 0.01"):
        assert not has_kernel(kind, cpu)


def new_trainer(shape, device="cpu", **settings):
    recipe = resolve_recipe(bitlore.BTNClassifier(**settings).get_params(), (60_000, *shape))
    network = recipe.build(shape, 10, training.seeded(0, 0)).to(device)
    return training.Trainer(network, recipe, 0, False)


class Kernels(TorchDispatchMode):
    """Counts what a GPU would launch. On the meta device, reading a value raises an error."""

    count = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        name = function.overloadpacket.__name__
        tensors = [each for each in tree_leaves((arguments, options)) if torch.is_tensor(each)]
        assert not any(each.is_cpu for each in tensors), f"{name} takes a tensor of the host"
        self.count += not (function.is_view or "empty" in name or name == "_unsafe_view")
        # It has no form for this device.
        return None if name == "_fused_adam_" else function(*arguments, **options or {})


@pytest.mark.usefixtures("as_if_on_a_gpu")
@pytest.mark.parametrize(
    ("network", "shape"), [("btn1", (28, 28)), ("btn2", (28, 28)), ("tree", (100,))]
)
def test_a_step_needs_no_host_and_at_most_50_kernels(network, shape, monkeypatch):
    trainer, kernels = new_trainer(shape, "meta", network=network), Kernels()
    monkeypatch.setattr(trainer, "_augment", lambda x, _: x)
    monkeypatch.setattr(
        launching.Launch, "_run", lambda *_, **__: setattr(kernels, "count", kernels.count + 1)
    )
    with torch.device("meta"):
        x, truth = torch.empty(16 * 64, *shape), torch.empty(16, 64, dtype=torch.long)
        batches = trainer.prepare(x, truth, torch.empty(16, 64), torch.empty(16, 2), None)
    with kernels:
        trainer.step(batches)
    assert 2 * len(trainer.network.layers) < kernels.count <= 50
    with pytest.raises(RuntimeError, match="meta"), kernels:
        trainer.step.position.item()


def recorded(job, reset, device):
    """Like a CUDA graph, this keeps the operations on tensors, and none of the Python."""
    with contraction.in_plain_torch():
        return torch.no_grad()(make_fx(job)().forward)


def trained(monkeypatch, capture, **settings):
    """The state after 20 steps, whose last batches are short of a row."""
    monkeypatch.setattr(training, "_REPLAYING", ["cpu"] if capture else [])
    monkeypatch.setattr(replay, "capture", capture)
    trainer = new_trainer((4, 4), epochs=1, batch_size=8, shift=1, chi=3, **settings)
    rng, rows = torch.Generator().manual_seed(0), torch.arange(157)
    data = Rows(torch.rand(157, 4, 4, generator=rng), torch.tensor(0.0), torch.tensor(1.0))
    with contraction.in_plain_torch():
        figures = trainer.run_epoch(0, data, rows % 10, rows, lambda *_: None, 1.0 + rows % 3)
    return figures, trainer.step.weights, trainer.step.optimizer_state


@pytest.mark.parametrize("settings", [{}, {"optimizer": "rotation", "loss": "paper"}])
def test_a_recorded_step_trains_as_eager_steps_do(settings, monkeypatch):
    eager = trained(monkeypatch, None, **settings)
    torch.testing.assert_close(trained(monkeypatch, recorded, **settings), eager)


@pytest.mark.parametrize(
    ("capture", "cause"),
    [(lambda job, *_: job() or 1 / 0, "ZeroDivisionError"), (lambda *_: dict, "differs")],
)
def test_a_graph_that_fails_or_differs_is_done_without(capture, cause, monkeypatch):
    with pytest.warns(RuntimeWarning, match=f"{cause}.*going on in plain torch"):
        found = trained(monkeypatch, capture)
    torch.testing.assert_close(found, trained(monkeypatch, None))


@pytest.mark.filterwarnings("ignore:the network does no better")
def test_only_a_large_job_asks_for_a_gpu(table, monkeypatch):
    asked = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: asked.append(True) or 1)
    bitlore.BTNClassifier(2).fit(*table).predict(table[0])
    assert not asked
    # This one turns out not to work.
    assert (devices.find_device("auto", 1e12).type, asked) == ("cpu", [True])


def test_a_network_stays_on_its_device_until_it_changes():
    network, meta = btn.tree(2, 2, 2, 2), torch.device("meta")
    first = devices.mirrored(network, meta)
    assert devices.mirrored(network, meta) is first
    network.features.missing.zero_()
    assert devices.mirrored(network, meta) is not first


def test_a_full_gpu_is_a_clear_refusal(table, monkeypatch):
    def run(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(training.Trainer, "run", run)
    with pytest.raises(bitlore.LimitError, match="smaller batch_size"):
        bitlore.BTNClassifier(1).fit(*table)


def test_overlapping_calls_give_torch_its_threads_back():
    torch.set_num_threads(2)
    has_begun, may_end, after = threading.Event(), threading.Event(), []

    def call():
        with using_threads(None):
            has_begun.set()
            may_end.wait()
        after.append(torch.get_num_threads())

    with using_threads(None):
        (thread := threading.Thread(target=call)).start()
        has_begun.wait()
    may_end.set()
    thread.join()
    assert np.equal([*after, torch.get_num_threads()], 2).all()
