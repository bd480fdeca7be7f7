"""Merging clusters on a nearest-neighbour graph: by JULE's affinity, and by path integrals, as DEPICT may start.

Both begin with the groups that nearest neighbours form, and merge the closest centroids when no clusters are linked.
"""

import heapq
import math

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from unispace.base.arrays import Array, renumbered
from unispace.training.images import JuleSettings
from unispace.training.images.convolution import linear

_ROWS_AT_ONCE = 512
# JULE's program drops the local-structure term once its matrix has this few columns.
_FEW_COLUMNS = 100
# It absorbs isolated clusters only while there are this many times more clusters than wanted.
_MANY_CLUSTERS = 20
_PATH_NEIGHBOURS = 20
_PATH_DECAY = 0.01
_SMALLEST_NEAREST_WEIGHT = 1e-5
# A step weighs at most _PATH_DECAY, so longer paths add less than 1e-8 of what the shortest can.
_LONGEST_PATH = 5


def nearest_neighbours(points: Tensor, k: int) -> tuple[Array, Array]:
    """Indices and squared distances of each row's k nearest other rows, nearest first."""
    centred = points.flatten(1).double()  # trained clusters are too tight for float32
    centred = centred - centred.mean(dim=0)
    norms = centred.square().sum(dim=1)
    indices = []
    distances = []
    for start in range(0, len(centred), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        squared = linear(-2 * centred[rows], centred, norms).add_(norms[rows, None])
        squared.diagonal(start).fill_(torch.inf)
        nearest = squared.topk(min(k, len(centred) - 1), largest=False)
        indices.append(nearest.indices)
        distances.append(nearest.values.clamp_min(0))
    return torch.cat(indices).cpu().numpy(), torch.cat(distances).cpu().numpy()


def neighbour_matrix(indices: Array, values: Array) -> sparse.csr_array:
    """The n x n matrix with each row's `values` in the columns of its neighbours."""
    n, k = indices.shape
    return sparse.csr_array((values.flatten(), indices.flatten(), np.arange(n + 1) * k), shape=(n, n))


def initial_clusters(indices: Array) -> Array:
    """Weak components of the graph that links each sample to its nearest neighbour."""
    links = neighbour_matrix(indices[:, :1], np.ones((len(indices), 1)))
    _, components = connected_components(links, connection="weak")
    return np.asarray(components, dtype=np.int64)


def membership(labels: Array) -> sparse.csr_array:
    """The samples x clusters indicator matrix."""
    return sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))


def closest_centroids(points: Array, labels: Array, among: Array | None = None) -> tuple[int, int]:
    """The two clusters with the closest centroids, the first taken from `among` if that is given."""
    clusters, positions, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    centroids = membership(positions).T @ points / sizes[:, None]
    rows = np.arange(len(clusters)) if among is None else np.searchsorted(clusters, among)
    norms = np.square(centroids).sum(axis=1)
    squared = norms[rows, None] + norms - 2 * centroids[rows] @ centroids.T
    squared[np.arange(len(rows)), rows] = np.inf
    row, column = np.unravel_index(squared.argmin(), squared.shape)
    return int(clusters[rows[row]]), int(clusters[column])


def sample_graph(embedding: Tensor, k: int) -> sparse.csr_array:
    """W: Gaussian weights from each sample to its k nearest, as wide as their mean squared distance."""
    indices, squared = nearest_neighbours(embedding, k)
    return neighbour_matrix(indices, np.exp(-squared / (squared.mean() or 1.0)))


def round_trips(graph: sparse.csr_array, labels: Array) -> sparse.coo_array:
    """U for all pairs of different clusters: the weight of paths that leave a, touch b and return."""
    members = membership(labels)
    leaving = members.T @ graph
    returning = members.T @ graph.T
    trips = (leaving.multiply(returning) @ members).tocoo()
    trips.data[trips.row == trips.col] = 0
    trips.eliminate_zeros()
    return trips


