import numpy as np
import pytest
from bitlore import ART1, ART1Classifier, InputError
from bitlore.art1 import Network, Settings


def test_a_network_learns_what_the_estimators_do(X):
    untrained, y = Network(Settings(0.7, complement=True), 5), X[:, 0]
    network = untrained.fit(X, y)
    model = ART1Classifier(0.7, complement=True, match_tracking=False).fit(X, y)
    assert np.array_equal(network.prototypes, model.network_.prototypes)
    assert np.array_equal(network.classify(network.predict(X)), model.predict(X))
    assert np.array_equal(network.fit(X, y).counts, network.counts)
    assert ART1Classifier.from_network(network).get_params() == model.get_params()
    assert np.array_equal(ART1.from_network(untrained.fit(X)).predict(X), network.predict(X))
    for wrong, message in [
        (lambda: untrained.fit(X[:, :4]), "5 bits, not 4"),
        (lambda: untrained.predict(X), "untrained"),
        (lambda: ART1Classifier.from_network(untrained.fit(X)), "without classes"),
    ]:
        with pytest.raises(InputError, match=message):
            wrong()
