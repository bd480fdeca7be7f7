"""Whether clusters have gaps between them, or only cut one cloud in pieces."""

from collections.abc import Sequence

import numpy as np

from unispace.base.arrays import Array, renumbered
from unispace.embedding.distances import far_rows
from unispace.metrics.principal_components import principal_components

# On the line between two centroids, which are 1 apart, a sample within this distance of a point counts as on it.
_BAND = 1 / 6
_KMEANS_ROUNDS = 15
_MOST_AXES = 64


def _centroids(points: Array, labels: Array) -> Array:
    members = (np.arange(labels.max() + 1)[:, None] == labels).astype(points.dtype)
    return np.asarray(members @ points / members.sum(axis=1, keepdims=True))


def _crowding(points: Array, labels: Array) -> float:
    """How densely samples lie halfway between neighbouring clusters, relative to at their centres."""
    centroids = _centroids(points, labels)
    n_halfway = n_central = 0
    for own, centroid in enumerate(centroids):
        squared = np.square(centroids - centroid).sum(axis=1)
        nearest = int(np.where(squared > 0, squared, np.inf).argmin())
        axis = (centroids[nearest] - centroid) / (squared[nearest] or 1)
        in_either = (labels == own) | (labels == nearest)
        along = (points[in_either] - centroid) @ axis  # 0 at this centroid, and 1 at the nearest
        to_closer_centroid = np.minimum(np.abs(along), np.abs(along - 1))
        n_halfway += int(np.count_nonzero(np.abs(along - 0.5) < _BAND))
        n_central += int(np.count_nonzero(to_closer_centroid < _BAND))
    return 2 * n_halfway / max(n_central, 1)


def _cut_cloud(points: Array, n_clusters: int, random: np.random.Generator) -> tuple[Array, Array]:
    """One Gaussian with the points' spread along their main axes, and the clusters that k-means cuts it into."""
    variances = principal_components(points, _MOST_AXES).variances[::-1]
    spreads = np.sqrt(variances)
    cloud = (random.normal(size=(len(points), len(spreads))) * spreads).astype(np.float32)
    centroids = cloud[:n_clusters]
    for _ in range(_KMEANS_ROUNDS):  # a library's k-means would take longer to import
        labels = renumbered((cloud @ centroids.T - np.square(centroids).sum(axis=1) / 2).argmax(axis=1))
        centroids = _centroids(cloud, labels)
    return cloud, labels


def _without_far_rows(points: Array, labels: Array) -> tuple[Array, Array]:
    """A far row would drag its centroid away from the cluster, and stretch the cloud."""
    far = far_rows(points)
    if not len(far):
        return points, labels
    return np.delete(points, far, axis=0), renumbered(np.delete(labels, far))


def excess_gap_depth(runs: Sequence[tuple[Array, Array]], random: np.random.Generator) -> float:
    """How much emptier the gaps between clusters are than those that k-means cuts into one Gaussian.

    Any clustering thins its borders a little, hence that baseline.

    Parameters
    ----------
    runs : pairs of points, of shape (n_samples, width), and labels, of shape (n_samples,)
        Each numbers its clusters 0, 1, 2, ... without gaps.
    random : numpy.random.Generator
        Draws the Gaussians.

    Returns
    -------
    float
        1 - crowding / the Gaussians' crowding, each a median over the runs: 1 for empty gaps, and about 0 for a cloud.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> labels = np.arange(200) % 2
    >>> excess_gap_depth([(random.normal(size=(200, 2)) + 20 * labels[:, None], labels)], random)
    1.0
    """
    runs = [_without_far_rows(points, labels) for points, labels in runs]
    clouds = [_cut_cloud(points, labels.max() + 1, random) for points, labels in runs]
    found = np.median([_crowding(points, labels) for points, labels in runs])
    baseline = np.median([_crowding(points, labels) for points, labels in clouds])
    return float(1 - found / baseline) if baseline else 0.0
