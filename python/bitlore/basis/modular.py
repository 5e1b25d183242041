"""A basis for columns that share a prime number of states."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitlore import _core
from bitlore._base.arguments import positive_count
from bitlore._base.errors import InputError
from bitlore._base.running import running
from bitlore.basis.model import Basis, Operators
from bitlore.data.converting import Table
from bitlore.data.dataset import Dataset
from bitlore.data.encoding import Coding, as_states, decode, fitting_rows, learn_states


class ModularBasis(Basis):
    """n independent linear forms on n variables that share a prime number of states.

    Operator i is the sum of the columns times `coefficients[i]`, modulo `n_states`. `best_basis`
    returns one for more than two states. Its `counts` have a row for each operator and a column for
    each value, and it keeps no `passes`.
    """

    def __init__(
        self,
        coefficients: ArrayLike,
        n_states: int,
        *,
        names: Iterable[str] | None = None,
        states: Iterable[Iterable[Any]] | None = None,
    ) -> None:
        self.n_states = positive_count("n_states", n_states)
        _core.check_basis_states(self.n_states)
        try:
            forms = np.mod(np.asarray(coefficients), np.uint8(self.n_states)).tolist()
            self._forms = _core.ModularBasis(forms, self.n_states)
        except InputError:
            raise
        except (TypeError, ValueError):
            raise InputError("coefficients must be a square matrix of whole numbers") from None
        self.operators = tuple(tuple(np.flatnonzero(form).tolist()) for form in self._forms.forms)
        self._counts, self.n_rows = None, 0
        self._name_columns(names, states)

    @property
    def coefficients(self) -> NDArray[np.int64]:
        """Operators by columns. A search scales each operator so that it starts with 1."""
        return self._forms.forms.astype(np.int64)

    @property
    def bias(self) -> NDArray[np.float64]:
        """For each operator, the share of rows that would have to change to make it fair."""
        excess = np.maximum(self.counts / self.n_rows - 1 / self.n_states, 0)
        return np.asarray(excess.sum(axis=1))

    @property
    def log_likelihoods(self) -> NDArray[np.float64]:
        """Each operator's share of `log_likelihood_per_row`."""
        p = self.counts / self.n_rows
        return np.asarray((p * np.log(np.where(p > 0, p, 1))).sum(axis=1))

    @cached_property
    def inverse(self) -> ModularBasis:
        """The basis that undoes this one: its operator j gives column j from these operators."""
        return ModularBasis(self._forms.inverse_forms, self.n_states)

    def coordinates(self, operators: Sequence[Sequence[int]]) -> Operators:
        """Write each of these rows of coefficients as coefficients of this basis's operators."""
        given = np.asarray(operators)
        if given.dtype.kind not in "iu" or given.shape[1:] != (len(self),):
            raise InputError(f"each operator must be {len(self)} whole coefficients")
        own = (given % np.uint8(self.n_states)).astype(np.int64) @ self.inverse.coefficients
        return tuple(map(tuple, (own % self.n_states).tolist()))

    def transform(self, X: Table, *, n_threads: int | None = None) -> NDArray[np.uint8]:
        """Rewrite rows in this basis, as numbers below `n_states`: column i is operator i."""
        cells, _ = self._cells(self._matched(X), may_learn=self._counts is None)
        with running(n_threads) as runner:
            return self._forms.transform(cells, runner)

    def inverse_transform(self, Z: Table, *, n_threads: int | None = None) -> NDArray[Any]:
        """Undo `transform`. If the columns had `states`, those come back."""
        cells, _ = self.inverse._cells(self.inverse._matched(Z), may_learn=False)
        return decode(self.inverse.transform(cells, n_threads=n_threads), self.states)

    def rescore(self, X: Table, weights: ArrayLike | None = None) -> ModularBasis:
        """The same operators in the same order, with their counts on other data."""
        data = self._matched(fitting_rows(X, weights))
        cells, states = self._cells(data, may_learn=True)
        names = self.names or data.names
        basis = ModularBasis(self.coefficients, self.n_states, names=names, states=states)
        with running(None) as runner:
            basis._set_counts(*self._forms.count(cells, data.weights, runner))
        return basis

    def _cells(self, data: Dataset, *, may_learn: bool) -> tuple[NDArray[np.uint8], Coding]:
        if may_learn and self.states is None:
            return learn_states(data, self.n_states)
        return as_states(data, self.states, self.n_states), self.states

    def _set_counts(self, counts: list[list[int]], column_counts: list[list[int]]) -> None:
        self._counts = np.array(counts, np.int64).reshape(len(self), self.n_states)
        self._counts.flags.writeable = False
        self._column_counts, self.n_rows = column_counts, sum(counts[0])

    def _are_significant(self, column_counts: Sequence[Any]) -> list[bool]:
        return self._forms.are_significant(self.counts.tolist(), column_counts)

    def _expressions(self, names: Sequence[str], gap: str) -> tuple[str, ...]:
        return tuple(
            f"{gap}+{gap}".join(f"{form[j]}*" * (form[j] > 1) + names[j] for j in operator)
            for form, operator in zip(self.coefficients.tolist(), self.operators, strict=True)
        )

    @property
    def _linear(self) -> NoReturn:  # type: ignore[override]
        raise InputError("this takes only a binary basis; pass basis.transform(X) as the data")

    def _state(self) -> dict[str, Any]:
        own = {"coefficients": self.coefficients.tolist(), "n_states": self.n_states}
        return super()._state() | own

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        basis = cls(**{key: state[key] for key in ("coefficients", "n_states", "names", "states")})
        if state["counts"] is not None:
            basis._set_counts(state["counts"], state["column_counts"])
        return basis._with_search(state)
