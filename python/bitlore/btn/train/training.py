"""One training run: its batches, its schedule, and the state that lets it resume."""

import math
from collections.abc import Callable
from time import monotonic

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from bitlore._base.errors import BitloreError
from bitlore.btn.nn.networks import Network
from bitlore.btn.nn.rotation import RIGHT_ANGLE, fibre_lengths
from bitlore.btn.train.prediction import samples_at_once
from bitlore.btn.train.recipe import Recipe
from bitlore.btn.train.replay import Replay
from bitlore.btn.train.scaling import Rows
from bitlore.btn.train.step import Batches, Step

_BETA_RATE = 0.02
_WARM_UP = 0.03
# A masked input loses a share of its values that is uniform from 0 to this.
_MOST_MASKED = 0.6
_STEPS_BETWEEN_RESCALINGS = 16
_SECONDS_BETWEEN_REPORTS = 0.1
_REPLAYING = ("cuda",)


class DivergedError(BitloreError):
    """The loss or the weights are no longer numbers."""


def seeded(seed: int, *stream: int, device: torch.device | str = "cpu") -> torch.Generator:
    """A generator for one of a seed's independent streams."""
    state = np.random.SeedSequence(seed, spawn_key=stream).generate_state(1, np.uint64)
    return torch.Generator(device).manual_seed(int(state[0]))


