"""Finding the best model, or fitting a given one."""

from collections.abc import Iterable
from operator import index

from bitlore import _core
from bitlore._base.arguments import check_choice, positive_count
from bitlore._base.errors import InputError
from bitlore._base.running import ProgressOption, running
from bitlore.basis import Basis, best_basis
from bitlore.data.converting import Table
from bitlore.data.encoding import fitting_rows, learn_bits, learn_states, packed
from bitlore.mcm.component import Component
from bitlore.mcm.model import MCM

METHODS = ("auto", "exact", "greedy")
BASES = ("auto", "original", "best")
_MOST_STATES = 255


def best_mcm(
    X: Table,
    basis: str | Basis = "auto",
    method: str = "auto",
    n_states: int = 2,
    *,
    n_threads: int | None = None,
    progress: ProgressOption = None,
) -> MCM:
    """Find the Minimally Complex Model with the largest evidence.

    Args:
        X: Binary rows as for `best_basis`, or rows with `n_states` values in each column.
        basis: The variables that the components are made of: the "original" columns, the "best"
            basis, or a `Basis`. "auto" takes the better of the first two, and with method "auto"
            goes on to improve basis and partition together. Categories keep their columns.
        method: "exact" weighs every partition of up to 20 variables, and "greedy" merges components
            while that gains. "auto" is exact where it can be, and otherwise follows greedy merging
            with moves, splits and merges.
        n_states: The states of each column, up to 255.
        n_threads: As for `best_basis`, like `progress`.

    Raises:
        InputError: If the data or an argument is not valid.
        LimitError: If there are too many columns for the method.
    """
    check_choice("method", method, METHODS)
    return _fit(X, basis, method, n_states, n_threads, progress)


def fit_mcm(
    X: Table,
    components: Iterable[Iterable[int]],
    basis: str | Basis = "original",
    n_states: int = 2,
    *,
    n_threads: int | None = None,
) -> MCM:
    """Fit the model with these components, which must hold each variable of the basis once."""
    try:
        partition = [[index(variable) for variable in component] for component in components]
    except TypeError:
        raise InputError("each component must list the indices of its variables") from None
    if any(not 0 <= variable < 2**31 for component in partition for variable in component):
        raise InputError("the components' variables count from 0 up to the number of columns")
    if basis == "auto":
        raise InputError("given components need a given basis: 'original', 'best' or a Basis")
    return _fit(X, basis, partition, n_states, n_threads, False)


def _fit(
    X: Table,
    basis: str | Basis,
    choice: str | list[list[int]],
    n_states: int,
    n_threads: int | None,
    progress: ProgressOption,
) -> MCM:
    if not isinstance(basis, Basis):
        check_choice("basis", basis, BASES)
    if not 2 <= (n_states := positive_count("n_states", n_states)) <= _MOST_STATES:
        raise InputError(f"n_states must be from 2 to {_MOST_STATES}, not {n_states}")
    if n_states > 2 and basis not in ("auto", "original"):
        raise InputError("only binary data has other bases; use basis='original'")
    data, searched = fitting_rows(X), None
    if basis == "best":
        basis = searched = best_basis(data, n_threads=n_threads, progress=progress)
    source: _core._McmSource
    with running(n_threads, progress) as runner:
        if isinstance(basis, Basis):
            data = basis._matched(data)
            bits, states = basis._pack(data, runner, may_learn=True)
            source = (bits, basis._linear)
        elif n_states == 2:
            _core.check_basis_width(data.shape[1])
            rows, states = learn_bits(data, runner)
            source = (packed(rows, runner), basis == "auto")
        else:
            cells, states = learn_states(data, n_states)
            source = (cells, n_states)
        found = _core.fit_mcm(source, choice, runner)

    tables = [
        Component(tuple(own), cells.reshape(-1, len(own)), counts)
        for own, cells, counts in found["tables"]
    ]
    odd_rows = {
        variable: int(count)
        for table in tables
        for variable, count in zip(table.variables, table.counts @ table.patterns, strict=True)
    }
    n = len(odd_rows)
    own_basis = searched or Basis(
        found["operators"] or [[column] for column in range(n)],
        names=data.names or getattr(basis, "names", None),
        states=states,
        counts=[odd_rows[variable] for variable in range(n)] if n_states == 2 else None,
        n_rows=int(tables[0].counts.sum()) if n_states == 2 else 0,
    )
    return MCM(own_basis, tables, n_states, found["is_optimal"])
