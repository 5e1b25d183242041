"""Draw samples from a Bayesian or Markov network of any width."""

import csv
import io
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import bitlore
from bitlore._base.csv_text import csv_bytes
from bitlore._base.files import about, all_or_nothing, without_compression, write_bytes
from bitlore.cli import common, models
from bitlore.cli.report import Report, finite_or_none, interrupted

_REPORTED = ("is_exact", "log_partition", "log_partition_error", "moves", "acceptance", "warnings")


def add_arguments(parser: common.Parser) -> None:
    parser.add_input("model", type=Path, metavar="MODEL", help=models.MODEL_HELP)
    add = parser.add_argument
    add("--draws", type=common.count, default=1000, metavar="N", help="per chain (default: 1000)")
    add("--chains", type=common.count, default=4, metavar="N", help="default: 4")
    add("--out", type=Path, metavar="FILE", help="write the draws as CSV, or as .npy")
    models.add_evidence_options(parser)
    common.add_shared_options(parser)


def files(options: Namespace) -> common.Files:
    return common.Files("model", {"out": "draws.csv"})


def run(options: Namespace) -> Report:
    graph, sets = models.load_graph(options)
    if len(sets) > 1:
        raise bitlore.InputError(
            f"{options.evidence}: sampling takes one set of evidence, not {len(sets)}"
        )
    try:
        with about(options.model):
            samples = bitlore.sample(
                graph,
                options.draws,
                options.chains,
                sets[0],
                seed=options.seed,
                **common.run_options(options),
            )
    except KeyboardInterrupt as interrupt:
        if (partial := getattr(interrupt, "samples", None)) is None:
            raise
        message = f"keeping the first {partial.draws.shape[1]} draws of each chain"
        return interrupted(lambda: _write_and_report(partial, options), message)
    return _write_and_report(samples, options)


def _write_and_report(samples: bitlore.Samples, options: Namespace) -> Report:
    with all_or_nothing():
        if options.out:
            write_bytes(options.out, _as_file(samples, options.out))
        common.save_and_plot(samples, options)
    values = _values(samples)
    warnings = [f"warning: {message}" for message in samples.warnings]
    return Report(values, lambda: _table(samples, values["marginals"], options), warnings=warnings)


def _as_file(samples: bitlore.Samples, path: Path) -> bytes:
    content = io.BytesIO()
    if without_compression(path).suffix.lower() == ".npy":
        np.save(content, samples.draws)
        return content.getvalue()
    n = samples.draws.shape[2]
    names = samples.variables.names or [f"x{variable}" for variable in range(n)]
    content.write(csv_bytes([names]))
    with io.TextIOWrapper(content, "utf-8", newline="", write_through=True) as text:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerows(map(np.ndarray.tolist, samples.draws.reshape(-1, n)))
        return content.getvalue()


def _values(samples: bitlore.Samples) -> dict[str, Any]:
    diagnostics = {
        key: [finite_or_none(value) for value in getattr(samples, key).tolist()]
        for key in ("ess", "r_hat")
    }
    return {
        "marginals": list(samples.marginals()),
        "names": samples.variables.names,
        **diagnostics,
        **{key: getattr(samples, key) for key in _REPORTED},
    }


def _table(samples: bitlore.Samples, marginals: list[Any], options: Namespace) -> Iterator[str]:
    columns = zip(samples.ess, samples.r_hat, marginals, strict=True)
    rows = (
        (
            str(at),
            f"{ess:.0f}",
            f"{r_hat:.3f}",
            models.show_marginal(samples.variables, at, marginal),
        )
        for at, (ess, r_hat, marginal) in enumerate(columns)
    )
    header = ("variable", "ESS", "R-hat", "probabilities")
    yield from models.short_table(options, header, rows, len(marginals))
    chains, draws, _ = samples.draws.shape
    yield (
        f"{chains} chains of {draws} draws: least ESS {samples.ess.min():.0f}, "
        f"largest R-hat {samples.r_hat.max():.3f}"
    )
    yield "Moves: " + ", ".join(f"{name} {share:.1%}" for name, share in samples.moves.items())
    if samples.log_partition is not None:
        error = f" +/- {samples.log_partition_error:.2g}" if samples.log_partition_error else ""
        yield f"log Z {'=' if samples.is_exact else '~'} {samples.log_partition:.6f}{error}"
