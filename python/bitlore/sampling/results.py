"""What `sample` returns."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from bitlore import _core
from bitlore._base.running import running
from bitlore._saving import SavedValue
from bitlore.data.variables import Variable, Variables
from bitlore.infer.results import Floats, Marginals
from bitlore.sampling.mixing import Diagnosis, mixing_warnings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bitlore.plot import Where

# Counting states copies the draws, this many cells at a time.
_CELLS_AT_ONCE = 1 << 20
_PLOTTED, _MOST_PLOTTED = 5, 12


class Samples(SavedValue):
    """Draws from some chains, with their diagnostics.

    Attributes:
        draws: States, by chain, draw and variable.
        log_probs: The target's unnormalised log-probability, by chain and draw.
        variables: Their cardinalities, and any names.
    """

    def __init__(
        self,
        variables: Variables,
        draws: NDArray[np.int32],
        log_probs: Floats,
        moves: Iterable[tuple[str, int, int]],
        log_partitions: Iterable[float],
    ) -> None:
        self.variables = variables
        self.draws = draws
        self.log_probs = log_probs
        self._moves = sorted(moves, key=lambda move: -move[1])
        self._log_partitions = list(log_partitions)
        self._diagnosis: Diagnosis | None = None

    @classmethod
    def _of(cls, variables: Variables, chains: int, drawn: _core.Drawn) -> Self:
        draws = drawn["states"].view(np.int32).reshape(chains, -1, len(variables))
        log_probs = drawn["log_probs"].reshape(chains, -1)
        return cls(variables, draws, log_probs, drawn["moves"], drawn["log_partitions"])

    @property
    def is_exact(self) -> bool:
        """Whether the draws are independent, as the target could be listed or eliminated whole."""
        return self._moves[0][0] == "exact"

    @property
    def n_moves(self) -> int:
        """The moves that all chains made after warm-up."""
        return sum(tried for _, tried, _ in self._moves)

    @property
    def moves(self) -> dict[str, float]:
        """Each kind of move's share of them."""
        return {name: tried / self.n_moves for name, tried, _ in self._moves}

    @property
    def acceptance(self) -> dict[str, float]:
        """For each kind of move, the share of its attempts that changed the state."""
        return {name: changed / max(tried, 1) for name, tried, changed in self._moves}

    @property
    def log_partition(self) -> float | None:
        """The log of the target's total mass, or None if the run gives no estimate of it."""
        if self.is_exact:
            return self._log_partitions[0]
        if not self._log_partitions or self.warnings:
            return None
        return float(np.mean(self._log_partitions))

    @property
    def log_partition_error(self) -> float | None:
        """Its standard error, from the spread between chains. None also for a single chain."""
        if self.is_exact:
            return 0.0
        if self.log_partition is None or len(self._log_partitions) < 2:
            return None
        return float(np.std(self._log_partitions, ddof=1) / len(self._log_partitions) ** 0.5)

    @property
    def ess(self) -> Floats:
        """For each variable, the least effective sample size among the indicators of its states."""
        return self._diagnose().ess[: self.draws.shape[2]]

    @property
    def r_hat(self) -> Floats:
        """For each variable, the largest split R-hat among the indicators of its states."""
        return self._diagnose().r_hat[: self.draws.shape[2]]

    @cached_property
    def warnings(self) -> list[str]:
        """The reasons not to trust these draws."""
        return (
            [] if self.is_exact else mixing_warnings(self.draws, self.variables, self._diagnose())
        )

    def marginals(self) -> Marginals:
        """The share of all draws in each state of each variable, by index or by name."""
        ends = np.cumsum(self.variables.cardinalities)
        rows, counts = self.draws.reshape(-1, len(ends)), np.zeros(ends[-1])
        step = max(_CELLS_AT_ONCE, int(ends[-1])) // len(ends)
        for first in range(0, len(rows), step):
            slots = rows[first : first + step] + (ends - self.variables.cardinalities)
            counts += np.bincount(slots.ravel(), minlength=len(counts))
        return Marginals(self.variables, counts / len(rows), self.log_partition)

    def to_arviz(self) -> Any:
        """The draws as `x` in the posterior, and `lp` among the statistics. This needs ArviZ."""
        import arviz

        names = self.variables.names or range(len(self.variables))
        groups = {"posterior": {"x": self.draws}, "sample_stats": {"lp": self.log_probs}}
        # xarray keeps the name "variable" for itself.
        labels = {"coords": {"model_variable": list(names)}, "dims": {"x": ["model_variable"]}}
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(**groups, **labels)
        return arviz.from_dict(groups, sample_dims=["chain", "draw"], **labels)

    def plot(self, variables: Iterable[Variable] | None = None, *, ax: Where = None) -> Figure:
        """Draw the traces and each chain's marginals, for the 5 slowest variables or those given.

        Of more than 12 given, the 12 slowest are drawn.
        """
        from bitlore.plot import plot_samples

        known, most = self.variables.names, _PLOTTED if variables is None else _MOST_PLOTTED
        shown = self.variables.indices(range(len(self.ess)) if variables is None else variables)
        if len(shown) > most:
            is_constant = (self.draws == self.draws[0, 0]).all(axis=(0, 1))
            slowest = np.lexsort((self.ess[shown], is_constant[shown]))[:most]
            shown = [shown[at] for at in sorted(slowest)]
        names = [known[at] if known else f"variable {at}" for at in shown]
        states = [self.variables.states_of(at) for at in shown]
        titles = [f"ESS {self.ess[at]:.0f}, R-hat {self.r_hat[at]:.2f}" for at in shown]
        return plot_samples(self.log_probs, self.draws[..., shown], names, states, titles, ax=ax)

    def _diagnose(self, runner: _core.Runner | None = None) -> Diagnosis:
        """Each variable's figures, and after cluster moves, those of whether two are equal."""
        if self._diagnosis is None:
            draws = np.ascontiguousarray(self.draws, np.int32).view(np.uint32)
            has_clusters = bool(self.acceptance.get("cluster"))
            with running(None) as own:
                found = Diagnosis(*_core.diagnose(draws, has_clusters, runner or own))
            # Repeats of one state would otherwise pass for independent draws of a certain one.
            if not self.is_exact and (draws == draws[0, 0]).all():
                found.ess[:] = 1
            self._diagnosis = found
        return self._diagnosis

    def __repr__(self) -> str:
        chains, draws, n = self.draws.shape
        quality = f"least ESS {self.ess.min():.0f}, largest R-hat {self.r_hat.max():.3f}"
        shown = "independent" if self.is_exact else quality
        return f"<Samples of {n} variables: {chains} chains of {draws} draws, {shown}>"

    def _state(self) -> dict[str, Any]:
        return {
            "labels": self.variables._state(),
            "draws": self.draws,
            "log_probs": self.log_probs,
            "moves": self._moves,
            "log_partitions": self._log_partitions,
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Variables(**state.pop("labels")), **state)
