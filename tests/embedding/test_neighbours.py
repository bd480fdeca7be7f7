import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import entropy

from tests import oracle
from unispace.embedding import neighbours
from unispace.embedding.fusion import similarities
from unispace.embedding.neighbours import nearest_among, nearest_neighbours


def assert_nearest(points, k):
    found = nearest_neighbours(points, k)
    squared = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(squared, np.inf)
    expected = np.sort(squared, axis=1)[:, :k]
    np.testing.assert_allclose(np.take_along_axis(squared, found.indices, axis=1), expected, rtol=2e-3)
    scale = expected.sum() / (found.squared_distances.sum() or 1)
    np.testing.assert_allclose(found.squared_distances * scale, expected, rtol=2e-3)
    assert all(len(set(row)) == k for row in found.indices)


@given(st.integers(2, 1200), st.integers(2, 40), st.integers(1, 100), st.integers(0, 1000))
def test_neighbours_equal_brute_force(n, width, k, seed):
    assert_nearest(np.random.default_rng(seed).normal(size=(n, width)).astype(np.float32), min(k, n - 1))


def test_clusters_too_tight_for_a_float32_product():
    random = np.random.default_rng(0)
    points = random.normal(size=(4, 20))[np.arange(600) % 4] + 2e-4 * random.normal(size=(600, 20))
    assert_nearest(points.astype(np.float32), 30)


@given(st.integers(102, 1200), st.integers(1, 6), st.integers(1, 50), st.integers(0, 1000))
def test_a_narrower_search_is_the_start_of_a_wider_one_even_among_ties(n, width, k, seed):
    points = np.random.default_rng(seed).integers(3, size=(n, width)).astype(float)
    np.testing.assert_array_equal(nearest_neighbours(points, 101).nearest(k), nearest_neighbours(points, k))


@pytest.mark.parametrize(
    ("values", "risk", "n_searches"), [(1000, neighbours._RISK, 1), (1000, 0.5, 2), (2, neighbours._RISK, 2)]
)
def test_a_search_that_kept_too_few_candidates_is_repeated(values, risk, n_searches, monkeypatch):
    searches = []
    search_all = neighbours._search_all
    monkeypatch.setattr(neighbours, "_RISK", risk)
    monkeypatch.setattr(neighbours, "_search_all", lambda *given: searches.append(1) or search_all(*given))
    assert_nearest(np.random.default_rng(0).integers(values, size=(2500, 2)).astype(float), 60)
    assert len(searches) == n_searches


def test_duplicate_rows():
    assert_nearest(np.random.default_rng(0).integers(2, size=(700, 2)).astype(float), 200)


def test_similarities_match_equation_one():
    points = np.random.default_rng(0).normal(size=(40, 3))
    others = ~np.eye(40, dtype=bool)
    found = similarities(cdist(points, points, "sqeuclidean")[others].reshape(40, 39), 7)
    np.testing.assert_allclose(found.ravel(), oracle.similarities(points, 7)[others], atol=1e-6)


@given(st.floats(1.01, 30), st.floats(-20, 20), st.floats(0.1, 8), st.integers(0, 1000))
def test_every_row_reaches_its_perplexity(perplexity, log_scale, spread, seed):
    squared = np.random.default_rng(seed).lognormal(log_scale, spread, size=(20, 91))
    rows = similarities(squared, perplexity)
    np.testing.assert_allclose(rows.sum(axis=1), 1)
    np.testing.assert_allclose(np.exp(entropy(rows, axis=1)), perplexity, rtol=1e-5)


def test_more_ties_than_the_perplexity_share_the_row():
    assert similarities(np.array([[0.0, 0, 0, 0, 1, 2]]), 2)[0] == pytest.approx([0.25] * 4 + [0, 0])


@pytest.mark.parametrize(("n_points", "n_candidates"), [(1, 8), (700, 9), (30, 1100)])
def test_the_nearest_among_other_points(n_points, n_candidates):
    random = np.random.default_rng(n_points)
    points, candidates = random.normal(size=(n_points, 6)), random.normal(size=(n_candidates, 6))
    distances = cdist(points, candidates)
    found = np.take_along_axis(distances, nearest_among(points, candidates, 8), axis=1)
    np.testing.assert_allclose(found, np.sort(distances, axis=1)[:, :8], rtol=1e-3)
