"""Cheap runs without a network: one of a few embeddings of the features, and one of a few clusterers.

Only the landmarks are embedded by their graph and clustered: the distinct rows, or a random sample of very many.
The other rows follow their nearest landmarks.
"""

import warnings
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from unispace.base.arrays import NOISE, Array, cluster_count, renumbered
from unispace.base.limits import LANDMARKS, MIN_JUDGED_SAMPLES
from unispace.base.workers import Workers, blocks
from unispace.embedding.leiden import leiden, leiden_with_n_clusters
from unispace.embedding.neighbours import nearest_among, nearest_neighbours
from unispace.embedding.settings import SpaceSettings
from unispace.embedding.tsne import QUICK_SCHEDULE, run_tsne
from unispace.selection.sampling import neighbours_vote, sample_rows
from unispace.training.contract import Context, Outcome, Prediction, Weights
from unispace.training.kmeans import kmeans
from unispace.training.scaling import Scaling
from unispace.training.tabular import ClassicalSettings, EmbeddingSettings

_NEIGHBOURS = 20
_RANK_DECAY = 8
_FOLLOWED = 8
_ROWS_AT_ONCE = 8192
_FEWEST_FOR_ANGLES = 20
_EIGENVECTORS = 30
_WALK_STEPS = 10
# Exaggeration to the end draws the clusters together, much as UMAP does.
_TSNE_SCHEDULE = (QUICK_SCHEDULE[0], QUICK_SCHEDULE[1]._replace(exaggeration=2.0))
_FROM_GRAPH = ("spectral", "tsne")
# A graph in few dimensions falls into more communities at the same resolution.
_LOW_DIMENSION_FACTOR = 3
_FEW_DIMENSIONS = 10
_FOR_TRAINING = ("embedding", "landmarks", "nearest", "nearest_landmarks", "nearest_in_components")


def pretrain(data: Array, settings: EmbeddingSettings, context: Context) -> Weights:
    """The embedding and the neighbours that its runs share, and what places new samples in it."""
    scaling = Scaling.fit(data, settings)
    landmarks = np.sort(sample_rows(data.shape[0], LANDMARKS, context.seed))
    distinct = list({row.tobytes(): place for place, row in enumerate(scaling.apply(data[landmarks]))}.values())
    if len(distinct) >= MIN_JUDGED_SAMPLES:  # repeats would be each other's only neighbours, and look like clusters
        landmarks = np.sort(landmarks[distinct])
    weights = scaling.weights() | _principal_axes(scaling.apply(data[landmarks]), settings.components)
    components = _components(data, weights)
    embedding = _linear_embedding(components, settings)
    if settings.embedding in _FROM_GRAPH:
        graph = _graph(_nearest(embedding[landmarks]))
        points = _spectral(graph, context.seed) if settings.embedding == "spectral" else _tsne(graph, context.seed)
        weights |= {"landmark_components": embedding[landmarks], "landmark_points": points.astype(np.float32)}
    shared = {"landmarks": landmarks, "nearest_in_components": _nearest(components[landmarks])}
    if len(landmarks) < len(embedding):
        shared["nearest_landmarks"] = _nearest_landmarks(embedding, embedding[landmarks])
    if settings.embedding in _FROM_GRAPH:
        if "nearest_landmarks" in shared:
            embedding = _placed(embedding, shared["nearest_landmarks"], weights)
        else:
            embedding = weights["landmark_points"]
    return weights | shared | {"embedding": embedding, "nearest": _nearest(embedding[landmarks])}


def train(data: Array, settings: ClassicalSettings, context: Context) -> Outcome:
    """Without `n_clusters`, K is the number of clusters that Leiden finds among the principal components."""
    shared = context.pretrained
    embedding = shared["embedding"]
    points = embedding[shared["landmarks"]]
    # In few dimensions, the usual resolutions would all cut round clusters into pieces.
    resolution = settings.resolution * min(len(shared["axes"]) / _FEW_DIMENSIONS, 1) ** 2
    if settings.clusterer == "leiden":
        labels = _of_all(_communities(_graph(shared["nearest"]), settings, resolution, context.seed), shared)
    else:
        nearest = shared["nearest_in_components"]
        k = settings.n_clusters or _community_count(nearest.tobytes(), len(nearest), resolution)
        k = min(k, len(points))
        if settings.clusterer == "hdbscan":
            labels = _of_all(_dense_groups(points, k), shared)
        elif settings.clusterer == "mixture":
            labels = _mixture(points, k, embedding, context.seed)
        else:
            from sklearn.metrics import pairwise_distances_argmin

            labels = pairwise_distances_argmin(embedding, kmeans(points, k, 2, context.seed).centres)
    weights = {name: array for name, array in shared.items() if name not in _FOR_TRAINING}
    return Outcome(embedding, renumbered(labels).astype(np.int64), weights)


def predict(data: Array, settings: ClassicalSettings, weights: Weights) -> Prediction:
    """Only the embedding."""
    embedding = _linear_embedding(_components(data, weights), settings)
    if settings.embedding in _FROM_GRAPH:
        embedding = _placed(embedding, _nearest_landmarks(embedding, weights["landmark_components"]), weights)
    return Prediction(embedding)


def _principal_axes(rows: Array, n_components: int) -> Weights:
    from sklearn.decomposition import PCA

    with np.errstate(invalid="ignore"):  # equal rows have no share of variance
        pca = PCA(min(n_components, *rows.shape), copy=False, random_state=0).fit(rows.astype(np.float64))
    return {"mean": pca.mean_.astype(np.float32), "axes": pca.components_.astype(np.float32)}


