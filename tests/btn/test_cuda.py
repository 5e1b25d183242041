"""The GPU's results against the CPU's."""

import copy

import bitlore
import pytest
import torch
from bitlore.btn import btn1, btn2

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("build", [btn1, btn2])
@pytest.mark.parametrize("edges", ["exact", "copy"])
def test_outputs_and_gradients(build, edges):
    on_cpu, x = build(4, 6, (13, 10), edges=edges), torch.rand(100, 13, 10)
    x[x < 0.1] = torch.nan
    results = []
    for network, inputs in ((copy.deepcopy(on_cpu).cuda(), x.cuda()), (on_cpu, x)):
        y = network(inputs)
        results.append([y, *torch.autograd.grad(y[:, 0].sum(), list(network.parameters()))])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3, check_device=False)


def test_a_model_trained_on_the_gpu_predicts_and_resumes_on_the_cpu(digits, tmp_path):
    X, test_X, y, test_y = digits
    settings = {"random_state": 0, "shift": 1, "checkpoint": tmp_path / "run"}
    model = bitlore.BTNClassifier(40, "cuda", **settings).fit(X, y)
    assert model.score(test_X, test_y) >= 0.95
    model.save(tmp_path / "model")
    on_cpu = bitlore.load(tmp_path / "model").set_params(device="cpu")
    assert on_cpu.predict_proba(test_X) == pytest.approx(model.predict_proba(test_X), abs=1e-3)
    resumed = bitlore.BTNClassifier(41, "cpu", **settings).fit(X, y)
    assert resumed.history_["loss"][:40] == model.history_["loss"]
