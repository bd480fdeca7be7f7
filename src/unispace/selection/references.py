"""Reference partitions: the clusterings of the agreed graph that are plausible, and stand in for true labels."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from unispace.base.arrays import Array, renumbered
from unispace.embedding.leiden import leiden
from unispace.metrics.agreement import agreement_within_batches
from unispace.selection.context import ScoringContext
from unispace.selection.graph import AgreedGraph, agreed_graph, neighbours_vote

# Resolutions are given in octaves, as powers of 2.
_STEP = 0.5
_OCTAVES = np.arange(-10, 8, _STEP)
_SCANNED_AT_ONCE = 4
_ALWAYS_SCANNED_UP_TO = 0
_N_REFERENCES = 24
_SMOOTHING_ROUNDS = 2
_SCANNED_BEYOND_GRID = 1.5
_LEAST_CHANGE = 0.02

# Fitted on labelled sweeps (docs/choosing.md): where true classes tend to lie, how far outside the runs' numbers of
# clusters, and how much each sign for a level tells.
_USUAL_OCTAVE = -4.6
_OCTAVE_SPREAD = 2.2
_OUTSIDE_GRID_SPREAD = 0.25
_AGREEMENT_WEIGHT = 8.0
_MODULARITY_WEIGHT = 5.0
_PERSISTENCE_WEIGHT = 1.0


@dataclass(frozen=True, eq=False)
class Scan:
    """The graph's partitions from coarse to fine, one for each step of the resolution."""

    octaves: Array
    counts: Array
    """The numbers of clusters."""
    support: Array
    """The logarithm of each level's plausibility, before the runs' numbers of clusters are considered."""


@dataclass(frozen=True, eq=False)
class References:
    """Partitions of the agreed graph. The more plausible a resolution is, the more of them have it."""

    graph: AgreedGraph
    scan: Scan
    on_landmarks: list[Array]
    partitions: list[Array]
    """The same, for every sample."""
    counts: Array
    """Their numbers of clusters."""


def batch_or_one(context: ScoringContext) -> Array:
    """The samples' batches; a single one if none are given."""
    return np.zeros(context.n_samples, np.int64) if context.batch is None else context.batch


def _without_strays(graph: AgreedGraph, labels: Array) -> Array:
    """Give the samples of tiny clusters to the larger cluster that they are most linked to."""
    sizes = np.bincount(labels)
    is_stray = sizes[labels] < min(graph.reach.smallest_cluster, sizes.max())
    if not is_stray.any():
        return labels
    kept = labels[~is_stray]
    labels = labels.copy()
    labels[is_stray] = neighbours_vote(graph.broad[is_stray][:, ~is_stray], kept)
    return renumbered(labels)


def _cut(graph: AgreedGraph, octaves: Array, first_seed: int, stage: str = "") -> list[Array]:
    """One Leiden partition for each resolution, each from another seed."""

    def cut_at(position: int) -> Array:
        labels = leiden(graph.sharp, 2.0 ** octaves[position], first_seed + position)
        for _ in range(_SMOOTHING_ROUNDS):
            labels = neighbours_vote(graph.broad, labels)
        return _without_strays(graph, renumbered(labels))

    return graph.sample.workers.map(cut_at, range(len(octaves)), stage)


def cluster_count(labels: Array) -> int:
    return int(labels.max()) + 1


def grid_of(context: ScoringContext) -> tuple[int, int]:
    """The fewest and the most clusters of any run."""
    counts = [run.n_clusters or 1 for run in context.runs]
    return min(counts), max(counts)


def _modularity(links: sparse.csr_array, labels: Array) -> float:
    """The share of the links' weight inside clusters, minus the share expected by chance (Newman, 2006)."""
    entries = links.tocoo()
    total = entries.data.sum()
    inside = entries.data[labels[entries.row] == labels[entries.col]].sum() / total
    cluster_shares = np.bincount(labels, links.sum(axis=1)) / total
    return float(inside - np.square(cluster_shares).sum())


