"""A whole fit: the validation split, the epochs, and the checkpoints between them."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bitlore._base.errors import InputError
from bitlore.btn.categories import Words
from bitlore.btn.devices import moved
from bitlore.btn.inputs import Inputs
from bitlore.btn.nn.networks import Network
from bitlore.btn.nn.rotation import unit_fibres
from bitlore.btn.train.calibration import Calibration, Truth
from bitlore.btn.train.ordering import dependence_order
from bitlore.btn.train.prediction import batches, network_outputs
from bitlore.btn.train.recipe import Recipe
from bitlore.btn.train.scaling import Quantiles, Rows, Scaling
from bitlore.btn.train.training import Trainer, seeded

# Fewer rows than this say too little about calibration to be worth holding out.
_LEAST_VALIDATION_ROWS = 10
# More rows than these would cost time and memory, and barely move the calibration.
_MOST_CALIBRATION_ROWS = 2000
_MOST_MASKED_ROWS = 8000
# On a table, so many validation rows say as much about β as training does.
_TRUSTED_ROWS = 100
# A softened root is so many parts of an even table to one part of a random one.
_EVEN_START = 3


@dataclass(frozen=True)
class Task:
    """What there is to learn. The data is on the device that trains."""

    data: Rows
    truth: Truth

    def on_device(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.data.values.device)

    @cached_property
    def targets(self) -> Tensor:
        return self.on_device(self.truth.labels)

    @cached_property
    def weights(self) -> Tensor | None:
        weights = self.truth.weights
        return None if weights is None else self.on_device(weights.astype(np.float32))

    @torch.no_grad()
    def begin(self, trainer: Trainer, rows: Tensor) -> None:
        """Set what a new network takes straight from its training rows."""
        network = trainer.network
        network.features.fit_missing(self.data[batch] for batch in batches(network, rows))
        recipe = trainer.recipe
        if recipe.init == "average" and (recipe.network == "tree" or self.weights is not None):
            # Softened towards the classes' shares, the root has little to unlearn in a short run.
            root, shares = network.layers[-1].weight, self.truth.shares(network.n_classes)
            bias = torch.from_numpy(shares).to(root).clamp_min(1e-12) ** (-trainer.log_beta).exp()
            tables = (root.square() + _EVEN_START / network.n_classes) * bias
            root.copy_(unit_fibres(tables.sqrt()))


@dataclass(frozen=True)
class Model:
    """What training has made so far. Its network is on the CPU."""

    recipe: Recipe
    seed: int
    names: Sequence[str] | None
    classes: NDArray[Any]
    scaling: Scaling | Quantiles
    network: Network
    calibration: Calibration = field(default_factory=lambda: Calibration([0.0], [1.0]))
    history: dict[str, list[float]] = field(default_factory=dict)
    # Only a checkpoint has these: the optimiser's state, and a digest of the data.
    progress: list[NDArray[np.float32]] | None = None
    digest: str | None = None
    # For rows: the column that each of the tree's leaves reads, and the columns of categories.
    order: list[int] | None = None
    categories: Words | None = None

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
            "categories": [*(self.categories or {}).items()],
            "shape": self.network.shape,
            "network": {name: value.numpy() for name, value in self.network.state_dict().items()},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        recipe, classes = Recipe(**state["recipe"]), state["classes"]
        columns = state.get("order"), dict(state.get("categories", ()))
        network = recipe.build(state.pop("shape"), len(classes), torch.Generator(), *columns)
        network.load_state_dict({k: torch.tensor(v) for k, v in state["network"].items()})
        built: dict[str, Any] = {
            "recipe": recipe,
            "classes": np.array(classes, object) if isinstance(classes, list) else classes,
            "scaling": (Quantiles if "knots" in state["scaling"] else Scaling)(**state["scaling"]),
            "categories": columns[1],
            "calibration": Calibration(**state["calibration"]),
            "network": network,
        }
        return cls(**state | built)


def restarted(model: Model, task: Task, rows: NDArray[np.intp]) -> Model:
    """The model with an untrained network, whose order of columns suits these training rows."""
    recipe, order, old = model.recipe, None, model.network
    if recipe.column_order == "auto":
        order = dependence_order(task.data, rows, task.truth.labels[rows], model.categories or ())
    network = recipe.build(old.shape, old.n_classes, seeded(model.seed, 0), order, model.categories)
    return replace(model, network=network, order=order)


def digest(
    inputs: Inputs, truth: Truth, classes: NDArray[Any], scaling: Scaling | Quantiles
) -> str:
    hasher = hashlib.sha256(repr((inputs.values.shape, inputs.names, classes.tolist())).encode())
    for array in (inputs.values, truth.labels, *vars(scaling).values(), truth.weights):
        if isinstance(array, np.ndarray):
            hasher.update(array.data)
    hasher.update(repr(inputs.categories).encode() if inputs.categories else b"")
    return hasher.hexdigest()


def check_resumable(
    saved: Model, recipe: Recipe, seed: int | None, data_digest: str | None
) -> None:
    if saved.progress is None:
        raise InputError("this is a saved model, not a checkpoint; choose another name")
    old, wanted = asdict(saved.recipe), asdict(recipe)
    if saved.n_epochs <= recipe.epochs:
        del wanted["epochs"]
    if seed is not None:
        old["random_state"], wanted["random_state"] = saved.seed, seed
    changes = [f"{name}={old[name]!r}" for name in wanted if wanted[name] != old[name]]
    if saved.digest != data_digest:
        changes.append("other data")
    if changes:
        raise InputError(
            f"this checkpoint is of a run with {', '.join(changes)}; delete it to start again, or "
            "choose another name"
        )


def class_ranks(labels: NDArray[np.intp], seed: int) -> NDArray[np.intp]:
    """Each row's place in a random order of its class."""
    order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
    sizes, ranks = np.bincount(labels), np.empty_like(labels)
    ranks[order] = np.arange(len(labels)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return ranks


def split_rows(labels: NDArray[np.intp], fraction: float, seed: int) -> NDArray[np.bool_]:
    """Which rows are held out: that share of each class, rounded down."""
    is_held_out = class_ranks(labels, seed) + 1 <= np.bincount(labels)[labels] * fraction
    return (
        is_held_out if is_held_out.sum() >= _LEAST_VALIDATION_ROWS else np.zeros_like(is_held_out)
    )


def divide_rows(model: Model, truth: Truth) -> tuple[NDArray[Any], NDArray[Any]]:
    """The rows to train on, and those that judge the result. If none is held out, they overlap."""
    is_held_out = split_rows(truth.labels, model.recipe.validation_fraction, model.seed)
    some = np.arange(0, len(truth), 1 + len(truth) // _MOST_CALIBRATION_ROWS)
    return np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out) if is_held_out.any() else some


def train_epochs(
    model: Model, task: Task, compile: bool, report: Callable[[str, float], object] | None
) -> Iterator[Model]:
    """Train the epochs that the model lacks, and yield it after each, with its progress."""
    recipe, first = model.recipe, model.n_epochs
    data, device = task.data, task.data.values.device
    training, held_out = divide_rows(model, task.truth)
    has_validation, training_rows = len(training) < len(data), task.on_device(training)
    validation, truth = data.subset(task.on_device(held_out)), task.truth[held_out]
    class_shares = task.truth.shares(len(model.classes))
    network = moved(model.network, device)
    trainer = Trainer(network, recipe, model.seed, compile)
    if model.progress:
        trainer.restore(model.progress)
    else:
        task.begin(trainer, training_rows)

    def report_step(done: float, loss: float, accuracy: float) -> None:
        if report:
            text = f"epoch {epoch + 1}/{recipe.epochs}, loss {loss:.3f}, accuracy {accuracy:.1%},"
            report(text, (epoch - first + done) / (recipe.epochs - first))

    history = model.history
    for epoch in range(first, recipe.epochs):
        loss, accuracy = trainer.run_epoch(
            epoch, data, task.targets, training_rows, report_step, task.weights
        )
        figures = {"loss": loss, "accuracy": accuracy}
        outputs = network_outputs(network, validation)
        calibration = Calibration.fit(outputs, validation, truth)
        if has_validation:
            logs = calibration.log_probabilities(outputs, 0)
            figures["validation_loss"] = truth.loss(logs)
            figures["validation_accuracy"] = truth.accuracy(logs)
        if epoch + 1 == recipe.epochs:
            generator = seeded(model.seed, 2, device=device)
            some = slice(None, None, 1 + len(truth) // _MOST_MASKED_ROWS)
            calibration = calibration.with_masked(
                network, validation.subset(some), truth[some], generator
            )
        if recipe.loss == "tempered" and (recipe.network == "tree" or not has_validation):
            # Few rows, or rows that were trained on, can ask for too much confidence.
            trust = has_validation * len(truth) / (len(truth) + _TRUSTED_ROWS)
            learned = math.exp(trainer.log_beta.item())
            calibration = calibration.capped(calibration.betas[0] ** trust * learned ** (1 - trust))
        history = {name: [*history.get(name, ()), value] for name, value in figures.items()}
        on_cpu = moved(network, torch.device("cpu"))
        yield replace(
            model,
            network=on_cpu,
            calibration=calibration.anchored(network, data, class_shares),
            history=history,
            progress=trainer.state(),
        )
