"""A trained network's own probabilities, a batch at a time."""

import torch
from torch import Tensor
from torch.nn import functional

from bitlore.btn.nn.networks import Network
from bitlore.btn.train.scaling import Rows

_FLOOR = 1e-12
# A batch holds about this many input states: it stays in a CPU's cache, or keeps a GPU busy.
_BATCH_STATES = {"cpu": 2**21, "other": 2**25}
_LEAST_BATCH = 64


def log_of(probabilities: Tensor) -> Tensor:
    return (probabilities + _FLOOR).log()


def samples_at_once(network: Network) -> int:
    missing = network.features.missing
    states = _BATCH_STATES.get(missing.device.type, _BATCH_STATES["other"])
    return _LEAST_BATCH * min(max(states // (missing.numel() * _LEAST_BATCH), 1), 64)


def batches(network: Network, rows: Tensor) -> tuple[Tensor, ...]:
    return torch.split(rows, samples_at_once(network))


@torch.no_grad()
def network_outputs(network: Network, data: Rows) -> Tensor:
    """The untempered probabilities, in double precision on the CPU."""
    encode, rows = network.features.encode, torch.arange(len(data), device=data.values.device)
    parts = [network.propagate(encode(data[batch])) for batch in batches(network, rows)]
    return torch.cat(parts).cpu().double()


def outputs_without_each(network: Network, x: Tensor) -> Tensor:
    """One input's probabilities, and then those with each of its values missing in turn.

    The output is linear in each value's distribution, so a gradient for each class gives them all.
    """
    features = network.features
    with torch.enable_grad():
        states = features.encode(x).repeat(1, 1, network.n_classes).requires_grad_()
        outputs = network.propagate(states).diagonal()
        (slopes,) = torch.autograd.grad(outputs.sum(), states)
    changes = (slopes * (features.missing.unsqueeze(2) - states)).sum(1).double()
    return (outputs + functional.pad(changes, (0, 0, 1, 0))).detach().clamp_min(0)
