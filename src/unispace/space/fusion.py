"""Algorithm 1: one weight per space, found from the Gram matrix of the similarity matrices."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from unispace.base.arrays import Array

_TOLERANCE = 1e-8
_MAX_ROUNDS = 1000
# Distances found by subtraction are noise below this share of the matrices' norm.
_SMALLEST_DISTANCE = 1e-7


class Fusion(NamedTuple):
    weights: Array
    affinities: Array | sparse.csr_array
    """Symmetric, summing to 1."""
    kept_share: float = 1.0
    """The share of the fused similarity that pruning left."""


def fusion_weights(gram: Array) -> Array:
    """With G_ab = <S_a, S_b> and U = sum_m w_m S_m, |U - S_m|^2 is w'Gw - 2 (Gw)_m + G_mm."""
    weights = np.full(len(gram), 1 / len(gram))
    if len(gram) <= 2:  # every mixture of two is a median; only rounding would move them apart
        return weights
    own = np.diag(gram)
    previous = np.inf
    for _ in range(_MAX_ROUNDS):
        overlap = gram @ weights
        distances = np.sqrt(np.maximum(weights @ overlap - 2 * overlap + own, _SMALLEST_DISTANCE**2 * own.max()))
        weights = (1 / distances) / (1 / distances).sum()
        if abs(previous - distances.sum()) < _TOLERANCE:
            break
        previous = distances.sum()
    return weights
