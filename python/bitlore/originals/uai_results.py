"""Result files in the format of the UAI inference competitions."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bitlore._base.arguments import check_choice
from bitlore._base.files import PathLike, write_bytes

TASKS = ("PR", "MAR", "MAP", "MMAP")


def write_results(
    path: PathLike, task: str, results: Iterable[Any], evidence: Sequence[dict[int, Any]]
) -> None:
    """Write the task's word, and then a line for each set of evidence, given by index.

    Each result is what `log_partition`, `marginals`, `map` or `mmap` returned for that set.
    """
    check_choice("task", task, TASKS)
    rows = [_numbers(task, *pair) for pair in zip(results, evidence, strict=True)]
    lines = [task, *(" ".join(map(str, row)) for row in rows)]
    write_bytes(path, "".join(f"{line}\n" for line in lines).encode())


def _numbers(task: str, result: Any, evidence: dict[int, Any]) -> Iterator[float]:
    if task == "PR":
        yield float(result) / math.log(10)
    elif task == "MAR":
        yield len(result)
        for marginal in result:
            yield from (len(marginal), *marginal.tolist())
    elif task == "MAP":
        # A variable with virtual evidence is among the result's states, which come last to win.
        states = {**evidence, **result.states}
        yield from (len(states), *(states[variable] for variable in range(len(states))))
    else:
        yield len(result.states)
        for pair in result.states.items():
            yield from pair
