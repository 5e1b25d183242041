"""One training step. It touches only tensors on its device, so a CUDA graph can hold it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam

from bitlore._base.errors import BitloreError
from bitlore.btn.nn.networks import Network
from bitlore.btn.nn.rotation import rotate
from bitlore.btn.train.prediction import log_of
from bitlore.btn.train.recipe import Recipe

_FIRST_BETA = 32.0
_ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.99,
    "eps": 1e-7,
    "weight_decay": 0,
    "amsgrad": False,
    "maximize": False,
}


class Batches(NamedTuple):
    """What the next few steps work on. The first axis of each tensor counts those steps.

    Attributes:
        inputs: Distributions, as (step, position, state, sample).
        slopes: The loss's gradient by the log probabilities, as (step, sample, class).
        rates: The learning rates of the weights and of β.
        logs: Where each step leaves its log probabilities, shaped like `slopes`.
    """

    inputs: Tensor
    slopes: Tensor
    rates: Tensor
    logs: Tensor


class _Adam:
    """torch's Adam without its optimiser class, whose first use takes seconds of imports."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self._parameters = parameters
        self._means = [torch.zeros_like(each) for each in parameters]
        self._squares = [torch.zeros_like(each) for each in parameters]
        self._steps = [each.new_zeros(()) for each in parameters]
        self.state = self._means + self._squares + self._steps

    def step(self, gradients: list[Tensor], rate: Tensor) -> None:
        lists = (self._parameters, gradients, self._means, self._squares)
        adam(*lists, [], self._steps, fused=True, lr=rate, **_ADAM)


class Step:
    """Calling it trains on the batch at `position`, and moves on to the next."""

    def __init__(self, network: Network, recipe: Recipe, compile: bool) -> None:
        self.network, self._recipe = network, recipe
        self.weights: list[Tensor] = list(network.parameters())
        self.position = self.weights[0].new_zeros(1, dtype=torch.long)
        self.log_beta = self.weights[0].new_full((), math.log(_FIRST_BETA))
        self._betas = [self.log_beta.requires_grad_()] if recipe.loss == "tempered" else []
        self._weights_adam = _Adam(self.weights if recipe.optimizer == "adam" else [])
        self._beta_adam = _Adam(self._betas)
        self._forward = _compiled(self._log_probabilities) if compile else self._log_probabilities

    @property
    def optimizer_state(self) -> list[Tensor]:
        return [self.log_beta.detach(), *self._beta_adam.state, *self._weights_adam.state]

    def __call__(self, batches: Batches) -> None:
        inputs, slopes, rates = map(self._current, batches[:3])
        logs = self._forward(inputs)
        found = torch.autograd.grad(logs, [*self.weights, *self._betas], slopes)
        # Fused Adam wants a gradient laid out like its parameter.
        gradients = [each.contiguous() for each in found]
        n_layers = len(self.weights)
        with torch.no_grad():
            if self._recipe.optimizer == "adam":
                self._weights_adam.step(gradients[:n_layers], rates[0])
            else:
                for weights, gradient in zip(self.weights, gradients, strict=False):
                    rotate(weights, gradient, rates[0])
            self._beta_adam.step(gradients[n_layers:], rates[1])
            batches.logs.index_copy_(0, self.position, logs[None])
            self.position += 1

    def run_each(self, batches: Batches) -> None:
        self.position.zero_()
        for _ in range(len(batches.logs)):
            self(batches)

    def _current(self, stack: Tensor) -> Tensor:
        # A large batch comes alone, and is spared the copy.
        return (stack if len(stack) == 1 else stack.index_select(0, self.position))[0]

    def _log_probabilities(self, inputs: Tensor) -> Tensor:
        scores = self.network.propagate(inputs)
        # The paper takes the probabilities themselves for logits.
        if self._recipe.loss != "paper":
            scores = log_of(scores)
        if self._recipe.loss == "tempered":
            scores = scores * self.log_beta.exp()
        return scores.log_softmax(1)


def _compiled(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    compiled = torch.compile(function)

    def call(inputs: Tensor) -> Tensor:
        try:
            return compiled(inputs)
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise BitloreError(f"torch.compile failed ({cause}); train without it") from error

    return call
