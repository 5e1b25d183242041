"""Finding the best model, or fitting a given one."""

import math
import warnings
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitlore import _core
from bitlore._base.arguments import check_choice, number, optional_count
from bitlore._base.errors import InputError, InputWarning
from bitlore._base.running import ProgressOption, running
from bitlore.basis import PRIORS, Basis, ModularBasis, best_basis
from bitlore.data.converting import Table, as_dataset
from bitlore.data.dataset import Dataset
from bitlore.data.variables import Variable, Variables
from bitlore.mcm import coding
from bitlore.mcm.component import table_of
from bitlore.mcm.frames import kind_of
from bitlore.mcm.model import MCM, MOST_IN_BASIS, counted_basis
from bitlore.mcm.weights import Weights, weighted_rows, whole

METHODS = ("auto", "exact", "greedy")
BASES = ("auto", "original", "best")
MISSING = ("ignore", "state")
# Survey weights are trimmed to this many rows for a second search.
_MOST_PER_RESPONDENT = 2

# Set in the threads that search a table again, whose remarks were made by the first search.
is_repeat = ContextVar("is_repeat", default=False)

Components: TypeAlias = Iterable[Iterable[Variable]]


def best_mcm(
    X: Table,
    basis: str | Basis = "auto",
    method: str = "auto",
    n_states: int | None = None,
    *,
    prior: str = "sparse",
    weights: Weights = None,
    survey_weights: Weights = None,
    n_rows: float | None = None,
    missing: str = "ignore",
    initial: MCM | Components | None = None,
    effort: float = 1,
    n_threads: int | None = None,
    progress: ProgressOption = None,
) -> MCM:
    """Find the groups of columns that depend on each other, as a Minimally Complex Model.

    Args:
        X: A `Dataset`, an array, nested lists, a pandas, polars or Arrow table, or a sparse
            matrix. Cells may be numbers, truth values or words, and may be missing.
        basis: The variables that the components are made of: the "original" columns, the "best"
            basis, or a `Basis`. "auto" takes the better of the first two, and with method "auto"
            goes on to improve basis and partition together. It keeps the columns of a table that
            has gaps, more than two states in a column, or over 1,024 columns.
        method: "exact" weighs every partition of up to 20 variables, and "greedy" merges components
            while that gains. "auto" is exact where it can be, and otherwise follows greedy merging
            with moves, splits and merges.
        n_states: By default each column has the states that it shows. A number up to 255 gives
            every column that many.
        prior: "sparse" charges for each component and each long operator, so that chance alone
            seldom gives a group. "uniform" maximises the evidence alone, as the paper does.
        weights: How many rows each row counts as, or the name of the column that says so.
        survey_weights: The same for sampling weights, whose scale does not matter. They are scaled
            to add up to Kish's effective number of rows.
        n_rows: Analyse as if there were this many rows, in the same proportions.
        missing: "ignore" sums each gap out. "state" makes it one more state of its column.
        initial: A model, or groups of columns, to start the search from.
        effort: The work that method "auto" spends on getting past its first local optimum.
        n_threads: As for `best_basis`, like `progress`.

    Raises:
        InputError: If the data or an argument is not valid.
        LimitError: If there are too many columns for the method or the basis.
    """
    check_choice("method", method, METHODS)
    if not 0 <= (effort := number("effort", effort)) < math.inf:
        raise InputError(f"effort must be a finite number from 0 up, not {effort}")
    may_change = basis == "auto"
    rows = weighted_rows(as_dataset(X).parsed(), weights, survey_weights, n_rows)
    is_in_basis = isinstance(initial, MCM) and initial._linear is not None
    if may_change and isinstance(initial, MCM) and is_in_basis and rows[0].codes.min() >= 0:
        basis = initial.basis
    job = _Job.of(*rows, basis, n_states, prior, missing, n_threads, progress)
    start = None if initial is None else job.start(initial)
    search, kind = (method, effort, may_change), kind_of(X)
    model = job.run(start, search, kind)
    is_survey = survey_weights is not None and n_rows is None and prior == "sparse"
    # One heavy row passes for several rows that agree, while trimming it biases the sample. Either
    # tends to add false structure, so the simpler result is the safer.
    if is_survey and model.groups and (trimmed := job.trimmed()):
        other = trimmed.run(start, search, kind)
        model = job.refit(other) if other.log_prior > model.log_prior + 1e-9 else model
    return _remarked(model)


