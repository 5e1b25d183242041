"""The exponent β that turns a network's output into calibrated probabilities."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from torch import Tensor

from bitlore.btn.nn.networks import Network
from bitlore.btn.train.prediction import log_of, network_outputs
from bitlore.btn.train.scaling import Rows

_BETA_RANGE = (1e-2, 1e4)
_MASKING_RATES = (0.2, 0.4, 0.6, 0.8)
_LEAST_SHARE = 1e-12


@dataclass(frozen=True)
class Truth:
    """Some rows' classes, and how much each row counts."""

    labels: NDArray[np.intp]
    weights: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.labels[rows], None if self.weights is None else self.weights[rows])

    def mean(self, values: NDArray[Any]) -> float:
        return float(np.average(values, weights=self.weights))

    def loss(self, logs: NDArray[np.float64]) -> float:
        return -self.mean(logs[np.arange(len(self)), self.labels])

    def accuracy(self, scores: NDArray[np.float64]) -> float:
        return self.mean(scores.argmax(1) == self.labels)

    def shares(self, n_classes: int = 0) -> NDArray[np.float64]:
        totals = np.bincount(self.labels, self.weights, n_classes)
        return totals / totals.sum()  # type: ignore[no-any-return]

    def effective_size(self) -> float:
        """The number of rows of equal weight that would tell as much (Kish)."""
        if self.weights is None:
            return len(self)
        return float(self.weights.sum() ** 2 / np.square(self.weights).sum())


@dataclass(frozen=True)
class Calibration:
    """β for inputs with these shares of missing values, and in between by interpolation."""

    shares: list[float]
    betas: list[float]
    # Added to the logarithms as the last values go missing. Files of format 1 have none.
    offsets: list[float] | None = None

    @classmethod
    def fit(cls, outputs: Tensor, data: Rows, truth: Truth) -> Self:
        return cls([float(data.missing_shares().mean())], [likeliest_beta(outputs, truth)])

    def with_masked(
        self, network: Network, data: Rows, truth: Truth, generator: torch.Generator
    ) -> Self:
        """Add the exponents for the same inputs with ever more of their values masked."""
        shares, betas = list(self.shares), list(self.betas)
        chances = torch.rand(data.values.shape, generator=generator, device=generator.device)
        for rate in _MASKING_RATES:
            masked = replace(data, values=data.values.float().masked_fill(chances < rate, math.nan))
            shares.append(float(masked.missing_shares().mean()))
            betas.append(likeliest_beta(network_outputs(network, masked), truth))
        return type(self)(shares, betas)

    def capped(self, beta: float) -> Self:
        """All exponents lowered alike, so that the first is at most this."""
        factor = min(1, beta / self.betas[0])
        return replace(self, betas=[factor * each for each in self.betas])

    def anchored(self, network: Network, data: Rows, class_shares: NDArray[np.float64]) -> Self:
        """With the offsets that give the classes' shares to an input that has no value at all."""
        blank = replace(data, values=torch.full_like(data[:1], math.nan))
        logs = tempered_logs(network_outputs(network, blank), self.betas[-1])[0]
        return replace(self, offsets=(np.log(class_shares.clip(_LEAST_SHARE)) - logs).tolist())

    def log_probabilities(self, outputs: Tensor, missing_shares: Any) -> NDArray[np.float64]:
        logs = tempered_logs(outputs, np.interp(missing_shares, self.shares, self.betas))
        if self.offsets is None:
            return logs
        pull = np.interp(missing_shares, [max(self.shares[-1], _MASKING_RATES[-1]), 1], [0, 1])
        return log_softmax(logs + np.outer(pull, self.offsets), 1)  # type: ignore[no-any-return]


def tempered_logs(outputs: Tensor, betas: Any) -> NDArray[np.float64]:
    exponents = torch.as_tensor(betas, dtype=torch.float64, device="cpu").reshape(-1, 1)
    return (exponents * log_of(outputs)).log_softmax(1).numpy()


def likeliest_beta(outputs: Tensor, truth: Truth) -> float:
    # As in Platt's method, each label is doubted a little. Otherwise a few rows without a mistake
    # would ask for certainty.
    doubt = 1 / (truth.effective_size() + 2)

    def loss(log_beta: float) -> float:
        logs = tempered_logs(outputs, math.exp(log_beta))
        return (1 - doubt) * truth.loss(logs) - doubt * float(logs.mean())

    return math.exp(minimize_scalar(loss, bounds=np.log(_BETA_RANGE), method="bounded").x)
