"""Opening whatever bitlore has written."""

from typing import Any

from bitlore import _saving
from bitlore._base.files import PathLike, reading
from bitlore.originals.basis_layouts import parse_basis


def load(path: PathLike) -> Any:
    """Open an object that `save` wrote, or a basis file. No code in the file is run."""
    with reading(path) as stream:
        content = stream.read()
        if content.startswith(_saving.SIGNATURE):
            return _saving.from_bytes(content)
        return parse_basis(content)
