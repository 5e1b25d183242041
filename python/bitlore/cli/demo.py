"""Find the best basis of scikit-learn's handwritten digits."""

import time
from argparse import ArgumentParser, Namespace

import bitlore
from bitlore._files import all_or_nothing
from bitlore.cli import common
from bitlore.cli.basis import print_basis

_INK_THRESHOLD = 8


def add_arguments(parser: ArgumentParser) -> None:
    common.add_shared_options(parser)


def run(options: Namespace) -> None:
    from sklearn.datasets import load_digits

    common.check_outputs(options)
    pixels = load_digits().data >= _INK_THRESHOLD
    common.note(
        options,
        f"{len(pixels)} digits of 8 by 8 pixels (E. Alpaydin and C. Kaynak, UCI). Pixel x(8r + c) "
        f"is 1 where its ink is at least {_INK_THRESHOLD} of 16.",
    )
    started = time.perf_counter()
    basis = bitlore.best_basis(pixels, **common.run_options(options))
    seconds = time.perf_counter() - started
    with all_or_nothing():
        common.save_and_plot(basis, options)
    print_basis(basis, as_json=options.json)
    plain = bitlore.best_basis(pixels, "fixed", 1).log_likelihood_per_row
    common.note(options, f"With the pixels as they are: {plain:.6f}")
    common.note(options, f"The search took {seconds:.3f} s ({bitlore.simd_level()}).")
