"""Train the documented settings on Fashion-MNIST, and score them on its test set.

Tune on the validation figures that this prints, never on the test figures.
"""

import argparse
import time
from pathlib import Path
from typing import Any, NamedTuple

import bitlore
import numpy as np
from bitlore.btn import PRESETS, read_examples
from measuring import report
from numpy.typing import NDArray


class Run(NamedTuple):
    parameters: dict[str, Any]
    # The least accuracies wanted, in percent: on whole images, and with half the pixels missing.
    whole: float | None = None
    half: float | None = None


RUNS = {
    "one-epoch": Run({"epochs": 1}, 87),
    "one-epoch-unmasked": Run({"epochs": 1, "masking": 0.0}, 87),
    "default": Run({}, 90.4, 85),
    "long": Run({"epochs": 45, "chi": (6, 8), "validation_fraction": 0.02}, 90.5),
    **{name: Run(parameters) for name, parameters in PRESETS.items()},
}
N_BINS = 15


def calibration_error(probabilities: NDArray[np.float64], is_right: NDArray[np.bool_]) -> float:
    """The mean gap between confidence and accuracy, over equal bins of confidence."""
    confidence = probabilities.max(1)
    gaps = np.bincount(
        (confidence * N_BINS).astype(int).clip(max=N_BINS - 1), confidence - is_right
    )
    return float(np.abs(gaps).sum() / len(confidence))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of the four IDX files")
    parser.add_argument("--only", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--save", type=Path, metavar="DIR", help="keep the models here")
    options = parser.parse_args()
    (X, y), (test_X, test_y) = (read_examples(options.folder, part) for part in ("train", "test"))
    assert y is not None
    holed = np.ma.masked_array(test_X, np.random.default_rng(0).random(test_X.shape) < 0.5)
    for name in options.only:
        run, start = RUNS[name], time.process_time()
        print(name, run.parameters)
        model = bitlore.BTNClassifier(random_state=0, n_threads=options.threads, **run.parameters)
        model.fit(X, y)
        report("training, processor time", time.process_time() - start, "s")
        if options.save:
            model.save(options.save / f"{name}.bitlore")
        print(f"  validation accuracy {model.history_['validation_accuracy'][-1]:.2%}")
        for images, inputs, least in (("whole", test_X, run.whole), ("half", holed, run.half)):
            probabilities = model.predict_proba(inputs)
            is_right = model.classes_[probabilities.argmax(1)] == test_y
            report(f"{images} images: {is_right.sum()} right", 100 * is_right.mean(), "%", least)
            report("  calibration error", 100 * calibration_error(probabilities, is_right), "%")


if __name__ == "__main__":
    main()
