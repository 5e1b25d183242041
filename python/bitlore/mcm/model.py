"""A fitted Minimally Complex Model."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from bitlore import _core
from bitlore._base.arguments import random_generator, whole_number
from bitlore._base.errors import InputError
from bitlore._base.memory import check_memory
from bitlore._base.running import running
from bitlore._saving import SavedValue, to_bytes
from bitlore.basis import Basis, ModularBasis
from bitlore.data.converting import Table, as_dataset, match_columns
from bitlore.data.dataset import Dataset
from bitlore.data.variables import Variables
from bitlore.graph import FactorGraph
from bitlore.mcm import coding, figures, frames
from bitlore.mcm.component import Component, table_of
from bitlore.mcm.dependence import Rows
from bitlore.mcm.graph import to_factor_graph
from bitlore.mcm.measures import Measures
from bitlore.mcm.summary import alone_line, group_lines
from bitlore.mcm.weights import Weights, weighted_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bitlore.plot import Where

MOST_IN_BASIS = 1024


class MCM(Measures, SavedValue):
    """Independent components of variables, each with a full table. `best_mcm` returns one.

    `groups` says which of the data's columns depend on each other. The model's own variables are
    its `operators`, each of which is one column or the parity of several.

    Attributes:
        variables: The columns' `names`, `states` and `cardinalities`.
        operators: For each of the model's variables, the columns that it is made of.
        components: Tuples of indices into the operators.
        tables: For each component, its `variables`, the `patterns` seen and their `counts`.
        is_modelled: For each component. If not, it is one variable with equally likely states.
        n_states: The most states that a column has.
        n_rows: The rows that it was fitted to, weights included.
        prior: "sparse" or "uniform".
        is_optimal: True only where proved over all partitions of this basis.
        notes: The remarks that fitting made on the input.
    """

    def __init__(
        self,
        variables: Variables,
        basis: Basis | None,
        tables: Sequence[Component],
        *,
        is_modelled: Sequence[bool],
        scores: NDArray[np.float64],
        column_evidences: NDArray[np.float64],
        n_rows: float,
        prior: str,
        is_optimal: bool,
        kind: str,
        notes: Sequence[str],
    ) -> None:
        self.variables, self._basis, self.tables = variables, basis, tuple(tables)
        self.is_modelled, self.notes = tuple(is_modelled), tuple(notes)
        self._scores, self._column_evidences = np.ascontiguousarray(scores), column_evidences
        self._scores.flags.writeable = False
        self.n_rows, self.prior, self.is_optimal, self._kind = n_rows, prior, is_optimal, kind
        self.components = tuple(table.variables for table in tables)
        self.n_states = max(variables.cardinalities)
        columns = tuple((column,) for column in range(len(variables)))
        self.operators = columns if basis is None else basis.operators
        # The core applies a binary basis itself. For a modular one, it sees only rewritten rows.
        self._modular = basis if isinstance(basis, ModularBasis) else None
        self._is_rewritten = self._modular is not None or self.operators != columns
        self._linear = basis._linear if basis and self._is_rewritten and not self._modular else None

    @cached_property
    def basis(self) -> Basis:
        """The operators as a `Basis`, which holds up to 1,024 columns."""
        return self._basis or counted_basis(self.operators, self.variables, self.tables)

    @cached_property
    def operator_names(self) -> tuple[str, ...]:
        """Each operator as the names of its columns, joined with ^."""
        return self._names if self._basis is None else self._basis.operator_names

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return coding.shown_names(self.variables)

    @cached_property
    def groups(self) -> tuple[tuple[int, ...], ...]:
        """The sets of two or more columns that tables or operators tie together."""
        read = [[at for each in own for at in self.operators[each]] for own in self.components]
        return tuple(map(tuple, _core.mcm_groups(read)))

    @property
    def named_groups(self) -> tuple[tuple[str, ...], ...]:
        """The groups by their columns' names. Without names, column 3 is "x3"."""
        return tuple(tuple(self._names[column] for column in group) for group in self.groups)

    @cached_property
    def _costs(self) -> NDArray[np.float64]:
        """What the prior charges for each component, with its operators."""
        n = len(self.variables)
        if self.prior == "uniform":
            return np.zeros(len(self.components))
        orders = list(map(len, self.operators))
        # Each further column of an operator also has one of q - 1 coefficients.
        of_coefficient = np.log(self.n_states - 1) if self._modular else 0
        of_operators = _core.choice_costs(n, orders) + of_coefficient * np.subtract(orders, 1)
        inside = [sum(of_operators[element] for element in own) for own in self.components]
        return np.add(_core.choice_costs(n, list(map(len, self.components))), inside)

    @property
    def log_prior(self) -> float:
        """Less what the structure costs. It is 0 for independent columns and the uniform prior."""
        return 0.0 - float(self._costs.sum())

    @cached_property
    def _group_of_columns(self) -> NDArray[np.intp]:
        """Each column's group, or for a column in none the number after the last."""
        numbers = np.full(len(self.variables), len(self.groups))
        for number, group in enumerate(self.groups):
            numbers[list(group)] = number
        return numbers

    @property
    def gains(self) -> NDArray[np.float64]:
        """For each group, its log evidence plus log prior, over that of its columns each alone."""
        owners, n_bins = self._group_of_columns, len(self.groups) + 1
        firsts = [self.operators[own[0]][0] for own in self.components]
        joint = np.bincount(owners[firsts], self.log_evidences - self._costs, n_bins)
        return np.asarray(joint - np.bincount(owners, self._column_evidences, n_bins))[:-1]

    def summary(self) -> str:
        """A table of the groups with their gains, the strongest first, and the model's totals."""
        return self._summary({})

    def _summary(self, more: dict[str, list[str]]) -> str:
        owners = self._group_of_columns
        parities: list[list[str]] = [[] for _ in self.groups]
        for operator, name in zip(self.operators, self.operator_names, strict=True):
            if len(operator) > 1:
                parities[owners[operator[0]]].append(name)
        lines = [*group_lines(self.named_groups, self.gains.tolist(), parities, more), ""]
        alone = [self._names[column] for column in np.flatnonzero(owners == len(self.groups))]
        lines += [alone_line(alone)] if alone and self.groups else []
        proof = "optimal in this basis" if self.is_optimal else "not proved optimal"
        totals = (
            f"{self.n_rows:,.0f} rows, {len(self.variables):,} columns; the partition is {proof}",
            f"Log evidence {self.log_evidence:,.3f}, log prior {self.log_prior:,.3f} "
            f"({self.prior}), gain over independent columns {self.gains.sum():,.1f} nats",
        )
        return "\n".join([*lines, *totals])

    def log_prob(self, X: Table, *, n_threads: int | None = None) -> NDArray[np.float64]:
        """Each row's log-probability, with its gaps summed out.

        A pattern that was seen k times in N rows has (k + 1/2) / (N + K/2).
        """
        data = self._matched(X)[0]
        with running(n_threads) as runner:
            cells = self._cells(data, runner)
            return _core.mcm_log_probs(self._fitted, cells, runner)

    def impute(self, X: Table, *, n_threads: int | None = None) -> Table:
        """A copy of the table, with each gap in its likeliest state given the rest of its row."""
        data, whole, columns = self._matched(X)
        fillings: frames.Fillings = {}
        with running(n_threads) as runner:
            cells = self._cells(data, runner)
            if isinstance(cells, np.ndarray):
                filled = _core.mcm_impute(self._fitted, cells, runner).reshape(cells.shape)
                for column in np.flatnonzero(cells.max(0) == coding.GAP).tolist():
                    rows = np.flatnonzero(cells[:, column] == coding.GAP)
                    states = self.variables.states_of(column)
                    fillings[columns[column]] = rows, [states[at] for at in filled[rows, column]]
        return frames.filled_copy(X, whole, fillings)

    def sample(self, n: int, seed: "int | np.random.Generator | None" = None) -> Table:
        """Independent rows in the data's own values: a frame if it was one, or else an array."""
        n, rng = whole_number("n", n), random_generator(seed)
        # The states by variable and by column, and the draws' indices.
        check_memory(n * (2 * len(self.variables) + 16), f"{n} rows", "draw them in parts")
        return frames.new_table(self._draw(n, rng), self.variables, self._kind)

    def _draw(self, n: int, rng: "np.random.Generator") -> NDArray[Any]:
        dtype = np.uint8 if self.n_states <= coding.MOST_STATES else np.int32
        by_variable = np.zeros((len(self.variables), n), dtype)
        for table in self._effective_tables:
            sizes = [self.variables.cardinalities[self.operators[at][0]] for at in table.variables]
            states = np.empty((len(sizes), n), dtype)
            if len(table.counts):
                counts = rng.multinomial(n, table.counts / table.counts.sum())
                states[:] = table.patterns.T.take(
                    rng.permutation(np.repeat(np.arange(len(counts)), counts)), axis=1
                )
            free = np.flatnonzero(rng.random(n) >= table.seen_share(sizes))
            states[:, free] = rng.integers(np.c_[sizes], size=(len(sizes), len(free)))
            by_variable[list(table.variables)] = states
        if not self._is_rewritten or not n:
            return np.ascontiguousarray(by_variable.T)
        return self.basis.inverse.transform(by_variable.T)

    def to_factor_graph(self) -> FactorGraph:
        """The same distribution as a graph, whose first variables are the data's columns."""
        forms = None if self._modular is None else self._modular.coefficients
        return to_factor_graph(self.variables, self.operators, forms, self._effective_tables)

    def plot(
        self,
        X: Table | None = None,
        shape: tuple[int, int] | None = None,
        *,
        weights: Weights = None,
        survey_weights: Weights = None,
        ax: "Where" = None,
    ) -> "Figure":
        """Draw the groups over the columns' mutual information: in `X`, or else in the model.

        If the rows are images of a `shape`, draw the components on that grid instead.
        """
        from bitlore.plot import plot_components

        if shape is not None:
            title = f"{len(self.components)} components, log evidence {self.log_evidence:,.1f}"
            return plot_components(self.components, self.operators, shape, title, ax=ax)
        rows = None if X is None else self._rows(X, weights, survey_weights)
        return figures.plot_information(self._outline, rows, ax)

    def plot_fit(
        self,
        X: Table,
        *,
        weights: Weights = None,
        survey_weights: Weights = None,
        ax: "Where" = None,
    ) -> "Figure":
        """Draw the model against `X`: each pair's dependence, and P(K) of the K ones in a row."""
        return figures.plot_fit(self._outline, self._rows(X, weights, survey_weights), ax)

    @property
    def _outline(self) -> figures.Outline:
        sizes = self.variables.cardinalities
        return figures.Outline(self._names, sizes, self.groups, self.gains, self._draw)

    @property
    def _effective_tables(self) -> list[Component]:
        """The tables, without the counts of those that are not modelled."""
        return [
            table
            if is_modelled
            else Component(table.variables, table.patterns[:0], table.counts[:0])
            for table, is_modelled in zip(self.tables, self.is_modelled, strict=True)
        ]

    @cached_property
    def _fitted(self) -> "_core._McmFitted":
        tables = [
            (own, patterns.ravel(), counts.astype(np.float64), is_modelled)
            for (own, patterns, counts), is_modelled in zip(
                self.tables, self.is_modelled, strict=True
            )
        ]
        return tables, self._linear, self.variables.cardinalities

    def _matched(self, X: Table) -> tuple[Dataset, Dataset, list[int]]:
        """The model's columns of a table, the whole table, and where it has those columns."""
        whole = as_dataset(X).parsed()
        other_width = "the model has {wanted} columns, but the data has {found}"
        columns = match_columns(whole, self.variables.names, len(self.variables), other_width)
        is_same = columns == list(range(whole.shape[1]))
        return whole if is_same else whole.take_columns(columns), whole, columns

    def _cells(self, data: Dataset, runner: _core.Runner) -> coding.Cells:
        if self._modular is None:
            return coding.encode(data, self.variables, runner)
        cells = coding.as_bytes(data, self.variables)
        if cells.max() == coding.GAP:
            raise InputError("a model in a modular basis takes no gaps; use basis='original'")
        return self._modular._forms.transform(cells, runner)

    def _rows(self, X: Table, weights: Weights, survey_weights: Weights) -> Rows:
        data = as_dataset(X).parsed()
        data, counts = weighted_rows(data, weights, survey_weights, None)
        codes = coding.as_bytes(self._matched(data)[0], self.variables)
        return Rows(codes, self._outline.sizes, np.ones(len(data)) if counts is None else counts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MCM) and to_bytes(self) == to_bytes(other)

    def __repr__(self) -> str:
        largest = f" of up to {max(map(len, self.groups))}" if self.groups else ""
        return (
            f"<MCM of {len(self.variables)} columns, with {len(self.groups)} "
            f"group{'s' * (len(self.groups) != 1)}{largest}, "
            f"log evidence {self.log_evidence:.3f}{', optimal' * self.is_optimal}>"
        )

    def _state(self) -> dict[str, Any]:
        # One array for all tables, since a wide model has thousands.
        return {
            "variables": self.variables._state(),
            "basis": self._basis,
            "components": self.components,
            "n_patterns": [len(table.counts) for table in self.tables],
            "patterns": np.concatenate([table.patterns.ravel() for table in self.tables]),
            "counts": np.concatenate([table.counts for table in self.tables]),
            "is_modelled": self.is_modelled,
            "scores": self._scores,
            "column_evidences": self._column_evidences,
            "kind": self._kind,
        } | {key: getattr(self, key) for key in ("n_rows", "prior", "is_optimal", "notes")}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        state = dict(state) if "variables" in state else _from_format_1(state)
        if state["kind"] not in frames.KINDS:
            raise ValueError("it names an unknown kind of table")
        components, lengths = state.pop("components"), state.pop("n_patterns")
        n_cells = np.multiply(lengths, list(map(len, components)))
        patterns = np.split(state.pop("patterns"), np.cumsum(n_cells)[:-1])
        counts = np.split(state.pop("counts"), np.cumsum(lengths)[:-1])
        tables = [
            table_of(own, cells, rows)
            for own, cells, rows in zip(components, patterns, counts, strict=True)
        ]
        return cls(Variables(**state.pop("variables")), state.pop("basis"), tables, **state)


