"""Clusters and accuracy against vigilance."""

from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitlore._base.errors import InputError
from bitlore._base.running import ProgressOption, running
from bitlore.art1.network import Network
from bitlore.art1.settings import Settings
from bitlore.data.converting import Table
from bitlore.data.encoding import rows_shape
from bitlore.data.labels import encode_labels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bitlore.plot import Where


@dataclass(frozen=True, eq=False)
class VigilanceSweep:
    """One entry for each vigilance.

    Attributes:
        accuracy: The share of clustered training rows whose class is their cluster's, or None.
        test_accuracy: The share of test rows that are classified rightly, or None.
    """

    vigilance: NDArray[np.float64]
    n_clusters: NDArray[np.int64]
    accuracy: NDArray[np.float64] | None
    test_accuracy: NDArray[np.float64] | None

    def plot(self, *, ax: "Where" = None) -> "Figure":
        """Draw the number of clusters against vigilance, and below it the accuracy."""
        from bitlore.plot import plot_sweep

        return plot_sweep(**vars(self), ax=ax)


def sweep_vigilance(
    X: Table,
    y: ArrayLike | None = None,
    vigilances: ArrayLike = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
    *,
    test: tuple[Table, ArrayLike] | None = None,
    n_threads: int | None = None,
    progress: ProgressOption = None,
    **parameters: Any,
) -> VigilanceSweep:
    """Fit a network at each vigilance, in parallel.

    Args:
        X: The rows, as for `ART1`.
        y: Their classes, if accuracy is wanted.
        vigilances: The values to try.
        test: Other rows and their classes, on which to measure accuracy too.
        parameters: Any others of `ART1Classifier`. As there, classes turn `match_tracking` on.
    """
    if unknown := parameters.keys() - {each.name for each in fields(Settings)[1:]}:
        raise InputError(f"sweep_vigilance has no parameter {min(unknown)!r}")
    shared = Settings(**{"match_tracking": y is not None} | parameters)
    settings = [replace(shared, vigilance=vigilance) for vigilance in np.ravel(vigilances)]
    if not settings:
        raise InputError("vigilances must hold at least one value")
    if test is not None and y is None:
        raise InputError("test rows need the classes of the training rows, y")
    with running(n_threads, progress) as runner:
        untrained, rows = Network._for_table(X, shared, runner)
        if test is not None:
            test_rows = untrained._encode(test[0], runner)
            test_classes, _ = encode_labels(np.ravel(test[1]), rows_shape(test_rows)[0])
        networks = untrained._fit_each(rows, y, settings, runner)
        if test is not None:
            # This refuses classes of another type, which could never be right.
            networks[0].with_more_classes(test_classes)
        accuracy = [each.n_in_majority / max(1, each.sizes.sum()) for each in networks]
        test_accuracy = test and [
            np.mean(
                each.classify(each._predict_rows(test_rows, False, runner)) == np.ravel(test[1])
            )
            for each in networks
        ]
    return VigilanceSweep(
        np.array([each.vigilance for each in settings]),
        np.array([len(each.words) for each in networks]),
        None if y is None else np.array(accuracy),
        None if test is None else np.array(test_accuracy),
    )
