"""Turn a categorical file into bits, one for each value of each column."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import bitlore
from bitlore._base.files import all_or_nothing, bit_lines, csv_cell, write_bytes
from bitlore.cli import common, tables


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-i", "--input", type=Path, required=True, metavar="FILE", help="the categorical file")
    add("-o", "--output", type=Path, default="out.csv", metavar="FILE", help="default: out.csv")
    tables.add_table_options(parser)
    add("--vocabulary", type=Path, metavar="FILE", help="use the bits that --save kept earlier")
    common.add_shared_options(parser, has_plot=False)


def run(options: Namespace) -> None:
    common.check_outputs(options, options.input, options.vocabulary, out=options.output)
    vocabulary = options.vocabulary and bitlore.load(options.vocabulary)
    vocabulary = getattr(vocabulary, "vocabulary_", vocabulary)
    if options.vocabulary and not isinstance(vocabulary, bitlore.Vocabulary):
        raise bitlore.InputError(f"{options.vocabulary}: holds no vocabulary")
    table, classes = tables.read_table(options.input, options, vocabulary)
    vocabulary = vocabulary or bitlore.Vocabulary.of(table)
    bits, n_unseen = tables.encode(table, vocabulary, options)

    content = bit_lines(bits)
    if classes is not None:
        cells = {name: f"{csv_cell(name)},".encode() for name in set(classes)}
        lines = zip(classes, content.splitlines(keepends=True), strict=True)
        content = b"".join(cells[name] + line for name, line in lines)
    with all_or_nothing():
        write_bytes(options.output, content)
        common.save_and_plot(vocabulary, options)
    if options.json:
        keys = {key: getattr(vocabulary, key) for key in ("names", "values", "bit_names")}
        common.print_json(keys | {"n_rows": len(bits), "n_unseen": n_unseen})
    else:
        print(
            f"{len(bits)} rows of {table.shape[1]} attributes became rows of {len(vocabulary)} bits"
        )
    common.note(options, f"They are in {options.output}")