def counted_basis(
    operators: Sequence[Sequence[int]], columns: Variables, tables: Sequence[Component]
) -> Basis:
    """A model's operators, with their counts if the tables hold whole rows of bits."""
    is_plain = columns.states is None or coding.is_plain_binary(columns)
    is_binary = max(columns.cardinalities) <= 2
    # A column that never varies has no second value to give back.
    states = [own * 2 if is_binary and len(own) == 1 else own for own in columns.states or ()]
    totals = {int(table.counts.sum()) if table.counts.dtype.kind == "u" else 0 for table in tables}
    counts, n_rows = None, 0
    if is_binary and len(totals) == 1 and (n_rows := totals.pop()):
        counts = np.zeros(len(operators), np.int64)
        for table in tables:
            counts[list(table.variables)] = table.counts @ table.patterns
    states = None if is_plain else states  # type: ignore[assignment]
    return Basis(operators, names=columns.names, states=states, counts=counts, n_rows=n_rows)


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    basis, n_states, tables = state["basis"], state["n_states"], state["tables"]
    components, patterns, counts = zip(*tables, strict=True)
    scores = [_core.score_component(rows, [n_states] * len(own)) for own, _, rows in tables]
    # Only a column that is an operator by itself has left its counts.
    alone = np.full(len(basis), np.nan)
    for own, cells, rows in tables:
        for element, states in zip(own, cells.T, strict=True):
            if len(operator := basis.operators[element]) == 1:
                margin = np.bincount(states, rows.astype(np.float64)).tolist()
                alone[operator[0]] = _core.score_component(margin, [n_states])[0]
    return {
        "variables": Variables([n_states] * len(basis), basis.names, basis.states)._state(),
        "basis": basis,
        "components": components,
        "n_patterns": list(map(len, counts)),
        "patterns": np.concatenate([cells.ravel() for cells in patterns]),
        "counts": np.concatenate(counts),
        "is_modelled": [True] * len(tables),
        "scores": np.transpose(scores),
        "column_evidences": alone,
        "kind": "array",
        "n_rows": int(counts[0].sum()),
        "prior": "uniform",
        "is_optimal": state["is_optimal"],
        "notes": (),
    }