class Agglomeration:
    """JULE's clusters and their affinities while they merge. Only linked pairs are stored.

    With W the sample graph, U(a, b) = 1' W[a, b] W[b, a] 1 and A(a, b) = U(a, b) / |a|^2 + U(b, a) / |b|^2.
    """

    def __init__(self, graph: sparse.csr_array, labels: Array, settings: JuleSettings) -> None:
        self.labels = labels.copy()
        self._graph = graph
        self._reverse_graph = graph.T.tocsr()
        self._settings = settings
        self._sizes: list[int] = np.bincount(labels).tolist()
        self.n_clusters = len(self._sizes)
        # trips[a][b] is U(a, b), and is present whenever trips[b][a] is.
        self.trips: list[dict[int, float]] = [{} for _ in self._sizes]
        matrix = round_trips(graph, labels)
        for a, b, value in zip(matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist(), strict=True):
            self.trips[a][b] = value
            self.trips[b].setdefault(a, 0.0)
        self._scores = np.zeros(self.n_clusters)
        self._partners = np.zeros(self.n_clusters, dtype=np.int64)
        self._rescore_all()

    def affinity(self, a: int, b: int) -> float:
        """A(a, b), for two linked clusters."""
        return self.trips[a][b] / self._sizes[a] ** 2 + self.trips[b][a] / self._sizes[b] ** 2

    def best_pair(self) -> tuple[int, int] | None:
        """None when no two clusters are linked."""
        best = int(self._scores.argmax())
        return (int(self._partners[best]), best) if self._scores[best] > 0 else None

    def merge(self, first: int, second: int) -> None:
        """Join two clusters under the lower number, and rescore those that this affects."""
        kept, gone = sorted((first, second))
        self.labels[self.labels == gone] = kept
        self._sizes[kept] += self._sizes[gone]
        self.n_clusters -= 1
        for other, value in self.trips[gone].items():
            incoming = self.trips[other].pop(gone)
            if other != kept:
                self.trips[other][kept] = self.trips[other].get(kept, 0.0) + incoming
                self.trips[kept][other] = self.trips[kept].get(other, 0.0) + value
        self.trips[gone] = {}
        if self._settings.merge_update == "exact":
            self._recompute_trips(kept)
        if self._n_columns() == _FEW_COLUMNS:
            self._rescore_all()
        else:
            linked_above = [other for other in self.trips[kept] if other > kept]
            for cluster in (kept, gone, *linked_above):
                self._rescore(cluster)

    def _recompute_trips(self, cluster: int) -> None:
        """U from this cluster to all others, anew from the sample graph."""
        inside = (self.labels == cluster).astype(float)
        totals = np.bincount(self.labels, (self._graph @ inside) * (self._reverse_graph @ inside))
        totals[cluster] = 0
        for other in np.flatnonzero(totals).tolist():
            self.trips[cluster][other] = float(totals[other])
            self.trips[other].setdefault(cluster, 0.0)

    def _n_columns(self) -> int:
        """The width of the authors' matrix, which shrinks at each merge in fast mode only."""
        return self.n_clusters if self._settings.merge_update == "fast" else len(self._sizes)

    def _rescore_all(self) -> None:
        for cluster in range(len(self._sizes)):
            self._rescore(cluster)

    def _rescore(self, cluster: int) -> None:
        """Find a cluster's best partner. Its score is their affinity, plus their lead over the runners-up."""
        # The authors store A as a triangle, so a cluster sees only those numbered below it.
        below = [(self.affinity(cluster, other), other) for other in self.trips[cluster] if other < cluster]
        nearest = heapq.nlargest(self._settings.cluster_neighbours, below) or [(0.0, 0)]
        score, self._partners[cluster] = nearest[0]
        if self._n_columns() > _FEW_COLUMNS:
            runners_up = sum(affinity for affinity, _ in nearest[1:])
            score += score - runners_up / (self._settings.cluster_neighbours - 1)
        self._scores[cluster] = score


def _absorb_isolated(clusters: Agglomeration, points: Array, n_wanted: int) -> None:
    """Merge each cluster that has no links into the one with the closest centroid."""
    isolated = [cluster for cluster, linked in enumerate(clusters.trips) if not linked]
    for cluster in isolated:
        still_isolated = not clusters.trips[cluster] and (clusters.labels == cluster).any()
        if still_isolated and clusters.n_clusters > n_wanted:
            clusters.merge(*closest_centroids(points, clusters.labels, among=np.array([cluster])))


