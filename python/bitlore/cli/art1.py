"""Cluster binary or categorical rows with ART1, and classify a test file by the clusters."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bitlore
from bitlore._base.arguments import check_image_shape, random_generator
from bitlore._base.files import all_or_nothing
from bitlore._base.text import share_text
from bitlore.art1 import Network, Settings
from bitlore.cli import class_column, common, patterns, tables
from bitlore.cli.confusion import confusion, confusion_lines
from bitlore.cli.report import Report
from bitlore.data.cells import spell
from bitlore.originals.art1_files import ResultFiles, passes_table, totals
from bitlore.originals.art1_noise import add_noise


def _percent(text: str) -> Decimal:
    try:
        if 0 <= (percent := Decimal(text.removesuffix("%"))) <= 100:
            return percent
    except InvalidOperation:
        pass
    raise ArgumentTypeError(f"expected a percentage from 0 to 100, not {text!r}")


def add_arguments(parser: common.Parser) -> None:
    add = parser.add_argument
    source = parser.add_mutually_exclusive_group(required=parser.takes_input).add_argument
    source("-t", "--train", type=Path, metavar="FILE", help="the rows to cluster")
    source("--load", type=Path, metavar="FILE", help="a network that --save wrote, to test")
    add("-T", "--test", type=Path, metavar="FILE", help="rows to classify")
    tables.add_table_options(parser)
    kind = parser.add_mutually_exclusive_group().add_argument
    kind("--binary", action="store_true", help="refuse other values (default: the file decides)")
    kind("--categorical", action="store_true", help="one bit for each value, even of 0 and 1")
    kind("--binarize", type=float, metavar="T", help="numbers above T are ones")
    add("-n", "--train-noise", type=_percent, default=0, metavar="PERCENT", help="of bits to clear")
    add("-N", "--test-noise", type=_percent, default=0, metavar="PERCENT", help="the same in tests")
    add("-o", "--prefix", default="art", help="of the result files (default: art)")
    add("--out", type=Path, default="results", metavar="DIR", help="for them (default: results)")
    add("--shape", type=common.shape, metavar="HxW", help="--plot draws the prototypes as images")
    add("--sweep", type=Path, metavar="FILE", help="draw clusters and accuracy against vigilance")

    add = parser.add_argument_group("learning").add_argument
    add("-v", "--vigilance", type=float, metavar="V", help="from 0 to 1 (default: 0.5)")
    add("-b", "--beta", type=float, metavar="B", help="above 0 (default: 1)")
    add("-p", "--max-passes", type=common.count, metavar="P", help="default: 100")
    add("-f", "--min-fluctuation", type=_percent, metavar="PERCENT", help="stop there (default: 5)")
    add("--complement", action="store_const", const=True, help="count shared zeros too")
    add(
        "--no-uncommitted-test",
        action="store_const",
        const=False,
        dest="uncommitted_test",
        help="let vigilance alone decide",
    )
    add("--match-tracking", action="store_const", const=True, help="keep clusters to one class")
    common.add_shared_options(parser)


@dataclass
class _Patterns:
    bits: NDArray[np.uint8]
    classes: NDArray[Any] | None
    # What the result files and --json say about them.
    facts: dict[str, Any]
    # Which of the file's rows have values, and so are among the bits.
    is_filled: NDArray[np.bool_]

    def spread(self, values: NDArray[Any], blank: Any) -> NDArray[Any]:
        """An entry for each of the file's rows."""
        spread = np.full(len(self.is_filled), blank, values.dtype)
        spread[self.is_filled] = values
        return spread


def files(options: Namespace) -> common.Files:
    return common.Files("test" if options.load else "train", {"out": ""}, ("sweep",))


