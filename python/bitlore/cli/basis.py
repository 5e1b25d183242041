"""Find the basis of parity operators whose independent model fits binary data best."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import bitlore
from bitlore._base.files import about, all_or_nothing, without_compression
from bitlore.basis.search import DEFAULT_ORDER
from bitlore.cli import common


def add_arguments(parser: ArgumentParser) -> None:
    common.add_data_options(parser)
    add = parser.add_argument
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
    methods.add_argument("--thorough", action="store_true", help="reach past order 4")
    search.add_argument(
        "--effort", type=float, default=1, metavar="E", help="its work (default: 1)"
    )
    common.add_time_limit(parser)
    common.add_shared_options(parser)


def run(options: Namespace) -> None:
    common.check_outputs(options, options.file)
    common.check_folder(options.out)
    data = common.read_data(options)
    flags = {
        "exhaustive": options.exhaustive,
        "fixed": options.fix_k,
        "varying": options.var_k,
        "thorough": options.thorough,
    }
    method = next((name for name, value in flags.items() if value), "auto")
    settings = {
        key: getattr(options, key) for key in ("effort", "seed", "max_hours")
    } | common.run_options(options)
    try:
        with about(options.file, bitlore.LimitError):
            basis = bitlore.best_basis(data, method, options.fix_k or options.var_k, **settings)
    except KeyboardInterrupt as interrupt:
        if hasattr(interrupt, "basis"):
            common.note(options, "Keeping the best basis so far.")
            _report(interrupt.basis, data, options)
        raise
    _report(basis, data, options)


def _report(basis: bitlore.Basis, data: bitlore.Dataset, options: Namespace) -> None:
    name, run_options = without_compression(options.file).stem, common.run_options(options)
    with all_or_nothing():
        prefix = bitlore.write_basis_files(
            basis, data, options.out, name, trace=options.trace, **run_options
        )
        common.save_and_plot(basis, options)
    print_basis(basis, as_json=options.json, full=options.full)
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