def _persistence(levels: list[Array], octaves: Array, batch: Array) -> Array:
    """For each level, from 0 to about 4, how little it changes within an octave of its resolution."""
    distances = np.abs(octaves[:, None] - octaves)
    is_near = (distances > 0) & (distances <= 1)
    ari = agreement_within_batches(levels, levels, batch).ari
    return np.asarray(-np.log(1 + _LEAST_CHANGE - np.average(ari, axis=1, weights=is_near)))


def _support(graph: AgreedGraph, levels: list[Array], octaves: Array) -> Array:
    """A level is plausible if the runs agree with it, it fits the graph, it persists, and its resolution is usual."""
    batch = batch_or_one(graph.sample)
    agreement = graph.voices @ agreement_within_batches(graph.sample.partitions, levels, batch).ari
    modularity = np.array([_modularity(graph.broad, labels) for labels in levels])
    support = _AGREEMENT_WEIGHT * agreement + _MODULARITY_WEIGHT * modularity
    support += _PERSISTENCE_WEIGHT * _persistence(levels, octaves, batch)
    return np.asarray(support - 0.5 * np.square((octaves - _USUAL_OCTAVE) / _OCTAVE_SPREAD))


def _scan(graph: AgreedGraph, most_clusters: int) -> Scan:
    """Raise the resolution until the graph has far more clusters than any run."""
    levels: list[Array] = []
    progress = graph.sample.workers.progress
    while len(levels) < len(_OCTAVES):
        progress("Resolutions", len(levels), len(_OCTAVES))
        octaves = _OCTAVES[len(levels) :][:_SCANNED_AT_ONCE]
        levels += _cut(graph, octaves, graph.sample.settings.seed + len(levels))
        if octaves[-1] >= _ALWAYS_SCANNED_UP_TO and cluster_count(levels[-1]) > _SCANNED_BEYOND_GRID * most_clusters:
            break
    progress("Resolutions", len(_OCTAVES), len(_OCTAVES))
    octaves = _OCTAVES[: len(levels)]
    counts = np.array([cluster_count(labels) for labels in levels])
    support = _support(graph, levels, octaves)
    if counts.max() > 1:
        support[counts == 1] = -np.inf
    return Scan(octaves, counts, support)


def plausibility(scan: Scan, grid: tuple[int, int] | None) -> Array:
    """Each level's probability. With a grid, it falls fast for numbers of clusters outside it."""
    logarithms = scan.support
    if grid is not None:
        outside = np.log2(scan.counts / np.clip(scan.counts, *grid))
        logarithms = logarithms - 0.5 * np.square(outside / _OUTSIDE_GRID_SPREAD)
    weights = np.exp(logarithms - logarithms.max())
    return np.asarray(weights / weights.sum())


def _evenly_drawn(scan: Scan, probabilities: Array) -> Array:
    """Resolutions at evenly spaced quantiles of their probabilities."""
    quantiles = (np.arange(_N_REFERENCES) + 0.5) / _N_REFERENCES
    return np.asarray(scan.octaves[np.searchsorted(np.cumsum(probabilities), quantiles)])


def _labels_of_all(graph: AgreedGraph, on_landmarks: Array) -> Array:
    labels = neighbours_vote(graph.links, on_landmarks)
    labels[graph.landmarks] = on_landmarks
    return labels


def references(context: ScoringContext) -> References:
    """Find the plausible resolutions of the agreed graph, and partition it at those."""
    graph = context.once(agreed_graph)
    grid = grid_of(context)
    scan = _scan(graph, grid[1])
    octaves = _evenly_drawn(scan, plausibility(scan, grid))
    on_landmarks = _cut(graph, octaves, context.settings.seed + len(_OCTAVES), "References")
    partitions = on_landmarks
    if graph.sample is not context:
        partitions = context.workers.map(partial(_labels_of_all, graph), on_landmarks, "Labelling")
    counts = np.array([cluster_count(labels) for labels in on_landmarks])
    return References(graph, scan, on_landmarks, partitions, counts)
