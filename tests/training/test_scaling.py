import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from tests.training.running import CLASSES, COUNTS, IMAGES
from unispace import InputError
from unispace.training.scaling import FeatureSettings, Scaling, choose_scaling

WINE = datasets.load_wine().data
PIXELS = datasets.load_digits().data
RANDOM = np.random.default_rng(0)
TABLES = {
    "measurements in different units": (WINE, "standard"),
    "one column whose range holds the other": (RANDOM.normal(size=(200, 2)) * [1000, 1], "standard"),
    "whole numbers beside an income": (
        np.column_stack([RANDOM.poisson(5, (200, 40)), RANDOM.poisson(50_000, 200)]),
        "standard",
    ),
    "logarithms of counts": (np.log1p(COUNTS), "standard"),
    "counts": (COUNTS, "counts"),
    "counts stored as floats": (COUNTS.astype(np.float32), "counts"),
    "principal components": (PCA(30, random_state=0).fit_transform(PIXELS), "common"),
    "principal components of some rows": (PCA(30, random_state=0).fit_transform(PIXELS)[::5], "common"),
    "pixels in a table": (PIXELS, "common"),
    "ratings": (RANDOM.integers(1, 6, (200, 40)), "common"),
    "images": (IMAGES, "common"),
}


def scaled(data, **settings):
    return Scaling.fit(data, FeatureSettings(**settings)).apply(data)


@pytest.mark.parametrize("name", TABLES)
def test_auto_recognises_the_kind_of_table(name):
    table, kind = TABLES[name]
    assert choose_scaling(table) == kind


def test_standard_scaling_is_scikit_learns_whatever_the_units():
    table = np.column_stack([WINE, np.full(len(WINE), 0.1)])
    expected = StandardScaler().fit_transform(table)
    np.testing.assert_allclose(scaled(table), expected, atol=1e-5)
    np.testing.assert_allclose(scaled(table * np.logspace(-20, 20, 14)), expected, atol=1e-5)


def test_a_common_scale_keeps_the_proportions_of_distances():
    found = scaled(WINE, scaling="common")
    centred = WINE - WINE.mean(axis=0)
    np.testing.assert_allclose(found, centred / centred.std(), atol=1e-5)


def test_counts_lose_their_depth():
    totals = COUNTS.sum(axis=1, keepdims=True)
    expected = StandardScaler().fit_transform(np.log1p(COUNTS / totals * np.median(totals)))
    scaling = Scaling.fit(COUNTS, FeatureSettings())
    np.testing.assert_allclose(scaling.apply(COUNTS * (1 + CLASSES[:, None])), expected.clip(-10, 10), atol=1e-5)
    assert np.isfinite(scaling.apply(0 * COUNTS)).all()
    with pytest.raises(InputError, match="negative values"):
        scaling.apply(-COUNTS)


def test_a_wide_table_keeps_its_most_variable_columns_and_images_keep_all():
    table = np.random.default_rng(0).normal(size=(100, 5)) * [1, 30, 0.1, 10, 2]
    np.testing.assert_allclose(scaled(table, scaling="none", max_features=2), table[:, [1, 3]], rtol=1e-6)
    assert scaled(IMAGES, max_features=2).shape == (300, 64)


@pytest.mark.parametrize("scaling", ["auto", "standard", "common", "counts", "none"])
def test_a_sparse_matrix_is_scaled_as_its_dense_form(scaling):
    random = np.random.default_rng(0)
    counts = random.poisson(random.gamma(0.3, 3, size=(80, 50)) * random.random(50)).astype(float)
    counts[:, :2] = 0, 4
    settings = FeatureSettings(scaling=scaling, max_features=20)
    matrix = sparse.csr_array(counts)
    expected = Scaling.fit(counts, settings).apply(counts)
    np.testing.assert_allclose(Scaling.fit(matrix, settings).apply(matrix), expected, atol=1e-5)


def test_rows_of_length_one_are_embeddings_and_keep_their_proportions():
    rows = np.random.default_rng(0).normal(3, [1, 5, 2, 9, 1, 4], size=(200, 6))
    assert choose_scaling(rows) == "standard"
    assert choose_scaling(rows / np.linalg.norm(rows, axis=1, keepdims=True)) == "common"
