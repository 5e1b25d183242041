"""A whole fit: the validation split, the epochs, and the checkpoints between them."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from bitlore._base.errors import InputError
from bitlore.btn.devices import moved
from bitlore.btn.inputs import Inputs
from bitlore.btn.nn.networks import Network
from bitlore.btn.train.calibration import Calibration
from bitlore.btn.train.prediction import batches, network_outputs
from bitlore.btn.train.recipe import Recipe
from bitlore.btn.train.scaling import Scaling
from bitlore.btn.train.training import Trainer, seeded

# Fewer rows than this say too little about calibration to be worth holding out.
_LEAST_VALIDATION_ROWS = 10
# More rows than these would cost time and memory, and barely move the calibration.
_MOST_CALIBRATION_ROWS = 2000
_MOST_MASKED_ROWS = 8000


@dataclass(frozen=True)
class Model:
    """What training has made so far. Its network is on the CPU."""

    recipe: Recipe
    seed: int
    names: Sequence[str] | None
    classes: NDArray[Any]
    scaling: Scaling
    network: Network
    calibration: Calibration = field(default_factory=lambda: Calibration([0.0], [1.0]))
    history: dict[str, list[float]] = field(default_factory=dict)
    # Only a checkpoint has these: the optimiser's state, and a digest of the data.
    progress: list[NDArray[np.float32]] | None = None
    digest: str | None = None

    @property
    def n_epochs(self) -> int:
        return len(self.history.get("loss", ()))

    def state(self) -> dict[str, Any]:
        is_text = self.classes.dtype == object
        return {
            **vars(self),
            "recipe": asdict(self.recipe),
            "classes": self.classes.tolist() if is_text else self.classes,
            "scaling": asdict(self.scaling),
            "calibration": asdict(self.calibration),
            "shape": self.network.shape,
            "network": {name: value.numpy() for name, value in self.network.state_dict().items()},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        recipe, classes = Recipe(**state["recipe"]), state["classes"]
        network = recipe.build(state.pop("shape"), len(classes), torch.Generator())
        network.load_state_dict({k: torch.tensor(v) for k, v in state["network"].items()})
        built: dict[str, Any] = {
            "recipe": recipe,
            "classes": np.array(classes, object) if isinstance(classes, list) else classes,
            "scaling": Scaling(**state["scaling"]),
            "calibration": Calibration(**state["calibration"]),
            "network": network,
        }
        return cls(**state | built)


def digest(inputs: Inputs, labels: NDArray[np.intp], model: Model) -> str:
    hasher = hashlib.sha256(
        repr((inputs.values.shape, inputs.names, model.classes.tolist())).encode()
    )
    for array in (inputs.values, labels, model.scaling.low, model.scaling.high):
        hasher.update(array.data)
    return hasher.hexdigest()


def check_resumable(saved: Model, new: Model, data_digest: str, is_seed_fixed: bool) -> None:
    if saved.progress is None:
        raise InputError("this is a saved model, not a checkpoint; choose another name")
    old, wanted = asdict(saved.recipe), asdict(new.recipe)
    if saved.n_epochs <= new.recipe.epochs:
        del wanted["epochs"]
    if is_seed_fixed:
        old["random_state"], wanted["random_state"] = saved.seed, new.seed
    changes = [f"{name}={old[name]!r}" for name in wanted if wanted[name] != old[name]]
    if saved.digest != data_digest:
        changes.append("other data")
    if changes:
        raise InputError(
            f"this checkpoint is of a run with {', '.join(changes)}; delete it to start again, or "
            "choose another name"
        )


def split_rows(labels: NDArray[np.intp], fraction: float, seed: int) -> NDArray[np.bool_]:
    """Which rows are held out: that share of each class, rounded down."""
    order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
    sizes = np.bincount(labels)
    ranks = np.arange(len(labels)) - np.repeat(sizes.cumsum() - sizes, sizes)
    is_held_out = np.empty(len(labels), bool)
    is_held_out[order] = ranks + 1 <= np.repeat(sizes * fraction, sizes)
    return (
        is_held_out if is_held_out.sum() >= _LEAST_VALIDATION_ROWS else np.zeros_like(is_held_out)
    )


def train_epochs(
    model: Model,
    inputs: Inputs,
    labels: NDArray[np.intp],
    device: torch.device,
    compile: bool,
    report: Callable[[str, float], object] | None,
) -> Iterator[Model]:
    """Train the epochs that the model lacks, and yield it after each, with its progress."""
    recipe, first = model.recipe, model.n_epochs
    data = model.scaling.apply(inputs, device)
    is_held_out = split_rows(labels, recipe.validation_fraction, model.seed)
    held_out = np.flatnonzero(is_held_out)
    if not (has_validation := len(held_out) > 0):
        held_out = np.arange(0, len(labels), 1 + len(labels) // _MOST_CALIBRATION_ROWS)
    training_rows, held_out_rows, targets = (
        torch.from_numpy(array).to(device)
        for array in (np.flatnonzero(~is_held_out), held_out, labels)
    )
    validation, truth = data.subset(held_out_rows), labels[held_out]
    network = moved(model.network, device)
    trainer = Trainer(network, recipe, model.seed, compile)
    if model.progress:
        trainer.restore(model.progress)
    else:
        network.features.fit_missing(data[rows] for rows in batches(network, training_rows))

    def report_step(done: float, loss: float, accuracy: float) -> None:
        if report:
            text = f"epoch {epoch + 1}/{recipe.epochs}, loss {loss:.3f}, accuracy {accuracy:.1%},"
            report(text, (epoch - first + done) / (recipe.epochs - first))

    history = model.history
    for epoch in range(first, recipe.epochs):
        loss, accuracy = trainer.run_epoch(epoch, data, targets, training_rows, report_step)
        figures = {"loss": loss, "accuracy": accuracy}
        outputs = network_outputs(network, validation)
        calibration = Calibration.fit(outputs, validation, truth)
        if has_validation:
            logs = calibration.log_probabilities(outputs, 0)
            figures["validation_loss"] = float(-logs[np.arange(len(truth)), truth].mean())
            figures["validation_accuracy"] = float(np.mean(logs.argmax(1) == truth))
        if epoch + 1 == recipe.epochs:
            generator = seeded(model.seed, 2, device=device)
            some = slice(None, None, 1 + len(truth) // _MOST_MASKED_ROWS)
            calibration = calibration.with_masked(
                network, validation.subset(some), truth[some], generator
            )
        if not has_validation and recipe.loss == "tempered":
            # Both estimates come from rows that were trained on, so the more careful one is kept.
            calibration = calibration.capped(math.exp(trainer.log_beta.item()))
        history = {name: [*history.get(name, ()), value] for name, value in figures.items()}
        on_cpu = moved(network, torch.device("cpu"))
        yield replace(
            model,
            network=on_cpu,
            calibration=calibration,
            history=history,
            progress=trainer.state(),
        )
