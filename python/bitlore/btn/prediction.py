"""A trained network's answers: its probabilities, their calibration, and what moved them."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn import functional

from bitlore.btn.networks import Network
from bitlore.btn.scaling import Rows

_FLOOR = 1e-12
_BETA_RANGE = (1e-2, 1e4)
# A batch holds about this many input states: it stays in a CPU's cache, or keeps a GPU busy.
_BATCH_STATES = {"cpu": 2**21, "other": 2**25}
_LEAST_BATCH = 64


def log_of(probabilities: Tensor) -> Tensor:
    return (probabilities + _FLOOR).log()


def batches(network: Network, rows: Tensor) -> tuple[Tensor, ...]:
    states = _BATCH_STATES.get(rows.device.type, _BATCH_STATES["other"])
    multiple = states // (network.features.missing.numel() * _LEAST_BATCH)
    return torch.split(rows, _LEAST_BATCH * min(max(multiple, 1), 64))


@torch.no_grad()
def network_outputs(network: Network, data: Rows, rows: Tensor) -> Tensor:
    """The untempered probabilities of these rows, in double precision on the CPU."""
    encode = network.features.encode
    parts = [network.propagate(encode(data[batch])) for batch in batches(network, rows)]
    return torch.cat(parts).cpu().double()


def tempered_logs(probabilities: Tensor, beta: float) -> NDArray[np.float64]:
    return (beta * log_of(probabilities)).log_softmax(1).numpy()


def calibrate(probabilities: Tensor, labels: NDArray[np.intp]) -> float:
    """The exponent under which these labels are likeliest.

    As in Platt's method, each label is doubted by 1 / (n + 2). Otherwise a few rows without a
    mistake would ask for certainty.
    """
    doubt = 1 / (len(labels) + 2)

    def loss(log_beta: float) -> float:
        logs = tempered_logs(probabilities, math.exp(log_beta))
        return float(
            -(1 - doubt) * logs[np.arange(len(labels)), labels].mean() - doubt * logs.mean()
        )

    return math.exp(minimize_scalar(loss, bounds=np.log(_BETA_RANGE), method="bounded").x)


def influence(network: Network, x: Tensor, beta: float) -> NDArray[np.float64]:
    """For each value of one input, the fall of the predicted class's log odds without it.

    The output is linear in each value's distribution, so a gradient for each class gives them all.
    """
    features = network.features
    with torch.enable_grad():
        states = features.encode(x).repeat(1, 1, network.n_classes).requires_grad_()
        outputs = network.propagate(states).diagonal()
        (slopes,) = torch.autograd.grad(outputs.sum(), states)
    changes = (slopes * (features.missing.unsqueeze(2) - states)).sum(1).double()
    # The first row is the input as it stands.
    logits = beta * log_of((outputs + functional.pad(changes, (0, 0, 1, 0))).detach().clamp_min(0))
    is_predicted = torch.arange(network.n_classes) == outputs.argmax()
    odds = logits[:, is_predicted].squeeze(1) - logits[:, ~is_predicted].logsumexp(1)
    return (odds[0] - odds[1:]).numpy()
