"""SwMC (Nie, Li and Li, 2017): the graph with K connected components that is nearest to the graphs of all views.

It lowers the sum over the views of |S - A|, the Frobenius norm and not its square, where A is a view's neighbour
graph. Each row of S is a probability distribution, and S has K connected components, which are the clusters.
"""

import logging
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from unispace.base.arrays import Array
from unispace.training.contract import Context, Outcome
from unispace.training.multiview import SwmcSettings
from unispace.training.multiview.spectral import laplacian_vectors, spectral_embedding

logger = logging.getLogger(__name__)

_MOST_ATTEMPTS = 50
_TOLERANCE = 1e-6
_TINY = 1e-12


def neighbour_graph(points: Array, neighbours: int) -> sparse.csr_array:
    """Each row gives its k nearest rows weights that sum to 1, and fall with the squared distance to 0 at the next."""
    k = min(neighbours, len(points) - 2)
    distances, nearest = NearestNeighbors(n_neighbors=k + 1).fit(points).kneighbors()
    margins = distances[:, k:] ** 2 - distances[:, :k] ** 2
    margins[margins.sum(axis=1) == 0] = 1  # all are equally far
    weights = margins / margins.sum(axis=1, keepdims=True)
    return _as_graph(weights, nearest[:, :k])


def _as_graph(weights: Array, columns: Array) -> sparse.csr_array:
    rows, places = np.nonzero(weights)
    return sparse.csr_array((weights[rows, places], (rows, columns[rows, places])), shape=(len(weights),) * 2)


def _symmetric(graph: sparse.csr_array) -> sparse.csr_array:
    return (graph + graph.T) / 2


def project_onto_simplex(rows: Array) -> Array:
    """The nearest nonnegative rows that sum to 1. An entry of minus infinity becomes 0."""
    falling = -np.sort(-rows, axis=1)
    thresholds = (np.cumsum(falling, axis=1) - 1) / np.arange(1, rows.shape[1] + 1)
    return np.asarray(np.maximum(rows - thresholds.max(axis=1, keepdims=True), 0))


class Links(NamedTuple):
    """A graph with each row's links side by side. Short rows are filled up with weights of minus infinity."""

    weights: Array
    columns: Array

    @classmethod
    def of(cls, graph: sparse.csr_array) -> "Links":
        lengths = np.diff(graph.indptr)
        is_link = np.arange(lengths.max()) < lengths[:, None]
        links = cls(np.full(is_link.shape, -np.inf), np.zeros(is_link.shape, dtype=np.int64))
        links.weights[is_link] = graph.data
        links.columns[is_link] = graph.indices
        return links


def cut_into_components(target: sparse.csr_array, start: sparse.csr_array, k: int, penalty: float) -> sparse.csr_array:
    """A graph near `target`, on its links, with k connected components: the constrained Laplacian rank algorithm.

    Links pay a penalty for their length among the Laplacian's first k eigenvectors, at first those of `start`. The
    penalty doubles while there are too few components, and is halved when there are too many.
    """
    links = Links.of(target)
    vectors = laplacian_vectors(_symmetric(start), k)
    for _ in range(_MOST_ATTEMPTS):
        lengths = np.sum((vectors[:, None] - vectors[links.columns]) ** 2, axis=2)
        graph = _as_graph(project_onto_simplex(links.weights - penalty * lengths / 2), links.columns)
        n_components, _ = connected_components(graph, directed=False)
        if n_components == k:
            break
        if n_components < k:
            penalty *= 2
            vectors = laplacian_vectors(_symmetric(graph), k)
        else:
            penalty /= 2
    return graph


def _weighted_mean(graphs: list[sparse.csr_array], weights: Array) -> sparse.csr_array:
    return sum(weight * graph for weight, graph in zip(weights / weights.sum(), graphs, strict=True))


def learn_graph(
    graphs: list[sparse.csr_array], settings: SwmcSettings, context: Context
) -> tuple[sparse.csr_array, Array]:
    """S, and the views' weights. A view's weight is 1 / (2 |S - A|), which turns the norms into squares."""
    weights = np.full(len(graphs), 1 / len(graphs))
    best = _weighted_mean(graphs, weights)
    objective = np.inf
    for iteration in range(1, settings.iterations + 1):
        graph = cut_into_components(_weighted_mean(graphs, weights), best, settings.n_clusters, 1 / weights.sum())
        distances = np.array([sparse.linalg.norm(graph - view) for view in graphs])
        if distances.sum() > (1 - _TOLERANCE) * objective:  # the cut is a heuristic, and can come out worse
            break
        best = graph
        objective = distances.sum()
        weights = 0.5 / np.maximum(distances, _TINY)
        context.curves.record("training", iteration, objective=objective, first_weight=weights[0] / weights.sum())
    return best, weights


def train(views: list[Array], settings: SwmcSettings, context: Context) -> Outcome:
    """The components of S. The method has no embedding, so the run gets that of the views' weighted mean graph."""
    graphs = [neighbour_graph(view, settings.neighbours) for view in views]
    graph, weights = learn_graph(graphs, settings, context)
    n_components, labels = connected_components(graph, directed=False)
    if n_components != settings.n_clusters:
        logger.warning("the graph has %d components, not %d. Change `neighbours`.", n_components, settings.n_clusters)
    embedding = spectral_embedding(_symmetric(_weighted_mean(graphs, weights)), settings.n_clusters)
    return Outcome(embedding, labels.astype(np.int64))
