"""Data files and the tables read from them."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bitlore import _core
from bitlore._base.arguments import optional_count, optional_flag
from bitlore._base.errors import InputError
from bitlore._base.files import PathLike, reading, without_compression
from bitlore._base.running import ProgressOption, running


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A table of whole numbers from 0 to 255, as `read_data` returns it.

    `np.asarray(data)` gives the values, and `names` the header or None. `has_row_labels` tells
    whether an unnamed first column of row labels was left out.
    """

    _values: NDArray[np.uint8]
    path: str
    names: tuple[str, ...] | None = None
    has_row_labels: bool = False
    # The row and line number at which each run of rows on consecutive lines starts.
    _line_runs: Sequence[tuple[int, int]] = ()

    @property
    def shape(self) -> tuple[int, int]:
        n_rows, n_columns = self._values.shape
        return n_rows, n_columns

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, key: Any) -> Any:
        """Index the values as a NumPy array."""
        return self._values[key]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return f"<Dataset of {self.shape[0]} rows and {self.shape[1]} columns from {self.path!r}>"

    def locate(self, row: int, column: int) -> str:
        """Where a cell stands in the file. In a text file, lines and columns count from 1."""
        return locate_cell(self.path, self._line_runs, row, column + self.has_row_labels)


def locate_cell(
    path: str | None, line_runs: Sequence[tuple[int, int]], row: int, column: int
) -> str:
    source = f"{path}: " if path else ""
    if not line_runs:
        return f"{source}row {row}, column {column}"
    first_row, first_line = line_runs[bisect_right(line_runs, row, key=lambda run: run[0]) - 1]
    return f"{source}line {first_line + row - first_row}, column {column + 1}"


def read_data(
    path: PathLike,
    n_columns: int | None = None,
    *,
    header: bool | None = None,
    progress: ProgressOption = None,
) -> Dataset:
    """Read a table of small whole numbers. In a table of -1 and +1, -1 reads as 0.

    Args:
        path: Digit lines; cells separated by commas, tabs, semicolons, bars or spaces; or a `.npy`
            array. Add `.gz` or `.xz` to the name if the file is compressed.
        n_columns: Keep only this many columns, from the left.
        header: Whether the table's first line names the columns. By default the file decides.
        progress: As for `best_basis`.

    Raises:
        InputError: With the file, the place and the cause. No row is ever skipped.
    """
    n_columns = optional_count("n_columns", n_columns)
    header = optional_flag("header", header)
    with reading(path) as stream, running(None, progress) as runner:
        if without_compression(path).suffix.lower() == ".npy":
            return Dataset(_read_npy(stream, n_columns), str(path))
        table = _core.read_text(stream.read(), header, n_columns, runner)
    names = None if table["names"] is None else tuple(table["names"])
    return Dataset(table["values"], str(path), names, table["has_row_labels"], table["line_runs"])


def _read_npy(stream: IO[bytes], n_columns: int | None) -> NDArray[np.uint8]:
    try:
        array = np.lib.format.read_array(stream, allow_pickle=False)
    # NumPy evaluates the header as a Python literal, which can fail in many ways.
    except Exception as error:
        raise InputError(f"cannot be read as a .npy array ({error})") from None
    # Only at the end of a compressed file is its checksum checked.
    if stream.read(1):
        raise InputError("more data follows the first array; save all rows as one array")
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "biuf":
        raise InputError(
            f"expected rows and columns of numbers, not {array.dtype} of shape {array.shape}"
        )
    if n_columns is not None and n_columns > array.shape[1]:
        raise InputError(f"cannot keep {n_columns} columns: the array has {array.shape[1]}")
    array = array[:, :n_columns]
    if array.dtype.kind in "bu" and array.itemsize == 1:
        return array.view(np.uint8)
    if (array == -1).any():
        values, is_bad = (array == 1).view(np.uint8), np.abs(array) != 1
        problem = "is not -1 or +1, as every value must be in a table that holds -1"
    else:
        with np.errstate(invalid="ignore"):
            values = array.astype(np.uint8)
        is_bad, problem = values != array, "is not a whole number from 0 to 255"
    if is_bad.any():
        row, column = divmod(int(is_bad.argmax()), array.shape[1])
        raise InputError(f"row {row}, column {column}: {array[row, column]} {problem}")
    return np.asarray(values, np.uint8)
