"""Turn a categorical file into bits, one for each value of each column."""

from argparse import Namespace
from pathlib import Path

import bitlore
from bitlore._base.csv_text import bit_lines, csv_cell
from bitlore._base.files import all_or_nothing, write_bytes
from bitlore.cli import class_column, common, tables
from bitlore.cli.report import Report


def add_arguments(parser: common.Parser) -> None:
    add, required = parser.add_argument, parser.takes_input
    add("-i", "--input", type=Path, required=required, metavar="FILE", help="the categorical file")
    add("-o", "--output", type=Path, default="out.csv", metavar="FILE", help="default: out.csv")
    tables.add_table_options(parser)
    add("--vocabulary", type=Path, metavar="FILE", help="use the bits that --save kept earlier")
    common.add_shared_options(parser, has_plot=False)


def files(options: Namespace) -> common.Files:
    return common.Files("input", {"output": "encoded.csv"})


def run(options: Namespace) -> Report:
    vocabulary = options.vocabulary and bitlore.load(options.vocabulary)
    vocabulary = getattr(vocabulary, "vocabulary_", vocabulary)
    if options.vocabulary and not isinstance(vocabulary, bitlore.Vocabulary):
        raise bitlore.InputError(f"{options.vocabulary}: holds no vocabulary")
    table = tables.read_categories(options.input, options, vocabulary)
    column = class_column.find(table, options, vocabulary.names if vocabulary else None)
    table, y = class_column.split(table, column, options, is_training=False)
    vocabulary = vocabulary or bitlore.Vocabulary.of(table)
    bits, n_unseen = tables.encode(table, vocabulary, options)

    content = bit_lines(bits)
    if y is not None:
        cells = {name: f"{csv_cell(name)},".encode() for name in set(y)}
        lines = zip(y, content.splitlines(keepends=True), strict=True)
        content = b"".join(cells[name] + line for name, line in lines)
    with all_or_nothing():
        write_bytes(options.output, content)
        common.save_and_plot(vocabulary, options)
    values = {key: getattr(vocabulary, key) for key in ("names", "values", "bit_names")}
    values |= {"n_rows": len(bits), "n_unseen": n_unseen}
    line = f"{len(bits)} rows of {table.shape[1]} attributes became rows of {len(vocabulary)} bits"
    return Report(values, lambda: [line], [f"They are in {options.output}"])
