import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn.manifold._t_sne import _kl_divergence
from sklearn.metrics import silhouette_score
from sklearn.neighbors import KNeighborsClassifier

from tests import oracle
from tests.examples import make_sweep
from unispace import UnifiedEmbedding
from unispace.base.workers import Workers
from unispace.embedding import tsne
from unispace.embedding.objective import AllPairsObjective, BarnesHutObjective
from unispace.embedding.settings import SpaceSettings


def problem(n, dimension):
    random = np.random.default_rng(dimension)
    affinities = np.triu(random.random((n, n)) * (random.random((n, n)) < 0.3) + np.eye(n, k=1), 1)
    return (affinities + affinities.T) / (2 * affinities.sum()), random.normal(size=(n, dimension))


@pytest.mark.parametrize("method", ["auto", "exact"])
@pytest.mark.parametrize(
    ("dimension", "freedom"), [(1, None), (2, None), (2, 0.6), (3, None), (8, None), (8, 1), (20, None), (128, None)]
)
def test_the_true_gradient_is_the_derivative_of_the_divergence(workers, method, dimension, freedom):
    affinities, points = problem(301, dimension)
    settings = SpaceSettings(dimension=dimension, method=method, degrees_of_freedom=freedom)
    objective = AllPairsObjective(sparse.csr_array(affinities), settings, workers)
    expected = oracle.divergence(affinities, points, settings.freedom)
    assert objective.divergence(points) == pytest.approx(expected, rel=1e-5)
    gradient = objective.gradient(points)
    for direction in np.random.default_rng(0).normal(size=(3, *points.shape)):
        ahead, behind = (oracle.divergence(affinities, points + h * direction, settings.freedom) for h in (1e-5, -1e-5))
        assert np.vdot(gradient, direction) == pytest.approx(
            (ahead - behind) / 2e-5, abs=1e-4 * float(np.linalg.norm(gradient))
        )


@pytest.mark.parametrize("dimension", [2, 3, 8, 32, 128])
def test_the_sklearn_gradient_is_scikit_learns(workers, dimension):
    affinities, points = problem(300, dimension)
    points /= max(dimension / 40, 1)  # scikit-learn puts a floor under very small kernel values
    expected = _kl_divergence(points.ravel(), squareform(affinities), dimension - 1, 300, dimension)[1]
    objective = AllPairsObjective(
        sparse.csr_array(affinities), SpaceSettings(dimension=dimension, gradient="sklearn"), workers
    )
    np.testing.assert_allclose(objective.gradient(points).ravel(), expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("dimension", [1, 2, 4, 128])
def test_the_unified_space_separates_clusters_and_reports_its_divergence(dimension):
    runs, truth = make_sweep(n=150)
    space = UnifiedEmbedding(dimension, perplexity=15).fit([embedding for embedding, _ in runs.values()])
    assert space.embedding_.shape == (150, dimension)
    assert KNeighborsClassifier().fit(space.embedding_, truth).score(space.embedding_, truth) > 0.95
    # With room to match the affinities, t-SNE stops widening the gaps: the silhouette falls as the divergence does.
    assert silhouette_score(space.embedding_, truth) > {1: 0.3, 2: 0.6, 4: 0.4, 128: 0.15}[dimension]
    assert space.kl_divergence_ < {1: 1, 2: 0.6, 4: 0.3, 128: 0.02}[dimension]
    expected = oracle.divergence(space.affinities_.toarray(), space.embedding_, max(dimension - 1, 1))
    assert space.kl_divergence_ == pytest.approx(expected, rel=1e-3)


def test_a_graph_without_clusters_does_not_collapse():
    points = UnifiedEmbedding().fit_transform(list(np.random.default_rng(0).normal(size=(8, 400, 10))))
    assert len(np.unique(points, axis=0)) == 400
    assert points.std() > 0.01


@given(st.integers(4, 1500), st.sampled_from([1e-4, 0.3, 3, 50]), st.booleans())
def test_the_tree_gives_the_forces_of_all_pairs(n, scale, with_duplicates):
    affinities, points = problem(n, 2)
    points = scale * (np.round(points) if with_duplicates else points + 4 * np.eye(3, 2)[np.arange(n) % 3])
    with Workers(2) as workers:
        tree = BarnesHutObjective(sparse.csr_array(affinities), workers)
        pairs = AllPairsObjective(affinities, SpaceSettings(method="exact"), workers)
        push, pull = pairs.gradient(points, 0), pairs.gradient(points, 1) - pairs.gradient(points, 0)
        # The tree corrects for round cells. Those of a few separate clumps, as on a grid, are the least round.
        bound = 0.03 if with_duplicates else 0.02
        assert np.linalg.norm(tree.gradient(points, 0) - push) <= bound * np.linalg.norm(push)
        assert np.linalg.norm(tree.gradient(points, 1) - tree.gradient(points, 0) - pull) <= 1e-4 * np.linalg.norm(pull)
        assert tree.divergence(points) == pytest.approx(oracle.divergence(affinities, points, 1), abs=1e-3)


def test_along_a_run_of_tsne_the_tree_is_within_one_percent(monkeypatch, workers):
    visited = []
    gradient = BarnesHutObjective.gradient

    def recording(objective, points, exaggeration):
        visited.append(points.copy())
        return gradient(objective, points, exaggeration)

    with monkeypatch.context() as patch:
        patch.setattr(BarnesHutObjective, "gradient", recording)
        affinities = UnifiedEmbedding().fit([embedding for embedding, _ in make_sweep(n=600)[0].values()]).affinities_
    tree = BarnesHutObjective(affinities, workers)
    pairs = AllPairsObjective(affinities, SpaceSettings(method="exact"), workers)
    assert len(visited) > 750
    for points in visited[::10]:
        push = pairs.gradient(points, 0)
        assert np.linalg.norm(tree.gradient(points, 0) - push) <= 0.01 * np.linalg.norm(push)


@pytest.mark.parametrize("dimension", [1, 2])
def test_the_shortcuts_for_large_n_agree_with_the_usual_path(monkeypatch, dimension):
    runs, truth = make_sweep(n=450, mislabelled=[0] * 8)
    embeddings = [embedding for embedding, _ in runs.values()]
    usual = UnifiedEmbedding(dimension, perplexity=10).fit(embeddings)
    monkeypatch.setattr(tsne, "INTERPOLATE_ABOVE", {dimension: 100})
    monkeypatch.setattr("unispace.embedding.space.PRUNE_ABOVE", 100)
    monkeypatch.setattr(tsne, "THIN_ABOVE", 100)
    monkeypatch.setattr(tsne, "_THINNED_LINKS", 20)
    large = UnifiedEmbedding(dimension, perplexity=10, n_jobs=2).fit(embeddings)
    if dimension == 1:  # only here does openTSNE get threads
        one_thread = UnifiedEmbedding(dimension, perplexity=10, n_jobs=1).fit(embeddings)
        np.testing.assert_array_equal(large.embedding_, one_thread.embedding_)
    assert large.affinities_.nnz < usual.affinities_.nnz
    assert abs(large.affinities_ - usual.affinities_).sum() < 0.1
    assert large.kl_divergence_ == pytest.approx(usual.kl_divergence_, rel=0.1)
    assert silhouette_score(large.embedding_, truth) > silhouette_score(usual.embedding_, truth) - 0.1
