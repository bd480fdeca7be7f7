"""BMVC (Zhang, Liu, Shen, Shen and Shao, 2019): one binary code for all views, clustered by Hamming distance.

It lowers the sum over the views of alpha ** r * (|B - F U|^2 + beta |U|^2 - gamma |F U|^2), plus lambda |B - G C|^2.
F holds a view's similarities to some anchors. The codes B and the centres C hold 1 and -1, and G assigns the rows.
"""

import numpy as np
from scipy import linalg
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics.pairwise import euclidean_distances

from unispace.base.arrays import Array
from unispace.training.contract import Context, Outcome
from unispace.training.multiview import BmvcSettings
from unispace.training.multiview.dmf import view_weights

_CLUSTERING_STEPS = 10
# As in the authors' demonstration. With many more anchors the maps fit any codes, and so improve none.
_ROWS_AN_ANCHOR = 9


def anchor_features(view: Array, anchors: Array) -> Array:
    """Centred Gaussian similarities to some rows. The width is twice the others' mean distance to the nearest."""
    squared = euclidean_distances(view, view[anchors], squared=True)
    width = 2 * np.sqrt(np.delete(squared.min(axis=1), anchors)).mean() or 1.0
    similarities = np.exp(-squared / (2 * width**2))
    return np.asarray(similarities - similarities.mean(axis=0))


def _signs(values: Array) -> Array:
    return np.where(values < 0, -1.0, 1.0)


class Hashing:
    """One view's map U from its features to the codes."""

    def __init__(self, features: Array, settings: BmvcSettings) -> None:
        self._features = features
        self._settings = settings
        gram = (1 - settings.variance_weight) * (features.T @ features)
        self._factor = linalg.cho_factor(gram + settings.ridge * np.eye(len(gram)))

    def fit(self, codes: Array) -> None:
        self.map = linalg.cho_solve(self._factor, self._features.T @ codes)
        self.output = self._features @ self.map

    def cost(self, codes: Array) -> float:
        error = np.sum((codes - self.output) ** 2)
        size = self._settings.ridge * np.sum(self.map**2)
        return float(error + size - self._settings.variance_weight * np.sum(self.output**2))


def _nearest(codes: Array, centres: Array) -> Array:
    """By Hamming distance."""
    return np.asarray((codes @ centres.T).argmax(axis=1))


def binary_kmeans(codes: Array, centres: Array, labels: Array) -> tuple[Array, Array]:
    """The next centres and labels. Each bit of a centre follows its cluster's majority, and stays on a tie."""
    for _ in range(_CLUSTERING_STEPS):
        votes = np.eye(len(centres))[labels].T @ codes
        centres = _signs(votes + centres / 2)
        labels = _nearest(codes, centres)
    return centres, labels


def train(views: list[Array], settings: BmvcSettings, context: Context) -> Outcome:
    """The codes, as zeros and ones, and their clusters."""
    random = np.random.default_rng(context.seed)
    n = len(views[0])
    n_anchors = min(settings.anchors, max(n // _ROWS_AN_ANCHOR, settings.n_clusters))
    anchors = random.choice(n, n_anchors, replace=False)
    features = [anchor_features(view, anchors) for view in views]
    hashings = [Hashing(table, settings) for table in features]
    # The signs of principal components would give an axis of noise the same vote as one that parts the classes.
    codes = _signs(np.hstack(features) @ random.normal(size=(len(views) * n_anchors, settings.bits)))
    centres, _ = kmeans_plusplus(codes, settings.n_clusters, random_state=context.seed)
    labels = _nearest(codes, centres)
    exponent = settings.weight_exponent
    alpha = np.full(len(views), 1 / len(views))
    for iteration in range(1, settings.iterations + 1):
        pull = settings.clustering_weight * centres[labels]
        for weight, hashing in zip(alpha**exponent, hashings, strict=True):
            hashing.fit(codes)
            pull += weight * hashing.output
        codes = _signs(pull)
        centres, labels = binary_kmeans(codes, centres, labels)
        costs = np.array([hashing.cost(codes) for hashing in hashings])
        alpha = view_weights(costs, exponent)
        objective = alpha**exponent @ costs + settings.clustering_weight * np.sum((codes - centres[labels]) ** 2)
        context.curves.record("training", iteration, objective=objective, first_weight=alpha[0])
    return Outcome(codes > 0, labels)
