"""Which classes a classifier mistakes for which."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitlore._base.text import printable, table_lines
from bitlore.cli.report import SHORT_TABLE_ROWS

_MOST_CLASSES_IN_MATRIX = 1000


def confusion(
    true: Sequence[Any], predicted: Sequence[Any], known: Sequence[Any]
) -> dict[str, Any]:
    """The scores of some predictions, as --json gives them.

    `classes` has the known ones and then any others. Each of `confusion_cells` is the position of
    a true class, that of a prediction, and their count, where that is not 0.
    """
    positions = {name: at for at, name in enumerate(dict.fromkeys([*known, *true]))}
    counts = Counter((positions[a], positions[b]) for a, b in zip(true, predicted, strict=True))
    cells = np.array([(*pair, count) for pair, count in sorted(counts.items())]).reshape(-1, 3)
    matrix = None
    if len(positions) <= _MOST_CLASSES_IN_MATRIX:
        matrix = np.zeros((len(positions),) * 2, np.intp)
        matrix[cells[:, 0], cells[:, 1]] = cells[:, 2]
    n_correct = sum(count for (a, b), count in counts.items() if a == b)
    return {
        "n_scored": len(true),
        "n_correct": n_correct,
        "accuracy": n_correct / len(true),
        "classes": list(positions),
        "confusion_matrix": matrix,
        "confusion_cells": cells,
    }


def sparse_matrix(scores: dict[str, Any]) -> Any:
    from scipy.sparse import coo_array

    true, predicted, counts = scores["confusion_cells"].T
    return coo_array((counts, (true, predicted)), (len(scores["classes"]),) * 2)


def confusion_lines(scores: dict[str, Any]) -> list[str]:
    """Counts by true class and prediction, or the commonest mistakes if that is too wide."""

    def name(at: int) -> str:
        return printable(str(scores["classes"][at]), 40)

    if len(scores["classes"]) > SHORT_TABLE_ROWS:
        cells: NDArray[np.intp] = scores["confusion_cells"]
        wrong = cells[cells[:, 0] != cells[:, 1]]
        worst = wrong[np.argsort(-wrong[:, 2], kind="stable")[:SHORT_TABLE_ROWS]]
        mistakes = [(str(count), name(a), name(b)) for a, b, count in worst]
        return table_lines(("rows", "true", "taken for"), mistakes)
    header = names = [name(at) for at in range(len(scores["classes"]))]
    if sum(map(len, names)) > 60:
        header = [f"({at})" for at in range(1, len(names) + 1)]
        names = [f"{number} {text}" for number, text in zip(header, names, strict=True)]
    counts = zip(scores["confusion_matrix"], names, strict=True)
    rows = [(*map(str, row), text) for row, text in counts]
    return ["Predictions across, true classes down:", *table_lines((*header, ""), rows)]
