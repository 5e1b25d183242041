"""Showing users' text without letting it act."""


def printable(text: str, max_length: int | None = None) -> str:
    """The text on one line, with control characters written as escapes."""
    shown = "".join(symbol if symbol.isprintable() else repr(symbol)[1:-1] for symbol in text)
    if max_length is not None and len(shown) > max_length:
        return shown[: max_length - 3] + "..."
    return shown
