"""The one container for fitted objects: a zip of a JSON document and NumPy arrays, no pickle."""

import io
import json
import sys
import zipfile
from datetime import date, datetime, time
from decimal import Decimal
from importlib import import_module
from typing import IO, Any, Self

import numpy as np

from bitlore._base.errors import InputError
from bitlore._base.files import PathLike, write_bytes

FORMAT_VERSION = 2
SIGNATURE = b"PK\x03\x04"
_DOCUMENT = "bitlore.json"
# Values that a table's cells may hold. A datetime is also a date, so it comes first.
_TIMES: dict[str, type[date | time]] = {"$datetime": datetime, "$date": date, "$time": time}


class Saved:
    """An object that `save` writes and `bitlore.load` opens.

    Its state holds JSON values, arrays and other `Saved` objects. Its class is public in `bitlore`.
    """

    def _state(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        raise NotImplementedError

    def save(self, path: PathLike) -> None:
        """Write this object to a file that `bitlore.load` opens."""
        write_bytes(path, to_bytes(self))


class SavedValue(Saved):
    """A `Saved` object that also pickles in its saved form, which later releases keep reading."""

    def __reduce__(self) -> tuple[Any, ...]:
        return from_bytes, (to_bytes(self),)


def to_bytes(saved: Saved) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:

        def encode(value: object) -> Any:
            if isinstance(value, Saved):
                # A user's subclass is saved as the class of ours that it extends.
                ours = next(c for c in type(value).__mro__ if c.__module__.startswith("bitlore."))
                return {"$kind": ours.__name__, "state": value._state()}
            if isinstance(value, np.ndarray):
                name = f"{len(archive.filelist)}.npy"
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    np.save(member, value, allow_pickle=False)
                return {"$array": name}
            if isinstance(value, np.generic):
                return value.item()
            return _encode_cell(value)

        document = json.dumps({"format": FORMAT_VERSION, "object": saved}, default=encode)
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), document)
    return buffer.getvalue()


def _encode_cell(value: Any) -> dict[str, Any]:
    for key, kind in _TIMES.items():
        if isinstance(value, kind):
            return {key: value.isoformat()}
    if isinstance(value, Decimal):
        return {"$decimal": str(value)}
    # The bins that pandas.cut gives.
    if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.Interval):
        return {"$interval": [value.left, value.right, value.closed]}
    raise InputError(f"cannot save a value of type {type(value).__name__}")


def _decode_cell(value: dict[str, Any]) -> Any:
    for key in _TIMES.keys() & value.keys():
        return _TIMES[key].fromisoformat(value[key])
    if "$interval" in value:
        return import_module("pandas").Interval(*value["$interval"])
    return Decimal(value["$decimal"]) if "$decimal" in value else value


def from_bytes(content: bytes) -> Any:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _read_archive(archive)
    except InputError:
        raise
    # A damaged archive can fail anywhere in zipfile, json or NumPy.
    except Exception as error:
        raise InputError(f"the file is damaged, or bitlore did not save it ({error})") from None


def _read_archive(archive: zipfile.ZipFile) -> Any:
    def open_member(name: str) -> IO[bytes]:
        # Nothing is saved compressed, so no small file can unpack to a huge one.
        if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:
            raise ValueError(f"{name} is compressed")
        return io.BytesIO(archive.read(name))

    def decode(value: dict[str, Any]) -> Any:
        if "$array" in value:
            return np.load(open_member(value["$array"]), allow_pickle=False)
        if "$kind" in value:
            kind = getattr(import_module("bitlore"), value["$kind"], None)
            if not (isinstance(kind, type) and issubclass(kind, Saved)):
                raise InputError(f"this bitlore has no {value['$kind']!r}; upgrade it")
            return kind._from_state(value["state"])
        return _decode_cell(value)

    version = json.load(open_member(_DOCUMENT))["format"]
    if version > FORMAT_VERSION:
        raise InputError(
            f"the file has format {version}, and this bitlore reads up to {FORMAT_VERSION}; "
            "upgrade it"
        )
    return json.load(open_member(_DOCUMENT), object_hook=decode)["object"]
