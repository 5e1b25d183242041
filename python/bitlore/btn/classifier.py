"""A Bayesian tensor network as a scikit-learn classifier."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from bitlore._base.destinations import check_replaceable
from bitlore._base.errors import InputError
from bitlore._base.estimators import fitted_state
from bitlore._base.files import PathLike, about, reading
from bitlore._base.remarks import remark
from bitlore._base.running import ProgressOption, reporting
from bitlore._saving import Saved, from_bytes
from bitlore.btn.arguments import draw_seed
from bitlore.btn.devices import Device, find_device, forward_work, mirrored, within_memory
from bitlore.btn.inputs import Inputs, classes_of, weights_of
from bitlore.btn.nn.native import using_threads
from bitlore.btn.nn.networks import Network
from bitlore.btn.train import fitting, prediction, trials
from bitlore.btn.train.calibration import Truth
from bitlore.btn.train.recipe import continued, resolve_recipe, stops_early
from bitlore.btn.train.scaling import Rows, fit_scaling, scaled_rows
from bitlore.btn.train.training import DivergedError, seeded
from bitlore.data.converting import Table
from bitlore.graph import FactorGraph

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bitlore.plot import Where


class BTNClassifier(Saved, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classify rows of numbers and words, or images as (n, height, width) or (n, channels, height,
    width). NaN is a missing value, and so is a word that training lacked.

    Args:
        epochs: "auto" is 15, or more where the data is small. On a small table, trial runs find
            how many help on held-out rows.
        device: "auto" is CUDA where there is a GPU.
        network: "btn1" or "btn2" for images, "tree" for rows; "auto" is "btn1" or "tree".
        d, chi, init, edges: As for `bitlore.btn.Network`.
        scale: "auto" is "quantiles" for rows and "shared" for images. "quantiles" replaces a number
            by its rank in its column of the training set. "shared" divides whole numbers by the
            largest in training, leaves [0, 1] as it is, and maps any other range to that.
            "columns" does the last for each feature. A number divides all values.
        column_order: With "auto", a tree first joins the columns that depend on each other. With
            "given", it joins neighbours.
        class_weight: "balanced", or a dict from classes to how much their rows count.
        optimizer: "adam" or "rotation".
        schedule: "linear" (a warm-up, then down to 0) or "constant".
        loss: Cross-entropy on β ln p with β learned ("tempered"), on ln p ("likelihood"), or on p
            itself ("paper").
        masking: The share of training inputs that lose some values at random. Without it, missing
            values cost far more accuracy. "auto" is 0.9 for a small table, and otherwise 0.4.
        shift: Move half of the training images by up to so many pixels. "auto" is 1 for images of
            at least 16 by 16 and runs of at least 5 epochs, and otherwise 0.
        flip: Mirror half of the training images.
        validation_fraction: The share held out to calibrate `predict_proba` and fill `history_`.
        checkpoint: A file that is written after each epoch, and from which `fit` resumes.
        compile: Train through `torch.compile`, which needs a compiler.
        n_threads: By default, torch's own setting, within any CPU quota.

    Attributes:
        classes_: The labels, in the order of the probabilities.
        categories_: For each column of categories, by its index, the words that have a state.
        network_: The trained `bitlore.btn.Network`, on the CPU.
        beta_: `predict_proba` is proportional to the network's output to this power. Inputs
            with missing values get their own, which depends on how many are missing.
        history_: For each epoch: "loss", "accuracy", "validation_loss" and "validation_accuracy".
    """

    # Pickles from before these parameters lack them.
    column_order: str = "given"
    class_weight: Mapping[Any, float] | str | None = None

    def __init__(
        self,
        epochs: int | str = "auto",
        device: Device = "auto",
        random_state: int | np.random.RandomState | None = None,
        *,
        network: str = "auto",
        d: int = 4,
        chi: int | Sequence[int] | str = "auto",
        init: str = "average",
        edges: str = "exact",
        scale: float | str = "auto",
        column_order: str = "auto",
        class_weight: Mapping[Any, float] | str | None = None,
        optimizer: str = "adam",
        learning_rate: float = 0.025,
        schedule: str = "linear",
        batch_size: int = 64,
        loss: str = "tempered",
        masking: float | str = "auto",
        shift: int | str = "auto",
        flip: bool = False,
        validation_fraction: float = 0.1,
        checkpoint: PathLike | None = None,
        compile: bool = False,
        n_threads: int | None = None,
        progress: ProgressOption = None,
    ) -> None:
        self.epochs = epochs
        self.device = device
        self.random_state = random_state
        self.network = network
        self.d = d
        self.chi = chi
        self.init = init
        self.edges = edges
        self.scale = scale
        self.column_order = column_order
        self.class_weight = class_weight
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.batch_size = batch_size
        self.loss = loss
        self.masking = masking
        self.shift = shift
        self.flip = flip
        self.validation_fraction = validation_fraction
        self.checkpoint = checkpoint
        self.compile = compile
        self.n_threads = n_threads
        self.progress = progress

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train a new network, or go on from `checkpoint`. A failure leaves the earlier fit.

        A fit that does no better than the commonest class gives an `InputWarning`.
        """
        inputs = Inputs.of(X)
        classes, labels = classes_of(y, len(inputs.values))
        truth = Truth(labels, weights_of(sample_weight, self.class_weight, classes, labels))
        if truth.weights is not None and not truth.weights.all():
            is_kept = truth.weights > 0
            inputs, truth = inputs.take(is_kept), truth[is_kept]
        if truth.weights is not None and not np.ptp(truth.weights):
            truth = Truth(truth.labels)
        model, shape = self._first_model(inputs, classes, truth), inputs.values.shape
        work = 3 * model.recipe.epochs * forward_work(model.network, shape[0])
        device = find_device(self.device, work)
        with (
            using_threads(self.n_threads, device),
            within_memory(),
            reporting(self.progress, is_one_stage=True) as report,
            torch.enable_grad(),
        ):
            data = scaled_rows(inputs, model.scaling, device)
            task, verdict = fitting.Task(data, truth), None
            if not model.n_epochs and stops_early(self.get_params(), shape):
                model, verdict = trials.shorten(model, task, report)
            if not model.n_epochs and model.recipe.column_order == "auto":
                model = fitting.restarted(model, task, fitting.divide_rows(model, truth)[0])
            epochs = fitting.train_epochs(model, task, self.compile, report)
            try:
                for model in epochs:
                    if self.checkpoint is not None:
                        copy(self)._adopt(model).save(self.checkpoint)
            except DivergedError as error:
                if self.checkpoint is None or not model.n_epochs:
                    raise
                safe = f"The first {model.n_epochs} epochs are safe in {self.checkpoint}"
                raise DivergedError(f"{error}. {safe}") from None
            verdict = verdict or trials.judge(model, task)
        self._adopt(replace(model, progress=None, digest=None))
        if complaint := verdict.complaint():
            remark(complaint)
        return self

    def _first_model(self, inputs: Inputs, classes: NDArray[Any], truth: Truth) -> fitting.Model:
        """The model that training starts from: that of the checkpoint, or else a new one."""
        shape, parameters, path = inputs.values.shape, self.get_params(), self.checkpoint
        recipe, seed = resolve_recipe(parameters, shape), draw_seed(self.random_state)
        saved = None if path is None else self._read_checkpoint(path)
        # In format 1, rows had the shared scale by default.
        was_shared = saved and self.scale == "auto" == getattr(saved.scaling, "kind", None)
        scaling = fit_scaling(inputs, "shared" if was_shared else self.scale)
        digest = None if path is None else fitting.digest(inputs, truth, classes, scaling)
        if path is not None and saved:
            recipe = resolve_recipe(continued(parameters, shape, saved.recipe), shape)
            with about(path):
                fixed_seed = None if self.random_state is None else seed
                fitting.check_resumable(saved, recipe, fixed_seed, digest)
            return replace(saved, recipe=recipe)
        words = inputs.categories
        with using_threads(1):
            network = recipe.build(shape[1:], len(classes), seeded(seed, 0), None, words)
        return fitting.Model(
            recipe, seed, inputs.names, classes, scaling, network, digest=digest, categories=words
        )

    def _read_checkpoint(self, path: PathLike) -> fitting.Model | None:
        check_replaceable(Path(path))
        if not Path(path).exists():
            return None
        try:
            with reading(path, is_input=False) as stream:
                return from_bytes(stream.read())._model  # type: ignore[no-any-return]
        except (AttributeError, InputError) as error:
            raise InputError(f"{path}: this is no checkpoint; choose another name") from error

    def _adopt(self, model: fitting.Model) -> Self:
        self._model = model
        self.classes_, self.network_ = model.classes, model.network
        self.beta_, self.history_ = model.calibration.betas[0], model.history
        self.n_features_in_ = model.network.shape[0]
        self.__dict__.pop("feature_names_in_", None)
        if model.names:
            self.feature_names_in_ = np.array(model.names, object)
        return self

    @property
    def categories_(self) -> dict[int, list[str]]:
        return self._model.categories or {}

    def predict(self, X: Table) -> NDArray[Any]:
        best = self.predict_log_proba(X).argmax(1)
        return self.classes_[best]  # type: ignore[no-any-return]

    def predict_proba(self, X: Table) -> NDArray[np.float64]:
        """Calibrated probabilities: those of `network_proba` to a power, rescaled. See `beta_`."""
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Table) -> NDArray[np.float64]:
        with self._on_device(X) as (network, data):
            outputs = prediction.network_outputs(network, data)
            return self._model.calibration.log_probabilities(outputs, data.missing_shares())

    def network_proba(self, X: Table) -> NDArray[np.float64]:
        """The network's own class probabilities, before tempering."""
        with self._on_device(X) as (network, data):
            return prediction.network_outputs(network, data).numpy()

    def to_factor_graph(self, x: Table) -> FactorGraph:
        """The Bayesian network for one input. The marginal of its last variable, "class", is
        `network_proba`."""
        network, values = self._prepare_one(x)
        classes = [str(label) for label in self.classes_]
        return network.to_factor_graph(values, self._model.names, classes, self.categories_)

    def influence(self, x: Table) -> NDArray[np.float64]:
        """For each value of one input, how far the predicted class's log odds would fall if it
        were missing, under this input's exponent."""
        network, values = self._prepare_one(x)
        logs = self._logs_without_each(network, values)
        best = logs[0].argmax()
        odds = logs[:, best] - np.logaddexp.reduce(np.delete(logs, best, 1), 1)
        changes = odds[0] - odds[1:]
        if self._model.order:
            changes = changes[np.argsort(self._model.order)]
        return np.reshape(changes, network.shape)

    def _logs_without_each(self, network: Network, values: torch.Tensor) -> NDArray[np.float64]:
        outputs = prediction.outputs_without_each(network, values)
        return self._model.calibration.log_probabilities(outputs, values.isnan().numpy().mean())

    def plot(self, *, ax: "Where" = None) -> "Figure":
        """Draw the learning curves. Needs the extra `plot`."""
        from bitlore.plot import plot_history

        check_is_fitted(self)
        return plot_history(self.history_, ax=ax)

    def plot_influence(self, x: Table, *, ax: "Where" = None) -> "Figure":
        """Draw which values of one input moved its prediction. Needs the extra `plot`."""
        from bitlore.plot import plot_influence

        network, values = self._prepare_one(x)
        logs = self._logs_without_each(network, values)[0]
        title = f"{self.classes_[logs.argmax()]}, with probability {np.exp(logs.max()):.3f}"
        shown, influence = values[0].numpy(), self.influence(x)
        if shown.ndim == 3:
            shown, influence = shown.mean(0), influence.sum(0)
        return plot_influence(shown, influence, title, self._model.names, ax=ax)

    @contextmanager
    def _on_device(self, X: Table, device: Device = None) -> Iterator[tuple[Network, Rows]]:
        check_is_fitted(self)
        inputs = Inputs.of(X, self._model.names, self.categories_)
        inputs.check_shape(self.network_.shape)
        device = find_device(device or self.device, forward_work(self.network_, len(inputs.values)))
        with using_threads(self.n_threads, device), within_memory():
            yield mirrored(self.network_, device), scaled_rows(inputs, self._model.scaling, device)

    def _prepare_one(self, x: Table) -> tuple[Network, torch.Tensor]:
        check_is_fitted(self)
        if np.shape(x) == self.network_.shape:
            is_series = hasattr(x, "iloc") and x.ndim == 1
            x = x.to_frame().T.infer_objects() if is_series else np.asanyarray(x)[None]
        with self._on_device(x, "cpu") as (network, data):
            if len(data) != 1:
                raise InputError(
                    f"x must be one input, shaped {network.shape}, not {len(data)} of them"
                )
            return network, data[:]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.three_d_array = True
        return tags

    def _state(self) -> dict[str, Any]:
        parameters = fitted_state(self)["parameters"]
        # A saved model must open on a machine without this device.
        parameters["device"] = "cpu" if str(self.device) == "cpu" else "auto"
        # Nor may it make a later fit write to a path that its reader never chose.
        parameters["checkpoint"] = None
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            parameters["random_state"] = self._model.seed
        if isinstance(self.class_weight, Mapping):
            # JSON would turn the classes into text.
            parameters["class_weight"] = [*self.class_weight.items()]
        return {"parameters": parameters, "model": self._model.state()}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        parameters = {"column_order": "given"} | state["parameters"]
        if isinstance(parameters.get("class_weight"), list):
            parameters["class_weight"] = dict(parameters["class_weight"])
        if isinstance(parameters["chi"], list):
            parameters["chi"] = tuple(parameters["chi"])
        with using_threads(1):
            return cls(**parameters)._adopt(fitting.Model.from_state(state["model"]))
