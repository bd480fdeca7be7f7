"""The paper's equations, written densely and plainly, sharing no code with unispace."""

import numpy as np
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import entropy


def similarities(points, perplexity):
    """Eq. 1."""
    squared = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(squared, np.inf)

    def row(distances):
        log_precision = brentq(lambda b: entropy(softmax(-np.exp(b) * distances)) - np.log(perplexity), -30, 30)
        return softmax(-np.exp(log_precision) * distances)

    return np.array([row(distances) for distances in squared])


def fuse(matrices):
    """Algorithm 1, then the symmetric normalisation."""
    matrices = np.array(matrices)
    weights, previous = np.full(len(matrices), 1 / len(matrices)), np.inf
    while True:
        distances = np.linalg.norm(np.tensordot(weights, matrices, 1) - matrices, axis=(1, 2))
        weights = 1 / (2 * distances) / np.sum(1 / (2 * distances))
        if abs(previous - distances.sum()) < 1e-8:
            break
        previous = distances.sum()
    fused = np.tensordot(weights, matrices, 1)
    return weights, (fused + fused.T) / (2 * fused.sum())


def divergence(affinities, points, freedom):
    """Eqs. 6 and 7, with a Student kernel."""
    kernel = (1 + cdist(points, points, "sqeuclidean") / freedom) ** (-(freedom + 1) / 2)
    np.fill_diagonal(kernel, 0)
    return entropy(affinities.ravel(), kernel.ravel())
