"""What the references say of the chosen clusters: their number, a consensus, and which of them to trust."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from unispace.base.arrays import NOISE, UNLABELLED, Array, cluster_count, renumbered, rows_of
from unispace.embedding.distances import far_rows, in_metric, standardise
from unispace.metrics.agreement import contingency
from unispace.selection.concordance import PARAMETERS, References, embedding_weights
from unispace.selection.ensemble import Ensemble
from unispace.selection.sampling import weightiest

SHAKY_BELOW = 0.6
"""A cluster of lower stability should not be trusted (Hennig, 2007)."""
_RANGE_TAIL = 0.025
_BULK_TAIL = 0.15
_MAJORITY = 0.6
# In doublings: how far outside the runs' numbers of clusters a reference may lie before it counts for much less.
_OUTSIDE_GRID_SPREAD = 0.25
_RARELY = 0.05
_DISTINCT_LEVELS = 1.5
_PLATEAU_STEPS = 3
_CENTROID_GAP = 2.0


class ClusterSummary(NamedTuple):
    """`Ranking` describes each field."""

    n_clusters: int
    n_clusters_range: tuple[int, int]
    n_clusters_notes: list[str]
    consensus: Array
    """Numbered from 0."""
    matches: Array
    """For each cluster of the consensus, the winner's cluster that it stands for, or NOISE if there is none."""
    confidence: Array
    stability: pd.DataFrame


def summarise_clusters(
    ensemble: Ensemble, references: References, chosen: int, metric: str, known: Array | None = None
) -> ClusterSummary:
    """`chosen` is the winner's position among the runs."""
    labels = ensemble.labels[chosen]
    counts = references.counts
    grid = grid_of(ensemble)
    plausibility = count_plausibility(references.weights, counts, grid)
    by_count = np.bincount(counts, references.weights)
    halfway = np.sqrt(np.exp(plausibility @ np.log(counts)) * cluster_count(labels))
    target = by_count.argmax() if by_count.max() > _MAJORITY else halfway
    distances = np.abs(np.log(counts / target)).round(9)
    consensus = references.partitions[np.lexsort((-references.weights, distances))[0]]
    n_clusters = cluster_count(consensus)
    plausible = [n_clusters]
    if by_count.max() < 1 - _BULK_TAIL:  # only references that agree can rule out the winner's number
        plausible += [*middle_counts(counts, plausibility, _RANGE_TAIL), cluster_count(labels)]
    notes = list(_grid_notes(references, grid))
    labels_per_class = np.empty(0) if known is None else np.bincount(known[known != UNLABELLED])
    if len(labels_per_class) > 1:
        # As many classes may have been missed as were met only once (Good, 1953).
        plausible.append(int(np.clip(len(labels_per_class) + np.sum(labels_per_class == 1), n_clusters, len(labels))))
    else:
        notes += _level_notes(ensemble, references, consensus, metric)
    return ClusterSummary(
        n_clusters,
        (min(plausible), max(plausible)),
        notes,
        consensus,
        matching_clusters(consensus, labels),
        np.where(labels == NOISE, 0.0, sample_confidence(ensemble.partitions, chosen, references)),
        cluster_stability(ensemble.partitions, chosen, references, has_noise=NOISE in labels),
    )


def summary_without_graph(labels: Array) -> ClusterSummary:
    """For two or three samples, which have no neighbour graph: the winner stands for all, with no confidence."""
    consensus = renumbered(labels)
    stability = pd.DataFrame({"cluster": range(cluster_count(labels)), "stability": 0.0, "confused_with": NOISE})
    no_confidence = np.zeros(len(labels))
    return ClusterSummary(
        cluster_count(consensus), (1, len(labels)), [], consensus, np.unique(labels), no_confidence, stability
    )


def grid_of(ensemble: Ensemble) -> tuple[int, int]:
    """The fewest and the most clusters of any run."""
    counts = [cluster_count(labels) for labels in ensemble.labels]
    return min(counts), max(counts)


def count_plausibility(weights: Array, counts: Array, grid: tuple[int, int]) -> Array:
    """The references' weights, lowered for many clusters, and for numbers that the user did not think worth trying."""
    squares = np.square(np.log2(counts / np.clip(counts, *grid)) / _OUTSIDE_GRID_SPREAD)
    lowered = weights / counts * np.exp(-0.5 * (squares - squares.min()))
    return np.asarray(lowered / lowered.sum())


def _quantile(counts: Array, weights: Array, share: float) -> int:
    return int(np.quantile(counts, share, weights=weights, method="inverted_cdf"))


def middle_counts(counts: Array, weights: Array, tail: float = _BULK_TAIL) -> tuple[int, int]:
    """The numbers of clusters that leave this share of the references' weight on either side."""
    return _quantile(counts, weights, tail), _quantile(counts, weights, 1 - tail)


def matching_clusters(labels: Array, model: Array) -> Array:
    """For each cluster, its own one of `model`'s, or NOISE. The pairs that share most samples are matched first."""
    is_clustered = model != NOISE
    cells = contingency(labels[is_clustered], model[is_clustered]).tocoo()
    matches = np.full(cluster_count(labels), NOISE)
    is_taken = np.zeros(cluster_count(model), bool)
    for cell in np.argsort(-cells.data, kind="stable"):
        own, other = cells.row[cell], cells.col[cell]
        if matches[own] == NOISE and not is_taken[other]:
            matches[own], is_taken[other] = other, True
    return matches


