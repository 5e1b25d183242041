"""The evidence, likelihood and complexities of a model."""

import numpy as np
from numpy.typing import NDArray


class Measures:
    """Each is in nats. Its plural, such as `log_evidences`, has an entry for each component."""

    # A row for each of the first four measures.
    _scores: NDArray[np.float64]

    @property
    def log_evidences(self) -> NDArray[np.float64]:
        return np.asarray(self._scores[0])

    @property
    def log_likelihoods(self) -> NDArray[np.float64]:
        return np.asarray(self._scores[1])

    @property
    def geometric_complexities(self) -> NDArray[np.float64]:
        return np.asarray(self._scores[2])

    @property
    def parametric_complexities(self) -> NDArray[np.float64]:
        return np.asarray(self._scores[3])

    @property
    def description_lengths(self) -> NDArray[np.float64]:
        # Where a table outgrows the floats, the geometric term outweighs all else.
        parametric = np.where(np.isinf(self._scores[2]), 0, self.parametric_complexities)
        return np.asarray(parametric + self.geometric_complexities - self.log_likelihoods)

    @property
    def log_evidence(self) -> float:
        """Under Jeffreys' prior. The searches maximise this plus `log_prior`."""
        return float(self.log_evidences.sum())

    @property
    def log_likelihood(self) -> float:
        """At its maximum, over all rows."""
        return float(self.log_likelihoods.sum())

    @property
    def geometric_complexity(self) -> float:
        return float(self.geometric_complexities.sum())

    @property
    def parametric_complexity(self) -> float:
        return float(self.parametric_complexities.sum())

    @property
    def description_length(self) -> float:
        """Both complexities less the log-likelihood. It holds for tables far smaller than N."""
        return float(self.description_lengths.sum())
