"""What held-out rows say: how long to train on a small table, and whether anything was learned."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from bitlore.btn.devices import moved
from bitlore.btn.train.calibration import Truth, likeliest_beta, tempered_logs
from bitlore.btn.train.fitting import Model, Task, class_ranks, divide_rows, restarted
from bitlore.btn.train.prediction import network_outputs
from bitlore.btn.train.training import Trainer

_N_FOLDS = 3
# Only as many folds are run as hold this many rows between them.
_ENOUGH_ROWS = 300
_LEAST_ROWS = 30
_STEPS_BETWEEN_CHECKS = 20
# The trials end once their loss has not fallen for so many steps, nor for as long as it did fall.
_PATIENCE_STEPS = 200
_LEAST_FALL = 0.01
_LEAST_STEPS = 250
# A gain counts from so many standard errors, or where it mends this share of the mistakes.
_STANDARD_ERRORS = 2
_CLEAR_GAIN = 0.25


@dataclass(frozen=True)
class Verdict:
    """A network's accuracy on some rows."""

    accuracy: float
    truth: Truth
    is_held_out: bool = True

    def complaint(self) -> str | None:
        """What to tell the user if always answering the commonest class would do as well."""
        base = float(self.truth.shares().max())
        error = math.sqrt(base * (1 - base) / self.truth.effective_size())
        least_gain = min(_STANDARD_ERRORS * error, _CLEAR_GAIN * (1 - base))
        # Rows of one class cannot tell.
        if base == 1 or self.accuracy - base > least_gain + 1e-9:
            return None
        rows = f"{len(self.truth):,} {'held-out' if self.is_held_out else 'training'} rows"
        return (
            "the network does no better than the commonest class, beyond chance: "
            f"{self.accuracy:.1%} against {base:.1%} on {rows}. The inputs may say little about "
            "the class; or try more epochs, another scale, or class_weight='balanced'"
        )


def judge(model: Model, task: Task) -> Verdict:
    """The verdict of the validation rows, or else of the training rows."""
    _, rows = divide_rows(model, task.truth)
    if accuracies := model.history.get("validation_accuracy"):
        return Verdict(accuracies[-1], task.truth[rows])
    network = moved(model.network, task.data.values.device)
    outputs = network_outputs(network, task.data.subset(task.on_device(rows))).numpy()
    return Verdict(task.truth[rows].accuracy(outputs), task.truth[rows], is_held_out=False)


class _Trial:
    """A run that holds out one fold."""

    def __init__(self, model: Model, task: Task, is_held: NDArray[np.bool_]) -> None:
        rows, self.held_out = np.flatnonzero(~is_held), np.flatnonzero(is_held)
        self.task, self.rows = task, task.on_device(rows)
        self.network = restarted(model, task, rows).network.to(task.data.values.device)
        self.trainer = Trainer(self.network, model.recipe, model.seed, False)
        task.begin(self.trainer, self.rows)

    def outputs_after(self, epochs: range) -> torch.Tensor:
        task = self.task
        for epoch in epochs:
            self.trainer.run_epoch(
                epoch, task.data, task.targets, self.rows, lambda *_: None, task.weights
            )
        return network_outputs(self.network, task.data.subset(task.on_device(self.held_out)))


def shorten(
    model: Model, task: Task, report: Callable[[str, float], object] | None
) -> tuple[Model, Verdict | None]:
    """The model with only the epochs that help under cross-validation, and its verdict.

    Stopping the real run would rest on its few validation rows, and end at a high learning rate.
    """
    recipe, labels = model.recipe, task.truth.labels
    if len(labels) < _LEAST_ROWS:
        return model, None
    # A class's only row is never held out.
    folds = (class_ranks(labels, model.seed) + labels) % _N_FOLDS
    folds[np.bincount(labels)[labels] == 1] = -1
    wanted = range(min(_N_FOLDS, math.ceil(_N_FOLDS * _ENOUGH_ROWS / len(labels))))
    trials = [_Trial(model, task, folds == fold) for fold in wanted if fold in folds]
    if not trials:
        return model, None
    truth = task.truth[np.concatenate([trial.held_out for trial in trials])]
    steps = math.ceil(len(trials[0].rows) / recipe.batch_size)
    stride = math.ceil(_STEPS_BETWEEN_CHECKS / steps)
    least_loss, best, accuracy = math.inf, 0, 0.0
    for first in range(0, recipe.epochs, stride):
        epochs = range(first, min(first + stride, recipe.epochs))
        if report:
            report(f"trial epoch {epochs.stop},", 0)
        outputs = torch.cat([trial.outputs_after(epochs) for trial in trials])
        logs = tempered_logs(outputs, likeliest_beta(outputs, truth))
        if (loss := truth.loss(logs)) < least_loss * (1 - _LEAST_FALL):
            least_loss, best, accuracy = loss, epochs.stop, truth.accuracy(logs)
        elif epochs.stop - best >= max(_PATIENCE_STEPS / steps, best):
            break
    # A shorter run's rate falls sooner, so it needs more epochs to travel as far.
    n_epochs = best * (2 - best / recipe.epochs) if recipe.schedule == "linear" else best
    n_epochs = min(math.ceil(max(n_epochs, _LEAST_STEPS / steps)), recipe.epochs)
    return replace(model, recipe=replace(recipe, epochs=n_epochs)), Verdict(accuracy, truth)
