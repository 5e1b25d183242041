"""Showing users' text without letting it act, alone and in tables."""

from collections.abc import Sequence


def printable(text: str, max_length: int | None = None) -> str:
    """The text on one line, with control characters written as escapes."""
    shown = text
    if not text.isprintable():
        shown = "".join(symbol if symbol.isprintable() else repr(symbol)[1:-1] for symbol in text)
    if max_length is not None and len(shown) > max_length:
        return shown[: max_length - 3] + "..."
    return shown


def table_lines(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Columns aligned to the right, and then a last column of text."""
    return column_lines(list(zip(header, *rows, strict=True)))


def column_lines(columns: Sequence[Sequence[str]]) -> list[str]:
    """The same, from each column's title and cells."""
    *aligned, texts = (
        each if "".join(each).isprintable() else [*map(printable, each)] for each in columns
    )
    layout = "  ".join([*(f"%{max(map(len, column))}s" for column in aligned), "%s"])
    return [(layout % cells).rstrip() for cells in zip(*aligned, texts, strict=True)]


def share_text(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(1, whole):.2%})"