def merge_period(embedding: Tensor, graph: sparse.csr_array, labels: Array, settings: JuleSettings) -> Array:
    """Merge away the unfolding rate's share of the clusters, never going below the number wanted."""
    points = embedding.cpu().double().numpy()
    clusters = Agglomeration(graph, labels, settings)
    if clusters.n_clusters > _MANY_CLUSTERS * settings.n_clusters:
        _absorb_isolated(clusters, points, settings.n_clusters)
    remaining = clusters.n_clusters - math.ceil(settings.unfolding_rate * clusters.n_clusters)
    while clusters.n_clusters > max(remaining, settings.n_clusters):
        pair = clusters.best_pair() or closest_centroids(points, clusters.labels)
        clusters.merge(*pair)
    return renumbered(clusters.labels)


def transitions(points: Tensor) -> tuple[Array, Array]:
    """Each sample's neighbours, then itself, and the probability of stepping to each."""
    indices, squared = nearest_neighbours(points, _PATH_NEIGHBOURS)
    scale = squared.mean() or 1.0
    while np.exp(-squared[:, 0].max() / scale) < _SMALLEST_NEAREST_WEIGHT:
        scale *= 2
    weights = np.column_stack([np.exp(-squared / scale), np.ones(len(indices))])
    return np.column_stack([indices, np.arange(len(indices))]), weights / weights.sum(axis=1, keepdims=True)


def path_affinity(targets: Array, probabilities: Array, first: Array, second: Array) -> float:
    """S(a | a + b) - S(a | a) + S(b | a + b) - S(b | b), for the clusters with these members.

    That is the weight of the paths that start and end in one cluster and visit the other. Summing those
    alone avoids both the matrix inverse and a difference of nearly equal numbers.
    """
    members = np.concatenate([first, second])
    position = np.full(len(targets), -1)
    position[members] = np.arange(len(members))
    local_targets = position[targets[members]]
    sources, slots = np.nonzero(local_targets >= 0)
    ends = local_targets[sources, slots]
    steps = _PATH_DECAY * probabilities[members[sources], slots]
    in_first = np.arange(len(members)) < len(first)
    total = 0.0
    for home in (in_first, ~in_first):
        stayed: Array = home.astype(float)
        strayed: Array = np.zeros(len(members))
        for _ in range(_LONGEST_PATH):
            extended = np.bincount(sources, steps * stayed[ends], len(members))
            strayed = np.bincount(sources, steps * strayed[ends], len(members)) + extended * ~home
            stayed = extended * home
            total += strayed[home].sum() / home.sum() ** 2
    return total


def acpic(points: Tensor, n_clusters: int) -> Array:
    """AC-PIC (Zhang, Zhao and Wang, 2013): merge the pair with the highest path affinity, until `n_clusters` remain."""
    targets, probabilities = transitions(points)
    labels = initial_clusters(targets)
    members = {int(cluster): np.flatnonzero(labels == cluster) for cluster in np.unique(labels)}
    queue: list[tuple[float, int, int]] = []

    def reached_from(cluster: int) -> Array:
        """The cluster at the end of each edge that starts in this one."""
        return np.asarray(labels[targets[members[cluster]]])

    def offer_pairs(cluster: int) -> None:
        """Queue its pairs with lower-numbered clusters. Only those with edges both ways have an affinity."""
        for other in np.unique(reached_from(cluster)).tolist():
            if other < cluster and cluster in reached_from(other):
                affinity = path_affinity(targets, probabilities, members[other], members[cluster])
                heapq.heappush(queue, (-affinity, other, cluster))

    def best_pair() -> tuple[int, int]:
        while queue:
            _, first, second = heapq.heappop(queue)
            if first in members and second in members:
                return first, second
        return closest_centroids(points.cpu().double().numpy(), labels)

    for cluster in members:
        offer_pairs(cluster)
    while len(members) > n_clusters:
        first, second = best_pair()
        merged = max(members) + 1  # a new number outdates the queue's entries for both parts
        members[merged] = np.concatenate([members.pop(first), members.pop(second)])
        labels[members[merged]] = merged
        offer_pairs(merged)
    return renumbered(labels)
