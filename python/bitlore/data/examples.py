"""Inputs and labels from IDX and NumPy files."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitlore._base.arguments import check_choice
from bitlore._base.errors import InputError
from bitlore._base.files import PathLike, reading, without_compression
from bitlore._base.ledger import note_input
from bitlore.data.containers import load_numpy

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_IDX_NAME = re.compile(r"idx\d|ubyte|\.idx$", re.IGNORECASE)
_IDX_PARTS = {"train": r"train[-_]images", "test": r"(t10k|test)[-_]images"}
_ARRAY_NAMES = [("x", "y"), ("images", "labels"), ("data", "target"), ("arr_0", "arr_1")]


class Examples(NamedTuple):
    """Inputs, and their labels if the files have them."""

    X: NDArray[Any]
    y: NDArray[Any] | None


def holds_arrays(path: Path) -> bool:
    """Whether `read_examples` reads this path, going by its name."""
    name = without_compression(path)
    return path.is_dir() or name.suffix.lower() in (".npz", ".npy") or _is_idx(path)


def read_examples(path: PathLike, part: str = "train", labels: PathLike | None = None) -> Examples:
    """Read images or rows, with their labels.

    Args:
        path: A folder of IDX files named as MNIST's are; one IDX file of images, whose labels are
            found beside it; a `.npy` file; or a `.npz` file with the arrays X and y, images and
            labels, data and target, or x_train, y_train, x_test and y_test.
        part: "train" or "test", where the path holds both.
        labels: An IDX or `.npy` file of labels, in place of those found.
    """
    check_choice("part", part, _IDX_PARTS)
    path, y = Path(path), None
    if path.is_dir():
        path = _find_images(path, part)
    if without_compression(path).suffix.lower() == ".npz":
        with reading(path) as stream:
            arrays = load_numpy(stream)
            X, y = _pick_arrays(arrays, part) if isinstance(arrays, dict) else (arrays, None)
    else:
        X, labels = _read_array(path), labels or _find_labels(path)
    if X.ndim < 2:
        raise InputError(f"{path}: expected images or rows, but the shape is {X.shape}")
    if labels:
        y = _read_array(labels)
    if y is not None and y.shape not in ((len(X),), (len(X), 1)):
        raise InputError(f"{labels or path}: expected {len(X)} labels, but the shape is {y.shape}")
    # Keras and torch give grey images an axis for their one channel.
    if X.ndim == 4 and 1 in (X.shape[1], X.shape[3]):
        X = X.squeeze(1 if X.shape[1] == 1 else 3)
    return Examples(X, None if y is None else y.ravel())


def _is_idx(path: Path) -> bool:
    name = without_compression(path)
    return bool(_IDX_NAME.search(name.name)) and name.suffix.lower() not in (".csv", ".tsv", ".txt")


def _find_images(folder: Path, part: str) -> Path:
    note_input(folder)
    files = [file for file in sorted(folder.iterdir()) if file.is_file() and _is_idx(file)]
    found = [file for file in files if re.search(_IDX_PARTS[part], file.name, re.IGNORECASE)]
    # A file may be there both compressed and not.
    if len({without_compression(file) for file in found}) != 1:
        raise InputError(
            f"{folder}: expected one IDX file of {part} images, named as MNIST's are, but found "
            f"{len(found)}; name the file itself"
        )
    return found[0]


def _find_labels(images: Path) -> Path | None:
    own = without_compression(images).name
    name = own.replace("images", "labels").replace("idx3", "idx1")
    for suffix in ("", ".gz", ".xz") if name != own else ():
        # A later run would read one that is missing now.
        note_input(path := images.with_name(name + suffix))
        if path.is_file():
            return path
    return None


def _read_array(path: PathLike) -> NDArray[Any]:
    with reading(path) as stream:
        is_numpy = without_compression(path).suffix.lower() == ".npy"
        return np.asarray(load_numpy(stream) if is_numpy else _parse_idx(stream.read()))


def _parse_idx(content: bytes) -> NDArray[Any]:
    """Two zero bytes, the type, the number of axes, their lengths, and the values; big-endian."""
    if content.startswith(b"\x1f\x8b"):
        raise InputError("the file is compressed, so its name must end in .gz")
    if len(content) < 4 or content[:2] != b"\0\0" or content[2] not in _IDX_TYPES:
        raise InputError("this is not an IDX file")
    start, dtype = 4 + 4 * content[3], np.dtype(_IDX_TYPES[content[2]])
    shape = [int.from_bytes(content[at : at + 4]) for at in range(4, start, 4)]
    if len(content) != (size := start + math.prod(shape) * dtype.itemsize):
        raise InputError(f"the IDX header promises {size:,} bytes, but there are {len(content):,}")
    if len(shape) > 4:
        raise InputError(f"the array has {len(shape)} axes, which is too many for images")
    return (
        np.frombuffer(content, dtype, offset=start).astype(dtype.newbyteorder("=")).reshape(shape)
    )


def _pick_arrays(arrays: Mapping[str, NDArray[Any]], part: str) -> Examples:
    keys = {key.lower(): key for key in arrays.keys()}  # noqa: SIM118
    for pattern in (f"{{}}_{part}", f"{part}_{{}}", "{}"):
        for inputs, labels in (map(pattern.format, pair) for pair in _ARRAY_NAMES):
            if inputs in keys:
                return Examples(
                    arrays[keys[inputs]], arrays[keys[labels]] if labels in keys else None
                )
    raise InputError(
        f"expected arrays named X and y, but found {', '.join(keys.values()) or 'none'}"
    )
