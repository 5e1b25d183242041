"""Train a Bayesian tensor network, or classify with one."""

from argparse import SUPPRESS, Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import bitlore
from bitlore._base.arguments import check_choice
from bitlore._base.csv_text import csv_bytes
from bitlore._base.destinations import check_folder, stream_of
from bitlore._base.files import about, all_or_nothing, without_compression, write_bytes
from bitlore._base.remarks import collecting
from bitlore._base.text import share_text, table_lines
from bitlore.cli import common, tables
from bitlore.cli.confusion import confusion, confusion_lines, sparse_matrix
from bitlore.cli.report import SHORT_TABLE_ROWS, Report, show
from bitlore.data.cells import spell

if TYPE_CHECKING:
    from bitlore.btn.classifier import BTNClassifier

_MODELS = Path("OUTPUT")
_DATA = "IDX file or folder of them, .npz, .npy, or CSV"


def _counts(text: str) -> tuple[int, ...]:
    return tuple(map(common.count, text.split(",")))


def _number_or_word(text: str) -> float | str:
    with suppress(ValueError):
        return float(text)
    return text


# Parameters of `BTNClassifier`, which checks them: each one's type and help.
_SETTINGS: dict[str, tuple[Callable[[str], object], str]] = {
    "epochs": (common.count, "default: chosen by the data's size"),
    "network": (str, "btn1 or btn2 for images, tree for rows"),
    "d": (common.count, "states of an input"),
    "chi": (_counts, "states of a hidden node; or for each layer, such as 4,8"),
    "init": (str, "average, dirichlet, randn or rand"),
    "edges": (str, "exact or copy"),
    "scale": (_number_or_word, "quantiles, shared, columns, or the largest possible value"),
    "column_order": (str, "auto, by the columns' dependence; or given"),
    "class_weight": (str, "balanced makes the classes count alike"),
    "optimizer": (str, "adam or rotation"),
    "learning_rate": (float, "at its highest"),
    "schedule": (str, "linear or constant"),
    "batch_size": (common.count, "inputs in a step"),
    "loss": (str, "tempered, likelihood or paper"),
    "masking": (float, "the share of training inputs that lose values"),
    "shift": (int, "move training images by up to so many pixels"),
    "validation_fraction": (float, "the share held out"),
}
_SWITCHES = {"flip": "mirror half of the training images", "compile": "use torch.compile"}


