"""The best basis as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bitlore._base.arguments import DEFAULT_MAX_HOURS
from bitlore._base.errors import InputError
from bitlore._base.estimators import fitted_state
from bitlore._base.running import ProgressOption
from bitlore._saving import Saved
from bitlore.basis.model import Basis
from bitlore.basis.search import best_basis
from bitlore.data.converting import Table, as_dataset, column_names, matched

# What a transformer that was saved or pickled without these parameters did.
_FORMAT_1_PARAMETERS = {"prior": "uniform", "n_states": 2}


class BasisTransformer(Saved, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Rewrite binary features in their best basis: output column i is operator i.

    The parameters are those of `best_basis`, with `random_state` for its seed. The prior is
    sparse by default, so features are joined only where that should hold on new rows. For other
    data, put a `Binarizer` in front.

    Attributes:
        basis_: The `Basis` that `fit` found.
    """

    basis_: Basis

    def __init__(
        self,
        method: str = "auto",
        max_order: int | None = None,
        *,
        prior: str = "sparse",
        n_states: int = 2,
        effort: float = 1.0,
        random_state: int | None = None,
        max_hours: float = DEFAULT_MAX_HOURS,
        n_threads: int | None = None,
        progress: ProgressOption = None,
    ) -> None:
        self.method = method
        self.max_order = max_order
        self.prior = prior
        self.n_states = n_states
        self.effort = effort
        self.random_state = random_state
        self.max_hours = max_hours
        self.n_threads = n_threads
        self.progress = progress

    def fit(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the basis. `sample_weight` holds whole-number counts, and `y` is ignored."""
        basis = best_basis(
            X,
            self.method,
            self.max_order,
            sample_weight,
            prior=self.prior,
            n_states=self.n_states,
            effort=self.effort,
            seed=self.random_state,
            max_hours=self.max_hours,
            n_threads=self.n_threads,
            progress=self.progress,
        )
        validate_data(self, X, skip_check_array=True)
        self.basis_ = basis
        return self

    def transform(self, X: Table) -> NDArray[np.uint8]:
        check_is_fitted(self)
        return self.basis_.transform(X, n_threads=self.n_threads)

    def inverse_transform(self, X: Table) -> NDArray[Any]:
        check_is_fitted(self)
        expected = self.basis_.operator_names
        if sorted(column_names(X) or ()) == sorted(expected):
            X = matched(as_dataset(X), expected, len(expected), "")
        return self.basis_.inverse_transform(X, n_threads=self.n_threads)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Name each operator by its features, as `Basis.operator_names` does."""
        check_is_fitted(self)
        basis = self.basis_
        if input_features is not None:
            given = tuple(map(str, np.atleast_1d(input_features)))
            if len(given) != len(basis) or (
                hasattr(self, "feature_names_in_") and given != basis.names
            ):
                raise InputError(f"input_features must match the {len(basis)} features seen in fit")
            return np.array(basis._expressions(given, ""), dtype=object)
        return np.array(basis.operator_names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_FORMAT_1_PARAMETERS | state)

    def _state(self) -> dict[str, Any]:
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        return fitted_state(self) | {"basis": self.basis_, "output": output}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        transformer = cls(**_FORMAT_1_PARAMETERS | state["parameters"])
        transformer.set_output(transform=state["output"])
        transformer.basis_ = state["basis"]
        transformer.n_features_in_ = len(transformer.basis_)
        if state["has_feature_names"]:
            transformer.feature_names_in_ = np.array(transformer.basis_.names, dtype=object)
        return transformer
