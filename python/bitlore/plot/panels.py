"""The axes that a plot draws on: those of a new figure, or the user's."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bitlore._base.errors import InputError

# One Axes, which is split if the plot has several panels, or one for each panel, row by row.
Where: TypeAlias = Axes | Sequence[Axes] | NDArray[Any] | None


class Panels:
    """`n` axes in rows of `n_across`. `size` is that of a new figure, in inches."""

    def __init__(
        self,
        ax: Where,
        size: tuple[float, float],
        n: int = 1,
        n_across: int = 1,
        widths: Sequence[float] | None = None,
    ) -> None:
        self.is_new = ax is None
        shape = (-(-n // n_across), n_across)
        if ax is None:
            figure = pyplot.figure(figsize=size, layout="constrained")
            grid = figure.add_gridspec(*shape, width_ratios=widths)
            self.axes = [figure.add_subplot(grid[at]) for at in range(n)]
        else:
            self.axes = np.array(ax, object).ravel().tolist()
            if not all(isinstance(each, Axes) for each in self.axes):
                raise InputError(f"ax must be matplotlib's Axes, or a list of them, not {ax!r}")
            if len(self.axes) == 1 < n and (cell := self.axes[0].get_subplotspec()):
                parent = self.axes[0].figure
                gaps = {} if parent.figure.get_layout_engine() else {"wspace": 0.3, "hspace": 0.5}
                parts = cell.subgridspec(*shape, width_ratios=widths, **gaps)
                self.axes[0].set_subplotspec(parts[0])
                self.axes += [parent.add_subplot(parts[at]) for at in range(1, n)]
            if len(self.axes) != n:
                raise InputError(f"ax has {len(self.axes)} Axes, but this plot has {n} panels")
        # The axes may be in a subfigure.
        self.figure: Figure = self.axes[0].figure.figure

    def set_title(self, text: str) -> None:
        """A user's figure keeps its own title, so several panels in it go without this one."""
        if self.is_new:
            self.figure.suptitle(text, parse_math=False)
        elif len(self.axes) == 1:
            self.axes[0].set_title(text, parse_math=False)


def share_y(left: Axes, right: Axes) -> None:
    # A user's axes may already share theirs.
    with suppress(ValueError):
        right.sharey(left)
    right.tick_params(labelleft=False)
