import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import metrics

from unispace.base.workers import Workers
from unispace.metrics.correlation import kendall, spearman
from unispace.metrics.indices import INDICES, index_of, oriented
from unispace.metrics.internal import ClusterStatistics, internal_indices


def scores(points, *partitions):
    with Workers(2) as workers:
        return ClusterStatistics(np.asarray(points, float), list(map(np.array, partitions)), workers).scores(INDICES)


def davies_bouldin(points, labels):
    """From differences. scikit-learn expands the square, and is up to 1% off on very tight clusters."""
    clusters = [points[labels == cluster] for cluster in set(labels)]
    centroids = np.array([cluster.mean(axis=0) for cluster in clusters])
    radii = np.array([cdist(cluster, [cluster.mean(axis=0)]).mean() for cluster in clusters])
    apart = cdist(centroids, centroids)
    np.fill_diagonal(apart, np.inf)
    return np.mean(np.max(np.add.outer(radii, radii) / apart, axis=1))


@given(st.integers(30, 1100), st.integers(1, 20), st.sampled_from([1e-4, 0.1, 3]), st.integers(0, 1000))
def test_indices_equal_their_definitions(n, width, spread, seed):
    random = np.random.default_rng(seed)
    blobs = random.permutation(n) % 4
    points = random.normal(size=(4, width))[blobs] + spread * random.normal(size=(n, width))
    partitions = [blobs, random.permutation(n) % 25, np.where(np.arange(n) == 0, 4, blobs)]
    found = scores(points, *partitions)
    # The bound of docs/method.md: silhouettes see the points in float32, which blurs very tight clusters.
    tolerance = 2e-4 if spread < 0.1 else 1e-5
    for position, labels in enumerate(partitions):
        samples = metrics.silhouette_samples(cdist(points, points), labels, metric="precomputed")
        macro = np.mean([samples[labels == cluster].mean() for cluster in set(labels)])
        assert found["silhouette"][position] == pytest.approx(samples.mean(), abs=tolerance)
        assert found["silhouette_macro"][position] == pytest.approx(macro, abs=tolerance)
        assert found["calinski_harabasz"][position] == pytest.approx(metrics.calinski_harabasz_score(points, labels))
        assert found["davies_bouldin"][position] == pytest.approx(davies_bouldin(points, labels))


def test_a_plain_function_is_an_index_that_cannot_harm_the_points(workers):
    def spoiling(points, labels):
        value = metrics.davies_bouldin_score(points, labels)
        points[:] = labels[:] = 0
        return value

    own = index_of(spoiling, "own", higher_is_better=False)
    points = np.random.default_rng(0).normal(size=(40, 3))
    found = internal_indices(points, [np.arange(40) % 2, np.arange(40) % 5], [own, "davies_bouldin"], workers)
    np.testing.assert_allclose(oriented(found["own"], own), oriented(found["davies_bouldin"], "davies_bouldin"))


def test_silhouettes_worked_by_hand(workers):
    found = ClusterStatistics(np.array([[0.0], [2], [9]]), [np.array([0, 0, 1])], workers).silhouettes[0]
    assert found == pytest.approx([7 / 9, 5 / 7, 0])


def test_clusters_that_are_single_points_get_the_best_scores():
    found = scores([[0.1]] * 3 + [[0.7]] * 7, [0] * 3 + [1] * 7)
    assert [found[index][0] for index in ("silhouette", "calinski_harabasz", "davies_bouldin")] == [1, np.inf, 0]


def test_clusters_with_one_centroid_get_the_worst_davies_bouldin():
    assert scores([[-1], [1], [-2], [2]], [0, 0, 1, 1])["davies_bouldin"][0] == np.inf


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=12))
@pytest.mark.filterwarnings("ignore::scipy.stats.ConstantInputWarning")
def test_rank_correlations_allow_for_ties_and_can_be_undefined(pairs):
    x, y = np.array(pairs, float).T
    signs_x, signs_y = np.sign(x[:, None] - x), np.sign(y[:, None] - y)
    untied = np.sqrt(np.abs(signs_x).sum() * np.abs(signs_y).sum())
    assert kendall(x, y) == pytest.approx((signs_x * signs_y).sum() / untied if untied else np.nan, nan_ok=True)
    assert spearman(x, y) == pytest.approx(stats.spearmanr(x, y).statistic, nan_ok=True)
