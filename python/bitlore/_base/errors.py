"""The exceptions and warnings that bitlore raises."""


class BitloreError(Exception):
    """The base of every error that bitlore raises."""


class InputError(BitloreError, ValueError):
    """The data, a file or an argument is not valid."""


class ImpossibleEvidenceError(BitloreError, ValueError):
    """The model gives the evidence the probability 0."""


class LimitError(BitloreError):
    """A job is past a limit. The message gives the cost, the limit and what to do instead."""


class NotBinaryError(InputError):
    """Carries a row and a column from the core to the code that can name them for the user."""


class InputWarning(UserWarning):
    """A remark on how the input was read, such as that a column of ids was left out."""


class MixingWarning(UserWarning):
    """A sampler's chains disagree, never move or mix slowly, so its draws cannot be trusted."""


# Tracebacks and pickles then give the names by which users know these.
for _kind in (
    BitloreError,
    InputError,
    ImpossibleEvidenceError,
    LimitError,
    InputWarning,
    MixingWarning,
):
    _kind.__module__ = "bitlore"
