"""One timed job in a process of its own, so that its memory and its failures are its own.

Usage: inference_worker.py JOB MODEL [EVIDENCE]. Prints a JSON object.
"""

import json
import math
import sys
import time
from collections.abc import Callable
from typing import Any

import bitlore
import numpy as np
from measuring import best_time, peak_megabytes

Evidence = dict[int, int]
Job = Callable[[bitlore.FactorGraph, Evidence], dict[str, Any]]


def ours(graph: bitlore.FactorGraph, evidence: Evidence) -> dict[str, Any]:
    def cold(n_threads: int) -> float:
        return best_time(
            lambda: bitlore.Inference(graph, n_threads=n_threads).marginals(evidence), 3
        )

    seconds = cold(1)
    megabytes = peak_megabytes()
    engine = bitlore.Inference(graph, n_threads=1)
    marginals = np.concatenate(engine.marginals(evidence)).tolist()
    planned = best_time(lambda: engine.marginals(evidence), 3)
    return {
        "seconds": seconds,
        "megabytes": megabytes,
        "marginals": marginals,
        "planned": planned,
        "two_threads": cold(2),
    }


def _agrum_engine(graph: bitlore.FactorGraph) -> Callable[[], Any]:
    """Built through the API, since pyAgrum reads UAI tables transposed."""
    import pyagrum as gum

    gum.setNumberOfThreads(1)
    is_bayesian = graph._core.is_bayesian
    model = gum.BayesNet() if is_bayesian else gum.MarkovRandomField()
    for variable, size in enumerate(graph.cardinalities):
        model.add(gum.RangeVariable(f"v{variable}", "", 0, size - 1))
    tables: dict[frozenset[int], Any] = {}
    for factor in filter(lambda factor: factor.scope, graph.factors):
        names = [f"v{variable}" for variable in factor.scope]
        table = gum.Tensor()
        for name in reversed(names):
            table.add(model.variable(name))
        table.fillWith(factor.table.ravel().tolist())
        if is_bayesian:
            for parent in names[:-1]:
                model.addArc(parent, names[-1])
            model.cpt(names[-1]).fillWith(table)
        else:
            # It takes one factor for each set of variables.
            key = frozenset(factor.scope)
            tables[key] = tables[key] * table if key in tables else table
    for table in tables.values():
        model.addFactor(table)
    return lambda: (gum.LazyPropagation if is_bayesian else gum.ShaferShenoyMRFInference)(model)


def agrum(graph: bitlore.FactorGraph, evidence: Evidence) -> dict[str, Any]:
    new_engine = _agrum_engine(graph)
    marginals: list[Any] = []

    def solve() -> None:
        engine = new_engine()
        engine.setEvidence(evidence)
        engine.makeInference()
        marginals[:] = [engine.posterior(v).toarray() for v in range(len(graph.cardinalities))]

    seconds = best_time(solve, 1)
    megabytes = peak_megabytes()
    if seconds < 1:
        seconds = min(seconds, best_time(solve, 2))
    return {
        "seconds": seconds,
        "megabytes": megabytes,
        "marginals": np.concatenate(marginals).tolist(),
    }


def agrum_explain(graph: bitlore.FactorGraph, evidence: Evidence) -> dict[str, Any]:
    """The marginal search on one engine, which updates what it can as evidence is added."""
    new_engine = _agrum_engine(graph)
    start = time.perf_counter()
    engine, entropies = new_engine(), []
    engine.setEvidence(evidence)
    left = [v for v, size in enumerate(graph.cardinalities) if v not in evidence and size > 1]
    while left:
        engine.makeInference()
        marginals = {variable: engine.posterior(variable).tolist() for variable in left}
        entropy, variable = min(
            (round(-sum(p * math.log(p, len(shares)) for p in shares if p > 0), 12), variable)
            for variable, shares in marginals.items()
        )
        engine.addEvidence(variable, int(np.argmax(np.round(marginals[variable], 12))))
        left.remove(variable)
        entropies.append(entropy)
    return {"seconds": time.perf_counter() - start, "confidence": 1 - max(entropies)}


def load(model: str, evidence: str | None) -> tuple[bitlore.FactorGraph, Evidence]:
    sets = bitlore.read_evidence(evidence) if evidence else {}
    return bitlore.read_model(model), sets[0] if isinstance(sets, list) else sets


if __name__ == "__main__":
    jobs: dict[str, Job] = {job.__name__: job for job in (ours, agrum, agrum_explain)}
    name, model, *rest = sys.argv[1:]
    print(json.dumps(jobs[name](*load(model, rest[0] if rest else None))))
