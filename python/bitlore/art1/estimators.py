"""ART1 as scikit-learn estimators."""

import math
import warnings
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from bitlore._base.arguments import flag, number, optional_count
from bitlore._base.errors import InputError, InputWarning
from bitlore._base.estimators import as_input_errors, fitted_state, one_column, other_width
from bitlore._base.locks import lock_of
from bitlore._base.running import ProgressOption, running
from bitlore._core import Runner
from bitlore._saving import Saved
from bitlore.art1.network import Network
from bitlore.art1.settings import Settings
from bitlore.art1.words import has_new_words
from bitlore.data.converting import Table, as_dataset
from bitlore.data.dataset import Dataset
from bitlore.data.encoding import Rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bitlore.plot import Where

# Merging wants small clusters, and these vigilances are tried until there are enough.
_VIGILANCES_TO_MERGE = (0.8, 0.9, 0.95, 1.0)


class _Estimator(Saved, BaseEstimator):  # type: ignore[misc]
    _network: Network

    def __init__(
        self,
        vigilance: float | None,
        beta: float,
        max_passes: int,
        min_fluctuation: float,
        complement: bool,
        uncommitted_test: bool,
        binarize: float | None,
        *,
        n_threads: int | None,
        progress: ProgressOption,
    ) -> None:
        self.vigilance = vigilance
        self.beta = beta
        self.max_passes = max_passes
        self.min_fluctuation = min_fluctuation
        self.complement = complement
        self.uncommitted_test = uncommitted_test
        self.binarize = binarize
        self.n_threads = n_threads
        self.progress = progress

    @classmethod
    def from_network(cls, network: Network) -> Self:
        """The fitted estimator of a trained network, with its settings."""
        settings = asdict(network.settings)
        settings["n_clusters"] = network.merging and network.merging.n_wanted
        return cls(
            **{key: settings[key] for key in cls._get_param_names() if key in settings}
        )._adopt(network)

    @property
    def network_(self) -> Network:
        check_is_fitted(self)
        return self._network

    @property
    def cluster_centers_(self) -> NDArray[Any]:
        return self.network_.centers

    def plot(
        self, shape: tuple[int, int] | None = None, max_clusters: int = 60, *, ax: "Where" = None
    ) -> "Figure":
        """Draw the prototypes of the largest clusters, as images if the rows have a `shape`."""
        return self.network_.plot(shape, max_clusters, ax=ax)

    def _learn(
        self, X: Table, y: ArrayLike | None, *, is_partial: bool, classes: ArrayLike | None = None
    ) -> Self:
        n_wanted = optional_count("n_clusters", getattr(self, "n_clusters", None))
        # Each part must start from the network that the last one left.
        with lock_of(self), running(self.n_threads, self.progress) as runner:
            goes_on = is_partial and hasattr(self, "_network")
            candidates = self._candidate_settings(n_wanted, goes_on)
            settings = candidates[0]
            if goes_on:
                network, rows = self._network, self._known_rows(X, settings, runner)
                if network.vocabulary and has_new_words(as_dataset(X), network.vocabulary):
                    raise InputError(
                        "this part has values that the first had not; encode every part with one "
                        "Vocabulary of all values"
                    )
            else:
                network, rows = Network._for_table(_checked(X, settings), settings, runner)
            if classes is not None and np.size(classes):
                network = network.with_more_classes(np.ravel(classes))
            start = network._merging_into(n_wanted)
            if is_partial:
                network = start._extend(rows, y, settings, runner)
            else:
                for each in candidates:
                    network = replace(start, settings=each)._fit_rows(rows, y, runner)
                    if network.n_clusters >= (n_wanted or 0):
                        break
            if not goes_on:
                validate_data(self, X, skip_check_array=True)
            return self._adopt(network)

    def _candidate_settings(self, n_wanted: int | None, goes_on: bool) -> list[Settings]:
        """The settings to try in turn, until one gives the clusters that are wanted."""
        if self.vigilance is not None:
            vigilances = [self.vigilance]
        elif goes_on:
            vigilances = [self._network.settings.vigilance]
        else:
            vigilances = list(_VIGILANCES_TO_MERGE) if n_wanted else [Settings.vigilance]
        names = Settings.__dataclass_fields__.keys() - {"vigilance"}
        given = {name: getattr(self, name) for name in names if hasattr(self, name)}
        return [Settings(vigilance, **given) for vigilance in vigilances]

    def _clusters(self, X: Table, reject: bool = False) -> NDArray[np.int32]:
        check_is_fitted(self)
        with running(self.n_threads, self.progress) as runner:
            rows = self._known_rows(X, self._network.settings, runner)
            return self._network._predict_rows(rows, flag("reject", reject), runner)

    def _known_rows(self, X: Table, settings: Settings, runner: Runner) -> Rows:
        network = replace(self._network, settings=settings)
        return network._encode(_checked(X, settings), runner, other_width(type(self).__name__))

    def _adopt(self, network: Network) -> Self:
        self._network = network
        self.labels_ = network.labels
        self.n_clusters_ = network.n_clusters
        self.cluster_sizes_ = network.sizes
        self.history_ = network.history
        self.n_empty_rows_ = network.n_empty_rows
        self.vocabulary_ = network.vocabulary
        self.n_features_in_ = network.n_attributes
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        # Words and gaps among them are categories.
        tags.input_tags.string = tags.input_tags.allow_nan = self.binarize is None
        return tags

    def _state(self) -> dict[str, Any]:
        return fitted_state(self) | {"network": self._network.state()}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        estimator = cls(**state["parameters"])._adopt(Network.from_state(state["network"]))
        if state["has_feature_names"]:
            estimator.feature_names_in_ = np.array(estimator._network.names, dtype=object)
        return estimator


