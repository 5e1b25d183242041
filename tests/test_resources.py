"""Memory limits, and the cores that a call gets."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import bitlore
import numpy as np
import pytest
from bitlore import FactorGraph, Inference, InputError, LimitError, memory_limit
from bitlore._base.cores import n_cores
from bitlore._base.memory import memory_share

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, text=True, env=os.environ | environment).split()


def chain(n):
    graph = FactorGraph([2] * n)
    for at in range(n - 1):
        graph.add_factor([at, at + 1], [[9, 1], [2, 8]])
    return graph


def sample_on_threads():
    with ThreadPoolExecutor(2) as executor:
        bitlore.sample(chain(5), 10_000, executor=executor)


@pytest.mark.parametrize(
    "call",
    [
        lambda: bitlore.sample(chain(5), 10_000),
        sample_on_threads,
        lambda: bitlore.best_mcm([[0, 1], [1, 0]]).sample(50_000),
        lambda: Inference(chain(18)).joint(range(18)),
        lambda: bitlore.ART1().fit(np.ones((1, 20_000), bool)),
        lambda: bitlore.Vocabulary([list(map(str, range(999)))]).encode([["0"]] * 999),
    ],
)
def test_a_memory_refusal_can_be_overridden(call, monkeypatch):
    monkeypatch.setenv("BITLORE_MEMORY_LIMIT", "500K")
    with pytest.raises(LimitError, match=r"500000.*bitlore\.memory_limit"):
        call()
    with memory_limit(1e8):
        call()


def test_limits_nest_and_are_shared_out():
    with memory_limit("2G"), memory_limit(None):
        assert memory_share(4) == 500_000_000
    for wrong in ("much", -1):
        with pytest.raises(InputError, match="memory_limit must be"), memory_limit(wrong):
            pass


@linux_only
@pytest.mark.parametrize("kind", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_under_ulimit_large_jobs_are_refused_and_never_abort(kind):
    code = f"""
import resource, bitlore
from bitlore._base.memory import memory_share
graph = bitlore.FactorGraph([2] * 40)
for at in range(39):
    graph.add_factor([at, at + 1], [[9, 1], [2, 8]])
engine = bitlore.Inference(graph, n_threads=1)
key = "VmSize:" if "{kind}" == "RLIMIT_AS" else "VmData:"
[used] = [int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(key)]
resource.setrlimit(resource.{kind}, (1024 * used + 2**29,) * 2)
print(memory_share(1))
for limit in (None, "1T"):
    for call in (
        lambda: engine.joint(range(28)),
        lambda: engine.sample(10**8),
        lambda: bitlore.Inference(bitlore.FactorGraph([2**26])),
        lambda: bitlore.sample(graph, 10**8, 1, n_threads=1),
    ):
        try:
            with bitlore.memory_limit(limit):
                call()
        except bitlore.LimitError:
            print("refused")
print(engine.joint(range(10)).size)
"""
    limit, *outcomes = run_python(code)
    assert 2**27 < int(limit) <= 2**28
    assert outcomes == [*["refused"] * 8, "1024"]


@linux_only
def test_openmp_binding_leaves_us_every_core():
    code = """
import os, sklearn.cluster, bitlore, numpy
from bitlore._base.cores import n_cores
pinned = os.sched_getaffinity(0)
bitlore.best_basis(numpy.random.default_rng(0).random((5000, 100)) < 0.5, "fixed", 3)
names = {int(id): open(f"/proc/self/task/{id}/comm").read() for id in os.listdir("/proc/self/task")}
masks = [os.sched_getaffinity(id) for id, name in names.items() if "bitlore" in name]
print(n_cores(), len(masks), min(map(len, masks), default=0), os.sched_getaffinity(0) == pinned)
"""
    n, n_allowed = n_cores(), len(os.sched_getaffinity(0))
    expected = [n, n - 1, n_allowed if n > 1 else 0, True]
    assert run_python(code, OMP_PROC_BIND="true") == list(map(str, expected))
