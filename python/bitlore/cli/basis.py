"""Find the basis of parity operators whose independent model fits binary data best."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import bitlore
from bitlore._files import about, all_or_nothing, without_compression
from bitlore.basis.search import DEFAULT_ORDER
from bitlore.cli import common


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="digit lines, CSV, TSV or .npy; also .gz and .xz")
    add("n", type=common.count, nargs="?", metavar="N", help="keep only the first N columns")
    common.add_header_options(parser)
    add("--out", type=Path, default="OUTPUT", metavar="DIR", help="for results (default: OUTPUT)")
    add("--trace", action="store_true", help="also write the state after each order of each pass")
    add("--full", action="store_true", help="print every operator and the inverse, however many")

    search = parser.add_argument_group(
        "search",
        "By default, exhaustive up to 26 variables, and varying at orders 3 and 4 above that.",
    )
    methods = search.add_mutually_exclusive_group()
    methods.add_argument("--exhaustive", action="store_true", help="among all operators")
    for flag, text in {
        "--fix-k": f"among operators of up to K variables (default: {DEFAULT_ORDER})",
        "--var-k": "the same, repeated in the basis found until it stays",
    }.items():
        methods.add_argument(
            flag, type=common.count, nargs="?", const=DEFAULT_ORDER, metavar="K", help=text
        )
    common.add_time_limit(parser)
    common.add_shared_options(parser)


def run(options: Namespace) -> None:
    common.check_outputs(options, options.file)
    common.check_folder(options.out)
    run_options = common.run_options(options)
    data = bitlore.read_data(
        options.file, options.n, header=options.header, progress=run_options["progress"]
    )
    flags = {"exhaustive": options.exhaustive, "fixed": options.fix_k, "varying": options.var_k}
    method = next((name for name, value in flags.items() if value), "auto")
    order = options.fix_k or options.var_k
    with about(options.file, bitlore.LimitError):
        basis = bitlore.best_basis(data, method, order, max_hours=options.max_hours, **run_options)

    name = without_compression(options.file).stem
    with all_or_nothing():
        prefix = bitlore.write_basis_files(
            basis, data, options.out, name, trace=options.trace, **run_options
        )
        common.save_and_plot(basis, options)
    print_basis(basis, as_json=options.json, full=options.full)
    if data.has_row_labels:
        common.note(options, "The unnamed first column was read as row labels, not as a variable.")
    common.note(options, f"Results are in {prefix}*")


def print_basis(basis: bitlore.Basis, *, as_json: bool, full: bool = False) -> None:
    if as_json:
        keys = (
            "operators counts bias log_likelihood_per_row is_optimal names n_rows method max_order"
        )
        values = {key: getattr(basis, key) for key in keys.split()}
        common.print_json(values)
        return
    n = len(basis)
    shown = n if full else min(n, common.SHORT_TABLE_ROWS)
    names = basis.names or [f"x{column}" for column in range(n)]
    rows = [
        (f"z{row}", f"{bias:.5f}", str(count), " ^ ".join(names[column] for column in operator))
        for row, (operator, count, bias) in enumerate(
            zip(basis.operators, basis.counts, basis.bias, strict=True)
        )
    ]
    common.print_table(("operator", "bias", "odd rows", "variables"), rows[:shown])
    if shown < n:
        print(f"{'...':>8}  and {n - shown} more")
    else:
        print()
        inverse = [
            (f"{name} = {' ^ '.join(f'z{row}' for row in operator)}",)
            for name, operator in zip(names, basis.inverse.operators, strict=True)
        ]
        common.print_table(("Inverse:",), inverse)
    order = f" at order {basis.max_order}" if basis.max_order else ""
    proof = "optimal" if basis.is_optimal else "not proved optimal"
    print(f"\n{basis.n_rows} rows, {n} variables; {basis.method} search{order}, {proof}")
    print(f"Log-likelihood per row: {basis.log_likelihood_per_row:.6f}")
