"""A basis of parity operators, and how well it fits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from operator import index
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitlore import _core, _saving
from bitlore._base.errors import InputError
from bitlore._base.running import running
from bitlore.data.converting import Table, as_dataset, matched
from bitlore.data.dataset import Dataset
from bitlore.data.encoding import Coding, as_bits, decode, fitting_rows, learn_bits, packed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bitlore.plot import Where

Operators = tuple[tuple[int, ...], ...]


class Pass(NamedTuple):
    """One step of a search: `basis` is the best among the XORs of up to `max_order` `variables`."""

    variables: Basis
    max_order: int
    basis: Basis


class Basis(_saving.SavedValue):
    """n independent parity operators on n binary variables.

    `best_basis` returns one with its counts. One made from operators alone can transform data, and
    gets counts from `rescore`.

    Attributes:
        operators: Tuples of column indices. A search lists the most biased first.
        names: The columns' names, or None.
        states: For each column, the values that are read as 0 and 1; or None for plain bits.
        n_states: The states of each column: 2, except in a `ModularBasis`.
        n_rows: The rows counted, weights included; 0 if there are no counts.
        method: The search that ran: "exhaustive", "fixed", "varying" or "thorough"; or None.
        max_order: That search's order, if it has one.
        prior: That search's prior, "uniform" or "sparse"; or None.
        is_optimal: True only where proved, under that prior, over all 2^n - 1 operators.
    """

    n_states: int = 2
    method: str | None = None
    max_order: int | None = None
    prior: str | None = None
    is_optimal: bool = False
    # The counts of the data's own columns, which significance is measured against.
    _column_counts: Sequence[Any] | None = None
    # As the core gives them: most callers never look, so they become objects only on demand.
    _passes: Sequence[tuple[list[list[int]], int, _core.Scores]] = ()

    def __init__(
        self,
        operators: Iterable[Iterable[int]],
        *,
        names: Iterable[str] | None = None,
        states: Iterable[Iterable[Any]] | None = None,
        counts: Iterable[int] | None = None,
        n_rows: int = 0,
    ) -> None:
        try:
            self._linear = _core.Basis([list(operator) for operator in operators])
            self._counts = None if counts is None else np.array(list(map(index, counts)), np.int64)
            self.n_rows = index(n_rows)
        except (TypeError, OverflowError):
            raise InputError(
                "each operator must list column indices from 0 up, and counts must be whole numbers"
            ) from None
        self.operators: Operators = tuple(map(tuple, self._linear.operators))
        self._name_columns(names, states)
        if self._counts is not None:
            self._counts.flags.writeable = False
            values = self._counts.tolist()
            if len(values) != len(self) or min(values) < 0 or max(1, *values) > self.n_rows:
                raise InputError(f"counts must be {len(self)} numbers from 0 to n_rows={n_rows}")

    @property
    def counts(self) -> NDArray[np.int64]:
        """For each operator, the rows on which its parity is odd."""
        if self._counts is None:
            raise InputError("this basis has no counts; get them from data with rescore(X)")
        return self._counts

    @property
    def bias(self) -> NDArray[np.float64]:
        """|count / N - 1/2| for each operator."""
        return np.abs(2 * self.counts - self.n_rows) / (2 * self.n_rows)

    @property
    def log_likelihoods(self) -> NDArray[np.float64]:
        """Each operator's share of `log_likelihood_per_row`."""
        p = np.minimum(self.counts, self.n_rows - self.counts) / self.n_rows
        shares: NDArray[np.float64] = p * np.log(np.where(p > 0, p, 1)) + (1 - p) * np.log1p(-p)
        return shares

    @property
    def log_likelihood_per_row(self) -> float:
        """In nats, under the model in which the operators are independent."""
        return float(self.log_likelihoods.sum())

    @property
    def is_significant(self) -> NDArray[np.bool_]:
        """For each operator, whether it shows more than a search would find by chance.

        One of several columns must fit better than the column or operator that it replaces, by more
        than the sparse prior charges. A single column must be too biased to be a fair coin.
        """
        if self._column_counts is None:
            raise InputError("this basis lacks its columns' counts; get them with rescore(X)")
        return np.array(self._are_significant(self._column_counts))

    @cached_property
    def operator_names(self) -> tuple[str, ...]:
        """Each operator in the names of its columns: a^b, or a+3*b in a `ModularBasis`."""
        return self._expressions(self._column_names, "")

    @cached_property
    def passes(self) -> tuple[Pass, ...]:
        """The steps of the search that found this basis."""
        passes = tuple(Pass(Basis(start), k, Basis(**end)) for start, k, end in self._passes)
        for step in passes:
            step.basis.prior, step.basis._column_counts = self.prior, self._column_counts
        return passes

    @cached_property
    def inverse(self) -> Basis:
        """The basis that undoes this one: its operator j gives column j from these operators."""
        return Basis(self._linear.inverse().operators)

    def coordinates(self, operators: Sequence[Sequence[int]]) -> Operators:
        """Write each of these operators as the XOR of some of this basis's, given by index."""
        return tuple(map(tuple, self._linear.coordinates(operators)))

    def transform(self, X: Table, *, n_threads: int | None = None) -> NDArray[np.uint8]:
        """Rewrite binary rows in this basis, as 0 and 1: column i is operator i."""
        with running(n_threads) as runner:
            bits, _ = self._pack(self._matched(X), runner, may_learn=self._counts is None)
            return self._linear.transform(bits, runner).unpack(runner)

    def inverse_transform(self, Z: Table, *, n_threads: int | None = None) -> NDArray[Any]:
        """Undo `transform`. If the columns had `states`, those come back."""
        with running(n_threads) as runner:
            bits, _ = self.inverse._pack(self.inverse._matched(Z), runner, may_learn=False)
            return decode(self.inverse._linear.transform(bits, runner).unpack(runner), self.states)

    def rescore(self, X: Table, weights: ArrayLike | None = None) -> Basis:
        """The same operators in the same order, with their counts on other data."""
        data = self._matched(fitting_rows(X, weights))
        with running(None) as runner:
            bits, states = self._pack(data, runner, may_learn=True)
            scores, column_counts = _core.score(bits, data.weights, self._linear, runner)
        basis = Basis(**scores, names=self.names or data.names, states=states)
        basis._column_counts = column_counts
        return basis

    def plot(self, *, ax: Where = None) -> Figure:
        """Draw each operator's variables, bias and significance. Needs `bitlore[plot]`."""
        from bitlore.plot import plot_basis

        if not self.n_rows:
            return plot_basis(self.operators, self.names, ax=ax)
        title = f"Log-likelihood {self.log_likelihood_per_row:.4f} per row"
        flags = None if self._column_counts is None else self.is_significant
        most = 1 - 1 / self.n_states
        return plot_basis(
            self.operators, self.names, self.bias, title, is_significant=flags, max_bias=most, ax=ax
        )

    def _name_columns(
        self, names: Iterable[str] | None, states: Iterable[Iterable[Any]] | None
    ) -> None:
        self.names = None if names is None else tuple(map(str, names))
        if self.names is not None and len(self.names) != len(self):
            raise InputError(f"there are {len(self.names)} names for {len(self)} variables")
        self.states: Coding = None if states is None else tuple(map(tuple, states))
        if self.states is not None and len(self.states) != len(self):
            raise InputError(f"states must hold the values of each of {len(self)} variables")

    @property
    def _column_names(self) -> Sequence[str]:
        return self.names or [f"x{column}" for column in range(len(self))]

    def _expressions(self, names: Sequence[str], gap: str) -> tuple[str, ...]:
        """Each operator in these names, with `gap` on both sides of each sign."""
        return tuple(f"{gap}^{gap}".join(names[j] for j in operator) for operator in self.operators)

    def _are_significant(self, column_counts: Sequence[Any]) -> list[bool]:
        return self._linear.are_significant(self.counts.tolist(), column_counts, self.n_rows)

    def _matched(self, X: Table) -> Dataset:
        other_width = "the basis has {wanted} variables, but the data has {found}"
        return matched(as_dataset(X), self.names, len(self), other_width)

    def _pack(
        self, data: Dataset, runner: _core.Runner, *, may_learn: bool
    ) -> tuple[_core.Bits, Coding]:
        """With `may_learn`, a basis without states takes those of the data."""
        if may_learn and self.states is None:
            rows, states = learn_bits(data, runner)
        else:
            rows, states = as_bits(data, self.states, runner), self.states
        return packed(rows, runner), states

    def __len__(self) -> int:
        return len(self.operators)

    def __eq__(self, other: object) -> bool:
        # A basis that was saved without its columns' counts is still the same basis.
        ignored = {"column_counts": None}
        return isinstance(other, Basis) and self._state() | ignored == other._state() | ignored

    def __hash__(self) -> int:
        return hash(self.operators)

    def __repr__(self) -> str:
        facts = [f"Basis of {len(self)} variables", f"order up to {max(map(len, self.operators))}"]
        if self._counts is not None:
            facts.append(f"log-likelihood {self.log_likelihood_per_row:.6f} per row")
        if self.n_states > 2:
            facts.insert(1, f"modulo {self.n_states}")
        if self.is_optimal:
            facts.append("optimal")
        return f"<{', '.join(facts)}>"

    def _state(self) -> dict[str, Any]:
        return {
            "operators": self.operators,
            "names": self.names,
            "states": self.states,
            "counts": None if self._counts is None else self._counts.tolist(),
            "n_rows": self.n_rows,
            "method": self.method,
            "max_order": self.max_order,
            "prior": self.prior,
            "column_counts": self._column_counts,
            "is_optimal": self.is_optimal,
            "passes": list(self._passes),
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        given = {key: state[key] for key in ("operators", "names", "counts", "n_rows")}
        return cls(**given, states=state.get("states"))._with_search(state)

    def _with_search(self, state: dict[str, Any]) -> Self:
        """Take on what a state says of the search that found this basis."""
        self.method, self.max_order = state["method"], state["max_order"]
        self.is_optimal = state["is_optimal"]
        self._passes = [tuple(step) for step in state["passes"]]
        # Format 1 has neither of these, and all its searches were under the uniform prior.
        self.prior = state.get("prior", "uniform" if self.method else None)
        self._column_counts = state.get("column_counts")
        return self
