"""The default tensor network beside logistic regression and gradient boosting, on seven tables.

Each figure is an accuracy under stratified cross-validation, on the same folds. The network takes
each table as it comes. Its peers get standardised numbers, and a bit for each word and for a gap.
"""

import argparse
import gzip
import io
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bitlore
import numpy as np
import pandas as pd
from datasets import REFERENCE
from measuring import report
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

MARGIN = 2


def tables() -> Iterator[tuple[str, Any, Any]]:
    for name in ("iris", "wine", "breast_cancer", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield name, X, y
    if not REFERENCE:
        print("Set BITLORE_REFERENCE_DATA for the votes, soybean and mushrooms.")
        return
    folder = Path(REFERENCE, "art1")
    arff = gzip.decompress((folder / "soybean.arff.gz").read_bytes()).decode()
    rows = [line for line in arff.splitlines() if not line.startswith(("%", "@"))]
    for name, source, header, column in [
        ("votes", folder / "house-votes-84.data", 0, "Class"),
        ("soybean", io.StringIO("\n".join(rows).replace(" ", "")), None, 35),
        ("mushrooms", folder / "mushrooms.data.gz", None, 0),
    ]:
        frame = pd.read_csv(source, header=header, na_values="?", keep_default_na=False)
        yield name, frame.drop(columns=column), frame[column].to_numpy()


def peers(X: Any) -> dict[str, Any]:
    words = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    first = words if isinstance(X, pd.DataFrame) else StandardScaler()
    return {
        "logistic regression": make_pipeline(first, LogisticRegression(max_iter=2000)),
        "gradient boosting": make_pipeline(first, HistGradientBoostingClassifier(random_state=0)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=2, help="of five folds")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    folds = RepeatedStratifiedKFold(n_repeats=options.repeats, random_state=options.seed)
    network = bitlore.BTNClassifier(random_state=options.seed)

    def accuracy(model: Any, X: Any, y: Any) -> float:
        return 100 * float(cross_val_score(model, X, y, cv=folds, error_score="raise").mean())

    for name, X, y in tables():
        print(name, X.shape)
        scores = {peer: accuracy(model, X, y) for peer, model in peers(X).items()}
        for peer, score in scores.items():
            report(peer, score, "%")
        start = time.process_time()
        report("tensor network", accuracy(network, X, y), "%", max(scores.values()) - MARGIN)
        report(
            "  a fit's processor time", (time.process_time() - start) / folds.get_n_splits(), "s"
        )

    print("pure noise (500, 10), in two equal classes")
    X, y = np.random.default_rng(options.seed).normal(size=(500, 10)), np.arange(500) % 2
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", bitlore.InputWarning)
        report("tensor network", accuracy(network, X, y), "%")
    report("  fits that warn", 100 * len(caught) / folds.get_n_splits(), "%")


if __name__ == "__main__":
    main()
