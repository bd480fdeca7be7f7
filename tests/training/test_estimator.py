import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_wine
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

from tests.training.running import QUICK, train
from unispace import InputError
from unispace.training.tabular import EstimatorSettings

WINE = load_wine().data


def test_a_mixture_gets_k_the_seed_and_its_parameters(tmp_path):
    run = train("estimator", tmp_path, WINE, seed=5, n_clusters=6, covariance_type="diag", n_init=1)
    np.testing.assert_allclose(run.embedding, scale(WINE), atol=1e-5)
    expected = GaussianMixture(6, covariance_type="diag", random_state=5).fit_predict(run.embedding)
    np.testing.assert_array_equal(run.labels, expected)


def test_a_clusterer_may_find_k_itself_and_leave_noise(tmp_path, monkeypatch):
    monkeypatch.setitem(QUICK, "estimator", {"estimator": "sklearn.cluster:DBSCAN", "eps": 2.2})
    run = train("estimator", tmp_path, WINE, n_clusters=None)
    np.testing.assert_array_equal(run.labels, DBSCAN(2.2).fit_predict(scale(WINE)))
    assert run.noise_share > 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimator": "sklearn.cluster:KMedians"}, "cannot be imported"),
        ({"estimator": "sklearn.decomposition:PCA"}, "fit_predict"),
        ({"estimator": "sklearn.cluster:KMeans", "restarts": 3}, "KMeans .* 'restarts'"),
        ({"estimator": "sklearn.mixture:GaussianMixture", "n_components": 3}, "`n_components` is K"),
    ],
)
def test_wrong_names_are_refused_before_training(settings, message):
    with pytest.raises(ValidationError, match=message):
        EstimatorSettings(**settings)


def test_a_wrong_value_names_the_estimator_and_the_parameter(tmp_path):
    with pytest.raises(InputError, match="GaussianMixture: The 'covariance_type' parameter"):
        train("estimator", tmp_path, WINE, covariance_type="round")
