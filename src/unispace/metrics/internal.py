"""Internal indices of many partitions of the same points: silhouettes, Calinski-Harabasz and Davies-Bouldin.

All silhouettes come from one pass over the distances. scikit-learn computes those again for each partition, which for
a sweep takes about a hundred times as long.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unispace.base.arrays import Array
from unispace.base.compiled import kernel
from unispace.base.workers import Workers, blocks
from unispace.embedding.distances import SquaredDistances, directions, standardise
from unispace.metrics.indices import Index, Scores, as_index

_SCORED_AT_ONCE = 256
_OTHERS_AT_ONCE = 512


@kernel
def _add_distances(tile: Array, clusters: Array, take_root: bool, sums: Array) -> None:
    """Add each row of a tile of squared distances to the sum of its sample's cluster, in every partition.

    `clusters` holds, for each partition, the sorted keys cluster * _OTHERS_AT_ONCE + row.
    Rows are taken four at a time, cluster by cluster, and reach the float64 sums once per cluster.
    """
    flat = tile.ravel()
    for position in range(len(flat) if take_root else 0):
        flat[position] = np.sqrt(flat[position])
    n_rows, width = tile.shape
    partial = np.empty(width, np.float32)
    for partition in range(len(clusters)):
        keys = clusters[partition]
        start = 0
        while start < n_rows:
            cluster = keys[start] // _OTHERS_AT_ONCE
            end = start + 1
            while end < n_rows and keys[end] // _OTHERS_AT_ONCE == cluster:
                end += 1
            partial.fill(0)
            while start + 4 <= end:
                a = tile[keys[start] % _OTHERS_AT_ONCE]
                b = tile[keys[start + 1] % _OTHERS_AT_ONCE]
                c = tile[keys[start + 2] % _OTHERS_AT_ONCE]
                d = tile[keys[start + 3] % _OTHERS_AT_ONCE]
                for j in range(width):
                    partial[j] += (a[j] + b[j]) + (c[j] + d[j])
                start += 4
            while start < end:
                a = tile[keys[start] % _OTHERS_AT_ONCE]
                for j in range(width):
                    partial[j] += a[j]
                start += 1
            total = sums[cluster]
            for j in range(width):
                total[j] += partial[j]


def _silhouettes(sums: Array, own: Array, sizes: Array) -> Array:
    """From one partition's clusters x samples distance sums. A sample alone in its cluster gets 0."""
    samples = np.arange(len(own))
    within = sums[own, samples] / np.maximum(sizes[own] - 1, 1)
    means = sums / sizes[:, None]
    means[own, samples] = np.inf
    nearest = means.min(axis=0)
    larger = np.maximum(within, nearest)
    defined = (larger > 0) & (sizes[own] > 1)
    return np.asarray(np.divide(nearest - within, larger, out=np.zeros(len(own)), where=defined))


def sample_silhouettes(
    points: Array, partitions: Sequence[Array], workers: Workers, stage: str = "", metric: str = "euclidean"
) -> Array:
    """Each sample's silhouette in each partition (Rousseeuw, 1987).

    With a the sample's mean distance to the rest of its cluster, and b that to the nearest other cluster, it is
    (b - a) / max(a, b). A sample alone in its cluster gets 0. The points are rounded to float32.

    Parameters
    ----------
    points : array of shape (n_samples, width)
    partitions : arrays of shape (n_samples,)
        Each numbers its clusters 0, 1, 2, ... without gaps, and has at least two.
    workers : Workers
    stage : str
        The name under which progress is reported, if any.
    metric : "euclidean" or "cosine"

    Returns
    -------
    array of shape (n_partitions, n_samples)

    Examples
    --------
    >>> with Workers(1) as workers:
    ...     sample_silhouettes(np.array([[0.0], [2.0], [10.0]]), [np.array([0, 0, 1])], workers).round(3)
    array([[0.8 , 0.75, 0.  ]])
    """
    cosine = metric == "cosine"
    distances = SquaredDistances(directions(points) if cosine else points)
    sizes = [np.bincount(labels) for labels in partitions]
    offsets = np.cumsum([0, *map(len, sizes)])
    clusters = np.stack(partitions) + offsets[:-1, None]  # numbered through all partitions
    others = []
    for rows in blocks(len(points), _OTHERS_AT_ONCE):
        keys = clusters[:, rows] * _OTHERS_AT_ONCE + np.arange(rows.stop - rows.start)
        others.append((rows, np.sort(keys, axis=1)))

    def score(scored: slice) -> Array:
        scratch = np.empty(_OTHERS_AT_ONCE * _SCORED_AT_ONCE, dtype=np.float32)
        sums = np.zeros((offsets[-1], scored.stop - scored.start))
        for rows, keys in others:
            _add_distances(distances.tile(rows, scored, scratch), keys, not cosine, sums)
        by_partition = zip(np.split(sums, offsets[1:-1]), partitions, sizes, strict=True)
        return np.stack([_silhouettes(part, labels[scored], size) for part, labels, size in by_partition])

    return np.hstack(workers.map(score, blocks(len(points), _SCORED_AT_ONCE), stage))


def mean_over_clusters(values: Array, labels: Array) -> float:
    """The mean of the clusters' means of one value per sample. Of silhouettes, it is the paper's Eq. 19."""
    cluster_means = np.bincount(labels, values) / np.bincount(labels)
    return float(cluster_means.mean())