def _grid_notes(references: References, grid: tuple[int, int]) -> Iterator[str]:
    low, high = middle_counts(references.counts, references.weights)
    about = f"and the embeddings suggest about {_quantile(references.counts, references.weights, 0.5)}."
    if low > grid[1]:
        yield f"Add runs with more clusters: no run has more than {grid[1]}, {about}"
    if 1 < high < grid[0]:
        yield f"Add runs with fewer clusters: no run has fewer than {grid[0]}, {about}"


def _centroid_distances(embedding: Array, labels: Array) -> Array:
    """Between every two clusters, with a mean of 1."""
    points = standardise(embedding)
    points[far_rows(embedding)] = 0
    centroids = contingency(labels, np.arange(len(labels))) @ points / np.bincount(labels)[:, None]
    distances = np.array([np.linalg.norm(centroids - centroid, axis=1) for centroid in centroids])
    return np.asarray(distances / (distances.mean() or 1))


def _family_count(embeddings: Sequence[Array], weights: Array, labels: Array) -> int:
    """The fewest groups into which the clusters fall with wide gaps between them, or else the number of clusters.

    The graph cannot see these: clusters that share no neighbours are all equally far apart in it.
    """
    from scipy.sparse.csgraph import minimum_spanning_tree

    distances = np.average([_centroid_distances(each, labels) for each in embeddings], axis=0, weights=weights)
    heights = np.sort(minimum_spanning_tree(distances).data)
    merges_before_gap = np.flatnonzero(heights[1:] > _CENTROID_GAP * heights[:-1]) + 1
    return cluster_count(labels) - int(merges_before_gap.max(initial=0))


def _level_notes(ensemble: Ensemble, references: References, consensus: Array, metric: str) -> Iterator[str]:
    """A coarse level lies behind wide gaps. A fine one lasts while the resolution about triples."""
    rows = references.landmarks.rows
    weights = embedding_weights(references.run_weights, ensemble.embedding_of)
    asked = weightiest(weights)
    embeddings = [in_metric(rows_of(ensemble.embeddings[position], rows), metric) for position in asked]
    coarse = _family_count(embeddings, weights[asked], consensus[rows])
    counts = references.counts.tolist()
    # Clusters cannot get much smaller than a neighbourhood, so a number that lasts down there means nothing.
    most = min(max(counts) - 1, len(rows) / PARAMETERS.n_neighbours)
    lasting = [count for count, steps in groupby(counts) if len(list(steps)) >= _PLATEAU_STEPS and count <= most]
    chosen = cluster_count(consensus)
    fine = min((count for count in lasting if count >= _DISTINCT_LEVELS * chosen), default=chosen)
    if fine >= _DISTINCT_LEVELS * coarse:
        yield (
            f"Both a coarse level of {coarse} clusters and a fine level of {fine} are supported. "
            "Which is right depends on your question."
        )


def _company(labels: Array, other: Array, of_largest: bool = False) -> Array:
    """For each sample, the share of its cluster that `other` keeps with it, or that share over the largest such."""
    overlaps = contingency(labels, other)
    totals = overlaps.max(axis=1).toarray().ravel() if of_largest else overlaps.sum(axis=1)
    return np.asarray(overlaps[labels, other] / totals[labels])


def sample_confidence(partitions: Sequence[Array], chosen: int, references: References) -> Array:
    """For each sample, from 0 to 1, how sure it is that the chosen run put it with the right company.

    Three things must keep it with its cluster: its neighbours in the fused graph, the references, and the runs. The
    geometric mean of the three is blended with that of its neighbours.
    """
    labels = partitions[chosen]
    links, rows = references.links, references.landmarks.rows
    degrees = links.sum(axis=1)
    is_inside = np.repeat(labels, np.diff(links.indptr)) == labels[rows][links.indices]
    by_graph = (
        sparse.csr_array((links.data * is_inside, links.indices, links.indptr), links.shape).sum(axis=1) / degrees
    )
    weighted = zip(references.weights, references.partitions, strict=True)
    by_references = sum(weight * _company(labels, other, of_largest=True) for weight, other in weighted)
    weighted = zip(references.run_weights, partitions, strict=True)
    by_runs = sum(weight * _company(labels, other) for weight, other in weighted)
    own = by_graph * by_references * by_runs
    return np.asarray(np.clip(own * (links @ own[rows]) / degrees, 0, 1) ** (1 / 6))


def cluster_stability(
    partitions: Sequence[Array], chosen: int, references: References, has_noise: bool
) -> pd.DataFrame:
    """A row for each of the chosen run's clusters, without its noise.

    Returns
    -------
    DataFrame
        `cluster`; `stability`, its mean Jaccard overlap with its best match in each reference; and `confused_with`,
        the cluster that the references most often put it with, or NOISE if they rarely do so with any.
    """
    labels = partitions[chosen]
    sizes = np.bincount(labels)
    stability = np.zeros(len(sizes))
    together = np.zeros((len(sizes), len(sizes)))
    for other, weight in zip(references.partitions, references.weights, strict=True):
        overlaps = contingency(labels, other).toarray()
        stability += weight * (overlaps / (sizes[:, None] + overlaps.sum(axis=0) - overlaps)).max(axis=1)
        shares = overlaps / sizes[:, None]
        together += weight * shares @ shares.T
    np.fill_diagonal(together, 0)
    stability, together = stability[has_noise:], together[has_noise:, has_noise:]  # noise comes first
    is_confused = (together.max(axis=1) > _RARELY) & (stability < 1 - _RARELY)
    confused_with = np.where(is_confused, together.argmax(axis=1), NOISE)
    return pd.DataFrame({"cluster": range(len(stability)), "stability": stability, "confused_with": confused_with})
