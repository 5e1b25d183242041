"""Searching for the best basis."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bitlore import _core
from bitlore._base.arguments import (
    DEFAULT_MAX_HOURS,
    check_choice,
    optional_count,
    positive_count,
    positive_number,
    stream_seed,
)
from bitlore._base.errors import InputError
from bitlore._base.running import ProgressOption, running
from bitlore.basis.model import Basis
from bitlore.basis.modular import ModularBasis
from bitlore.data.converting import Table
from bitlore.data.encoding import fitting_rows, learn_bits, learn_states, packed

if TYPE_CHECKING:
    from concurrent.futures import Executor

METHODS = ("auto", "exhaustive", "fixed", "varying", "thorough")
PRIORS = ("uniform", "sparse")
DEFAULT_ORDER = 3


def best_basis(
    X: Table,
    method: str = "auto",
    max_order: int | None = None,
    weights: ArrayLike | None = None,
    *,
    prior: str = "uniform",
    n_states: int = 2,
    effort: float = 1.0,
    seed: "int | np.random.Generator | None" = None,
    max_hours: float = DEFAULT_MAX_HOURS,
    executor: "Executor | None" = None,
    n_shards: int = 16,
    n_threads: int | None = None,
    progress: ProgressOption = None,
) -> Basis:
    """Find the basis of parity operators whose independent model fits the data best.

    Args:
        X: Up to 1,024 columns of two values each, such as 0 and 1 or no and yes: a `Dataset`, an
            array, nested lists, a pandas, polars or Arrow table, or a sparse matrix.
        method: "exhaustive" weighs every operator, and "fixed" those of up to `max_order` columns.
            "varying" repeats a fixed search in the basis found, until the basis stays. "auto" is
            exhaustive up to 26 variables, and above that pools varying searches at order 3 and at
            `max_order`. "thorough" pools those at orders 3 and 4, and then reaches past them. If
            Ctrl-C stops it, the `KeyboardInterrupt` has the best so far as its attribute `basis`.
        max_order: By default 3, or for "auto" 4 if that takes only seconds.
        weights: How many times each row counts, in whole numbers.
        prior: "uniform" maximises the likelihood, which joins columns even in pure noise. "sparse"
            charges each operator for its length, so it joins only those that the data pays for.
        n_states: For columns that share more than two values, their number, which must be prime.
            The result is then a `ModularBasis`, whose operators are sums modulo that number.
        effort: The work of a thorough search past order 4: 1 is that of about 28 passes.
        seed: Makes a thorough search repeatable. The others always are.
        max_hours: Refuse a search that is estimated at more hours than this on one core.
        executor: Where to run the passes of order 3 and more, each split into `n_shards` tasks.
        n_threads: By default, all cores. The result does not depend on it.
        progress: Whether to show a bar once the call has run for a second; by default, on a
            terminal or in a notebook. A function gets the stage and the share of it that is done.

    Raises:
        InputError: If the data or an argument is not valid.
        LimitError: If there are too many columns, or the search would take too long.
    """
    check_choice("method", method, METHODS)
    check_choice("prior", prior, PRIORS)
    max_order = optional_count("max_order", max_order)
    max_hours = positive_number("max_hours", max_hours)
    if method in ("exhaustive", "thorough") and max_order is not None:
        raise InputError(f"method={method!r} takes no max_order; use method='fixed' to set one")
    if (effort := positive_number("effort", effort)) != 1 and method != "thorough":
        raise InputError("only method='thorough' takes an effort")
    thorough = (effort, stream_seed(seed)) if method == "thorough" else None
    if method in ("fixed", "varying"):
        max_order = max_order or DEFAULT_ORDER
    _core.check_basis_states(n_states := positive_count("n_states", n_states))
    search = (method, max_order, thorough, prior == "sparse")
    data = fitting_rows(X, weights)
    _core.check_basis_width(data.shape[1])
    if n_states > 2:
        if executor is not None:
            raise InputError("only a search on binary data takes an executor")
        cells, states = learn_states(data, n_states)
        with running(n_threads, progress) as runner:
            best = _core.best_modular_basis(
                cells, n_states, data.weights, search, max_hours, runner
            )
        given = {"n_states": n_states, "names": data.names, "states": states, "prior": prior}
        return ModularBasis._from_state(best | given | {"passes": []})

    with running(n_threads, progress) as runner, ExitStack() as stack:
        unpacked, states = learn_bits(data, runner)
        bits, counts = packed(unpacked, runner), data.weights
        shards = None
        if executor is not None:
            # Imported here, since few calls need concurrent.futures.
            from bitlore._base.executors import Tasks
            from bitlore.basis.shards import Shards

            count = positive_count("n_shards", n_shards)
            rows = (bits.words(), bits.shape[1], counts)
            tasks = stack.enter_context(Tasks[list[list[int]]](executor, rows))
            shards = Shards(tasks, count, n_threads), count
        found = _core.best_basis(bits, counts, search, max_hours, shards, runner)

    basis = Basis(**found["scores"], names=data.names, states=states)
    basis._column_counts = found["column_counts"]
    basis.method, basis.max_order, basis.prior = found["method"], found["max_order"], prior
    basis.is_optimal, basis._passes = found["is_optimal"], found["passes"]
    if (error := found["error"]) is not None:
        error.basis = basis  # type: ignore[attr-defined]
        raise error
    return basis