def add_arguments(parser: common.Parser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    train, predict = (
        actions.add_parser(action.__name__[1:], help=action.__doc__, description=action.__doc__)
        for action in (_train, _predict)
    )
    train.set_defaults(action=_train)
    train.add_input("data", type=Path, metavar="DATA", help=_DATA)
    add = train.add_argument
    add("--test", type=Path, metavar="DATA", help="score the model on these afterwards")
    add("--shape", type=common.shape, metavar="HxW", help="the rows are images of this size")
    add("--checkpoint", type=Path, metavar="FILE", help="write after each epoch, and resume from")
    add = train.add_argument_group("settings", "These override a preset's.").add_argument
    add("--preset", help="the paper's btn1-rotation, btn1-adam, btn2-rotation or btn2-adam")
    for name, (kind, text) in _SETTINGS.items():
        add(f"--{name.replace('_', '-')}", type=kind, default=SUPPRESS, help=text)
    for name, text in _SWITCHES.items():
        add(f"--{name}", action="store_true", default=SUPPRESS, help=text)

    predict.set_defaults(action=_predict)
    add = predict.add_argument
    add("model", type=Path, metavar="MODEL", help="a saved model or a checkpoint")
    predict.add_input("data", type=Path, metavar="DATA", help=_DATA)
    add("--out", type=Path, metavar="FILE", help="write every row's probabilities as CSV")
    add("--explain", type=int, metavar="ROW", help="plot what moved this row (from 0) instead")

    for action in (train, predict):
        action.add_argument("--labels", type=Path, metavar="FILE", help="IDX or .npy file")
        action.add_argument(
            "--device", default="auto", help="default: cuda if there is one, or cpu"
        )
        tables.add_table_options(action)
        common.add_shared_options(action)


def files(options: Namespace) -> common.Files:
    if options.action is _train:
        return common.Files("data", {"save": "model.bitlore"}, ("checkpoint",))
    return common.Files("data", {"out": "predictions.csv"})


def run(options: Namespace) -> Report:
    if options.action is not _train:
        return _predict(options)
    with collecting(options.notes):
        report: Report = _train(options)
    return report


def _train(options: Namespace) -> Report:
    """Train a classifier and save it. --plot draws its learning curves."""
    from bitlore.btn.inputs import classes_of
    from bitlore.cli.examples import read, require_labels

    if not options.save:
        check_folder(_MODELS)
    if options.checkpoint and stream_of(options.checkpoint) is not None:
        raise bitlore.InputError(f"{options.checkpoint}: a checkpoint must be a plain file")
    settings = {
        name: getattr(options, name) for name in (*_SETTINGS, *_SWITCHES) if name in options
    }
    if options.preset:
        check_choice("--preset", options.preset, bitlore.btn.PRESETS)
        settings = bitlore.btn.PRESETS[options.preset] | settings
    model = bitlore.BTNClassifier(
        device=options.device,
        random_state=options.seed,
        checkpoint=options.checkpoint,
        **settings | common.run_options(options),
    )
    X, y = read(options.data, "train", options, options.shape, labels=options.labels)
    y = require_labels(options.data, y)
    with about(options.data):
        classes_of(y, len(y))
    if options.test:
        test_X, test_y = read(
            options.test, "test", options, X.values.shape[1:], X.names, None, y, X.categories
        )
        test_y = require_labels(options.test, test_y)
    model.fit(X, y)
    # A fault in the plot or the test set must not cost the model.
    show(Report(messages=[f"The model is in {_save(model, options)}"]), options)
    if options.plot:
        common.save_plot(model.plot, options.plot)
    results: dict[str, Any] = {
        "classes_": model.classes_,
        "beta_": model.beta_,
        "history_": model.history_,
    }
    if options.test:
        results["test"] = _scores(model, test_y, model.predict(test_X))
    return Report(
        results, lambda: _history_lines(model.history_) + _score_lines(results.get("test"))
    )


def _predict(options: Namespace) -> Report:
    """Classify inputs, and score them if they have labels. --plot draws the confusion matrix."""
    from bitlore.cli.examples import read, require_labels

    if options.save:
        raise bitlore.InputError("predict makes nothing to --save; --out writes the predictions")
    if options.explain is not None and not options.plot:
        raise bitlore.InputError("--explain needs --plot FILE")
    model = bitlore.load(options.model)
    if not isinstance(model, bitlore.BTNClassifier):
        raise bitlore.InputError(f"{options.model}: this is not a model from `bitlore btn train`")
    model.set_params(device=options.device, **common.run_options(options))
    names = tuple(getattr(model, "feature_names_in_", ()))
    shape, known = model.network_.shape, (model.classes_, model.categories_)
    X, y = read(options.data, "test", options, shape, names, options.labels, *known)
    if options.plot and options.explain is None:
        require_labels(options.data, y)
    if not 0 <= (options.explain or 0) < len(X.values):
        raise bitlore.InputError(f"--explain must be a row from 0 to {len(X.values) - 1}")
    probabilities = model.predict_proba(X)
    predictions = model.classes_[probabilities.argmax(1)]
    scores = {} if y is None else _scores(model, y, predictions)

    with all_or_nothing():
        if options.out:
            header = ["prediction", *(f"p({label})" for label in model.classes_)]
            rows = zip(predictions.tolist(), probabilities.tolist(), strict=True)
            write_bytes(options.out, csv_bytes([header, *([label, *p] for label, p in rows)]))
        if options.explain is not None:
            x = X.take([options.explain])
            common.save_plot(lambda: model.plot_influence(x), options.plot)
        elif options.plot:
            from bitlore.plot import plot_confusion

            matrix, classes = sparse_matrix(scores), scores["classes"]
            common.save_plot(lambda: plot_confusion(matrix, classes), options.plot)
    if unknown := scores.get("classes", [])[len(model.classes_) :]:
        common.note_on_success(
            options, f"Labels unseen in training count as mistakes, such as {unknown[0]!r}."
        )

    def table() -> Iterator[str]:
        shown = range(min(len(predictions), SHORT_TABLE_ROWS))
        rows = [(str(at), f"{probabilities[at].max():.4f}", str(predictions[at])) for at in shown]
        yield from table_lines(("row", "probability", "prediction"), rows)
        if len(shown) < len(predictions):
            yield f"... and {len(predictions) - len(shown)} more"
        yield from _score_lines(scores)

    results = {"classes_": model.classes_, "predictions": predictions}
    return Report(results | {"probabilities": probabilities} | scores, table)


def _save(model: "BTNClassifier", options: Namespace) -> Path:
    """Without --save, under a name that no earlier or simultaneous run has taken."""
    if options.save:
        model.save(options.save)
        return Path(options.save)
    stem = without_compression(options.data.resolve().name or "model").stem
    stem = "stdin" if str(options.data) == "-" else stem
    with all_or_nothing(lambda path, n: path.with_name(f"{stem}-btn{n + 1}.bitlore")) as changes:
        model.save(_MODELS / f"{stem}-btn1.bitlore")
    return _MODELS / next(iter(changes.staged)).name


def _scores(model: "BTNClassifier", y: Any, predictions: NDArray[Any]) -> dict[str, Any]:
    # Files of different kinds may spell a label as 3, 3.0 or "3".
    known = dict(zip(spell(model.classes_), model.classes_.tolist(), strict=True))
    texts = spell(y)
    # A row without a class gets a prediction, but no score.
    true = [known.get(text, text) for text in texts if text]
    predicted = list(compress(predictions.tolist(), texts))
    return confusion(true, predicted, model.classes_.tolist())


def _score_lines(scores: dict[str, Any] | None) -> list[str]:
    if not scores:
        return []
    share = share_text(scores["n_correct"], scores["n_scored"])
    return ["", f"Correct: {share}", *confusion_lines(scores)]


def _history_lines(history: dict[str, list[float]]) -> list[str]:
    last = len(history["loss"])
    epochs = np.unique(np.linspace(1, last, SHORT_TABLE_ROWS).round().astype(int))
    forms = {name: ".4f" if name.endswith("loss") else ".2%" for name in history}
    rows = [
        (str(epoch), *(format(history[name][epoch - 1], form) for name, form in forms.items()), "")
        for epoch in epochs
    ]
    return table_lines(("epoch", *(name.replace("_", " ") for name in history), ""), rows)
