import json
import pickle

import bitlore
import numpy as np
import pytest
from bitlore import ART1, InputError, InputWarning
from bitlore.cli import main
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

KINDS = np.arange(300) % 3
ROWS = (np.arange(30) // 10 == KINDS[:, np.newaxis]) ^ (
    np.random.default_rng(0).random((300, 30)) < 0.1
)


def test_digits_with_only_the_number_given():
    greys, digits = load_digits(return_X_y=True)
    assert adjusted_rand_score(digits, ART1(n_clusters=10).fit_predict(greys > 7)) > 0.58


@pytest.mark.parametrize("complement", [False, True])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_everything_is_of_the_merged_clusters(form, complement):
    model = ART1(n_clusters=3, complement=complement).fit(form(ROWS))
    means = np.array([ROWS[kind == KINDS].mean(axis=0) for kind in range(3)])
    assert model.labels_.tolist() == model.predict(form(ROWS)).tolist() == KINDS.tolist()
    assert (model.n_clusters_, model.cluster_sizes_.tolist()) == (3, [100] * 3)
    assert np.allclose(model.cluster_centers_, np.hstack([means, 1 - means][: 1 + complement]))
    assert np.allclose(model.plot().axes[0].images[0].get_array(), means)
    assert model.predict(np.ones((1, 30)), reject=True).tolist() == [-1]


def test_parts_and_saved_copies_equal_one_pass(tmp_path):
    rows = np.vstack([np.zeros((1, 30), bool), ROWS])
    whole, stream = ART1(n_clusters=3, max_passes=1).fit(rows), ART1(n_clusters=3)
    for part in np.split(rows, [1, 3, 100]):
        stream.partial_fit(part).save(tmp_path / "model")
        stream = pickle.loads(pickle.dumps(bitlore.load(tmp_path / "model")))
    assert whole.labels_[0] == -1
    assert np.array_equal(stream.labels_, whole.labels_[100:])
    assert np.array_equal(stream.cluster_centers_, whole.cluster_centers_)
    assert np.array_equal(stream.predict(rows), whole.predict(rows))
    with pytest.raises(InputError, match="from the first call"):
        ART1().fit(rows).set_params(n_clusters=3).partial_fit(rows)


def test_too_few_clusters_raise_the_vigilance_unless_it_was_given():
    rows = 1 - np.eye(12)[:4]
    assert ART1(n_clusters=3).fit(rows).n_clusters_ == 3
    assert ART1(n_clusters=5).fit(rows).n_clusters_ == 4
    with pytest.warns(InputWarning, match="gives 1 of the 3 clusters"):
        ART1(0.5, uncommitted_test=False, n_clusters=3).fit(rows)


def test_the_command_tests_with_the_merged_clusters(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ART1(n_clusters=3).fit(ROWS).save("model")
    np.savetxt("rows.csv", ROWS, "%d", ",")
    main(["art1", "--load", "model", "-T", "rows.csv", "--json"])
    results = json.loads(capsys.readouterr().out)
    assert (results["n_clusters_"], results["test"]["labels"]) == (3, KINDS.tolist())