def _checked(X: Table, settings: Settings) -> Table:
    """An array that is to be binarized gets the checks of scikit-learn's own `binarize`."""
    if settings.binarize is None or isinstance(X, Dataset) or hasattr(X, "columns"):
        return X
    with as_input_errors():
        return check_array(X, accept_sparse="csr", input_name="X")


class ART1(ClusterMixin, _Estimator):  # type: ignore[misc]
    """Online clusters of binary rows, each with a prototype: the bits that all its members have.

    `X` is a table whose columns have two values each, dense or sparse, or a table of words, which
    may have gaps.

    Args:
        vigilance: The share of a row's ones that a prototype must have, from 0 to 1. Higher values
            give more and tighter clusters. By default it is 0.5, or with `n_clusters` 0.8 and more
            if that gives too few.
        beta: A cluster scores its overlap with the row over beta plus its prototype's ones.
        max_passes: The most passes over the rows.
        min_fluctuation: Stop once no more than this share of the rows moves in a pass.
        complement: Cluster `[x, 1 - x]`, so that shared zeros count too.
        uncommitted_test: A cluster must score at least as much as a prototype of all ones.
        binarize: Values above this are ones. By default, numbers that are not binary are an error.
        n_clusters: Merge the clusters into this many, by k-means on their members' means.
        n_threads: As for `best_basis`, like `progress`.

    Attributes:
        labels_: The cluster of each row of the last call, or -1 for a row of zeros.
        cluster_centers_: The prototypes, twice as wide as the rows with `complement`. For merged
            clusters, the share of the members that have each bit.
        n_clusters_: Their number.
        cluster_sizes_: Each cluster's number of members.
        history_: For each pass of the last call: `moved`, `fluctuation` and `n_clusters`.
        n_empty_rows_: The rows of zeros, which join nothing.
        network_: The trained `bitlore.art1.Network`.
        vocabulary_: The `Vocabulary` that turns categories into bits, or None.
    """

    # For pickles of version 0.1, which lack it.
    n_clusters: int | None = None

    def __init__(
        self,
        vigilance: float | None = None,
        beta: float = 1.0,
        max_passes: int = 100,
        min_fluctuation: float = 0.05,
        complement: bool = False,
        uncommitted_test: bool = True,
        binarize: float | None = None,
        *,
        n_clusters: int | None = None,
        n_threads: int | None = None,
        progress: ProgressOption = None,
    ) -> None:
        shared = (vigilance, beta, max_passes, min_fluctuation, complement, uncommitted_test)
        super().__init__(*shared, binarize, n_threads=n_threads, progress=progress)
        self.n_clusters = n_clusters

    def fit(self, X: Table, y: object = None) -> Self:
        """Pass over the rows until few move, and keep the pass in which the fewest did."""
        self._learn(X, None, is_partial=False)
        if self.vigilance is not None and self.n_clusters_ < (self.n_clusters or 0):
            message = (
                f"vigilance {self.vigilance} gives {self.n_clusters_} of the {self.n_clusters} "
                "clusters that were asked for; raise it, or leave it out"
            )
            warnings.warn(message, InputWarning, stacklevel=2)
        return self

    def partial_fit(self, X: Table, y: object = None) -> Self:
        """Visit more rows, once each. Parts of the data give what one pass over all of it does."""
        return self._learn(X, None, is_partial=True)

    def predict(self, X: Table, reject: bool = False) -> NDArray[np.int32]:
        """Each row's best cluster, or -1 for a row of zeros.

        With `reject`, the best of the clusters that would accept the row, or -1 if none would.
        """
        return self._clusters(X, reject)


