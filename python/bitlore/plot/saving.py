"""Writing a figure like any other file: whole, or not at all."""

from pathlib import Path

from matplotlib.figure import Figure

from bitlore._base.errors import InputError
from bitlore._base.files import PathLike, writing

_FORMATS = ("png", "pdf", "svg", "eps", "jpg", "jpeg", "tif", "tiff", "webp")


def figure_format(path: PathLike) -> str:
    """The format that a file's name asks for."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in _FORMATS:
        raise InputError(f"{path}: a plot's name must end in one of .{', .'.join(_FORMATS)}")
    return suffix


def save_figure(figure: Figure, path: PathLike) -> None:
    with writing(path) as stream:
        figure.savefig(stream, format=figure_format(path), dpi=150)
