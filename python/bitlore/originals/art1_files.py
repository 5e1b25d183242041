"""The result files of `bitlore art1`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitlore._base.csv_text import bit_lines
from bitlore._base.errors import InputError
from bitlore._base.files import remove_unless_rewritten, write_bytes
from bitlore._base.text import column_lines, printable, share_text, table_lines
from bitlore.art1.network import Network

_CLUSTER_FILE_START = b"# prototype:\n"


@dataclass(frozen=True)
class ResultFiles:
    folder: Path
    prefix: str

    def __post_init__(self) -> None:
        if Path(f"{self.prefix}_results").name != f"{self.prefix}_results":
            raise InputError(f"the prefix {self.prefix!r} is a path; give the folder with --out")

    @property
    def train(self) -> Path:
        return self.folder / "train" / f"{self.prefix}_results"

    @property
    def test(self) -> Path:
        return self.folder / "test" / f"{self.prefix}_results"

    def cluster(self, number: int) -> Path:
        return self.folder / "clusters" / f"{self.prefix}_clust_{number}.csv"

    def present_clusters(self) -> list[Path]:
        """The files that have the name of a cluster's."""
        name = re.compile(rf"{re.escape(self.prefix)}_clust_(0|[1-9][0-9]*)\.csv")
        paths = self.cluster(0).parent.glob("*.csv")
        return [path for path in paths if name.fullmatch(path.name) and path.is_file()]

    def _earlier_results(self) -> Iterator[Path]:
        """What describes an earlier network."""
        starts = {self.test: b"# Settings\n"} if self.test.is_file() else {}
        starts |= dict.fromkeys(self.present_clusters(), _CLUSTER_FILE_START)
        for path, start in starts.items():
            with path.open("rb") as stream:
                if stream.read(len(start)) == start:
                    yield path

    def write_training(
        self,
        network: Network,
        bits: NDArray[np.uint8],
        places: NDArray[np.intp],
        about: dict[str, Any],
    ) -> None:
        """`places` tells where each row of `bits` stands among the file's rows."""
        remove_unless_rewritten(self._earlier_results)
        order = np.argsort(network.labels, kind="stable")
        members = np.split(order, np.cumsum([network.n_empty_rows, *network.sizes]))[1:-1]
        prototypes = bit_lines(network.prototypes).splitlines(keepends=True)
        for number, (prototype, rows) in enumerate(zip(prototypes, members, strict=True)):
            content = (_CLUSTER_FILE_START, prototype, b"\n# patterns:\n", bit_lines(bits[rows]))
            write_bytes(self.cluster(number), b"".join(content))

        sections = {
            "Settings": _pairs(about | asdict(network.settings)),
            "Passes": passes_table(network),
            "Result": _pairs(
                {
                    "clusters": len(members),
                    "rows of zeros, in no cluster": network.n_empty_rows,
                }
            ),
            "Bits": [
                printable(f"{bit}: {name}") for bit, name in enumerate(network.bit_names or ())
            ],
            "Prototypes": [f"{at}: {line.decode().rstrip()}" for at, line in enumerate(prototypes)],
            "Members (rows from 0)": [
                f"{at}: {', '.join(map(str, places[rows].tolist()))}"
                for at, rows in enumerate(members)
            ],
        }
        if network.classes is not None:
            sections["Classes"] = _classes_table(network, list(map(str, network.classes)))
            sections["Accuracy"] = totals(network.n_in_majority, int(network.sizes.sum()))
        _write_sections(self.train, sections)

    def write_test(
        self,
        columns: dict[str, Sequence[Any]],
        is_right: Sequence[bool | None] | None,
        about: dict[str, Any],
    ) -> None:
        n_rows = len(columns["cluster"])
        words = {False: "FAIL", True: "SUCCESS", None: ""}
        status = [""] * n_rows if is_right is None else [words[each] for each in is_right]
        scored = [each for each in is_right or () if each is not None]
        named = {"row": range(n_rows), **columns, "" if is_right is None else "status": status}
        table = [[title, *map(str, cells)] for title, cells in named.items()]
        sections = {
            "Settings": _pairs(about),
            "Rows (from 0)": column_lines(table),
            "Accuracy": totals(sum(scored), len(scored)) if scored else [],
        }
        _write_sections(self.test, sections)


def _classes_table(network: Network, names: list[str]) -> list[str]:
    if not network.members.is_small:
        cells = network.members.cells.tolist()
        rows = [(str(cluster), str(count), names[at]) for cluster, at, count in cells]
        return table_lines(("cluster", "members", "class"), rows)
    counts = zip(network.counts.tolist(), network.majorities, strict=True)
    table = [(str(at), *map(str, row), names[best]) for at, (row, best) in enumerate(counts)]
    return table_lines(("cluster", *names, "class"), table)


def passes_table(network: Network) -> list[str]:
    rows = [
        [str(number), str(each["moved"]), f"{each['fluctuation']:.2%}", str(each["n_clusters"]), ""]
        for number, each in enumerate(network.history, 1)
    ]
    rows[network.best_pass][-1] = "kept"
    return table_lines(("pass", "moved", "fluctuation", "clusters", ""), rows)


def totals(n_right: int, n_rows: int) -> list[str]:
    return [
        f"SUCCESS: {share_text(n_right, n_rows)}",
        f"FAIL: {share_text(n_rows - n_right, n_rows)}",
    ]


def _pairs(values: dict[str, Any]) -> list[str]:
    return [printable(f"{name}: {value}") for name, value in values.items()]


def _write_sections(path: Path, sections: dict[str, list[str]]) -> None:
    parts = ("\n".join([f"# {title}", *lines, ""]) for title, lines in sections.items() if lines)
    write_bytes(path, "\n".join(parts).encode())