class Trainer:
    """Each epoch draws from its own random stream, so a run resumes exactly after any of them."""

    def __init__(self, network: Network, recipe: Recipe, seed: int, compile: bool) -> None:
        self.network, self.recipe, self.seed = network, recipe, seed
        self.device = network.features.missing.device
        self.step = Step(network, recipe, compile)
        self.log_beta = self.step.log_beta
        self._replay: Replay | None = None

    def run_epoch(
        self,
        epoch: int,
        data: Rows,
        labels: Tensor,
        rows: Tensor,
        report: Callable[[float, float, float], object],
        weights: Tensor | None = None,
    ) -> tuple[float, float]:
        """Train on these rows. `report` gets the share done, then the loss and accuracy so far.

        `labels` and `weights` have an entry for each row of `data`.
        """
        generator = seeded(self.seed, 1, epoch, device=self.device)
        order, shares = self._deal(rows, weights, generator)
        n_steps, at_once = len(order), self._steps_at_once(order.shape[1])
        rates, totals = self._rates(epoch, n_steps), torch.zeros(3, device=self.device)
        next_report = 0.0
        for start in range(0, n_steps, at_once):
            part = slice(start, done := min(start + at_once, n_steps))
            truth = labels[order[part]]
            batches = self.prepare(
                data[order[part].flatten()], truth, shares[part], rates[part], generator
            )
            self.run(batches)
            hits = (batches.logs.argmax(2) == truth) * shares[part]
            totals += torch.stack(
                [(batches.logs * batches.slopes).sum(), hits.sum(), shares[part].sum()]
            )
            if done % _STEPS_BETWEEN_RESCALINGS == 0 or done == n_steps:
                size = self._rescale_fibres()
                # Reading a number makes the host wait for a GPU, and then the GPU for the host.
                if done == n_steps or monotonic() >= next_report:
                    loss, accuracy = (totals[:2] / totals[2].clamp_min(1e-30)).tolist()
                    if not math.isfinite(loss + size.item()):
                        raise DivergedError(
                            f"the loss turned NaN in epoch {epoch + 1}; try a lower learning_rate"
                        )
                    report(done / n_steps, loss, accuracy)
                    next_report = monotonic() + _SECONDS_BETWEEN_REPORTS
        return loss, accuracy

    def _deal(
        self, rows: Tensor, weights: Tensor | None, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """The rows as (step, sample), and each one's share of its step's loss.

        Batches have one size, since a small last one would take a full step on little evidence.
        The last few end with a row that has no share.
        """
        n_steps = math.ceil(len(rows) / self.recipe.batch_size)
        places = torch.arange(n_steps * math.ceil(len(rows) / n_steps), device=self.device)
        places = places.view(-1, n_steps).T.contiguous()
        shuffled = rows[torch.randperm(len(rows), generator=generator, device=self.device)]
        order, is_real = shuffled[places % len(rows)], places < len(rows)
        shares = (is_real / is_real.sum(1, keepdim=True)).float()
        return order, shares if weights is None else shares * weights[order] / weights[rows].mean()

    def _steps_at_once(self, batch_size: int) -> int:
        """How many batches to encode together. It divides the steps between rescalings."""
        fitting = max(1, samples_at_once(self.network) // batch_size)
        return min(_STEPS_BETWEEN_RESCALINGS, 1 << fitting.bit_length() - 1)

    def _rates(self, epoch: int, n_steps: int) -> Tensor:
        steps, n_all = epoch * n_steps + np.arange(1, n_steps + 1), self.recipe.epochs * n_steps
        paces = np.ones(n_steps)
        if self.recipe.schedule == "linear":
            paces = np.minimum(steps / _WARM_UP, (n_all + 1 - steps) / (1 - _WARM_UP)) / n_all
        rates = paces.clip(max=1)[:, None] * [self.recipe.learning_rate, _BETA_RATE]
        if self.recipe.optimizer == "rotation":
            rates = rates.clip(max=RIGHT_ANGLE)
        return torch.from_numpy(rates).float().to(self.device)

    def prepare(
        self, x: Tensor, truth: Tensor, shares: Tensor, rates: Tensor, generator: torch.Generator
    ) -> Batches:
        """`x` holds one batch after the other, and `truth` and `shares` are (step, sample)."""
        inputs = self.network.features.encode(self._augment(x, generator))
        slopes = shares.new_zeros(*truth.shape, self.network.n_classes)
        slopes.scatter_(2, truth[:, :, None], -shares[:, :, None])
        inputs = torch.unflatten(inputs, 2, truth.shape).permute(2, 0, 1, 3)
        return Batches(inputs, slopes, rates, torch.zeros_like(slopes))

    def run(self, batches: Batches) -> None:
        if self.device.type in _REPLAYING:
            self._replay = self._replay or Replay(self.step, batches)
            self._replay(batches)
        else:
            self.step.run_each(batches)

    def _augment(self, x: Tensor, generator: torch.Generator) -> Tensor:
        """Mirror, move and mask some of a batch."""
        n, shift = len(x), self.recipe.shift

        def draw(*shape: int) -> Tensor:
            return torch.rand(shape, generator=generator, device=self.device)

        if self.recipe.flip:
            x = torch.where(draw(n, *[1] * (x.ndim - 1)) < 0.5, x.flip(-1), x)
        if shift:
            moves = (draw(2, n) * (2 * shift + 1)).long()
            rows, columns = torch.where(draw(n) < 0.5, moves, shift)
            height, width = x.shape[-2:]
            padded = functional.pad(x.reshape(n, -1, height, width), [shift] * 4)
            windows = padded.unfold(2, height, 1).unfold(3, width, 1)
            x = windows[torch.arange(n, device=self.device), :, rows, columns].view(x.shape)
        if self.recipe.masking:
            x = x.flatten(1)
            rates = _MOST_MASKED * draw(n, 1) * (draw(n, 1) < self.recipe.masking)
            x = x.masked_fill(draw(*x.shape) < rates, math.nan)
        return x

    @torch.no_grad()
    def _rescale_fibres(self) -> Tensor:
        """Keep Adam's steps the same angle. The result is finite if the weights are."""
        sizes = torch.nn.utils.get_total_norm(self.step.weights).square() + self.log_beta.exp()
        for weights in self.step.weights:
            weights.div_(fibre_lengths(weights))
        return sizes

    def state(self) -> list[NDArray[np.float32]]:
        return [tensor.numpy(force=True) for tensor in self.step.optimizer_state]

    def restore(self, state: list[NDArray[np.float32]]) -> None:
        for tensor, saved in zip(self.step.optimizer_state, state, strict=True):
            tensor.copy_(torch.tensor(saved))