def _components(data: Array, weights: Weights) -> Array:
    scaling = Scaling.from_weights(weights)
    parts = (scaling.apply(data[rows]) - weights["mean"] for rows in blocks(data.shape[0], _ROWS_AT_ONCE))
    return np.vstack([part @ weights["axes"].T for part in parts])


def _linear_embedding(components: Array, settings: EmbeddingSettings) -> Array:
    """The embedding, or that in which its graph is found. In many dimensions, angles make better neighbours."""
    is_wide = components.shape[1] >= _FEWEST_FOR_ANGLES
    uses_angles = settings.embedding == "cosine" or (settings.embedding in _FROM_GRAPH and is_wide)
    return _unit_length(components) if uses_angles else components


def _unit_length(rows: Array) -> Array:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.finfo(np.float32).tiny))


def _nearest(points: Array) -> Array:
    """Few samples get few neighbours, or all would be linked."""
    return nearest_neighbours(points, min(_NEIGHBOURS, len(points) // 5 + 1)).indices.astype(np.int32)


def _links(nearest: Array, n_columns: int) -> sparse.csr_array:
    n, k = nearest.shape
    strengths = np.tile(np.exp(-np.arange(k, dtype=np.float32) / _RANK_DECAY), n)
    return sparse.csr_array((strengths, nearest.flatten(), np.arange(n + 1, dtype=np.int32) * k), (n, n_columns))


def _graph(nearest: Array) -> sparse.csr_array:
    links = _links(nearest, len(nearest))
    return sparse.csr_array(links + links.T)


def _spectral(graph: sparse.csr_array, seed: int) -> Array:
    """The directions of a diffusion map."""
    n = graph.shape[0]
    scale = sparse.diags_array(graph.sum(axis=1, dtype=np.float64) ** -0.5)
    start = np.random.default_rng(seed).normal(size=n)
    values, vectors = eigsh(scale @ graph @ scale, min(_EIGENVECTORS, n - 1), which="LA", v0=start, tol=1e-4)
    return _unit_length(vectors * values.clip(0) ** _WALK_STEPS)


def _tsne(graph: sparse.csr_array, seed: int) -> Array:
    with Workers(1) as workers:
        return run_tsne(graph / graph.sum(), SpaceSettings(seed=seed), workers, _TSNE_SCHEDULE).points


def _nearest_landmarks(points: Array, landmarks: Array) -> Array:
    k = min(_FOLLOWED, len(landmarks))
    found = [nearest_among(points[rows], landmarks, k) for rows in blocks(len(points), _ROWS_AT_ONCE)]
    return np.vstack(found).astype(np.int32)


def _placed(components: Array, nearest: Array, weights: Weights) -> Array:
    """A mean of the nearest landmarks' places. Those far from the very nearest count little, as a gap lies between."""
    parts = []
    for rows in blocks(len(components), _ROWS_AT_ONCE):
        distances = np.square(weights["landmark_components"][nearest[rows]] - components[rows, None]).sum(axis=2)
        places = weights["landmark_points"][nearest[rows]].astype(np.float64)
        offsets = np.square(places - places[:, :1]).sum(axis=2)
        shares = 1 / (distances + 1e-12) / (offsets + offsets[:, 1:].min(axis=1, keepdims=True) + 1e-12)
        parts.append(np.einsum("nk,nkd->nd", shares / shares.sum(axis=1, keepdims=True), places))
    return np.vstack(parts, dtype=np.float32)


def _of_all(labels: Array, shared: Weights) -> Array:
    """From the landmarks' clusters to those of all samples."""
    if "nearest_landmarks" not in shared:
        return labels
    return neighbours_vote(_links(shared["nearest_landmarks"], len(labels)), labels)


def _communities(graph: sparse.csr_array, settings: ClassicalSettings, resolution: float, seed: int) -> Array:
    if settings.n_clusters:
        return leiden_with_n_clusters(graph, settings.n_clusters, seed)[0]
    return leiden(graph, resolution / (_LOW_DIMENSION_FACTOR if settings.embedding in _FROM_GRAPH else 1), seed)


@lru_cache(maxsize=16)
def _community_count(nearest: bytes, n: int, resolution: float) -> int:
    """From bytes, so that the runs of one job can share it."""
    return max(cluster_count(leiden(_graph(np.frombuffer(nearest, np.int32).reshape(n, -1)), resolution)), 2)


def _dense_groups(points: Array, k: int) -> Array:
    """HDBSCAN's clusters of at least a third of the size of k equal ones. Noise joins the nearest."""
    from hdbscan import HDBSCAN

    smallest = max(len(points) // (3 * k), 5)
    labels = HDBSCAN(smallest, min_samples=min(5, len(points) - 1), core_dist_n_jobs=1).fit_predict(points)
    clustered = np.flatnonzero(labels != NOISE)
    if not len(clustered):
        return np.zeros(len(points), np.int64)
    return np.asarray(labels[clustered[nearest_among(points, points[clustered], 1)[:, 0]]])


def _mixture(points: Array, k: int, embedding: Array, seed: int) -> Array:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(k, reg_covar=1e-3 * float(points.var()) + 1e-12, max_iter=30, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(points.astype(np.float64))
    return np.concatenate([mixture.predict(embedding[rows]) for rows in blocks(len(embedding), _ROWS_AT_ONCE)])
