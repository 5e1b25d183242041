"""The cores that a call may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from bitlore._core import Runner

_BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


def n_cores() -> int:
    """Those that the process may run on, within the CPU quotas of its cgroups."""
    with unpinned():
        return Runner(None, None, None).n_threads()


def n_bound_cores() -> int:
    """The cores to which OpenMP may have bound this thread, or 0."""
    return len(os.sched_getaffinity(0)) if _may_be_bound() else 0


def _may_be_bound() -> bool:
    return hasattr(os, "sched_setaffinity") and any(map(os.getenv, _BINDING_VARIABLES))


@contextmanager
def unpinned() -> Iterator[None]:
    """Free this thread, for the block, from the core to which OpenMP has bound it.

    Asked to bind its threads, OpenMP binds the one that loads it, as scikit-learn and torch do on
    import. Every thread that this one starts would be held to the same core.
    """
    if not _may_be_bound():
        yield
        return
    own = frozenset(os.sched_getaffinity(0))
    try:
        os.sched_setaffinity(0, _cores_around(own))
        yield
    finally:
        os.sched_setaffinity(0, own)


@cache
def _cores_around(own: frozenset[int]) -> frozenset[int]:
    """The cores of all places of each OpenMP library that starts at this place."""
    from threadpoolctl import threadpool_info

    libraries = (each["filepath"] for each in threadpool_info() if each["user_api"] == "openmp")
    lists = (places for places in map(_places, libraries) if places[:1] == [own])
    return own.union(*(place for places in lists for place in places))


def _places(path: str) -> list[frozenset[int]]:
    """The sets of cores that a library binds threads to, which it took from those allowed."""
    import ctypes

    library, places = ctypes.CDLL(path), []
    # These calls came with OpenMP 4.5.
    for place in range(getattr(library, "omp_get_num_places", int)()):
        cores = (ctypes.c_int * library.omp_get_place_num_procs(place))()
        library.omp_get_place_proc_ids(place, cores)
        places.append(frozenset(cores))
    return places
