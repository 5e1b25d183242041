"""What the scikit-learn estimators share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.utils.validation import check_is_fitted, column_or_1d

from bitlore._base.errors import InputError


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Raise what scikit-learn's checks find as an error of ours."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def one_column(y: Any) -> Any:
    """Labels as a vector. Like scikit-learn, this takes a table of one column with a warning."""
    with as_input_errors():
        return column_or_1d(y, warn=True)


def other_width(estimator: str) -> str:
    """The message for a wrong number of columns, in the words that scikit-learn expects."""
    return f"X has {{found}} features, but {estimator} is expecting {{wanted}} features as input"


def fitted_state(estimator: Any) -> dict[str, Any]:
    """The start of a saved estimator. A progress function cannot be saved."""
    check_is_fitted(estimator)
    parameters = estimator.get_params()
    if callable(parameters["progress"]):
        parameters["progress"] = None
    return {"parameters": parameters, "has_feature_names": hasattr(estimator, "feature_names_in_")}
