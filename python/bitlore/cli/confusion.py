"""Which classes a classifier mistakes for which."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitlore._base.text import printable, table_lines
from bitlore.cli.report import SHORT_TABLE_ROWS


def confusion(
    true: Sequence[Any], predicted: Sequence[Any], known: Sequence[Any]
) -> tuple[list[Any], NDArray[np.intp]]:
    """The known classes and then any others, and the counts by true class and prediction."""
    positions = {name: at for at, name in enumerate(dict.fromkeys([*known, *true]))}
    n = len(positions)
    cells = [n * positions[a] + positions[b] for a, b in zip(true, predicted, strict=True)]
    return list(positions), np.bincount(cells, minlength=n * n).reshape(n, n)


def confusion_lines(counts: NDArray[np.intp], classes: Sequence[object]) -> list[str]:
    """Counts by true class and prediction, or the commonest mistakes if that is too wide."""
    header = names = [printable(str(name), 40) for name in classes]
    if len(names) > SHORT_TABLE_ROWS:
        wrong = np.where(np.eye(len(names), dtype=bool), 0, counts)
        n_shown = min(SHORT_TABLE_ROWS, np.count_nonzero(wrong))
        worst = np.argsort(-wrong, axis=None, kind="stable")[:n_shown]
        pairs = zip(*np.unravel_index(worst, wrong.shape), strict=True)
        mistakes = [(str(wrong[a, b]), names[a], names[b]) for a, b in pairs]
        return table_lines(("rows", "true", "taken for"), mistakes)
    if sum(map(len, names)) > 60:
        header = [f"({at})" for at in range(1, len(names) + 1)]
        names = [f"{number} {name}" for number, name in zip(header, names, strict=True)]
    rows = [(*map(str, row), name) for row, name in zip(counts, names, strict=True)]
    return ["Predictions across, true classes down:", *table_lines((*header, ""), rows)]
