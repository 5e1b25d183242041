"""`assess_mcm` on a survey and on a retina, and the plots of a wide model."""

import io
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import bitlore
import numpy as np
from datasets import REFERENCE, reference
from matplotlib import pyplot
from matplotlib.figure import Figure
from measuring import best_time, report

BINS_PER_TRIAL = 953


def timed(name: str, job: Callable[[], object], target: float) -> None:
    start = time.process_time()
    seconds = best_time(job, 1)
    report(f"{name} ({time.process_time() - start:.2f} s of processor)", seconds, "s", None, target)


def write(draw: Callable[[], Figure]) -> None:
    figure = draw()
    figure.savefig(io.BytesIO(), dpi=150)
    pyplot.close(figure)


def main() -> None:
    if REFERENCE:
        print("assess_mcm with its defaults")
        survey = bitlore.read_data(Path(REFERENCE, "surveys", "bfi.csv"), drop=["rownames"])
        timed("bfi", partial(bitlore.assess_mcm, survey, seed=0), 1)
        timed("Retina", partial(bitlore.assess_mcm, reference("Retina"), BINS_PER_TRIAL, 0), 10)

    print("Plots of 5,000 rows and 1,000 columns in 500 pairs, as PNG")
    pyplot.switch_backend("agg")
    rng = np.random.default_rng(0)
    for n_states in (2, 5):
        X = rng.integers(n_states, size=(5000, 1000), dtype=np.uint8)
        X[::2, 1::2] = X[::2, ::2]
        model = bitlore.fit_mcm(X, np.arange(1000).reshape(-1, 2).tolist())
        timed(f"plot, {n_states} states", partial(write, partial(model.plot, X)), 2)
        timed(f"plot_fit, {n_states} states", partial(write, partial(model.plot_fit, X)), 2)


if __name__ == "__main__":
    main()
