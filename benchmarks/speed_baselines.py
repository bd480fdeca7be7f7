"""The same answer from existing libraries, written as a careful user of each would."""

import time
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from openTSNE import TSNEEmbedding
from openTSNE.affinity import PrecomputedAffinities
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn import metrics
from sklearn.manifold import TSNE
from sklearn.manifold._utils import _binary_search_perplexity
from sklearn.neighbors import NearestNeighbors

from benchmarks.inputs import SyntheticSweep
from unispace.base.arrays import Array
from unispace.embedding.fusion import fusion_weights

PERPLEXITY = 30


def _start(n: int, dimension: int) -> Array:
    return 1e-4 * np.random.RandomState(0).standard_normal((n, dimension))


def three_indices(points: Array, partitions: list[Array]) -> dict[str, list[float]]:
    names = ("silhouette", "calinski_harabasz", "davies_bouldin")
    return {name: [float(getattr(metrics, f"{name}_score")(points, labels)) for labels in partitions] for name in names}


def exact_tsne(affinities: Array, dimension: int) -> tuple[Array, float]:
    """scikit-learn takes ready affinities only through this private method."""
    n = len(affinities)
    tsne = TSNE(dimension, method="exact")
    tsne.learning_rate_ = max(n / 48, 50)
    condensed = np.maximum(squareform(affinities, checks=False), np.finfo(float).eps)
    points = tsne._tsne(condensed, max(dimension - 1, 1), n, _start(n, dimension))
    return points, float(tsne.kl_divergence_)


def dense(sweep: SyntheticSweep) -> dict[str, Any]:
    """The paper's equations on n x n matrices."""
    matrices = [
        _binary_search_perplexity(metrics.pairwise_distances(embedding, squared=True), PERPLEXITY, 0)
        for embedding in sweep.embeddings
    ]
    weights = np.full(len(matrices), 1 / len(matrices))
    previous = np.inf
    while True:
        fused = sum(weight * matrix for weight, matrix in zip(weights, matrices, strict=True))
        distances = np.array([np.linalg.norm(fused - matrix) for matrix in matrices])
        weights = (1 / distances) / (1 / distances).sum()
        if abs(previous - distances.sum()) < 1e-8:
            break
        previous = distances.sum()
    points, divergence = exact_tsne((fused + fused.T) / (2 * fused.sum()), 2)
    return {"weights": weights.tolist(), "kl": divergence} | three_indices(points, sweep.partitions)


def _sparse_similarities(embedding: Array, threads: int) -> sparse.csr_matrix:
    graph = (
        NearestNeighbors(n_neighbors=3 * PERPLEXITY + 1, n_jobs=threads)
        .fit(embedding)
        .kneighbors_graph(mode="distance")
    )
    graph.sort_indices()
    squared = np.square(graph.data, dtype=np.float32).reshape(len(embedding), -1)
    graph.data = _binary_search_perplexity(squared, PERPLEXITY, 0).ravel()
    return graph


def off_the_shelf(sweep: SyntheticSweep, threads: int) -> dict[str, Any]:
    """Runs both of openTSNE's methods, and is charged for the faster one only."""
    matrices = [_sparse_similarities(embedding, threads) for embedding in sweep.embeddings]
    gram = np.empty((len(matrices), len(matrices)))
    for a, b in combinations_with_replacement(range(len(matrices)), 2):
        gram[a, b] = gram[b, a] = matrices[a].multiply(matrices[b]).sum()
    weights = fusion_weights(gram)
    fused = sum(weight * matrix for weight, matrix in zip(weights, matrices, strict=True))
    affinities = (fused + fused.T) / (2 * fused.sum())
    n = fused.shape[0]
    results = {}
    seconds = {}
    for method in ("fft", "bh"):
        started = time.perf_counter()
        given = PrecomputedAffinities(affinities.copy(), normalize=False)
        tsne = TSNEEmbedding(
            _start(n, 2), given, negative_gradient_method=method, n_jobs=threads, learning_rate=max(n / 12, 200)
        )
        tsne.optimize(250, exaggeration=12, momentum=0.5, inplace=True)
        tsne.optimize(750, momentum=0.8, inplace=True)
        results[method] = np.array(tsne), float(tsne.kl_divergence)
        seconds[method] = time.perf_counter() - started
        del tsne, given
    points, divergence = results[min(seconds, key=seconds.__getitem__)]
    timing = {"tsne_seconds": seconds, "uncharged_seconds": max(seconds.values())}
    return {"weights": weights.tolist(), "kl": divergence} | three_indices(points, sweep.partitions) | timing
