"""Reading a million rows of 40 columns, beside pandas."""

import csv
import tempfile
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import bitlore
import numpy as np
import pandas as pd
from measuring import best_time, report

N_ROWS, N_COLUMNS = 1_000_000, 40
N_DRAWN = 20_000
LIKERT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree", ""]
# The values, and how pandas writes them.
WORDS: dict[str, tuple[Sequence[Any], dict[str, Any]]] = {
    "Single letters": ("abc", {}),
    "yes, no and maybe": (["yes", "no", "maybe"], {}),
    "A Likert scale with gaps": (LIKERT, {}),
    "The same, quoted": (LIKERT, {"quoting": csv.QUOTE_ALL}),
}
NUMBERS: dict[str, tuple[Sequence[Any], dict[str, Any]]] = {
    "0 and 1": ([0, 1], {}),
    "-1 and +1": ([-1, 1], {}),
    "0.0 and 1.0": ([0.0, 1.0], {}),
    "Grey levels": (range(256), {}),
}


def write(path: Path, values: Sequence[Any], options: dict[str, Any]) -> None:
    """Random rows, repeated, since pandas would take minutes to write them all."""
    rows = np.random.default_rng(0).choice(list(values), (N_DRAWN, N_COLUMNS))
    text = pd.DataFrame(rows).add_prefix("q").to_csv(index=False, **options)
    header, body = text.split("\n", 1)
    path.write_text(f"{header}\n{body * (N_ROWS // N_DRAWN)}")


def main() -> None:
    warnings.simplefilter("error", bitlore.InputWarning)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for cases, dtype in ((WORDS, "category"), (NUMBERS, None)):
            for name, (values, options) in cases.items():
                write(path, values, options)
                data = bitlore.read_data(path)
                assert data.shape == (N_ROWS, N_COLUMNS)
                assert {*data.states[0]} == {*values} - {""}
                ours = best_time(partial(bitlore.read_data, path), 3)
                theirs = best_time(partial(pd.read_csv, path, dtype=dtype), 3)
                print(name)
                report("read_data", 1e3 * ours, "ms")
                report("Times as fast as pandas", theirs / ours, "", at_least=2)


if __name__ == "__main__":
    main()
