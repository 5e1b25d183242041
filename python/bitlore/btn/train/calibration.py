"""The exponent β that turns a network's output into calibrated probabilities."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from torch import Tensor

from bitlore.btn.nn.networks import Network
from bitlore.btn.train.prediction import log_of, network_outputs
from bitlore.btn.train.scaling import Rows

_BETA_RANGE = (1e-2, 1e4)
_MASKING_RATES = (0.2, 0.4, 0.6, 0.8)


@dataclass(frozen=True)
class Calibration:
    """β for inputs with these shares of missing values, and in between by interpolation."""

    shares: list[float]
    betas: list[float]

    @classmethod
    def fit(cls, outputs: Tensor, data: Rows, labels: NDArray[np.intp]) -> Self:
        return cls([float(data.missing_shares().mean())], [_likeliest_beta(outputs, labels)])

    def with_masked(
        self, network: Network, data: Rows, labels: NDArray[np.intp], generator: torch.Generator
    ) -> Self:
        """Add the exponents for the same inputs with ever more of their values masked."""
        shares, betas = list(self.shares), list(self.betas)
        chances = torch.rand(data.values.shape, generator=generator, device=generator.device)
        for rate in _MASKING_RATES:
            masked = replace(data, values=data.values.float().masked_fill(chances < rate, math.nan))
            shares.append(float(masked.missing_shares().mean()))
            betas.append(_likeliest_beta(network_outputs(network, masked), labels))
        return type(self)(shares, betas)

    def capped(self, beta: float) -> Self:
        """All exponents lowered alike, so that the first is at most this."""
        factor = min(1, beta / self.betas[0])
        return replace(self, betas=[factor * each for each in self.betas])

    def log_probabilities(self, outputs: Tensor, missing_shares: Any) -> NDArray[np.float64]:
        return _tempered_logs(outputs, np.interp(missing_shares, self.shares, self.betas))


def _tempered_logs(outputs: Tensor, betas: Any) -> NDArray[np.float64]:
    exponents = torch.as_tensor(betas, dtype=torch.float64, device="cpu").reshape(-1, 1)
    return (exponents * log_of(outputs)).log_softmax(1).numpy()


def _likeliest_beta(outputs: Tensor, labels: NDArray[np.intp]) -> float:
    # As in Platt's method, each label is doubted a little. Otherwise a few rows without a mistake
    # would ask for certainty.
    doubt, rows = 1 / (len(labels) + 2), np.arange(len(labels))

    def loss(log_beta: float) -> float:
        logs = _tempered_logs(outputs, math.exp(log_beta))
        return float(-(1 - doubt) * logs[rows, labels].mean() - doubt * logs.mean())

    return math.exp(minimize_scalar(loss, bounds=np.log(_BETA_RANGE), method="bounded").x)