def fit_mcm(
    X: Table,
    components: Components,
    basis: str | Basis = "original",
    n_states: int | None = None,
    *,
    prior: str = "uniform",
    weights: Weights = None,
    survey_weights: Weights = None,
    n_rows: float | None = None,
    missing: str = "ignore",
    n_threads: int | None = None,
) -> MCM:
    """Fit the model with these components. The other arguments are as for `best_mcm`.

    Components of indices must hold each variable of the basis once. Components of names may leave
    columns out, and each of those stands alone.
    """
    if basis == "auto":
        raise InputError("given components need a given basis: 'original', 'best' or a Basis")
    rows = weighted_rows(as_dataset(X).parsed(), weights, survey_weights, n_rows)
    job = _Job.of(*rows, basis, n_states, prior, missing, n_threads, False)
    return _remarked(job.run(job.partition(components, may_leave_out=False), None, kind_of(X)))


def _remarked(model: MCM) -> MCM:
    for note in () if is_repeat.get() else model.notes:
        warnings.warn(note, InputWarning, stacklevel=3)
    return model


@dataclass
class _Job:
    """A table as the core takes it, and the options that both calls share."""

    variables: Variables
    cells: coding.Cells
    weights: NDArray[np.float64] | None
    n_given: int
    basis: Basis | None
    # Whether the basis has the counts of these very rows.
    is_counted: bool
    prior: str
    n_threads: int | None
    progress: ProgressOption

    @classmethod
    def of(
        cls,
        data: Dataset,
        weights: NDArray[np.float64] | None,
        basis: str | Basis,
        n_states: int | None,
        prior: str,
        missing: str,
        n_threads: int | None,
        progress: ProgressOption,
    ) -> "_Job":
        if not isinstance(basis, Basis):
            check_choice("basis", basis, BASES)
        check_choice("prior", prior, PRIORS)
        check_choice("missing", missing, MISSING)
        n_states = optional_count("n_states", n_states)
        if n_states is not None and not 2 <= n_states <= coding.MOST_STATES:
            raise InputError(f"n_states must be from 2 to {coding.MOST_STATES}, not {n_states}")
        if is_counted := basis == "best":
            options: dict[str, Any] = {"n_threads": n_threads, "progress": progress, "prior": prior}
            basis = best_basis(data, weights=whole(weights), n_states=n_states or 2, **options)
        elif isinstance(basis, ModularBasis):
            basis, is_counted = basis.rescore(data, whole(weights)), True
        given = basis if isinstance(basis, Basis) else None
        if given is not None:
            if n_states not in (None, given.n_states):
                raise InputError(f"the basis is for {given.n_states} states, not {n_states}")
            data, n_states = given._matched(data), given.n_states
        with running(n_threads) as runner:
            states = None if given is None else given.states
            variables, cells = coding.learn(data, n_states, states, missing == "state", runner)
        if given is not None:
            names = variables.names or given.names
            variables = Variables(variables.cardinalities, names, variables.states)
        return cls(
            variables, cells, weights, len(data), given, is_counted, prior, n_threads, progress
        )

    def partition(self, components: Components, *, may_leave_out: bool) -> list[list[int]]:
        """Components of names or indices, as indices."""
        names = coding.shown_names(self.variables)
        names = names if self.basis is None else self.basis._expressions(names, "")
        named = Variables(self.variables.cardinalities, names)
        if isinstance(components, str) or not isinstance(components, Iterable):
            raise InputError(f"expected a list of components, not {components!r}")
        listed = list(components)
        if any(isinstance(own, str) or not isinstance(own, Iterable) for own in listed):
            raise InputError("each component must list the indices or names of its variables")
        lists = list(map(list, listed))
        partition = list(map(named.indices, lists))
        if may_leave_out or all(isinstance(each, str) for own in lists for each in own):
            taken = {variable for own in partition for variable in own}
            partition += [[variable] for variable in range(len(named)) if variable not in taken]
        return partition

    def start(self, initial: MCM | Components) -> list[list[int]]:
        if not isinstance(initial, MCM):
            return self.partition(initial, may_leave_out=True)
        if len(initial.variables) != len(self.variables):
            raise InputError(
                f"the initial model has {len(initial.variables)} columns, but the data has "
                f"{len(self.variables)}"
            )
        if self.basis is not None:
            if initial.operators != self.basis.operators:
                raise InputError("the initial model has another basis")
            return list(map(list, initial.components))
        names = initial.variables.names, self.variables.names
        is_reordered = all(names) and names[0] != names[1]
        return self.partition(
            initial.named_groups if is_reordered else initial.groups, may_leave_out=True
        )

    def trimmed(self) -> "_Job | None":
        """The same job with its heaviest rows made lighter, if it has any."""
        if self.weights is None or self.weights.max() <= _MOST_PER_RESPONDENT:
            return None
        return replace(self, weights=np.minimum(self.weights, _MOST_PER_RESPONDENT))

    def refit(self, model: MCM) -> MCM:
        """A model's basis and components, fitted to these rows."""
        job = replace(self, basis=model.basis) if model._linear and not self.basis else self
        fitted = job.run(list(map(list, model.components)), None, model._kind)
        fitted.notes = model.notes
        return fitted

    def _fit(
        self,
        components: list[list[int]] | None,
        search: tuple[str, float, bool] | None,
        runner: _core.Runner,
    ) -> "_core.Model":
        sizes, is_sparse = self.variables.cardinalities, self.prior == "sparse"
        table = self.cells, sizes, self.weights
        if not isinstance(self.basis, ModularBasis):
            linear = None if self.basis is None else self.basis._linear
            return _core.fit_mcm(table, linear, components, search, is_sparse, runner)
        rewritten = self.basis._forms.transform(np.asarray(self.cells), runner), sizes, self.weights
        found = _core.fit_mcm(rewritten, None, components, search, is_sparse, runner)
        singles = [[column] for column in range(len(sizes))]
        alone = _core.fit_mcm(table, None, singles, None, is_sparse, runner)
        found["column_evidences"] = alone["column_evidences"]
        return found

    def run(
        self, components: list[list[int]] | None, search: tuple[str, float, bool] | None, kind: str
    ) -> MCM:
        variables, given = self.variables, self.basis
        with running(self.n_threads, self.progress) as runner:
            found = self._fit(components, search, runner)
        tables = [table_of(*parts[:3]) for parts in found["tables"]]
        total = float(self.n_given if self.weights is None else self.weights.sum())
        n_rows = round(total) if math.isclose(total, round(total), rel_tol=1e-12) else total
        basis = given if self.is_counted else None
        if basis is None and found["operators"]:
            basis = counted_basis(found["operators"], variables, tables)

        notes = coding.remarks(variables, self.n_given)
        is_binary = max(variables.cardinalities) <= 2
        if search and search[2] and is_binary and len(variables) > MOST_IN_BASIS:
            notes.append(
                f"{len(variables):,} columns are over the limit of {MOST_IN_BASIS:,} for a basis, "
                "so the search kept the original columns"
            )
        return MCM(
            variables,
            basis,
            tables,
            is_modelled=[is_modelled for *_, is_modelled in found["tables"]],
            scores=np.transpose(found["scores"]),
            column_evidences=np.array(found["column_evidences"]),
            n_rows=n_rows,
            prior=self.prior,
            is_optimal=found["is_optimal"],
            kind=kind,
            notes=notes,
        )
