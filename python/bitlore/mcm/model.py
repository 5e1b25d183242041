"""A fitted Minimally Complex Model."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from bitlore import _core
from bitlore._base.arguments import random_generator, whole_number
from bitlore._base.errors import LimitError
from bitlore._base.running import running
from bitlore._saving import SavedValue
from bitlore.basis import Basis
from bitlore.data.converting import Table
from bitlore.data.encoding import as_states, decode
from bitlore.graph import FactorGraph
from bitlore.mcm.component import Component
from bitlore.mcm.graph import to_factor_graph

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bitlore.plot import Where

_MOST_SAMPLED_CELLS = 2**33


class MCM(SavedValue):
    """Independent components of basis elements, each with a full table. `best_mcm` returns one.

    Each measure is in nats. Its plural, such as `log_evidences`, has an entry for each component.

    Attributes:
        basis: The variables, as operators on the data's columns.
        components: Tuples of indices into the basis's operators.
        tables: For each component, its `variables`, the `patterns` seen and their `counts`.
        n_states: The states of each variable.
        n_rows: The rows that it was fitted to.
        is_optimal: True only where proved over all partitions of this basis.
    """

    def __init__(
        self, basis: Basis, tables: Sequence[Component], n_states: int, is_optimal: bool
    ) -> None:
        self.basis, self.tables = basis, tuple(tables)
        self.n_states, self.is_optimal = n_states, is_optimal
        self.components = tuple(table.variables for table in tables)
        self.n_rows = int(tables[0].counts.sum())

    @cached_property
    def _scores(self) -> NDArray[np.float64]:
        sizes = map(len, self.components)
        scores = np.transpose(
            [
                _core.score_component(table.counts, size, self.n_states)
                for table, size in zip(self.tables, sizes, strict=True)
            ]
        )
        scores.flags.writeable = False
        return scores

    @property
    def log_evidences(self) -> NDArray[np.float64]:
        return np.asarray(self._scores[0])

    @property
    def log_likelihoods(self) -> NDArray[np.float64]:
        return np.asarray(self._scores[1])

    @property
    def geometric_complexities(self) -> NDArray[np.float64]:
        return np.asarray(self._scores[2])

    @property
    def parametric_complexities(self) -> NDArray[np.float64]:
        return np.asarray(self._scores[3])

    @property
    def description_lengths(self) -> NDArray[np.float64]:
        # Where a table outgrows the floats, the geometric term outweighs all else.
        parametric = np.where(np.isinf(self._scores[2]), 0, self.parametric_complexities)
        return np.asarray(parametric + self.geometric_complexities - self.log_likelihoods)

    @property
    def log_evidence(self) -> float:
        """Under Jeffreys' prior. The searches maximise this."""
        return float(self.log_evidences.sum())

    @property
    def log_likelihood(self) -> float:
        """At its maximum, over all rows."""
        return float(self.log_likelihoods.sum())

    @property
    def geometric_complexity(self) -> float:
        return float(self.geometric_complexities.sum())

    @property
    def parametric_complexity(self) -> float:
        return float(self.parametric_complexities.sum())

    @property
    def description_length(self) -> float:
        """Both complexities less the log-likelihood. It holds for tables far smaller than N."""
        return float(self.description_lengths.sum())

    def log_prob(self, X: Table, *, n_threads: int | None = None) -> NDArray[np.float64]:
        """Each row's log-probability. A pattern seen k times has (k + 1/2) / (N + K/2)."""
        tables = [(own, patterns.ravel(), counts) for own, patterns, counts in self.tables]
        with running(n_threads) as runner:
            return _core.mcm_log_probs(tables, self.n_states, self._states(X, n_threads), runner)

    def sample(self, n: int, seed: "int | np.random.Generator | None" = None) -> NDArray[Any]:
        """Independent rows, in the data's own columns and values."""
        n, rng = whole_number("n", n), random_generator(seed)
        if n * len(self.basis) > _MOST_SAMPLED_CELLS:
            raise LimitError(f"{n} rows are over the limit of 2^33 cells; draw them in parts")
        by_variable = np.empty((len(self.basis), n), np.uint8)
        for table in self.tables:
            counts = rng.multinomial(n, table.counts / self.n_rows)
            chosen = rng.permutation(np.repeat(np.arange(len(counts)), counts))
            states = table.patterns.T.take(chosen, axis=1)
            is_free = np.flatnonzero(rng.random(n) >= table.seen_share(self.n_states))
            states[:, is_free] = rng.integers(self.n_states, size=(len(states), len(is_free)))
            by_variable[list(table.variables)] = states
        if self.n_states == 2 and n:
            return self.basis.inverse_transform(by_variable.T)
        return decode(np.ascontiguousarray(by_variable.T), self.basis.states)

    def to_factor_graph(self) -> FactorGraph:
        """The same distribution as a graph, whose first variables are the data's columns."""
        return to_factor_graph(self.basis, self.tables, self.n_states)

    def plot(
        self, X: Table | None = None, shape: tuple[int, int] | None = None, *, ax: "Where" = None
    ) -> "Figure":
        """Draw the components on the image grid, if the rows have a `shape`.

        Otherwise draw them over the correlations of the variables: in `X`, or else in the model.
        """
        from bitlore.plot import plot_mcm

        states = None if X is None or shape is not None else self._states(X)
        title = f"{len(self.components)} components, log evidence {self.log_evidence:,.1f}"
        operators, names = self.basis.operators, self.basis.operator_names
        return plot_mcm(self.tables, operators, names, title, states=states, shape=shape, ax=ax)

    def _states(self, X: Table, n_threads: int | None = None) -> NDArray[np.uint8]:
        """Rows in the model's variables."""
        if self.n_states == 2:
            return self.basis.transform(X, n_threads=n_threads)
        return as_states(self.basis._matched(X), self.basis.states, self.n_states)

    def __eq__(self, other: object) -> bool:
        def key(model: MCM) -> object:
            tables = [
                (own, cells.tobytes(), counts.tobytes()) for own, cells, counts in model.tables
            ]
            return model.basis, model.n_states, model.is_optimal, tables

        return isinstance(other, MCM) and key(self) == key(other)

    def __repr__(self) -> str:
        largest = max(map(len, self.components))
        return (
            f"<MCM of {len(self.basis)} variables in {len(self.components)} components of up to "
            f"{largest}, log evidence {self.log_evidence:.3f}{', optimal' * self.is_optimal}>"
        )

    def _state(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("basis", "tables", "n_states", "is_optimal")}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        tables = [Component(tuple(own), *arrays) for own, *arrays in state["tables"]]
        if any(
            table.patterns.shape != (len(table.counts), len(table.variables)) for table in tables
        ):
            raise ValueError("its patterns do not fit their counts")
        return cls(state["basis"], tables, state["n_states"], state["is_optimal"])
