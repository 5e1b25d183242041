"""Find the basis of parity operators whose independent model fits binary data best."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import bitlore
from bitlore._base.files import about, all_or_nothing, without_compression
from bitlore._base.text import table_lines
from bitlore.basis.search import DEFAULT_ORDER, PRIORS
from bitlore.cli import common, tables
from bitlore.cli.report import SHORT_TABLE_ROWS, Report, interrupted


def add_arguments(parser: common.Parser) -> None:
    tables.add_data_options(parser)
    add = parser.add_argument
    add("--out", type=Path, default="OUTPUT", metavar="DIR", help="for results (default: OUTPUT)")
    add("--trace", action="store_true", help="also write the state after each order of each pass")
    add("--full", action="store_true", help="print every operator and the inverse, however many")
    add(
        "--prior",
        choices=PRIORS,
        default="uniform",
        help="sparse joins only the columns that the data pays for (default: uniform)",
    )
    add("--n-states", type=common.count, default=2, metavar="Q", help="a prime (default: 2)")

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


def files(options: Namespace) -> common.Files:
    return common.Files("file", {"out": ""})


def run(options: Namespace) -> Report:
    if options.trace and options.n_states > 2:
        raise bitlore.InputError("only a search on binary data has a --trace")
    data = tables.read_data(options)
    flags = {
        "exhaustive": options.exhaustive,
        "fixed": options.fix_k,
        "varying": options.var_k,
        "thorough": options.thorough,
    }
    method = next((name for name, value in flags.items() if value), "auto")
    settings = {
        key: getattr(options, key) for key in ("prior", "n_states", "effort", "seed", "max_hours")
    } | common.run_options(options)
    try:
        with about(options.file, bitlore.LimitError):
            basis = bitlore.best_basis(data, method, options.fix_k or options.var_k, **settings)
    except KeyboardInterrupt as interrupt:
        if not hasattr(interrupt, "basis"):
            raise
        write = partial(_write_and_report, interrupt.basis, data, options)
        return interrupted(write, "Keeping the best basis so far.")
    return _write_and_report(basis, data, options)


def _write_and_report(basis: bitlore.Basis, data: bitlore.Dataset, options: Namespace) -> Report:
    name = "stdin" if str(options.file) == "-" else without_compression(options.file).stem
    run_options = common.run_options(options)
    tables.note_states(options, basis)
    with all_or_nothing():
        prefix = bitlore.write_basis_files(
            basis, data, options.out, name, trace=options.trace, **run_options
        )
        common.save_and_plot(basis, options)
    keys = "operators counts bias log_likelihood_per_row is_optimal names n_rows method max_order"
    keys += " is_significant prior n_states" + " coefficients" * (basis.n_states > 2)
    values = {key: getattr(basis, key) for key in keys.split()}
    return Report(values, lambda: _table(basis, options.full), [f"Results are in {prefix}*"])


def _table(basis: bitlore.Basis, full: bool) -> Iterator[str]:
    n = len(basis)
    shown = n if full else min(n, SHORT_TABLE_ROWS)
    names, flags = basis._column_names, basis.is_significant
    columns = {
        "operator": [f"z{row}" for row in range(n)],
        "bias": [f"{bias:.5f}" for bias in basis.bias],
        **({"odd rows": list(map(str, basis.counts))} if basis.n_states == 2 else {}),
        "significant": ["yes" if flag else "no" for flag in flags],
        "variables": basis._expressions(names, " "),
    }
    yield from table_lines(tuple(columns), list(zip(*columns.values(), strict=True))[:shown])
    if shown < n:
        yield f"{'...':>8}  and {n - shown} more"
    else:
        sums = basis.inverse._expressions(columns["operator"], " ")
        inverse = [(f"{name} = {own}",) for name, own in zip(names, sums, strict=True)]
        yield from ("", *table_lines(("Inverse:",), inverse))
    modulo = f" modulo {basis.n_states}" * (basis.n_states > 2)
    order = f" at order {basis.max_order}" if basis.max_order else ""
    proof = "optimal" if basis.is_optimal else "not proved optimal"
    proof += " under the sparse prior" * (basis.prior == "sparse")
    yield f"\n{basis.n_rows} rows, {n} variables{modulo}; {basis.method} search{order}, {proof}"
    joining = [flags[row] for row, operator in enumerate(basis.operators) if len(operator) > 1]
    yield f"Operators that join columns: {len(joining)}, of which {sum(joining)} significant"
    yield f"Log-likelihood per row: {basis.log_likelihood_per_row:.6f}"
