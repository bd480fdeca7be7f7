from collections import Counter

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from unispace import InputError, UnispaceWarning, rank
from unispace.search import ClusterSearch

pytestmark = pytest.mark.filterwarnings("ignore::unispace.UnispaceWarning")

POINTS, BLOBS = make_blobs(200, n_features=6, centers=4, random_state=0)
X, NEW = POINTS[:150], POINTS[150:]
PIPELINE = make_pipeline(StandardScaler(), PCA(), KMeans(n_init=3))
GRID = {"pca__n_components": [3, 5], "kmeans__n_clusters": [2, 4, 7]}


@pytest.fixture(scope="module")
def search():
    return ClusterSearch(PIPELINE, GRID).fit(X)


def test_it_finds_the_blobs_and_labels_new_samples(search):
    assert search.best_params_["kmeans__n_clusters"] == 4
    assert adjusted_rand_score(BLOBS, [*search.labels_, *search.predict(NEW)]) == 1
    np.testing.assert_array_equal(search.best_estimator_.predict(X), search.labels_)
    assert not hasattr(PIPELINE[-1], "labels_")


def test_it_equals_fitting_each_pipeline_alone_and_ranking_the_runs(search):
    runs = {}
    for row in search.results_.to_dict("records"):
        params = {key: row[f"param_{key}"] for key in GRID}
        alone = clone(PIPELINE).set_params(**params, pca__random_state=0, kmeans__random_state=0).fit(X)
        runs[row["run"]] = alone[:-1].transform(X), alone[-1].labels_
    expected = rank(runs).table
    assert list(search.results_["run"]) == list(expected["run"])
    np.testing.assert_allclose(search.results_["score"], expected["score"], atol=1e-6)


@pytest.mark.parametrize("backend", ["threading", pytest.param("loky", marks=pytest.mark.long)])
def test_neither_y_nor_the_number_of_jobs_changes_the_result(search, backend):
    other = ClusterSearch(PIPELINE, GRID, n_jobs=2)
    with joblib.parallel_config(backend):
        np.testing.assert_array_equal(other.fit_predict(X, BLOBS[:150] % 2), search.labels_)
    pd.testing.assert_frame_equal(other.results_, search.results_)


def test_known_labels_choose_between_a_coarse_and_a_fine_grouping():
    points, fine = make_blobs(160, centers=[[0, 0], [0, 8], [40, 0], [40, 8]], random_state=0)
    table = pd.DataFrame(points, [f"s{row}" for row in range(160)])
    search = ClusterSearch(KMeans(n_init=3), {"n_clusters": [2, 4, 8]})
    for classes, k in ((fine, 4), (fine // 2, 2)):
        known = dict(zip(table.index[:40], classes[:40], strict=True))
        search.fit_predict(table, known=known)
        assert search.best_params_ == {"n_clusters": k}


def test_shared_steps_are_fitted_once_even_across_pipelines(monkeypatch):
    fits = Counter()
    for kind in (FunctionTransformer, PCA):
        fit = kind.fit_transform
        monkeypatch.setattr(kind, "fit_transform", lambda self, X, fit=fit: fits.update([type(self)]) or fit(self, X))
    first = FunctionTransformer(lambda rows: 2 * rows)
    pipelines = [make_pipeline(first, PCA(), last) for last in (KMeans(), GaussianMixture())]
    grids = [GRID, {"pca__n_components": [3], "gaussianmixture__n_components": [3, 4]}]
    assert len(ClusterSearch(pipelines, grids).fit(X).results_) == 8
    assert fits == {FunctionTransformer: 1, PCA: 2}


def test_a_winner_without_predict_lets_neighbours_vote_in_its_embedding():
    pipeline = make_pipeline(StandardScaler(), PCA(4), AgglomerativeClustering())
    grid = {"standardscaler": ["passthrough"], "agglomerativeclustering__n_clusters": [2, 4, 9]}
    search = ClusterSearch(pipeline, grid).fit(X)
    assert adjusted_rand_score(BLOBS, [*search.labels_, *search.predict(NEW)]) == 1


def test_failed_and_useless_fits_are_listed_and_left_out():
    search = ClusterSearch([KMeans(), DBSCAN()], [{"n_clusters": [3, 4, 999]}, {"eps": [1e-6]}])
    with pytest.warns(UnispaceWarning, match="1 of 4 fits failed"):
        search.fit(X)
    assert list(search.results_["status"]) == ["ok", "ok", "one_cluster", "failed"]
    failed = search.results_.iloc[-1]
    assert failed["param_n_clusters"] == 999
    assert "n_samples=150" in failed["reason"]
    with pytest.raises(ValueError, match="2 of 2 fits failed"):
        ClusterSearch(KMeans(), {"n_clusters": [998, 999]}).fit(X)


def test_texts_keep_their_ids_through_a_wide_sparse_embedding():
    random = np.random.default_rng(0)
    topics = np.arange(90) % 3
    words = 60 * topics[:, None] + random.integers(60, size=(90, 30))
    texts = pd.Series([" ".join(f"w{word}" for word in row) for row in words], [f"t{row}" for row in range(90)])
    pipeline = make_pipeline(TfidfVectorizer(), KMeans(n_init=3))
    search = ClusterSearch(pipeline, {"kmeans__n_clusters": [2, 3, 6]}).fit(texts)
    assert adjusted_rand_score(topics, search.predict(list(texts))) == 1
    assert list(search.ranking_.labels.index) == list(texts.index)


@pytest.mark.parametrize(
    ("estimator", "grid", "message"),
    [
        (KMeans(), None, "at least two grid points"),
        (PCA(), {"n_components": [2, 3]}, "PCA has no fit_predict"),
        ([KMeans(), DBSCAN()], [{"n_clusters": [2, 3]}], "a grid for each of the 2"),
    ],
)
def test_a_search_that_cannot_work_is_refused(estimator, grid, message):
    with pytest.raises(InputError, match=message):
        ClusterSearch(estimator, grid).fit(X)


@pytest.mark.long
def test_it_passes_scikit_learns_checks():
    check_estimator(ClusterSearch(KMeans(n_init=2), {"n_clusters": [2, 3]}))
