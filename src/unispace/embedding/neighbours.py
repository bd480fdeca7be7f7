"""Exact nearest neighbours, from a search or from a caller's graph.

The search is written here because scikit-learn's computes every distance twice and in float64, which takes several
times as long. Each tile of distances serves both its rows and its columns.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import bdtrc

from unispace.base.arrays import Array, in_memory
from unispace.base.compiled import helper, kernel
from unispace.base.errors import InputError
from unispace.base.workers import Workers, blocks, stop_if_abandoned
from unispace.embedding.distances import SquaredDistances, in_metric, rounded, standardise

_TILE = 512
_WORD = 8
_RISK = 1e-8
_ROWS_AT_ONCE = 256
_ROWS_CHECKED = 50
_LEAST_RECALL = 0.5


class Neighbours(NamedTuple):
    """Arrays of shape (n_samples, k), nearest first."""

    indices: Array
    squared_distances: Array

    def nearest(self, k: int) -> "Neighbours":
        """A view of the first k columns, which equals a search for k neighbours."""
        return Neighbours(self.indices[:, :k], self.squared_distances[:, :k])


class GivenGraph(NamedTuple):
    """Each sample's candidates for its nearest neighbours, and what a message calls them."""

    links: sparse.csr_array
    source: str

    @property
    def width(self) -> int:
        """The fewest candidates that any sample has."""
        return int(np.diff(self.links.indptr).min())


def search_neighbours(
    embeddings: Sequence[Array], k: int, metric: str, workers: Workers, graphs: Mapping[int, GivenGraph] | None = None
) -> list[Neighbours]:
    """Each sample's k nearest neighbours in each embedding, or all others if there are fewer.

    An embedding whose position is in `graphs` is not searched. Those graphs are at least k wide.
    """
    k = min(k, len(embeddings[0]) - 1)

    def search(position: int) -> Neighbours:
        graph = (graphs or {}).get(position)
        with in_memory(embeddings[position]) as embedding:
            points = in_metric(embedding, metric)
            return neighbours_in_graph(points, graph, k) if graph else nearest_neighbours(points, k)

    return workers.map(search, range(len(embeddings)), "Neighbours")


@helper
def _keep_smallest(keys: Array, k: int) -> None:
    """Move the k smallest of distinct keys to the front, the largest of them last."""
    low, high = 0, len(keys) - 1
    while low < high:
        middle = (low + high) // 2
        pivot = keys[middle]
        keys[middle] = keys[high]
        store = low
        for position in range(low, high):  # no branch to mispredict
            key = keys[np.uint64(position)]
            keys[np.uint64(position)] = keys[np.uint64(store)]
            keys[np.uint64(store)] = key
            store += key < pivot
        keys[high] = keys[store]
        keys[store] = pivot
        if store < k:
            low = store + 1
        if store >= k - 1:
            high = store - 1


@kernel
def _collect(
    tile: Array, first_row: int, first_column: int, n_kept: Array, keys: Array, counts: Array, bounds: Array
) -> None:
    """Add the tile's pairs to the candidates of both their samples, where they beat its bound.

    Distances come as the bits of non-negative floats, which sort as the floats do. A key holds them
    above the neighbour's number. Each sample meets the others in the order of their numbers, so of tied
    neighbours the first always wins, whatever k is. A full row of candidates is thinned to `n_kept[neighbour]`.
    """
    n_rows, n_columns = tile.shape
    flags = np.zeros(n_columns + _WORD - n_columns % _WORD, np.uint8)
    words = flags.view(np.uint64)
    hits = np.empty(len(flags) + 1, np.uint32)
    column_bounds = bounds[first_column : first_column + n_columns]
    for i in range(n_rows):
        row = first_row + i
        line = tile[i]
        row_bound = bounds[row]
        for j in range(n_columns):
            flags[j] = line[j] < max(row_bound, column_bounds[j])
        n_hits = np.uint64(0)
        for word in range(len(words)):
            if words[word]:  # eight flags at a time, since few are set
                for j in range(word * _WORD, (word + 1) * _WORD):
                    hits[n_hits] = j
                    n_hits += flags[np.uint64(j)]
        for hit in hits[:n_hits]:
            column = first_column + int(hit)
            distance = line[hit]
            if column <= row:
                continue
            for sample, neighbour in ((row, column), (column, row)):
                if distance < bounds[sample]:
                    keys[sample, counts[sample]] = (np.int64(distance) << 32) | neighbour
                    counts[sample] += 1
                    if counts[sample] == keys.shape[1]:
                        k = n_kept[neighbour]
                        _keep_smallest(keys[sample], k)
                        counts[sample] = k
                        bounds[sample] = keys[sample, k - 1] >> 32


class _TooFewKeptError(Exception):
    """Candidates are always a sample's nearest, so a search is exact unless it ends with fewer than k."""


def _likely_enough(n: int, k: int) -> Array:
    """How many candidates a sample should keep after meeting each of n shuffled others.

    Early on it has met few of its k nearest. Keeping little more than those tightens its bound sooner.
    """
    ends = np.array([tile.stop for tile in blocks(n, _TILE)])
    chance_of_more = bdtrc(np.arange(k), k, ends[:, None] / n)
    by_tile = np.minimum(1 + (chance_of_more > _RISK).sum(axis=1), k)
    return np.repeat(by_tile, _TILE)


