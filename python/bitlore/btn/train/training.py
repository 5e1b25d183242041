"""One training run: its batches, its steps, and the state that lets it resume."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam

from bitlore._base.errors import BitloreError
from bitlore.btn.nn.networks import Network
from bitlore.btn.nn.rotation import rotate, unit_fibres
from bitlore.btn.train.prediction import log_of
from bitlore.btn.train.recipe import Recipe
from bitlore.btn.train.scaling import Rows

_FIRST_BETA = 32.0
_BETA_RATE = 0.02
_WARM_UP = 0.03
# A masked input loses a share of its values that is uniform from 0 to this.
_MOST_MASKED = 0.6
# Reading the loss makes a GPU wait, and rescaling fibres costs a pass over them.
_STEPS_BETWEEN_CHECKS = 16
_ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.99,
    "eps": 1e-7,
    "weight_decay": 0,
    "amsgrad": False,
    "maximize": False,
}


class DivergedError(BitloreError):
    """The loss or the weights are no longer numbers."""


def seeded(seed: int, *stream: int, device: torch.device | str = "cpu") -> torch.Generator:
    """A generator for one of a seed's independent streams."""
    state = np.random.SeedSequence(seed, spawn_key=stream).generate_state(1, np.uint64)
    return torch.Generator(device).manual_seed(int(state[0]))


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    compiled = torch.compile(function)

    def call(*arguments: Tensor) -> Any:
        try:
            return compiled(*arguments)
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise BitloreError(f"torch.compile failed ({cause}); train without it") from error

    return call


class _Adam:
    """torch's Adam without its optimiser class, whose first use takes seconds of imports."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self._parameters = parameters
        self._means = [torch.zeros_like(each) for each in parameters]
        self._squares = [torch.zeros_like(each) for each in parameters]
        self._steps = [each.new_zeros(()) for each in parameters]
        self.state = self._means + self._squares + self._steps

    def step(self, rate: float) -> None:
        gradients: list[Any] = [each.grad for each in self._parameters]
        lists = (self._parameters, gradients, self._means, self._squares)
        adam(*lists, [], self._steps, fused=True, lr=rate, **_ADAM)


class Trainer:
    """Each epoch draws from its own random stream, so a run resumes exactly after any of them."""

    def __init__(self, network: Network, recipe: Recipe, seed: int, compile: bool) -> None:
        self.network, self.recipe, self.seed = network, recipe, seed
        self.device = network.features.missing.device
        first = math.log(_FIRST_BETA)
        self.log_beta = torch.tensor(first, dtype=torch.float32, device=self.device)
        self.log_beta.requires_grad_(recipe.loss == "tempered")
        self._weights: list[Tensor] = list(network.parameters())
        self._weights_adam = _Adam(self._weights if recipe.optimizer == "adam" else [])
        self._beta_adam = _Adam([self.log_beta] if self.log_beta.requires_grad else [])
        self._score = _compiled(self._loss_and_hits) if compile else self._loss_and_hits

    def run_epoch(
        self,
        epoch: int,
        data: Rows,
        labels: Tensor,
        rows: Tensor,
        report: Callable[[float, float, float], object],
    ) -> tuple[float, float]:
        """Train on these rows. `report` gets the share done, then the loss and accuracy so far."""
        generator = seeded(self.seed, 1, epoch, device=self.device)
        order = torch.randperm(len(rows), generator=generator, device=self.device)
        # Batches of equal size, since a small last one would take a full step on little evidence.
        batches = rows[order].tensor_split(math.ceil(len(rows) / self.recipe.batch_size))
        totals, n_seen = torch.zeros(2, device=self.device), 0
        for number, batch in enumerate(batches, 1):
            batch_loss, hits = self._score(self._augment(data[batch], generator), labels[batch])
            batch_loss.backward()
            self._update(epoch * len(batches) + number, self.recipe.epochs * len(batches))
            totals += torch.stack([batch_loss.detach() * len(batch), hits])
            n_seen += len(batch)
            if number % _STEPS_BETWEEN_CHECKS == 0 or number == len(batches):
                loss, accuracy = (totals / n_seen).tolist()
                if not (math.isfinite(loss) and self._rescale_fibres()):
                    raise DivergedError(
                        f"the loss turned NaN in epoch {epoch + 1}; try a lower learning_rate"
                    )
                report(number / len(batches), loss, accuracy)
        return loss, accuracy

    def _loss_and_hits(self, x: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        scores = self.network.propagate(self.network.features.encode(x))
        # The paper takes the probabilities themselves for logits.
        if self.recipe.loss != "paper":
            scores = log_of(scores)
        if self.recipe.loss == "tempered":
            scores = scores * self.log_beta.exp()
        loss = functional.cross_entropy(scores, labels)
        return loss, (scores.argmax(1) == labels).sum(dtype=loss.dtype)

    @torch.no_grad()
    def _update(self, step: int, n_steps: int) -> None:
        pace = 1.0
        if self.recipe.schedule == "linear":
            pace = min(step / _WARM_UP, (n_steps + 1 - step) / (1 - _WARM_UP), n_steps) / n_steps
        self._beta_adam.step(pace * _BETA_RATE)
        self._weights_adam.step(pace * self.recipe.learning_rate)
        for weights in self._weights:
            if self.recipe.optimizer == "rotation":
                rotate(weights, pace * self.recipe.learning_rate)
            weights.grad = None
        self.log_beta.grad = None

    def _augment(self, x: Tensor, generator: torch.Generator) -> Tensor:
        """Mirror, move and mask some of a batch."""
        n, shift = len(x), self.recipe.shift

        def draw(*shape: int) -> Tensor:
            return torch.rand(shape, generator=generator, device=self.device)

        if self.recipe.flip:
            x = torch.where(draw(n, 1, 1) < 0.5, x.flip(2), x)
        if shift:
            moves = (draw(2, n) * (2 * shift + 1)).long()
            rows, columns = torch.where(draw(n) < 0.5, moves, shift)
            windows = (
                functional.pad(x, [shift] * 4).unfold(1, x.shape[1], 1).unfold(2, x.shape[2], 1)
            )
            x = windows[torch.arange(n, device=self.device), rows, columns]
        if self.recipe.masking:
            x = x.flatten(1)
            rates = _MOST_MASKED * draw(n, 1) * (draw(n, 1) < self.recipe.masking)
            x = x.masked_fill(draw(*x.shape) < rates, math.nan)
        return x

    @torch.no_grad()
    def _rescale_fibres(self) -> bool:
        """Keep Adam's steps the same angle, and tell whether the weights are still numbers."""
        total = self.log_beta.exp()
        for weights in self._weights:
            total = total + weights.square().sum()
            weights.copy_(unit_fibres(weights))
        return bool(total.isfinite())

    def _optimizer_state(self) -> list[Tensor]:
        return [self.log_beta.detach(), *self._beta_adam.state, *self._weights_adam.state]

    def state(self) -> list[NDArray[np.float32]]:
        return [tensor.numpy(force=True) for tensor in self._optimizer_state()]

    def restore(self, state: list[NDArray[np.float32]]) -> None:
        for tensor, saved in zip(self._optimizer_state(), state, strict=True):
            tensor.copy_(torch.tensor(saved))
