"""Running the sampler."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bitlore import _core
from bitlore._base.arguments import positive_count, stream_seed
from bitlore._base.errors import InputError, MixingWarning
from bitlore._base.running import ProgressOption, running
from bitlore.graph.model import FactorGraph
from bitlore.infer.engine import Evidence
from bitlore.sampling.results import Samples
from bitlore.sampling.targets import LogProb, Target, initial_states

if TYPE_CHECKING:
    from concurrent.futures import Executor


def sample(
    target: FactorGraph | LogProb,
    draws: int = 1000,
    chains: int = 4,
    evidence: Evidence = None,
    initial: ArrayLike | None = None,
    seed: int | np.random.Generator | None = None,
    *,
    cardinalities: Iterable[int] | None = None,
    vectorized: bool = False,
    moves: Iterable[str] | None = None,
    executor: Executor | None = None,
    n_threads: int | None = None,
    progress: ProgressOption = None,
) -> Samples:
    """Draw from a distribution over discrete variables. No forbidden state is ever returned.

    Warm-up tunes the moves and spaces the draws, and is not returned. A `MixingWarning` says if the
    draws cannot be trusted. An exception that stops the run, `KeyboardInterrupt` included, has the
    draws so far as its attribute `samples`, which is None if there are none.

    Args:
        target: A graph, or a function from an array of states to an unnormalised log-probability,
            which is -inf where they are forbidden.
        draws: For each chain.
        evidence: For a graph, as for `Inference`.
        initial: A valid state at which warm-up starts, or one for each chain. By default, chains
            start apart.
        seed: With a chain's index, this alone decides its draws.
        cardinalities: For a function, each variable's number of states.
        vectorized: Whether the function takes a row for each of many states, and returns an array.
        moves: Use only the moves with these names.
        executor: Where to run the chains, one task for each.
        n_threads: By default, all cores. A function is called from this thread alone.
        progress: As for `best_basis`.
    """
    source, variables = Target.of(target, cardinalities, evidence, vectorized)
    n_draws, n_chains = positive_count("draws", draws), positive_count("chains", chains)
    if isinstance(moves, str) or not isinstance(moves, Iterable | None):
        raise InputError(f"moves must be a list of names, not {moves!r}")
    names = None if moves is None else list(map(str, moves))
    stream = stream_seed(seed)
    samples = None
    try:
        with running(n_threads, progress) as runner:
            starts = initial_states(initial)
            if executor is None:
                drawn = _core.draw(source, n_draws, (0, n_chains), stream, starts, names, runner)
            else:
                from bitlore.sampling.shards import Chains

                shared = Chains(
                    (target, variables.cardinalities, evidence, vectorized),
                    n_draws,
                    stream,
                    starts,
                    names,
                    n_threads,
                )
                drawn = shared.draw(n_chains, executor, progress)
            if len(drawn["log_probs"]):
                samples = Samples._of(variables, n_chains, drawn)
            if drawn["error"] is not None:
                raise drawn["error"]
            assert samples is not None
            if not samples.is_exact:
                samples._diagnose(runner)
    except BaseException as error:
        vars(error).setdefault("samples", samples)
        raise
    for message in samples.warnings:
        warnings.warn(message, MixingWarning, stacklevel=2)
    return samples