class _Search:
    """The nearest neighbours of the first `n_seekers` points among later ones, and the reverse for those."""

    def __init__(self, points: Array, n_seekers: int, k: int, n_kept: Array | None = None) -> None:
        self._k = k
        self._n_kept = np.full(len(points), k) if n_kept is None else n_kept
        self._distances = SquaredDistances(points)
        self._keys = np.empty((n_seekers, 2 * k), np.int64)  # candidates, thinned whenever they fill the row
        self._counts = np.zeros(n_seekers, np.int64)
        self._bounds = np.zeros(len(points), np.int32)  # no distance is below 0, so the others collect nothing
        self._bounds[:n_seekers] = np.iinfo(np.int32).max
        self._scratch = np.empty(_TILE * _TILE, np.float32)

    def finish(self, rows: slice, column_tiles: list[slice]) -> Neighbours:
        """Compare some rows with the columns that they have not met yet, and return their neighbours."""
        stop_if_abandoned()
        for columns in column_tiles:
            bits = self._distances.tile(rows, columns, self._scratch).view(np.int32)
            _collect(bits, rows.start, columns.start, self._n_kept, self._keys, self._counts, self._bounds)
        if self._counts[rows].min() < self._k:
            raise _TooFewKeptError
        filled = np.arange(2 * self._k) < self._counts[rows, None]
        candidates = np.where(filled, self._keys[rows], np.iinfo(np.int64).max)
        nearest = np.sort(candidates, axis=1)[:, : self._k]
        return Neighbours(nearest & 0xFFFFFFFF, (nearest >> 32).astype(np.int32).view(np.float32))


def _shuffled(n: int) -> Array:
    """In a shuffled order bounds tighten early, and ties do not favour the first rows of a sorted file."""
    return np.random.default_rng(0).permutation(n).astype(np.uint32)


def nearest_among(points: Array, candidates: Array, k: int) -> Array:
    """For each point, the row numbers of its k nearest candidates, nearest first.

    Examples
    --------
    >>> nearest_among(np.array([[0.0], [4.0]]), np.array([[5.0], [1.0], [9.0]]), 2).tolist()
    [[1, 0], [0, 1]]
    """
    n = len(points)
    order = _shuffled(len(candidates))
    search = _Search(np.vstack([points, candidates[order]]), n, k)
    column_tiles = [slice(n + tile.start, n + tile.stop) for tile in blocks(len(candidates), _TILE)]
    found = np.vstack([search.finish(rows, column_tiles).indices for rows in blocks(n, _TILE)])
    return np.asarray(order[found - n])


def nearest_neighbours(points: Array, k: int) -> Neighbours:
    """Each row's k nearest other rows.

    Parameters
    ----------
    points : array of shape (n_samples, width)
    k : int
        At most n_samples - 1. A smaller k gives the first columns of a larger one, ties included.

    Returns
    -------
    Neighbours
        The squared distances are right up to a common factor.

    Examples
    --------
    >>> nearest_neighbours(np.array([[0.0], [1.0], [5.0]]), 1).indices.ravel().tolist()
    [1, 0, 1]
    """
    try:
        return _search_all(points, k, _likely_enough(len(points), k))
    except _TooFewKeptError:  # mostly from ties, which favour the samples met first
        return _search_all(points, k, None)


def _search_all(points: Array, k: int, n_kept: Array | None) -> Neighbours:
    n = len(points)
    order = _shuffled(n)
    search = _Search(points[order], n, k, n_kept)
    found = Neighbours(np.empty((n, k), dtype=np.uint32), np.empty((n, k), dtype=np.float32))
    tiles = blocks(n, _TILE)
    for position, rows in enumerate(tiles):
        nearest = search.finish(rows, tiles[position:])
        found.indices[order[rows]] = order[nearest.indices]
        found.squared_distances[order[rows]] = nearest.squared_distances
    return found


def neighbours_in_graph(points: Array, graph: GivenGraph, k: int) -> Neighbours:
    """The k nearest of each row's candidates, by their distances in `points`. `k` is at most the graph's width."""
    points = standardise(rounded(points)).astype(np.float32)
    found = Neighbours(np.empty((len(points), k), np.uint32), np.empty((len(points), k), np.float32))
    for rows in blocks(len(points), _ROWS_AT_ONCE):
        stop_if_abandoned()
        links = graph.links[rows]
        owners = np.repeat(np.arange(rows.start, rows.stop), np.diff(links.indptr))
        squared = _squared_lengths(points[links.indices] - points[owners])
        nearest_first = np.lexsort((squared, owners))
        kept = nearest_first[links.indptr[:-1, None] + np.arange(k)]
        found.indices[rows] = links.indices[kept]
        found.squared_distances[rows] = squared[kept]
    _require_fit(points, found, graph.source)
    return found


def _squared_lengths(vectors: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))


def _require_fit(points: Array, found: Neighbours, source: str) -> None:
    """Search a few rows exactly. A graph of other rows or of another embedding would give a wrong ranking."""
    k = found.indices.shape[1]
    recalls = []
    for row in np.random.default_rng(0).permutation(len(points))[:_ROWS_CHECKED]:
        squared = _squared_lengths(points - points[row])
        farthest_true = np.partition(squared, k)[k]
        recalls.append(np.mean(squared[found.indices[row]] <= farthest_true))
    if (recall := np.mean(recalls)) < _LEAST_RECALL:
        raise InputError(
            f"{source}: only {recall:.0%} of them are among the {k} nearest in that run's embedding. The graph may "
            "belong to another embedding or metric, or have its rows in another order than the ranking's samples."
        )
