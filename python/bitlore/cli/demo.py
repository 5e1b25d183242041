"""Tour the methods on scikit-learn's handwritten digits."""

import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bitlore
from bitlore._base.destinations import check_folder
from bitlore._base.files import all_or_nothing
from bitlore.cli import common
from bitlore.cli.report import Report, show

_INK_THRESHOLD = 8
_SHAPE = (8, 8)
_N_TRAINING = 1500
_N_SHOWN = 12
# The two middle rows of pixels.
_HIDDEN = list(range(24, 40))


def add_arguments(parser: common.Parser) -> None:
    parser.add_argument(
        "--pictures", type=Path, metavar="DIR", help="save each method's plot there"
    )
    common.add_shared_options(parser)


@dataclass
class _Tour:
    """Each step returns its figures, and a sentence that shows them."""

    greys: NDArray[Any]
    digits: NDArray[Any]
    seed: int
    running: dict[str, Any]
    plots: dict[str, Callable[[], Any]] = field(default_factory=dict)
    # Rows of images for one overview.
    strips: dict[str, NDArray[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.train, self.test = np.split(self.greys >= _INK_THRESHOLD, [_N_TRAINING])

    def basis(self) -> tuple[dict[str, Any], str]:
        basis = bitlore.best_basis(self.train, **self.running)
        self.plots["basis"] = basis.plot
        found = basis.log_likelihood_per_row
        plain = bitlore.best_basis(self.train, "fixed", 1).log_likelihood_per_row
        text = f"log-likelihood {found:.2f} per digit, against {plain:.2f} for the plain pixels"
        return {"operators": basis.operators, "log_likelihood_per_row": found}, text

    def mcm(self) -> tuple[dict[str, Any], str]:
        self.model = model = bitlore.best_mcm(self.train, "original", **self.running)
        self.plots["mcm"] = lambda: model.plot(shape=_SHAPE)
        held_out = float(model.log_prob(self.test).mean())
        text = f"{len(model.components)} components give unseen digits {held_out:.2f} each"
        return {"components": model.components, "log_evidence": model.log_evidence}, text

    def explain(self) -> tuple[dict[str, Any], str]:
        engine = bitlore.Inference(
            self.model.to_factor_graph(), n_threads=self.running["n_threads"]
        )
        filled = self.test[:100].copy()
        for row in filled:
            found = engine.explain(_visible(row), query=_HIDDEN)
            row[list(found.states)] = list(found.states.values())
        self.plots["explain"] = found.plot
        hidden = np.where(np.isin(np.arange(filled.shape[1]), _HIDDEN), 0.5, self.test)
        self.strips |= {"unseen digits": self.test, "middle hidden": hidden, "filled in": filled}
        right = float(np.mean(filled[:, _HIDDEN] == self.test[: len(filled), _HIDDEN]))
        return {"accuracy": right}, f"that model fills in {right:.0%} of the hidden pixels rightly"

    def sample(self) -> tuple[dict[str, Any], str]:
        graph, evidence = self.model.to_factor_graph(), _visible(self.test[0])
        # Without the move that solves so small a model exactly.
        moves = ["bridge", "gibbs", "regrow"]
        samples = bitlore.sample(
            graph, evidence=evidence, seed=self.seed, moves=moves, **self.running
        )
        self.plots["sample"] = samples.plot
        pairs = zip(samples.marginals(), bitlore.Inference(graph).marginals(evidence), strict=True)
        error = max(float(np.abs(drawn - exact).max()) for drawn, exact in pairs)
        return {
            "error": error
        }, f"the bridging sampler is within {error:.3f} of the exact marginals"

    def art1(self) -> tuple[dict[str, Any], str]:
        model = bitlore.ART1Classifier(0.8, complement=True, **self.running)
        model.fit(self.train, self.digits[:_N_TRAINING])
        self.plots["art1"] = lambda: model.plot(_SHAPE)
        ones, zeros = np.hsplit(model.cluster_centers_[np.argsort(-model.cluster_sizes_)], 2)
        self.strips["ART1 prototypes"] = (1 + ones - zeros) / 2
        accuracy = model.score(self.test, self.digits[_N_TRAINING:])
        text = f"{model.n_clusters_} clusters classify {accuracy:.0%} of the unseen digits rightly"
        return {"n_clusters_": model.n_clusters_, "accuracy": accuracy}, text

    def btn(self) -> tuple[dict[str, Any], str]:
        if find_spec("torch") is None:
            return {}, "skipped, since it needs the extra `torch`"
        train, test = np.split(self.greys.reshape(-1, *_SHAPE) / 16, [_N_TRAINING])
        model = bitlore.BTNClassifier(epochs=20, random_state=self.seed, **self.running)
        self.plots["btn"] = model.fit(train, self.digits[:_N_TRAINING]).plot
        accuracy = model.score(test, self.digits[_N_TRAINING:])
        return {
            "accuracy": accuracy
        }, f"a tensor network on the greys classifies {accuracy:.0%} rightly"


def _visible(row: NDArray[np.bool_]) -> dict[Any, Any]:
    return {pixel: int(value) for pixel, value in enumerate(row) if pixel not in _HIDDEN}


def files(options: Namespace) -> common.Files:
    return common.Files("", {})


def run(options: Namespace) -> Report:
    from sklearn.datasets import load_digits

    if options.pictures:
        check_folder(options.pictures)
        common.check_plot(options.pictures / "basis.png")
    greys, digits = load_digits(return_X_y=True)
    tour = _Tour(greys, digits, options.seed or 0, common.run_options(options))
    about_data = (
        f"{len(greys)} digits of 8 by 8 pixels (E. Alpaydin and C. Kaynak, UCI), {_N_TRAINING} to "
        f"learn from. A pixel is 1 where its ink is at least {_INK_THRESHOLD} of 16."
    )
    show(Report(messages=[about_data]), options)
    results = {}
    for step in (tour.basis, tour.mcm, tour.explain, tour.sample, tour.art1, tour.btn):
        started = time.perf_counter()
        results[step.__name__], text = step()
        line = f"{step.__name__:<8}{time.perf_counter() - started:5.2f} s  {text}"
        show(Report(table=line.splitlines), options)
    with all_or_nothing():
        for name, draw in tour.plots.items() if options.pictures else ():
            common.save_plot(draw, options.pictures / f"{name}.png")
        common.save_and_plot(tour.model, options, lambda: _overview(tour))
    return Report(results)


def _overview(tour: _Tour) -> Any:
    from bitlore.plot.strips import plot_strips

    return plot_strips({name: rows[:_N_SHOWN] for name, rows in tour.strips.items()}, _SHAPE)
