import numpy as np
from scipy import sparse

from unispace.embedding.tsne import thinned


def test_thinning_keeps_symmetry_strong_links_and_each_links_weight_on_average():
    weights = np.triu(np.random.default_rng(0).lognormal(sigma=1.5, size=(40, 40)), 1)
    weights = (weights + weights.T) / weights.sum() / 2
    threshold = 1 / (40 * 8)
    draws = np.array([thinned(sparse.csr_array(weights), 8, seed).toarray() for seed in range(400)])
    np.testing.assert_array_equal(draws, draws.transpose(0, 2, 1))
    assert (draws[:, weights >= threshold] == weights[weights >= threshold]).all()
    assert np.count_nonzero(draws) / (400 * 40) <= 8
    largest_standard_error = threshold / 2 / np.sqrt(400)
    assert np.abs(draws.mean(axis=0) - weights).max() < 4.5 * largest_standard_error