class ART1Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Give each row the majority class of its best `ART1` cluster.

    A row of zeros gets the majority class of all training rows.

    Args:
        match_tracking: Keep each cluster to one class, as ARTMAP does.
        smoothing: `predict_proba` adds this many members to a cluster, spread evenly over the
            classes, so that none is ruled out. The other arguments are those of `ART1`.

    Attributes:
        classes_: The classes, sorted. The attributes of `ART1` are there too.
        class_counts_: Each cluster's members of each class.
        cluster_classes_: Each cluster's majority class, the first on a tie.
    """

    # For pickles of version 0.1, which lack it.
    smoothing = 0.0

    def __init__(
        self,
        vigilance: float = 0.5,
        beta: float = 1.0,
        max_passes: int = 100,
        min_fluctuation: float = 0.05,
        complement: bool = False,
        uncommitted_test: bool = True,
        binarize: float | None = None,
        match_tracking: bool = True,
        *,
        smoothing: float = 1.0,
        n_threads: int | None = None,
        progress: ProgressOption = None,
    ) -> None:
        shared = (vigilance, beta, max_passes, min_fluctuation, complement, uncommitted_test)
        super().__init__(*shared, binarize, n_threads=n_threads, progress=progress)
        self.match_tracking = match_tracking
        self.smoothing = smoothing

    def fit(self, X: Table, y: ArrayLike) -> Self:
        """Cluster the rows, and count the classes in each cluster."""
        self._checked_smoothing()
        return self._learn(X, one_column(y), is_partial=False)

    def partial_fit(self, X: Table, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Visit more rows, once each. New classes may come at any time, listed or not."""
        return self._learn(X, one_column(y), is_partial=True, classes=classes)

    def predict(self, X: Table) -> NDArray[Any]:
        labels = self._clusters(X)
        return self._network.classify(labels)

    def predict_proba(self, X: Table) -> NDArray[np.float64]:
        """The shares of the classes in each row's best cluster, smoothed."""
        labels = self._clusters(X)
        return self._network.class_shares(labels, self._checked_smoothing())

    def predict_clusters(self, X: Table, reject: bool = False) -> NDArray[np.int32]:
        """As `ART1.predict`."""
        return self._clusters(X, reject)

    @property
    def class_counts_(self) -> NDArray[np.int64]:
        return self.network_.counts

    def _checked_smoothing(self) -> float:
        if not 0 <= (smoothing := number("smoothing", self.smoothing)) < math.inf:
            raise InputError(f"smoothing must be a finite number from 0 up, not {smoothing}")
        return smoothing

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        # Format 1 has no smoothing.
        state["parameters"].setdefault("smoothing", 0.0)
        return super()._from_state(state)

    def _adopt(self, network: Network) -> Self:
        self.classes_ = network.classes
        self.cluster_classes_ = network.cluster_classes
        return super()._adopt(network)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # The checks' two or three numeric features leave little to learn from once they are bits.
        tags.classifier_tags.poor_score = True
        return tags
