"""Eigenvectors of a graph's Laplacian, and spectral clustering (Ng, Jordan and Weiss, 2001)."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh
from sklearn.preprocessing import normalize

from unispace.base.arrays import Array
from unispace.training.kmeans import kmeans

_LARGEST_DENSE_PROBLEM = 400
_TOLERANCE = 1e-7
_LANCZOS_VECTORS_EACH = 4


def _leading_eigenpairs(matrix: Array | sparse.csr_array, count: int) -> tuple[Array, Array]:
    """The largest eigenvalues of a symmetric matrix, falling, and their vectors."""
    n = matrix.shape[0]
    count = min(count, n)
    n_vectors = max(_LANCZOS_VECTORS_EACH * count, 20)
    if n <= max(_LARGEST_DENSE_PROBLEM, n_vectors):
        dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        values, vectors = linalg.eigh(dense, subset_by_index=(n - count, n - 1))
    else:
        start = np.random.default_rng(0).normal(size=n)
        values, vectors = eigsh(matrix, count, which="LA", v0=start, ncv=n_vectors, tol=_TOLERANCE)
    return values[::-1], vectors[:, ::-1]


def _leading_vectors(matrix: sparse.csr_array, count: int) -> Array:
    """Of a matrix whose connected components all have the same largest eigenvalue, the largest components first.

    Lanczos' method misses repeated eigenvalues, so each component is solved alone.
    """
    n_components, components = connected_components(matrix, directed=False)
    largest_first = np.argsort(-np.bincount(components), kind="stable")[:count]
    further = max(count - n_components, 0)
    found = []
    for component in largest_first:
        rows = np.flatnonzero(components == component)
        values, vectors = _leading_eigenpairs(matrix[rows][:, rows], 1 + further)
        values[0] = np.inf
        found += [(value, rows, vector) for value, vector in zip(values, vectors.T, strict=True)]
    found.sort(key=lambda eigenpair: -eigenpair[0])
    embedding = np.zeros((len(components), count))
    for column, (_, rows, vector) in enumerate(found[:count]):
        embedding[rows, column] = vector
    return embedding


def laplacian_vectors(graph: sparse.csr_array, count: int) -> Array:
    """The eigenvectors of D - W with the smallest eigenvalues, shaped (n, count), for a symmetric graph W."""
    degrees = graph.sum(axis=1)
    return _leading_vectors(sparse.csr_array(graph + sparse.diags_array(degrees.max() - degrees)), count)


def spectral_embedding(graph: Array | sparse.csr_array, count: int) -> Array:
    """The leading eigenvectors of the normalised graph, with rows of length 1. A dense graph is overwritten."""
    degrees = graph.sum(axis=1)
    scales = 1 / np.sqrt(np.where(degrees > 0, degrees, 1))
    if isinstance(graph, np.ndarray):
        graph *= scales
        graph *= scales[:, None]
        _, vectors = _leading_eigenpairs(graph, count)
    else:
        scaling = sparse.diags_array(scales)
        vectors = _leading_vectors(sparse.csr_array(scaling @ graph @ scaling), count)
    return np.asarray(normalize(vectors))


def spectral_clusters(graph: Array | sparse.csr_array, n_clusters: int, restarts: int, seed: int) -> Array:
    """Labels shaped (n,), by k-means on `spectral_embedding`."""
    return kmeans(spectral_embedding(graph, n_clusters), n_clusters, restarts, seed).labels