def run(options: Namespace) -> Report:
    result_files = ResultFiles(options.out, options.prefix)
    settings = _check_options(options, result_files)
    train_rng, test_rng = random_generator(options.seed or 0).spawn(2)
    if options.load:
        network, train = _load(options.load), None
    else:
        network, train = _read_training(options, settings)
        _add_noise(train, options.train_noise, train_rng)
    if options.shape:
        check_image_shape(options.shape, network.n_bits)
    test = options.test and _read_test(options, network, train)
    if test:
        _add_noise(test, options.test_noise, test_rng)

    if train:
        network = network.fit(train.bits, train.classes, **common.run_options(options))
    if test:
        labels = network.predict(test.bits, **common.run_options(options))
    results = _summary(network)
    if train:
        results |= {"labels_": train.spread(network.labels, -1), "train": train.facts}
    with all_or_nothing():
        if train:
            result_files.write_training(
                network, train.bits, np.flatnonzero(train.is_filled), train.facts
            )
        if test:
            results["test"] = _score(network, test, labels, result_files)
        if train and options.sweep:
            results["sweep"] = _sweep(options, settings, train, test)
        _save_and_plot(network, options)
    return Report(
        results | {"cluster_centers_": network.centers},
        lambda: _table(network, results),
        [f"Results are in {options.out}"] if train or test else [],
    )


def _load(path: Path) -> Network:
    loaded = bitlore.load(path)
    if not isinstance(network := getattr(loaded, "network_", None), Network):
        raise bitlore.InputError(f"{path}: holds a {type(loaded).__name__}, not an ART1 network")
    return network


def _check_options(options: Namespace, files: ResultFiles) -> Settings:
    given = {name: getattr(options, name) for name in Settings.__dataclass_fields__}
    given = {name: value for name, value in given.items() if value is not None}
    if "min_fluctuation" in given:
        given["min_fluctuation"] = float(given["min_fluctuation"] / 100)
    for_training = (options.train_noise, options.sweep, options.binary, options.categorical)
    if options.load and (given or any(for_training)):
        raise bitlore.InputError("--load takes the network as it is, without options for training")
    if options.train:
        common.plan_outputs(
            files.train, files.cluster(0), *{*files.present_clusters()} - {files.cluster(0)}
        )
    common.plan_outputs(options.test and files.test)
    if options.sweep:
        common.check_plot(options.sweep)
    return Settings(**given)


def _read(
    path: Path, options: Namespace, like: bitlore.Vocabulary | None
) -> tuple[bitlore.Categories, NDArray[Any] | None, NDArray[np.bool_]]:
    """The attributes and any classes of the rows that have values, and which rows those are."""
    whole = tables.read_categories(path, options, like)
    table, is_filled = whole.without_empty_rows(), np.ones(len(whole), bool)
    is_filled[whole.empty_rows()] = len(table) == len(whole)
    column = class_column.find(table, options, like.names if like else None)
    table, classes = class_column.split(table, column, options, is_training=like is None)
    return table, classes if classes is not None and any(classes) else None, is_filled


def _read_training(options: Namespace, settings: Settings) -> tuple[Network, _Patterns]:
    table, classes, is_filled = _read(options.train, options, None)
    if patterns.holds_categories(table, options, may_hold_classes=classes is None):
        vocabulary = bitlore.Vocabulary.of(table)
        network = Network(settings, len(vocabulary), table.names, vocabulary)
        bits, _ = tables.encode(table, vocabulary, options)
    else:
        network = Network(settings, table.shape[1], table.names)
        bits = network.encode(table)
    facts = {"file": str(options.train), "n_rows": len(bits), "n_bits": bits.shape[1]}
    return network, _Patterns(bits, classes, facts, is_filled)


def _read_test(options: Namespace, network: Network, train: _Patterns | None) -> _Patterns:
    like = network.vocabulary or bitlore.Vocabulary([["0", "1"]], network.names)
    table, classes, is_filled = _read(options.test, options, like)
    n_attributes = network.n_attributes
    if (
        classes is None
        and table.shape[1] == n_attributes + 1
        and not (table.names and network.names)
    ):
        raise bitlore.InputError(
            f"{options.test}: the rows have one column more than the {n_attributes} attributes of "
            "training; if it holds classes, name it with -s"
        )
    if network.vocabulary:
        bits, n_unseen = tables.encode(table, network.vocabulary, options)
    else:
        bits, n_unseen = network.encode(table), 0
    known = train.classes if train else network.classes
    if classes is not None and known is not None:
        # The same class may be spelled in another case, or be a number in a saved network.
        names = np.array(list(dict.fromkeys(known.tolist())), object)
        own = bitlore.Vocabulary([spell(names)]).indices(classes[:, np.newaxis])[:, 0]
        classes = np.where(own >= 0, names[own], classes)
    facts = {"file": str(options.test), "n_rows": len(bits), "n_unseen": n_unseen}
    facts |= {"network": str(options.load)} if options.load else {}
    return _Patterns(bits, classes, facts, is_filled)


