"""Files that are not text: workbooks, and arrays from NumPy and MATLAB."""

import csv
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from bitlore._base.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ARRAYS = (".npy", ".npz", ".mat")
# Each format that is not read as text: the endings of its names, and how its files start.
_OTHERS: dict[str, tuple[str, tuple[bytes, ...]]] = {
    "a zip archive or a workbook": (".zip", (b"PK\x03\x04",)),
    "an old Office file": (".doc", (b"\xd0\xcf\x11\xe0",)),
    "a NumPy array": ("", (b"\x93NUMPY",)),
    "a MATLAB file": ("", (b"MATLAB 5.0", b"MATLAB 7.3")),
    "compressed with gzip": ("", (b"\x1f\x8b",)),
    "compressed with xz": ("", (b"\xfd7zXZ",)),
    "compressed with bzip2": (".bz2", (b"BZh9",)),
    "compressed with Zstandard": (".zst", (b"\x28\xb5\x2f\xfd",)),
    "an archive": (".7z .rar .tar .tgz", ()),
    "an HDF5 file": (".h5 .hdf5 .nwb .h5ad", (b"\x89HDF",)),
    "a Parquet file": (".parquet", (b"PAR1\x15",)),
    "an Arrow or Feather file": (".arrow .feather", (b"ARROW1\0",)),
    "an SPSS file": (".sav .zsav", (b"$FL2", b"$FL3")),
    "a Stata file": (".dta", (b"<stata_dta>",)),
    "a SAS file": (".sas7bdat .xpt", ()),
    "an R data file": (".rds .rda .rdata", ()),
    "an SQLite database": (".sqlite", (b"SQLite format 3\0",)),
    "a Python pickle": (".pkl .pickle", (b"\x80\x04\x95", b"\x80\x05\x95")),
    "a PDF file": (".pdf", (b"%PDF-",)),
    "JSON": (".json .jsonl .ndjson", (b'[{"', b"[[")),
    "HTML or XML": (".html .htm .xml", (b"<?xml", b"<!DOCTYPE", b"<html")),
}


def check_is_text(content: bytes, suffix: str) -> None:
    for kind, (suffixes, signatures) in _OTHERS.items():
        if content.startswith(signatures) or (suffix and f"{suffix} " in f"{suffixes} "):
            raise InputError(
                f"this is {kind}; bitlore reads text and, by the ending of their names, .gz, .xz, "
                ".xlsx, .mat, .npy and .npz"
            )


@contextmanager
def _reading_as(kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    # A damaged file can fail anywhere in a library.
    except Exception as error:
        raise InputError(f"cannot be read as {kind} ({str(error).split('. ')[0]})") from None


def workbook_as_csv(content: bytes, sheet: str | None) -> tuple[bytes, list[str]]:
    """One sheet, by default the first that has cells, and a note if others have some."""
    from python_calamine import CalamineWorkbook

    with _reading_as("an Excel workbook"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        }
        filled = [name for name, cells in sheets.items() if cells.start is not None]
        chosen = _choose(filled if sheet else filled[:1], sheet, "sheet with cells")
        rows = sheets[chosen].to_python(skip_empty_area=False)
    text = io.StringIO()
    csv.writer(text).writerows(
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        for row in rows
    )
    others = ", ".join(map(repr, filled[1:]))
    note = f"the sheet {chosen!r} was read, and not {others}; choose with sheet (--sheet)"
    return text.getvalue().encode(), [note] if others and not sheet else []


def load_numpy(stream: IO[bytes]) -> NDArray[Any] | dict[str, NDArray[Any]]:
    """The array of a .npy file, or those of a .npz file."""
    is_zip = stream.read(2) == b"PK"
    stream.seek(0)
    with _reading_as("a .npy array or .npz arrays of numbers or text"):
        if is_zip:
            return dict(np.load(stream, allow_pickle=False))
        array = np.lib.format.read_array(stream, allow_pickle=False)
    if stream.read(1):
        raise InputError("more data follows the first array; save all rows as one array")
    return array


def load_array(stream: IO[bytes], suffix: str, name: str | None) -> NDArray[Any]:
    """The table of numbers in a file of one or more arrays."""
    found: Any
    if suffix == ".mat":
        from scipy.io import loadmat

        with _reading_as("a MATLAB file up to version 7"):
            found = loadmat(stream)
    elif isinstance(found := load_numpy(stream), dict) and {"format", "shape"} <= found.keys():
        from scipy.sparse import load_npz

        stream.seek(0)
        with _reading_as("a sparse matrix"):
            found = load_npz(stream)
    if isinstance(found, Mapping):
        tables = [key for key, array in found.items() if _is_table(array)]
        # MATLAB saves a single number or a vector as a table too.
        wide = [key for key in tables if min(found[key].shape) > 1]
        found = found[_choose(tables if name else wide or tables, name, "table of numbers")]
    if not _is_table(found):
        raise InputError(
            f"expected rows and columns of numbers, not {found.dtype} of shape {found.shape}"
        )
    return found.toarray() if hasattr(found, "toarray") else found  # type: ignore[no-any-return]


def _is_table(array: Any) -> bool:
    return getattr(array, "ndim", 0) == 2 and 0 not in array.shape and array.dtype.kind in "biuf"


def _choose(names: list[str], wanted: str | None, kind: str) -> str:
    if wanted in names or (wanted is None and len(names) == 1):
        return wanted or names[0]
    if not names:
        raise InputError(f"the file holds no {kind}")
    raise InputError(f"choose a {kind} with sheet (--sheet): {', '.join(map(repr, names)):.200}")