class Dispersion(NamedTuple):
    """Both indices of one partition."""

    calinski_harabasz: float
    davies_bouldin: float


@kernel
def _clusters(points: Array, labels: Array, sizes: Array) -> tuple[Array, Array, float]:
    """Centroids, each cluster's mean distance to its own, and the sum of the squared distances."""
    n, dimension = points.shape
    # Summing offsets from one member keeps a cluster of equal points exactly on them.
    anchors = np.empty(len(sizes), np.int64)
    for i in range(n):
        anchors[labels[i]] = i
    centroids = np.zeros((len(sizes), dimension))
    for i in range(n):
        centroid = centroids[labels[i]]
        point = points[i]
        anchor = points[anchors[labels[i]]]
        for axis in range(dimension):
            centroid[axis] += point[axis] - anchor[axis]
    for cluster in range(len(sizes)):
        for axis in range(dimension):
            centroids[cluster, axis] = points[anchors[cluster], axis] + centroids[cluster, axis] / sizes[cluster]
    radii = np.zeros(len(sizes))
    within = 0.0
    for i in range(n):
        centroid = centroids[labels[i]]
        point = points[i]
        squared = 0.0
        for axis in range(dimension):
            squared += (point[axis] - centroid[axis]) ** 2
        within += squared
        radii[labels[i]] += np.sqrt(squared) / sizes[labels[i]]
    return centroids, radii, within


@kernel
def _mean_worst_overlap(centroids: Array, radii: Array) -> float:
    """The Davies-Bouldin index."""
    total = 0.0
    for a in range(len(centroids)):
        worst = 0.0
        for b in range(len(centroids)):
            squared = 0.0
            for axis in range(centroids.shape[1]):
                squared += (centroids[a, axis] - centroids[b, axis]) ** 2
            if b != a:
                worst = max(worst, (radii[a] + radii[b]) / np.sqrt(squared) if squared else np.inf)
        total += worst
    return total / len(centroids)


def dispersion(points: Array, labels: Array) -> Dispersion:
    """The indices of Calinski and Harabasz (1974) and of Davies and Bouldin (1979).

    With B and W the sums of squares between and within K clusters, the first is (B / (K - 1)) / (W / (n - K)), and
    higher is better. With r a cluster's mean distance to its centroid c, the second is the mean over clusters a of
    the largest (r_a + r_b) / |c_a - c_b|, and lower is better.

    Parameters
    ----------
    points : float64 array of shape (n_samples, width)
    labels : array of shape (n_samples,)
        At least two clusters, numbered 0, 1, 2, ... without gaps.

    Returns
    -------
    Dispersion
        An index is infinite where it would divide by zero. That is the best Calinski-Harabasz, for clusters that
        are single points, and the worst Davies-Bouldin, for clusters with the same centroid.

    Examples
    --------
    >>> dispersion(np.array([[0.0], [2.0], [10.0], [12.0]]), np.array([0, 0, 1, 1]))
    Dispersion(calinski_harabasz=50.0, davies_bouldin=0.2)
    """
    sizes = np.bincount(labels)
    centroids, radii, within = _clusters(points, labels, sizes)
    overall_mean = sizes @ centroids / len(points)
    between = float(sizes @ np.square(centroids - overall_mean).sum(axis=1))
    ratio = between / within * (len(points) - len(sizes)) / (len(sizes) - 1) if within else np.inf
    return Dispersion(ratio, _mean_worst_overlap(centroids, radii))


@dataclass(frozen=True, eq=False)
class ClusterStatistics:
    """What several indices share. Each part is computed once, when an index first asks for it."""

    points: Array
    partitions: Sequence[Array]
    workers: Workers
    stage: str = ""
    metric: str = "euclidean"

    @cached_property
    def silhouettes(self) -> Array:
        """Of shape (n_partitions, n_samples)."""
        return sample_silhouettes(self.points, self.partitions, self.workers, self.stage, self.metric)

    @cached_property
    def dispersions(self) -> list[Dispersion]:
        """One per partition."""
        points = standardise(self.points)
        return self.workers.map(lambda labels: dispersion(points, labels), self.partitions)

    def scores(self, indices: Iterable[str | Index]) -> Scores:
        """By the name of each index, one value per partition."""
        return {index.name: np.array(list(index.compute(self)), dtype=float) for index in map(as_index, indices)}


def internal_indices(
    points: Array,
    partitions: Sequence[Array],
    indices: Iterable[str | Index],
    workers: Workers,
    stage: str = "",
    metric: str = "euclidean",
) -> Scores:
    """Score partitions by how well they fit the points.

    Parameters
    ----------
    points : array of shape (n_samples, width)
    partitions : arrays of shape (n_samples,)
        Each numbers its clusters 0, 1, 2, ... without gaps, and has at least two.
    indices : names in `INDICES`, or Index objects
    workers : Workers
    stage : str
        The name under which progress is reported, if any.
    metric : "euclidean" or "cosine"
        For the silhouettes. The indices that rest on centroids are always Euclidean.

    Returns
    -------
    dict
        By the name of each index, an array of shape (n_partitions,).

    Examples
    --------
    >>> points = np.array([[0.0], [2.0], [10.0], [12.0]])
    >>> with Workers(1) as workers:
    ...     internal_indices(points, [np.array([0, 0, 1, 1])], ["calinski_harabasz"], workers)
    {'calinski_harabasz': array([50.])}
    """
    return ClusterStatistics(points, partitions, workers, stage, metric).scores(indices)
