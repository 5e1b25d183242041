"""Running the training step as a CUDA graph, once that has agreed with plain torch."""

import threading
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from bitlore.btn.nn.contraction import in_plain_torch
from bitlore.btn.nn.trust import check_agreement, falling_back
from bitlore.btn.train.step import Batches, Step

# Adam and rotations scale a gradient that is all rounding up to a whole step. Faults do far more.
_TOLERANCE = 0.05
_capturing = threading.Lock()

Job = Callable[[], object]


def capture(job: Job, reset: Job, device: torch.device) -> Job:
    """Record a job's kernels. It runs once before, to compile them and fill the caches."""
    with _capturing, torch.cuda.device(device):
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(stream):
                job()
                reset()
                # Other threads may go on using the device.
                graph.capture_begin(capture_error_mode="thread_local")
                try:
                    job()
                finally:
                    graph.capture_end()
        finally:
            torch.cuda.current_stream().wait_stream(stream)
    return graph.replay


class Replay:
    """Runs a step on each of some batches, which it copies to where the graph reads them.

    No later batches may be more than the `first`.
    """

    def __init__(self, step: Step, first: Batches) -> None:
        self._batches = Batches(
            *(each.clone(memory_format=torch.contiguous_format) for each in first)
        )
        self._position = step.position.zero_()
        self._job: Job = partial(_plain_step, step, self._batches)
        weights = [each.detach() for each in step.weights]
        state = [*weights, *step.optimizer_state, step.position, self._batches.logs]
        start = [each.clone() for each in state]

        def reset() -> None:
            for tensor, value in zip(state, start, strict=True):
                tensor.copy_(value)

        def changes_by(job: Job) -> list[Tensor]:
            reset()
            job()
            return [(now - then).float() for now, then in zip(state, start, strict=True)]

        expected = changes_by(self._job)
        reset()
        with falling_back("the CUDA graph of a training step"):
            replay = capture(partial(step, self._batches), reset, step.position.device)
            check_agreement(changes_by(replay), expected, _TOLERANCE)
            self._job = replay
        reset()

    def __call__(self, batches: Batches) -> None:
        n_steps = len(batches.logs)
        self._position.zero_()
        for fixed, given in zip(self._batches[:3], batches, strict=False):
            fixed[:n_steps] = given
        for _ in range(n_steps):
            self._job()
        batches.logs.copy_(self._batches.logs[:n_steps])


def _plain_step(step: Step, batches: Batches) -> None:
    with in_plain_torch():
        step(batches)
