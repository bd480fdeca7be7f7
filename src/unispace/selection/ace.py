"""ACE (Wang and Ye, 2024): average the scores over the best group of spaces that rank the partitions alike.

The thresholds and the handling of small cases are those of the authors' program, but for `_first_component`.
"""

import warnings
from collections.abc import Sequence

import numpy as np
from hdbscan import HDBSCAN
from scipy import stats
from scipy.spatial.distance import cdist

from unispace.base.arrays import Array, in_memory
from unispace.embedding.distances import far_rows, standardise
from unispace.metrics.indices import Index, Scores, oriented
from unispace.metrics.principal_components import principal_components

_SCREENING_LEVEL = 0.05
_EDGE_LEVEL = 0.1
_LARGEST_WHOLE_GROUP = 5
_DAMPING = 0.9


def holm(p_values: Array, level: float) -> Array:
    """Which hypotheses Holm's procedure rejects."""
    order = np.argsort(p_values, kind="stable")
    thresholds = level / np.arange(len(p_values), 0, -1)
    rejected = np.empty(len(p_values), dtype=bool)
    rejected[order] = np.logical_and.accumulate(p_values[order] <= thresholds)
    return rejected


def _first_component(points: Array) -> Array:
    """Of the columns scaled to variance 1, unless they are uncorrelated, as principal components are.

    Scaled, those would leave no direction ahead of another, and noise would choose one.
    """
    if (spread := points.std(axis=0)).all():
        scores, variances = principal_components(points / spread, 1)
        n_samples, width = points.shape
        most_by_chance = (1 + np.sqrt(width / n_samples)) ** 2  # Marchenko and Pastur, 1967
        if variances[0] > most_by_chance:
            return scores[:, 0]
    return principal_components(points, 1).scores[:, 0]


def _unimodality_p_value(embedding: Array) -> float:
    """Hartigan's dip test on the first principal component."""
    from diptest import diptest  # an extra, as it is under the GPL

    with in_memory(embedding):
        points = standardise(np.delete(embedding, far_rows(embedding), axis=0))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # beyond its table the test uses the last row
        return float(diptest(_first_component(points))[1])


def _groups(distances: Array) -> Array:
    """HDBSCAN's labels. If it finds no group, all but the outliers form one."""
    if len(distances) <= 2:
        return np.zeros(len(distances), dtype=int)
    with np.errstate(invalid="ignore", divide="ignore"):
        clustering = HDBSCAN(min_cluster_size=2, metric="precomputed").fit(distances)
        if (clustering.labels_ >= 0).any():
            return np.asarray(clustering.labels_)
        outlierness = np.nan_to_num(clustering.outlier_scores_)
    low, high = np.percentile(outlierness, [25, 75])
    return np.where(outlierness <= high + 1.5 * (high - low), 0, -1)


def _subgroups(rows: Array, correlations: Array) -> list[Array]:
    """Group the embeddings by how they rank the partitions, and split large groups by their scores."""
    groups = _groups(np.maximum(1 - correlations, 0))
    subgroups = []
    for group in np.unique(groups[groups >= 0]):
        members = np.flatnonzero(groups == group)
        if len(members) <= _LARGEST_WHOLE_GROUP:
            subgroups.append(members)
            continue
        parts = _groups(cdist(rows[members], rows[members]))
        subgroups += [members[parts == part] for part in np.unique(parts[parts >= 0])]
        subgroups += list(members[parts < 0, None])
    return subgroups


def _edges(correlations: Array, n_partitions: int) -> Array:
    """The correlations that are significantly positive, over all pairs of spaces."""
    pairs = np.triu_indices(len(correlations), 1)
    freedom = max(n_partitions - 2, 1)
    values = np.clip(correlations[pairs], -1 + 1e-12, 1 - 1e-12)
    t_values = values * np.sqrt(freedom / (1 - values**2))
    significant = holm(stats.t.sf(t_values, freedom), _EDGE_LEVEL)
    edges = np.zeros_like(correlations)
    edges[pairs] = np.where(significant & (values > 0), values, 0)
    return edges + edges.T


def page_rank(edges: Array) -> Array:
    """The share of its time that a damped random walk spends on each node."""
    n = len(edges)
    totals = edges.sum(axis=1, keepdims=True)
    steps = np.divide(edges, totals, out=np.full((n, n), 1 / n), where=totals > 0)
    return np.linalg.solve(np.eye(n) - _DAMPING * steps.T, np.full(n, (1 - _DAMPING) / n))


def best_group_mean(scores: Array, multimodal: Array) -> Array:
    """From the spaces x partitions scores, where larger is better, one score per partition."""
    finite = scores[np.isfinite(scores)]
    if not len(finite):
        return np.asarray(scores[0])
    scores = np.clip(scores, finite.min(), finite.max())
    rows = scores[multimodal] if multimodal.any() else scores
    varying = rows[np.ptp(rows, axis=1) > 0]
    if len(varying) <= 1:
        return np.asarray((varying if len(varying) else rows)[0])
    correlations = np.corrcoef(stats.rankdata(varying, axis=1))
    np.fill_diagonal(correlations, 1)
    edges = _edges(correlations, scores.shape[1])
    candidates = [
        np.average(varying[members], axis=0, weights=page_rank(edges[np.ix_(members, members)]))
        for members in _subgroups(varying, correlations)
    ]
    return np.asarray(max(candidates, key=np.mean))


def ace(embeddings: Sequence[Array], positions: Array, in_each: Scores, indices: Sequence[Index]) -> Scores:
    """From every partition's scores in each distinct embedding. `positions` says which embedding each run has."""
    p_values = np.array([_unimodality_p_value(embedding) for embedding in embeddings])
    multimodal = holm(p_values[positions], _SCREENING_LEVEL)
    scores = {}
    for index in indices:
        larger_is_better = oriented(in_each[index.name][positions], index)
        scores[index.name] = oriented(best_group_mean(larger_is_better, multimodal), index)
    return scores
