"""One job or many, on threads, processes and a Dask cluster on loopback."""

import json
import multiprocessing
import os
import pickle
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import bitlore
import joblib
import numpy as np
import pytest
from bitlore import InputError, best_basis
from bitlore.cli import main

ROWS = np.random.default_rng(0).random((300, 27)) < 0.3


def queens(n=14):
    graph = bitlore.FactorGraph([n] * n)
    for slope in (0, 1, -1):
        graph.add_all_different(range(n), offsets=[slope * row for row in range(n)])
    return graph


def each_method():
    """Calls that share their data and their models, and pickle."""
    graph, model = queens(6), bitlore.best_mcm(ROWS)
    return [
        partial(best_basis, ROWS),
        partial(bitlore.best_mcm, ROWS),
        partial(model.log_prob, ROWS),
        partial(bitlore.Inference(graph).log_partition, {0: 1}),
        partial(bitlore.Inference(graph).sample, 5, seed=0),
        partial(bitlore.ART1().fit(ROWS).predict, ROWS),
    ]


def are_equal(results, expected):
    pairs = zip(results, expected, strict=True)
    return all(np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b for a, b in pairs)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "kind", ["threads", "joblib", *multiprocessing.get_all_start_methods()[:2]]
)
def test_calls_side_by_side_give_what_they_give_alone(kind):
    calls = each_method()
    expected = [call() for call in calls]
    if kind == "joblib":
        results = joblib.Parallel(2)(joblib.delayed(call)() for call in calls * 2)
    else:
        is_threads = kind == "threads"
        pool = (
            ThreadPoolExecutor(6)
            if is_threads
            else ProcessPoolExecutor(2, multiprocessing.get_context(kind))
        )
        with pool:
            results = [future.result(60) for future in list(map(pool.submit, calls * 2))]
    assert are_equal(results, expected * 2)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize(
    "options",
    [
        {"method": "exhaustive", "weights": np.arange(300)},
        {"method": "varying", "max_order": 5},
        {"method": "thorough", "effort": 0.03, "seed": 1},
    ],
)
def test_a_basis_search_on_a_cluster_equals_the_local_one(client, options):
    found = best_basis(ROWS, **options, executor=client.get_executor(), n_shards=3)
    assert found == best_basis(ROWS, **options)


@pytest.mark.filterwarnings("ignore::bitlore.MixingWarning")
def test_chains_on_a_cluster_equal_the_local_ones(client):
    def log_prob(x):
        return float(x.sum()) if x[0] != x[1] else -np.inf

    for target, options in [
        (queens(), {}),
        (queens(5), {}),
        (log_prob, {"cardinalities": [3] * 4}),
    ]:
        call = partial(bitlore.sample, target, 50, 3, seed=4, **options)
        shared, local = call(executor=client.get_executor()), call()
        assert np.array_equal(shared.draws, local.draws)
        assert np.array_equal(shared.ess, local.ess)
        assert (shared.moves, shared.log_partition) == (local.moves, local.log_partition)


class Deadly(Executor):
    """The first task to run kills its worker."""

    def __init__(self, executor, marker):
        self.executor, self.marker = executor, marker

    def submit(self, work, *arguments):
        def die_once(marker):
            try:
                marker.touch(exist_ok=False)
            except FileExistsError:
                return work(*arguments)
            os._exit(1)

        return self.executor.submit(die_once, self.marker)


def test_a_worker_may_die(client, tmp_path):
    executor = Deadly(client.get_executor(pure=False), tmp_path / "died")
    assert best_basis(ROWS, "exhaustive", executor=executor) == best_basis(ROWS, "exhaustive")
    assert executor.marker.exists()


def test_a_batch_on_a_cluster_equals_the_local_one(client, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, rows in {"a.npy": ROWS, "b.npy": ROWS[:99]}.items():
        np.save(name, rows)
    outputs = []
    for more in ([], ["--scheduler", client.scheduler.address, "--out", "remote"]):
        assert main(["batch", "basis", "a.npy", "missing.npy", "b.npy", "--json", *more]) == 1
        rows = map(json.loads, capsys.readouterr().out.splitlines())
        outputs.append([(row["ok"], row.get("operators")) for row in rows])
    assert outputs[0] == outputs[1]
    assert len(list(tmp_path.glob("remote/*/*_BestBasis.dat"))) == 2


def test_an_error_in_a_shard_reaches_the_caller_and_cancels_the_rest():
    started = []

    class Broken(ThreadPoolExecutor):
        def submit(self, work, number):
            def fail():
                started.append(number)
                time.sleep(0.2)
                raise OSError("lost")

            return super().submit(fail)

    with Broken(1) as executor, pytest.raises(OSError, match="lost"):
        best_basis(ROWS, "fixed", 3, executor=executor)
    assert len(started) < 16
    with pytest.raises(InputError, match="executor must be"):
        best_basis(ROWS, executor="tcp://127.0.0.1:8786")


class Weighing(Executor):
    """Counts the tasks that are larger than some bytes."""

    def __init__(self, executor, n_bytes):
        self.executor, self.n_bytes, self.n_large = executor, n_bytes, 0

    def submit(self, *task):
        self.n_large += len(pickle.dumps(task)) > self.n_bytes
        return self.executor.submit(*task)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("kind", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_a_worker_gets_the_data_once(kind):
    rows = np.random.default_rng(0).random((5000, 30)) < 0.3
    with kind(1) as pool:
        # A worker that was forked during the search would have the data already.
        pool.submit(int).result()
        executor = Weighing(pool, 8 * len(rows))
        found = best_basis(rows, "varying", 4, executor=executor, n_shards=16, n_threads=1)
    assert found == best_basis(rows, "varying", 4)
    assert executor.n_large == (kind is ProcessPoolExecutor)


def test_an_executor_that_is_lost_gives_a_message():
    class Lost(Executor):
        def submit(self, *task):
            (future := Future()).cancel()
            return future

    (closed := ThreadPoolExecutor(1)).shutdown()
    for executor, message in {Lost(): "scheduler is lost", closed: "takes no tasks"}.items():
        with pytest.raises(bitlore.BitloreError, match=message):
            best_basis(ROWS, "fixed", 3, executor=executor)
        with pytest.raises(bitlore.BitloreError, match=message):
            bitlore.sample(queens(5), executor=executor)
