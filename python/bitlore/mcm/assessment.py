"""A model, with what resampling and shuffling say about it."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from bitlore._base.memory import check_memory
from bitlore._base.text import table_lines
from bitlore._saving import SavedValue, to_bytes
from bitlore.mcm.figures import plot_assessment
from bitlore.mcm.model import MCM

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bitlore.plot import Where

_SAVED = ("held_out_gain", "held_out_error", "shuffled_gain", "shuffled_gains", "n_blocks", "notes")


class MCMAssessment(SavedValue):
    """What `assess_mcm` returns. Gains are in nats per row, over independent columns.

    Attributes:
        model: The best model of all the rows.
        held_out_gain: In log-probability, on rows that the search and the fit did not see.
        held_out_error: The standard error of that mean.
        shuffled_gain: What `gain` becomes when the search is repeated on shuffled columns.
        shuffled_gains: What each of the model's groups gains on those, from 0 up.
        n_resamples: The searches behind `support`, `together` and `held_out_gain`.
        n_blocks: The number of trials, or None if single rows were resampled.
        notes: The remarks on the input.
    """

    def __init__(
        self,
        model: MCM,
        *,
        memberships: NDArray[np.int32],
        held_out_gain: float,
        held_out_error: float,
        shuffled_gain: float,
        shuffled_gains: NDArray[np.float64],
        n_blocks: int | None,
        notes: Sequence[str],
    ) -> None:
        # For each resample and column, the number of its group, or -1.
        self.model, self._memberships, self.n_resamples = model, memberships, len(memberships)
        self.held_out_gain, self.held_out_error = held_out_gain, held_out_error
        self.shuffled_gain, self.shuffled_gains = shuffled_gain, shuffled_gains
        self.n_blocks, self.notes = n_blocks, tuple(notes)

    @property
    def gain(self) -> float:
        """The model's log evidence plus log prior, over that of independent columns."""
        return float(self.model.gains.sum() / self.model.n_rows)

    @cached_property
    def support(self) -> NDArray[np.float64]:
        """For each of the model's groups, the mean of `together` over its pairs of columns."""
        shares = []
        for group in self.model.groups:
            found = self._memberships[:, list(group)]
            keys = found + len(self.model.variables) * np.arange(self.n_resamples)[:, None]
            sizes = np.unique_counts(keys[found >= 0]).counts
            shares.append(sizes @ (sizes - 1) / (len(group) * (len(group) - 1) * self.n_resamples))
        return np.array(shares, np.float64)

    @cached_property
    def together(self) -> NDArray[np.float64]:
        """For each two columns, the share of resamples in which they are in one group."""
        n = len(self.model.variables)
        check_memory(10 * n * n, f"a matrix of {n:,} columns", "use support")
        return self._together(range(n))

    def _together(self, columns: Sequence[int]) -> NDArray[np.float64]:
        counts = np.zeros((len(columns),) * 2)
        for groups in self._memberships[:, list(columns)]:
            counts += (groups[:, None] == groups) & (groups >= 0)
        np.fill_diagonal(counts, self.n_resamples)
        counts /= self.n_resamples
        return counts

    def summary(self) -> str:
        """The groups with their support, the strongest first, and the gains of the whole model."""
        model = self.model
        more = {"support": [f"{share:.2f}" for share in self.support]}
        if self.n_blocks:
            gains = self.shuffled_gains * model.n_rows
            more["shuffled"] = [f"{gain:,.1f}" for gain in gains]
        units = f"the {self.n_blocks:,} blocks" if self.n_blocks else "the rows"
        across = " across blocks" if self.n_blocks else ""
        left = f", {self.shuffled_gain / self.gain:.0%} of the first" if self.gain > 0 else ""
        rows = [
            (f"{self.gain:.4f}", "in the score of all rows"),
            (f"{self.held_out_gain:.4f}", f"on held-out rows (+/- {self.held_out_error:.4f})"),
            (f"{self.shuffled_gain:.4f}", f"after shuffling each column{across}{left}"),
        ]
        lines = table_lines(("gain", "in nats per row, over independent columns"), rows)
        if model.groups and self.held_out_gain <= 2 * self.held_out_error:
            lines.append("The held-out rows do not confirm these groups, which may be noise.")
        source = f"From {self.n_resamples:,} more searches, each on a part of {units}:"
        return "\n".join([model._summary(more), "", source, *lines])

    def plot(self, *, ax: "Where" = None) -> "Figure":
        """Draw `together` with the groups outlined, beside each group's support."""
        title = (
            f"Gain in nats per row: {self.held_out_gain:.3f} held out, "
            f"{self.shuffled_gain:.3f} after shuffling"
        )
        return plot_assessment(self.model._outline, self._together, self.support, title, ax)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MCMAssessment) and to_bytes(self) == to_bytes(other)

    def __repr__(self) -> str:
        n_groups = len(self.model.groups)
        return (
            f"<MCMAssessment of {n_groups} group{'s' * (n_groups != 1)}, "
            f"held-out gain {self.held_out_gain:.4f}, shuffled gain {self.shuffled_gain:.4f}>"
        )

    def _state(self) -> dict[str, Any]:
        state = {key: getattr(self, key) for key in _SAVED}
        return state | {"model": self.model, "memberships": self._memberships}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        report = cls(**state)
        model = report.model
        if report._memberships.shape[1:] != (len(model.variables),) or (
            report.shuffled_gains.shape != (len(model.groups),)
        ):
            raise ValueError("its figures do not fit its model")
        return report
