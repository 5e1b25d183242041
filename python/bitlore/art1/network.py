"""A trained network. It does without scikit-learn, so that the command starts quickly."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitlore import _core
from bitlore._base.arguments import flag
from bitlore._base.errors import InputError
from bitlore._base.running import ProgressOption, running
from bitlore.art1.class_counts import ClassCounts
from bitlore.art1.merging import Merging
from bitlore.art1.settings import Settings
from bitlore.art1.words import holds_categories, warn_of_many_values, without_gaps
from bitlore.data.categories import Categories
from bitlore.data.converting import Table, as_dataset, matched
from bitlore.data.dataset import Dataset
from bitlore.data.encoding import Coding, Rows, as_bits, bits_above, learn_bits, packed, rows_shape
from bitlore.data.labels import encode_labels
from bitlore.data.vocabulary import OTHER_WIDTH, Vocabulary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bitlore.plot import Where

_NOT_BINARY = "give binarize for measurements, or pass categories as text (see read_categories)"


@dataclass(frozen=True, eq=False)
class Network:
    """ART1 without scikit-learn: prototypes, with what they were learned from.

    `Network(settings, n_bits)` is untrained, and `fit` returns a new network. It takes rows of
    `n_bits` bits, into which `encode` turns a table.
    """

    settings: Settings
    # The bits of a row, before any complement.
    n_bits: int
    names: Sequence[str] | None = None
    vocabulary: Vocabulary | None = None
    # Sorted. Without classes, `members` has one column.
    classes: NDArray[Any] | None = None
    # Each cluster's members of each class.
    members: ClassCounts = field(default_factory=ClassCounts)
    # The prototypes, packed.
    words: NDArray[np.uint64] = field(default_factory=lambda: np.zeros((0, 0), np.uint64))
    # The rows of zeros of each class.
    empty_counts: NDArray[np.int64] = field(default_factory=lambda: np.zeros(1, np.int64))
    # Of the last call.
    labels: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, np.int32))
    history: list[dict[str, Any]] = field(default_factory=list)
    # For columns of two values, those that are read as 0 and 1.
    states: Coding = None
    # With it, `labels`, `sizes` and `predict` are of the merged clusters.
    merging: Merging | None = None

    @property
    def n_attributes(self) -> int:
        """The columns of a row as users give it, before any encoding."""
        return len(self.vocabulary.values) if self.vocabulary else self.n_bits

    def fit(
        self,
        X: Table,
        y: ArrayLike | None = None,
        *,
        n_threads: int | None = None,
        progress: ProgressOption = None,
    ) -> Self:
        """Cluster binary rows anew, and count any classes `y` in each cluster."""
        untrained = type(self)(
            self.settings, self.n_bits, self.names, self.vocabulary, states=self.states
        )
        with running(n_threads, progress) as runner:
            return untrained._fit_rows(self._pack(X, runner), y, runner)

    def predict(
        self,
        X: Table,
        reject: bool = False,
        *,
        n_threads: int | None = None,
        progress: ProgressOption = None,
    ) -> NDArray[np.int32]:
        """Each binary row's cluster, as for `ART1.predict`."""
        if not self.history:
            raise InputError("this network is untrained; use the one that fit returns")
        with running(n_threads, progress) as runner:
            return self._predict_rows(self._pack(X, runner), flag("reject", reject), runner)

    def plot(
        self, shape: tuple[int, int] | None = None, max_clusters: int = 60, *, ax: "Where" = None
    ) -> "Figure":
        """As `ART1.plot`."""
        from bitlore.plot import plot_prototypes

        return plot_prototypes(
            self.centers,
            self.sizes,
            self.settings.vigilance,
            complement=self.settings.complement,
            are_means=self.merging is not None,
            classes=None if self.classes is None else self.cluster_classes,
            bit_names=self.bit_names,
            shape=shape,
            max_clusters=max_clusters,
            ax=ax,
        )

    def _pack(self, X: Table, runner: _core.Runner) -> Rows:
        other_width = "the network takes rows of {wanted} bits, not {found}"
        return as_bits(matched(as_dataset(X), None, self.n_bits, other_width), None, runner)

    @classmethod
    def _for_table(cls, X: Table, settings: Settings, runner: _core.Runner) -> tuple[Self, Rows]:
        """An untrained network that takes tables like this one, and its rows."""
        data = as_dataset(X)
        network = cls(settings, data.shape[1], data.names)
        if settings.binarize is None and holds_categories(data):
            if not isinstance(data, Categories):
                warn_of_many_values(data)
            vocabulary = Vocabulary.of(data)
            network = replace(network, n_bits=len(vocabulary), vocabulary=vocabulary)
        elif settings.binarize is None:
            try:
                rows, states = learn_bits(data, runner)
            except InputError as error:
                # The advice that may follow is for other methods.
                raise InputError(f"{str(error).split('; if ')[0]}; {_NOT_BINARY}") from None
            return replace(network, states=states), rows
        return network, network._encode(data, runner)

    def encode(self, X: Table) -> NDArray[np.uint8]:
        """A table like that of training, as the bits that `fit` and `predict` take."""
        with running(None) as runner:
            return packed(self._encode(X, runner), runner).unpack(runner)

    def _encode(self, X: Table, runner: _core.Runner, other_width: str = OTHER_WIDTH) -> Rows:
        if self.vocabulary is not None:
            return as_bits(Dataset.of_array(self.vocabulary.encode(X), None), None, runner)
        data = matched(as_dataset(X), self.names, self.n_bits, other_width)
        if self.settings.binarize is not None:
            return bits_above(data, self.settings.binarize, runner)
        return as_bits(without_gaps(data, self.states), self.states, runner)

    def _fit_each(
        self, rows: Rows, y: ArrayLike | None, settings: Sequence[Settings], runner: _core.Runner
    ) -> list[Self]:
        """Train this untrained network under each of the settings, side by side."""
        start, codes = self._with_classes(y, rows)
        tracked = codes if self.settings.match_tracking else None
        fits = _core.fit_art1(rows, tracked, settings, runner)
        pairs = zip(fits, settings, strict=True)
        return [start._after(fit, rows, codes, each) for fit, each in pairs]

    def _fit_rows(self, rows: Rows, y: ArrayLike | None, runner: _core.Runner) -> Self:
        return self._fit_each(rows, y, [self.settings], runner)[0]

    def _extend(
        self, rows: Rows, y: ArrayLike | None, settings: Settings, runner: _core.Runner
    ) -> Self:
        """Go on with one pass over more rows."""
        if settings.complement != self.settings.complement:
            raise InputError("complement cannot change between calls to partial_fit")
        start, codes = self._with_classes(y, rows)
        tracked = (codes.tolist(), start.majorities.tolist()) if settings.match_tracking else None
        fit = _core.extend_art1((self.words, self._width), rows, tracked, settings, runner)
        return start._after(fit, rows, codes, settings)

    def _predict_rows(self, rows: Rows, reject: bool, runner: _core.Runner) -> NDArray[np.int32]:
        labels = _core.predict_art1((self.words, self._width), rows, self.settings, reject, runner)
        return self.merging.relabel(labels) if self.merging else labels

    def _merging_into(self, n_clusters: int | None) -> Self:
        """This network, set to merge its clusters into so many once it has learned more rows."""
        if n_clusters is None:
            return replace(self, merging=None)
        if self.history and not self.merging:
            raise InputError("n_clusters must be set from the first call to partial_fit")
        merging = self.merging or Merging.start(n_clusters, self.n_bits)
        return replace(self, merging=replace(merging, n_wanted=n_clusters))

    def class_shares(self, labels: NDArray[np.int32], smoothing: float = 0) -> NDArray[np.float64]:
        """The classes' shares in each row's cluster, or in all training rows for the label -1.

        `smoothing` is a number of further members, spread evenly over the classes.
        """
        votes, positions = self._votes
        counts = votes.rows(np.append(positions, -1)[labels])
        counts[labels < 0] = self._class_sizes
        smoothed = counts + smoothing / counts.shape[1]
        return np.asarray(smoothed / smoothed.sum(axis=1, keepdims=True))

    def classify(self, labels: NDArray[np.int32]) -> NDArray[Any]:
        """The majority class of each of these clusters."""
        votes, positions = self._votes
        majorities = np.append(votes.majorities[positions], self._class_sizes.argmax())
        return self._classes_at(majorities[labels])

    @property
    def cluster_classes(self) -> NDArray[Any]:
        return self._classes_at(self.majorities)

    def _classes_at(self, positions: NDArray[np.int64]) -> NDArray[Any]:
        if self.classes is None:
            raise InputError("this network was trained without classes")
        return np.asarray(self.classes[positions])

    @cached_property
    def _votes(self) -> tuple[ClassCounts, NDArray[np.intp]]:
        """The counts that classify rows, and each cluster's position among them.

        Match tracking gives equal rows of different classes equal prototypes. The first of those
        wins every row, so they vote together.
        """
        if not self.settings.match_tracking or not len(self.words):
            return self.members, np.arange(len(self.words))
        keys = np.ascontiguousarray(self.words).view(f"V{self.words[0].nbytes}").ravel()
        positions = np.unique(keys, return_inverse=True)[1]
        return self.members.pooled(positions), positions

    @property
    def n_clusters(self) -> int:
        return self.merging.n_groups if self.merging else len(self.words)

    @cached_property
    def centers(self) -> NDArray[Any]:
        """The prototypes, or the share of each merged cluster's members that have each bit."""
        if not self.merging:
            return self.prototypes
        means = self.merging.means(self.members.sizes)
        return np.hstack([means, 1 - means]) if self.settings.complement else means

    @cached_property
    def prototypes(self) -> NDArray[np.uint8]:
        packed = self.words.astype("<u8").view(np.uint8)
        return np.unpackbits(packed, axis=1, count=self._width, bitorder="little")

    @property
    def bit_names(self) -> Sequence[str] | None:
        return self.vocabulary.bit_names if self.vocabulary else self.names

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """`members` as an array of clusters by classes."""
        return self.members.rows(np.arange(len(self.words)))

    @property
    def sizes(self) -> NDArray[np.int64]:
        return self.merging.sizes(self.members.sizes) if self.merging else self.members.sizes

    @property
    def n_empty_rows(self) -> int:
        return int(self.empty_counts.sum())

    @property
    def majorities(self) -> NDArray[np.int64]:
        return self.members.majorities

    @property
    def n_in_majority(self) -> int:
        """The training rows whose class is their cluster's."""
        return int(self.members.largest.sum())

    @property
    def best_pass(self) -> int:
        """The position in `history` of the pass that was kept."""
        return min(range(len(self.history)), key=lambda at: self.history[at]["moved"])

    @property
    def _width(self) -> int:
        return self.n_bits * (2 if self.settings.complement else 1)

    @property
    def _class_sizes(self) -> NDArray[np.int64]:
        return self.members.class_sizes + self.empty_counts

    def with_more_classes(self, classes: NDArray[Any]) -> Self:
        known = classes[:0] if self.classes is None else self.classes
        if len(known) and isinstance(known[0], str) != isinstance(classes[0], str):
            raise InputError(f"the classes mix text and numbers: {known[0]} and {classes[0]}")
        merged = np.union1d(known, classes)
        positions, empty_counts = np.searchsorted(merged, known), np.zeros(len(merged), np.int64)
        empty_counts[positions] = self.empty_counts[: len(known)]
        members = (
            self.members.among(len(merged), positions)
            if len(known)
            else ClassCounts((len(self.words), len(merged)))
        )
        return replace(self, classes=merged, members=members, empty_counts=empty_counts)

    def _with_classes(self, y: ArrayLike | None, rows: Rows) -> tuple[Self, NDArray[np.uint32]]:
        """This network with room for the classes in `y`, and each row's position among them."""
        n_rows = rows_shape(rows)[0]
        if y is None:
            if self.settings.match_tracking:
                raise InputError("match tracking needs the classes of the rows")
            return self, np.zeros(n_rows, np.uint32)
        classes, codes = encode_labels(y, n_rows)
        widened = self.with_more_classes(classes)
        assert widened.classes is not None
        return widened, np.searchsorted(widened.classes, classes).astype(np.uint32)[codes]

    def _after(
        self, fit: "_core.Fit", rows: Rows, codes: NDArray[np.uint32], settings: Settings
    ) -> Self:
        labels = fit["labels"]
        is_member = labels >= 0
        members = self.members.plus(labels[is_member], codes[is_member], len(fit["prototypes"]))
        n_empty = np.bincount(codes[~is_member], minlength=len(self.empty_counts))
        merging = self.merging and self.merging.after(rows, labels, members.sizes)
        keys = ("moved", "fluctuation", "n_clusters")
        return replace(
            self,
            settings=settings,
            members=members,
            words=fit["prototypes"],
            empty_counts=self.empty_counts + n_empty,
            labels=merging.relabel(labels) if merging else labels,
            merging=merging,
            history=[dict(zip(keys, each, strict=True)) for each in fit["history"]],
        )

    def state(self) -> dict[str, Any]:
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        if self.classes is not None and self.classes.dtype == object:
            state["classes"] = self.classes.tolist()
        state["merging"] = self.merging and self.merging.state()
        return state | {"settings": asdict(self.settings), "members": self.members.cells}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        if isinstance(state["classes"], list):
            state["classes"] = np.array(state["classes"], object)
        state["states"] = state.get("states") and tuple(map(tuple, state["states"]))
        shape = (len(state["words"]), 1 if state["classes"] is None else len(state["classes"]))
        # Format 1 has the whole table.
        if "counts" in state:
            members = ClassCounts.of_dense(state.pop("counts"))
        else:
            members = ClassCounts(shape, state["members"])
        if not members.fits(shape) or state["empty_counts"].shape != shape[1:]:
            raise ValueError("its counts do not fit its clusters")
        if merging := state.get("merging"):
            state["merging"] = Merging.from_state(merging, (shape[0], state["n_bits"]))
        state["members"] = members
        return cls(Settings(**state.pop("settings")), **state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of version 0.1 have the whole table.
        if "members" not in state:
            state["members"] = ClassCounts.of_dense(state["counts"])
        vars(self).update(state)
