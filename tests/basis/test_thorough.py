import bitlore
import numpy as np
import pytest
from bitlore import Basis, InputError, best_basis


def planted(n, seed):
    """Independent biased bits, mixed so that the true operators have order 6 to 12."""
    rng = np.random.default_rng(seed)
    bits = rng.random((5000, n)) < rng.uniform(0.03, 0.2, n)
    while True:
        try:
            basis = Basis(rng.choice(n, rng.integers(6, 13), replace=False) for _ in range(n))
        except InputError:
            continue
        return basis.inverse_transform(bits), basis


def test_it_recovers_what_a_varying_search_misses():
    X, truth = planted(56, 0)
    found = best_basis(X, "thorough", effort=0.3, seed=0)
    assert set(found.operators) == set(truth.operators)
    assert (found.method, found.is_optimal) == ("thorough", False)
    assert best_basis(X, "varying", 4).log_likelihood_per_row < found.log_likelihood_per_row - 5


def test_a_seed_repeats_the_result_where_equal_rows_are_merged():
    rng = np.random.default_rng(0)
    X = (rng.random((300, 70)) < 0.5)[rng.integers(300, size=20000)]
    assert len({best_basis(X, "thorough", effort=0.1, seed=1).operators for _ in range(4)}) == 1


def test_it_is_exhaustive_where_that_costs_no_more(X):
    found = best_basis(X, "thorough")
    assert (found.operators, found.is_optimal) == (best_basis(X).operators, True)


def test_an_interrupt_carries_the_best_basis_so_far():
    X, _ = planted(44, 1)

    def interrupt(stage, _):
        if stage.startswith("thorough"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        best_basis(X, "thorough", effort=1000, progress=interrupt)
    kept = caught.value.basis
    assert np.array_equal(kept.counts, kept.rescore(X).counts)
    assert kept.log_likelihood_per_row >= best_basis(X, "varying", 4).log_likelihood_per_row


@pytest.mark.parametrize(
    "options",
    [{"method": "thorough", "effort": 0}, {"effort": 2}, {"method": "thorough", "max_order": 5}],
)
def test_options_that_do_not_fit(X, options):
    with pytest.raises(InputError, match=r"effort|max_order"):
        best_basis(X, **options)


def test_mnist_beats_the_published_basis(reference):
    X = bitlore.read_data(reference / "mnist11_train_n121_N60000.dat.xz")
    assert best_basis(X, "thorough", seed=0).log_likelihood_per_row >= -45.1977


def test_a_thousand_columns_against_numpy():
    rng = np.random.default_rng(0)
    X = (rng.random((500, 1024)) < 0.5).view(np.uint8)
    X[:, 1023] = X[:, 5] ^ X[:, 700]
    X[:, 300] = 1 - X[:, 129]
    basis = best_basis(X, "fixed", 3)
    assert basis.operators[:2] == ((129, 300), (5, 700, 1023))
    parities = np.transpose([X[:, list(operator)].sum(axis=1) % 2 for operator in basis.operators])
    assert np.array_equal(basis.transform(X), parities)
    assert np.array_equal(basis.counts, parities.sum(axis=0))
    assert np.array_equal(basis.inverse_transform(parities), X)