def _add_noise(rows: _Patterns, percent: Decimal, rng: np.random.Generator) -> None:
    n_cleared = add_noise(rows.bits, float(percent), rng)
    rows.facts |= {"noise_percent": float(percent), "n_bits_cleared": n_cleared}


def _summary(network: Network) -> dict[str, Any]:
    summary = {
        "n_clusters_": network.n_clusters,
        "history_": network.history,
        "labels_": network.labels,
        "cluster_sizes_": network.sizes,
        "n_empty_rows_": network.n_empty_rows,
    }
    if network.classes is not None:
        summary |= {
            "classes_": network.classes,
            "class_counts_": network.counts if network.members.is_small else None,
            "class_count_cells": network.members.cells,
            "cluster_classes_": network.classes[network.majorities],
        }
    return summary


def _score(
    network: Network, test: _Patterns, labels: NDArray[np.int32], files: ResultFiles
) -> dict[str, Any]:
    facts = test.facts | {
        "n_empty_rows": int(np.count_nonzero(~test.bits.any(axis=1) & (labels < 0)))
    }
    results: dict[str, Any] = {"labels": test.spread(labels, -1)}
    columns, is_right = {"cluster": results["labels"].tolist()}, None
    if test.classes is not None:
        columns["class"] = test.spread(test.classes, "").tolist()
    if network.classes is not None:
        predictions = network.classify(labels).astype(object)
        columns["prediction"] = test.spread(predictions, "").tolist()
        results["predictions"] = test.spread(predictions, None).tolist()
    if network.classes is not None and test.classes is not None:
        pairs = list(zip(columns["class"], columns["prediction"], strict=True))
        is_right = [None if true == "" else true == guess for true, guess in pairs]
        true, guessed = test.classes[is_known := test.classes != ""], predictions[is_known]
        results |= confusion(true.tolist(), guessed.tolist(), network.classes.tolist())
    files.write_test(columns, is_right, facts)
    return facts | results


def _sweep(
    options: Namespace, settings: Settings, train: _Patterns, test: _Patterns | None
) -> dict[str, Any]:
    parameters = asdict(settings) | common.run_options(options)
    parameters["binarize"] = None
    del parameters["vigilance"]
    held_out = None
    if test and test.classes is not None:
        held_out = test.bits[is_known := test.classes != ""], test.classes[is_known]
    sweep = bitlore.sweep_vigilance(train.bits, train.classes, test=held_out, **parameters)
    common.save_plot(sweep.plot, options.sweep)
    return asdict(sweep)


def _save_and_plot(network: Network, options: Namespace) -> None:
    if options.save:
        estimator = bitlore.ART1 if network.classes is None else bitlore.ART1Classifier
        estimator.from_network(network).save(options.save)
    if options.plot:
        common.save_plot(lambda: network.plot(options.shape), options.plot)


def _table(network: Network, results: dict[str, Any]) -> Iterator[str]:
    if train := results.get("train"):
        yield f"Training: {train['n_rows']} rows of {train['n_bits']} bits{_losses(train)}"
        yield from ("", *passes_table(network), "")
    yield f"Clusters: {results['n_clusters_']}"
    if network.n_empty_rows:
        yield f"Rows of zeros, in no cluster: {network.n_empty_rows}"
    if network.classes is not None:
        share = share_text(network.n_in_majority, int(network.sizes.sum()))
        yield f"Training rows of their cluster's class: {share}"
    if test := results.get("test"):
        yield f"\nTest: {test['n_rows']} rows{_losses(test)}"
        if "n_correct" in test:
            yield from (*totals(test["n_correct"], test["n_scored"]), "")
            yield from confusion_lines(test)


def _losses(facts: dict[str, Any]) -> str:
    labels = {
        "n_bits_cleared": "ones lost to noise",
        "n_unseen": "unseen values",
        "n_empty_rows": "rows of zeros",
    }
    return "".join(f"; {label}: {facts[key]}" for key, label in labels.items() if facts.get(key))
