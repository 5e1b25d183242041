import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
from bitlore import FactorGraph, Inference, InputError, best_basis
from bitlore._base import running

COINS = np.random.default_rng(0).integers(0, 2, (5000, 100), np.uint8)
# Each would run for an hour or more, so a test ends only if the search is stopped.
ENDLESS = {"transform": (COINS[:, :44], "exhaustive"), "scan": (COINS, "fixed", 8)}


class StopError(Exception):
    pass


@pytest.mark.parametrize("search", ENDLESS)
def test_ctrl_c_stops_a_search(search):
    # The timer's thread can only run if the search has released the GIL.
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        best_basis(*ENDLESS[search])
    assert best_basis([[0, 1]]).is_optimal


@pytest.mark.parametrize("query", ["marginals", "map", "explain"])
def test_ctrl_c_stops_inference(query):
    graph = FactorGraph([2] * 41)
    for pair in combinations(range(41), 2):
        graph.add_factor(pair, [[1, 2], [3, 1]])
    engine = Inference(graph, 10**8, max_hours=1e4)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        getattr(engine, query)()


@pytest.mark.parametrize("search", ENDLESS)
def test_progress_rises_and_an_error_in_the_callback_stops_the_search(search):
    seen = []

    def watch(stage, fraction):
        seen.append((stage, fraction))
        if len(seen) >= 4 and fraction > seen[-2][1]:
            raise StopError

    with pytest.raises(StopError):
        best_basis(*ENDLESS[search], progress=watch)
    assert seen[-1][0] == {"transform": "exhaustive search", "scan": "pass 1, order 8"}[search]
    assert 0 < seen[-1][1] < 1


def test_the_bar_waits_a_second_then_shows_the_time_left_and_clears(capsys, monkeypatch):
    times = iter([0, 0.5, 30])
    monkeypatch.setattr(running, "monotonic", lambda: next(times))
    bar = running._Bar()
    bar.update("pass 1", 0.01)
    assert capsys.readouterr().err == ""
    bar.update("pass 1", 0.25)
    assert "pass 1  25%, 0:01:30 left" in capsys.readouterr().err
    bar.clear()
    assert capsys.readouterr().err.isspace()


def search_on_two_threads(order):
    return best_basis(COINS, "fixed", order, n_threads=2)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_searches_work_after_a_fork():
    in_parent = search_on_two_threads(3)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(search_on_two_threads, [3, 3]).get(60) == [in_parent] * 2


def test_searches_from_many_threads():
    orders = [2, 3] * 6
    with ThreadPoolExecutor(6) as executor:
        assert list(executor.map(search_on_two_threads, orders)) == list(
            map(search_on_two_threads, orders)
        )


def test_a_vector_level_that_the_processor_lacks(monkeypatch):
    monkeypatch.setenv("BITLORE_SIMD", "mmx")
    with pytest.raises(InputError, match=r"BITLORE_SIMD.*portable"):
        best_basis([[0, 1]])


def test_heavy_libraries_load_only_on_demand():
    code = "import sys, bitlore.cli; bitlore.best_basis([[0, 1]]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "scipy", "matplotlib", "torch", "rich", "pandas"} & set(modules)
