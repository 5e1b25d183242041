import numpy as np
import pandas as pd
import pytest
from bitlore import BasisTransformer, InputError, best_basis
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer


def test_a_pipeline_learns_a_parity_that_the_classifier_alone_cannot():
    rng = np.random.default_rng(0)
    X, y = rng.random((600, 6)) < 0.5, rng.random(600) < 0.3
    X[:, 5] = X[:, 0] ^ X[:, 1] ^ y
    pipeline = make_pipeline(Binarizer(threshold=0.5), BasisTransformer("fixed"), BernoulliNB())
    search = GridSearchCV(pipeline, {"basistransformer__max_order": [1, 3]}).fit(X * 0.9, y)
    without, with_parity = search.cv_results_["mean_test_score"]
    assert without < 0.8
    assert with_parity == 1


def test_it_is_best_basis_with_weights(X):
    weights = np.arange(len(X))
    transformer = clone(BasisTransformer("varying", 2)).fit(X, sample_weight=weights)
    assert transformer.basis_ == best_basis(X, "varying", 2, weights, prior="sparse")
    assert transformer.n_features_in_ == 5
    assert np.array_equal(transformer.inverse_transform(transformer.transform(X)), X)


def test_feature_names(X):
    frame = pd.DataFrame(X, columns=list("abcde"), index=range(7, 207))
    transformer = BasisTransformer().set_output(transform="pandas")
    Z = transformer.fit_transform(frame)
    assert list(Z.columns[:2]) == ["a^c^d^e", "a^b"]
    assert Z["a^b"].equals(frame["a"] ^ frame["b"])
    assert np.array_equal(transformer.inverse_transform(Z), X)
    assert np.array_equal(transformer.inverse_transform(Z.iloc[:, ::-1]), X)
    with pytest.raises(InputError, match="input_features"):
        transformer.get_feature_names_out(list("vwxyz"))
    transformer.fit(X)
    assert transformer.get_feature_names_out()[1] == "x0^x1"
    assert transformer.get_feature_names_out(list("vwxyz"))[1] == "v^w"


def test_it_must_be_fitted(X):
    with pytest.raises(NotFittedError):
        BasisTransformer().transform(X)


def test_it_leaves_noise_alone_unless_the_prior_is_uniform():
    X = np.random.default_rng(0).random((100, 15)) < 0.5
    assert max(map(len, BasisTransformer().fit(X).basis_.operators)) == 1
    assert BasisTransformer(prior="uniform").fit(X).basis_ == best_basis(X)
