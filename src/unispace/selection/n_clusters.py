"""The number of clusters that the runs support together, and what else the graph says of it."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from unispace.base.arrays import Array, renumbered
from unispace.embedding.distances import far_rows, standardise
from unispace.selection.consensus import consensus_partition
from unispace.selection.context import ScoringContext
from unispace.selection.graph import AgreedGraph
from unispace.selection.landmarks import weightiest
from unispace.selection.references import Scan, cluster_count, grid_of, plausibility, references

_RANGE_TAIL = 0.1
# A grid whose ends differ by less than this factor did not vary the number of clusters.
_NARROW_GRID = 1.5
# For a grid that varies K, and for one that does not: how far beyond its end a level must be, and how probable.
_BEYOND_WIDE_GRID = (1.07, 0.4)
_BEYOND_NARROW_GRID = (1.5, 0.7)
_PLATEAU_STEPS = 4
_DISTINCT_LEVELS = 1.5
_CENTROID_GAP = 2.0


class Beyond(NamedTuple):
    """The levels of the graph on one side of the grid."""

    probability: float
    n_clusters: int
    """Their typical number of clusters."""


def estimate(context: ScoringContext) -> int:
    """That of the consensus partition."""
    return cluster_count(context.once(consensus_partition))


def plausible_range(context: ScoringContext) -> tuple[int, int]:
    """The numbers of clusters of the middle 80% of the references."""
    counts = context.once(references).counts
    low, high = np.quantile(counts, [_RANGE_TAIL, 1 - _RANGE_TAIL], method="nearest")
    chosen = estimate(context)
    return min(int(low), chosen), max(int(high), chosen)


def _levels_among(scan: Scan, wanted: Array) -> Beyond:
    probabilities = plausibility(scan, None)[wanted]
    if not probabilities.sum():
        return Beyond(0.0, 0)
    geometric_mean = np.exp(np.average(np.log(scan.counts[wanted]), weights=probabilities))
    return Beyond(float(probabilities.sum()), round(geometric_mean))


def above_grid(context: ScoringContext, factor: float) -> Beyond:
    """What the graph says, without regard to the grid, for more than `factor` times the most clusters of any run."""
    scan = context.once(references).scan
    return _levels_among(scan, scan.counts > factor * grid_of(context)[1])


def _grid_notes(context: ScoringContext) -> Iterator[str]:
    scan = context.once(references).scan
    fewest, most = grid_of(context)
    factor, enough = _BEYOND_WIDE_GRID if most >= _NARROW_GRID * fewest else _BEYOND_NARROW_GRID
    above = above_grid(context, factor)
    below = _levels_among(scan, (scan.counts < fewest / factor) & (scan.counts > 1))
    if above.probability > enough:
        yield (
            f"Add runs with more clusters: no run has more than {most}, "
            f"and the embeddings suggest about {above.n_clusters}."
        )
    if below.probability > enough:
        yield (
            f"Add runs with fewer clusters: no run has fewer than {fewest}, "
            f"and the embeddings suggest about {below.n_clusters}."
        )


def _plateaus(scan: Scan, graph: AgreedGraph) -> list[int]:
    """The numbers of clusters that last while the resolution about triples.

    Clusters cannot get much smaller than a neighbourhood, so a number that lasts down there means nothing.
    """
    most = min(scan.counts.max() - 1, graph.sample.n_samples / graph.reach.broad_links)
    lasting = [count for count, steps in groupby(scan.counts.tolist()) if len(list(steps)) >= _PLATEAU_STEPS]
    return [count for count in lasting if count <= most]


def _centroid_distances(embedding: Array, labels: Array) -> Array:
    """Between every two clusters, in the condensed form of scipy, with a mean of 1."""
    from scipy.spatial.distance import pdist

    points = standardise(embedding)
    points[far_rows(embedding)] = 0
    centroids = np.stack([points[labels == cluster].mean(axis=0) for cluster in range(labels.max() + 1)])
    distances = pdist(centroids)
    return np.asarray(distances / (distances.mean() or 1))


def _families(graph: AgreedGraph, labels: Array) -> list[int]:
    """The numbers of groups into which the clusters fall, with wide gaps between the groups.

    The graph cannot see these: clusters that share no neighbours are all equally far apart in it.
    """
    from scipy.cluster.hierarchy import linkage

    n_clusters = int(labels.max()) + 1
    if n_clusters < 3:
        return []
    builder = graph.sample.builder
    weights = graph.fusion.weights
    asked = weightiest(weights)
    distances = [_centroid_distances(builder.in_metric(builder.embeddings[one]), labels) for one in asked]
    heights = linkage(np.average(distances, axis=0, weights=weights[asked]), "single")[:, 2]
    merges_before_gap = np.flatnonzero(heights[1:] > _CENTROID_GAP * heights[:-1]) + 1
    return [int(n_clusters - merges) for merges in merges_before_gap]


def _level_notes(context: ScoringContext) -> Iterator[str]:
    consensus = context.once(consensus_partition)
    found = context.once(references)
    chosen = estimate(context)
    families = _families(found.graph, renumbered(consensus[found.graph.landmarks]))
    coarse = min(families, default=chosen)
    plateaus = _plateaus(found.scan, found.graph)
    fine = min((count for count in plateaus if count >= _DISTINCT_LEVELS * chosen), default=chosen)
    if fine >= _DISTINCT_LEVELS * coarse:
        yield (
            f"Both a coarse level of {coarse} clusters and a fine level of {fine} are supported. "
            "Which is right depends on your question."
        )


def notes(context: ScoringContext) -> list[str]:
    """Whether the grid should reach further, and whether there is a second level."""
    return [*_grid_notes(context), *_level_notes(context)]
