"""Samples of the rows, and landmarks: the rows that stand for all others in the fused graph.

Every other row repeats a landmark or is linked to its nearest ones, so the time grows in step with the rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from unispace.base.arrays import Array, cluster_count, in_memory
from unispace.base.compiled import kernel
from unispace.base.errors import InputError
from unispace.base.limits import (
    FULL_REPORT_SAMPLES,
    LANDMARKS,
    LANDMARKS_PER_CLUSTER,
    MAX_GRAPH_SAMPLES,
    SCORED_SAMPLES,
)
from unispace.base.workers import Workers, blocks
from unispace.embedding.distances import in_metric, rounded
from unispace.embedding.fusion import strongest
from unispace.embedding.neighbours import nearest_among
from unispace.embedding.settings import ALL_SAMPLES, SpaceSettings
from unispace.embedding.space import UnifiedSpace
from unispace.embedding.tsne import QUICK_SCHEDULE, run_tsne
from unispace.selection.approaches import DEFAULT_APPROACH
from unispace.selection.ensemble import Ensemble

NO_LANDMARK = -1
_EMBEDDINGS_ASKED = 8
_NEAREST = 8
_ROWS_AT_ONCE = 4096


def sample_rows(
    n_samples: int,
    size: int,
    seed: int,
    partitions: Sequence[Array] = (),
    wanted: Array | None = None,
    extra: int = 0,
) -> Array:
    """`size` random rows, in a random order.

    Parameters
    ----------
    n_samples, size, seed : int
    partitions : arrays of shape (n_samples,)
        Each of their clusters gets some rows. They take turns at the same pace, so that a partition with thousands
        of clusters cannot crowd out the small clusters of the others.
    wanted : array of row numbers, optional
        These go first of all.
    extra : int
        If given, the wanted rows and those for the clusters get up to this many further places, instead of taking
        those of the random ones.
    """
    order = np.random.default_rng(seed).permutation(n_samples)
    if n_samples <= size:
        return order
    turns = np.full(n_samples, np.inf)
    if wanted is not None:
        turns[np.isin(order, wanted)] = 0
    for labels in partitions:
        shuffled = labels[order]
        by_cluster = np.argsort(shuffled, kind="stable")
        clusters = shuffled[by_cluster]
        place_in_cluster = np.arange(n_samples) - np.searchsorted(clusters, clusters)
        n_clusters = np.count_nonzero(place_in_cluster == 0)
        is_needed = place_in_cluster < LANDMARKS_PER_CLUSTER
        np.minimum.at(turns, by_cluster[is_needed], (place_in_cluster[is_needed] + 1) * n_clusters)
    if extra:
        turns[:size] = -1
        size = min(int(np.isfinite(turns).sum()), size + extra)
    return np.asarray(order[np.sort(np.argsort(turns, kind="stable")[:size])])


def require_landmark_count(n_samples: int, settings: SpaceSettings) -> None:
    asked = n_samples if settings.landmarks == ALL_SAMPLES else min(settings.landmarks or 0, n_samples)
    if asked > MAX_GRAPH_SAMPLES:
        raise InputError(f"at most {MAX_GRAPH_SAMPLES:,} samples can be landmarks; {asked:,} were asked for")


def scored_rows(ensemble: Ensemble, settings: SpaceSettings) -> Array:
    """For the approaches that compare all pairs: all rows while that is feasible, unless the caller gave a number."""
    n = ensemble.n_samples
    size = settings.landmarks or (SCORED_SAMPLES if n > MAX_GRAPH_SAMPLES else n)
    size = n if size == ALL_SAMPLES else size
    return np.sort(sample_rows(n, size, settings.seed, ensemble.partitions, extra=size))


class Landmarks(NamedTuple):
    """The rows in the fused graph. In a small sweep without repeated rows, they are all rows."""

    rows: Array
    landmark_of: Array
    """For each sample, the position in `rows` of itself or of the row that it repeats, or NO_LANDMARK."""
    n_distinct: int
    """The number of samples, without repeats."""

    @property
    def is_sampled(self) -> bool:
        return len(self.rows) < self.n_distinct


def landmark_count(ensemble: Ensemble, settings: SpaceSettings) -> int:
    """As the caller asked, or enough for the run with the most clusters."""
    if settings.landmarks == ALL_SAMPLES:
        return ensemble.n_samples
    most_clusters = max(map(cluster_count, _voters(ensemble)))
    return settings.landmarks or int(np.clip(2 * LANDMARKS_PER_CLUSTER * most_clusters, LANDMARKS, 2 * LANDMARKS))


def _voters(ensemble: Ensemble) -> list[Array]:
    return [ensemble.partitions[run] for run in np.flatnonzero(ensemble.has_embedding)]


def _equal_rows(embedding: Array) -> Array:
    """Numbers the rows in the order of their appearance, with the same number for equal ones."""
    with in_memory(embedding):
        values = np.add(rounded(embedding), 0.0, order="C")  # adding 0 turns -0.0 into 0.0
    words = values.view(np.uint32)
    tokens = np.random.default_rng(0).integers(2**64, size=words.shape[1], dtype=np.uint64)
    hashes = [words[rows] @ tokens for rows in blocks(len(words), _ROWS_AT_ONCE)]
    return np.asarray(pd.factorize(np.concatenate(hashes))[0], np.int32)


def repeated_rows(embeddings: Sequence[Array], n_clusters: float, workers: Workers) -> Array:
    """Numbers the samples, alike where they are equal in the coarser half of the embeddings, and in two if there are.

    Repeats would be each other's only neighbours, and so look like clusters. But if there are hardly more distinct
    rows than the runs' usual `n_clusters`, they are the clusters, and no sample counts as a repeat.
    """
    coarsest = sorted(workers.map(_equal_rows, embeddings), key=np.max)[: max((len(embeddings) + 1) // 2, 2)]
    originals = coarsest[0].astype(np.int64)
    for numbers in coarsest[1:]:
        originals = pd.factorize(originals * cluster_count(numbers) + numbers)[0]
    return originals if cluster_count(originals) > 2 * n_clusters else np.arange(len(originals))


def choose_landmarks(ensemble: Ensemble, originals: Array, size: int, seed: int) -> Landmarks:
    """A sample of the distinct rows, which keeps small clusters. `originals` comes from `repeated_rows`."""
    distinct = np.unique(originals, return_index=True)[1]
    partitions = [labels[distinct] for labels in _voters(ensemble)] if len(distinct) > size else []
    chosen = np.sort(sample_rows(len(distinct), size, seed, partitions, extra=size))
    positions = np.full(len(distinct), NO_LANDMARK, np.int32)
    positions[chosen] = np.arange(len(chosen))
    return Landmarks(distinct[chosen], positions[originals], len(distinct))


def short_cluster_notes(ensemble: Ensemble, rows: Array, size: int) -> list[str]:
    """A note if a sample of `size` has doubled, and still lacks rows of small clusters."""

    def n_short(labels: Array) -> int:
        sizes = np.bincount(labels)
        sampled = np.bincount(labels[rows], minlength=len(sizes))
        return int(np.count_nonzero(sampled < np.minimum(sizes, LANDMARKS_PER_CLUSTER)))

    if len(rows) < 2 * size or not any(counts := list(map(n_short, ensemble.partitions))):
        return []
    return [
        f"The {len(rows):,} landmarks are too few to give every cluster {LANDMARKS_PER_CLUSTER}: {max(counts):,} of "
        f"those of {ensemble.names[np.argmax(counts)]} have fewer. Runs with such fine clusters may score too low. "
        "Raise `landmarks` to check."
    ]


def weightiest(weights: Array) -> Array:
    """The positions of the few embeddings that stand for all where asking each would be slow."""
    return np.argsort(-weights, kind="stable")[:_EMBEDDINGS_ASKED]


def links_to_landmarks(
    embeddings: Sequence[Array], weights: Array, rows: Array, metric: str, workers: Workers
) -> sparse.csr_array:
    """Of shape (n_samples, n_landmarks): each sample's links to its nearest landmarks, in a few embeddings."""
    n = len(embeddings[0])
    asked = weightiest(weights)
    row_blocks = blocks(n, _ROWS_AT_ONCE)

    def nearest_in(embedding: Array) -> list[Array]:
        with in_memory(embedding):
            candidates = embedding[rows]

            def search(block: slice) -> Array:
                points = in_metric(np.vstack([embedding[block], candidates]), metric)  # together, to round alike
                return nearest_among(points[: -len(rows)], points[-len(rows) :], _NEAREST)

            return workers.map(search, row_blocks)

    found = []
    for done, position in enumerate(asked):
        workers.progress("Landmarks", done, len(asked))
        found.append(nearest_in(embeddings[position]))
    workers.progress("Landmarks", len(asked), len(asked))
    strengths = np.outer(weights[asked], 1 / np.arange(2, _NEAREST + 2)).astype(np.float32).ravel()

    def summed(block: int) -> sparse.csr_array:
        columns = np.hstack([nearest[block] for nearest in found]).astype(np.int32)
        starts = np.arange(len(columns) + 1, dtype=np.int32) * len(strengths)
        links = sparse.csr_array((np.tile(strengths, len(columns)), columns.ravel(), starts), (len(columns), len(rows)))
        links.sum_duplicates()
        return strongest(links, 2 * _NEAREST).copy()

    return sparse.vstack(workers.map(summed, range(len(row_blocks))), format="csr")


@kernel
def _vote(starts: Array, columns: Array, strengths: Array, labels: Array, fallback: int) -> Array:
    winners = np.full(len(starts) - 1, fallback, np.int32)
    totals = np.zeros(labels.max() + 1)
    for row in range(len(winners)):
        most = 0.0
        for link in range(starts[row], starts[row + 1]):
            label = labels[columns[link]]
            totals[label] += strengths[link]
            if totals[label] > most:
                most = totals[label]
                winners[row] = label
        for link in range(starts[row], starts[row + 1]):
            totals[labels[columns[link]]] = 0
    return winners


def neighbours_vote(links: sparse.csr_array, labels: Array) -> Array:
    """For each row of `links`, the cluster that holds most of its weight. `labels` are those of the columns."""
    starts, columns = (np.asarray(part, np.int32) for part in (links.indptr, links.indices))
    strengths = np.asarray(links.data, np.float32)
    return _vote(starts, columns, strengths, np.asarray(labels, np.int32), int(np.bincount(labels).argmax()))


def labels_of_all(labels: Array, landmarks: Landmarks, links: sparse.csr_array) -> Array:
    """From a partition of the landmarks to one of all samples."""
    own = labels[landmarks.landmark_of]
    if landmarks.is_sampled:
        return np.where(landmarks.landmark_of == NO_LANDMARK, neighbours_vote(links, labels), own)
    return np.asarray(own)


def _placed(links: sparse.csr_array, landmark_points: Array) -> Array:
    """Each row's weighted mean of its landmarks. Those far from its strongest count little: a gap lies between."""
    rows = np.repeat(np.arange(links.shape[0]), np.diff(links.indptr))
    anchors = neighbours_vote(links, np.arange(len(landmark_points)))
    offsets = landmark_points[links.indices] - landmark_points[anchors[rows]]
    weights = links.data / (1 + np.einsum("ij,ij->i", offsets, offsets))
    nearby = sparse.csr_array((weights, links.indices, links.indptr), shape=links.shape)
    return np.asarray(nearby @ landmark_points / nearby.sum(axis=1)[:, None])


def _positions_of_all(points: Array, links: sparse.csr_array, workers: Workers) -> Array:
    """From a layout of the landmarks to a place beside them for every row of `links`."""
    parts = blocks(links.shape[0], _ROWS_AT_ONCE)
    return np.vstack(workers.map(lambda rows: _placed(links[rows], points), parts, "Positions"))


def unified_positions(ensemble: Ensemble, rows: Array, space: UnifiedSpace, metric: str, workers: Workers) -> Array:
    """The unified space of some rows, with any other samples placed in it."""
    if len(rows) == ensemble.n_samples:
        return space.points
    links = links_to_landmarks(ensemble.embeddings, space.weights, rows, metric, workers)
    points = _positions_of_all(space.points, links, workers)
    points[rows] = space.points
    return points


def quick_layout_serves(approach: str, n_samples: int, settings: SpaceSettings) -> bool:
    """Whether the unified space would be slow, and the caller asked for no other approach or setting of that space."""
    untouched = SpaceSettings(seed=settings.seed, metric=settings.metric, landmarks=settings.landmarks)
    return approach == DEFAULT_APPROACH and n_samples > FULL_REPORT_SAMPLES and settings == untouched


def quick_layout(
    graph: sparse.csr_array, landmarks: Landmarks, links: sparse.csr_array, settings: SpaceSettings, workers: Workers
) -> Array:
    """A short t-SNE of the default score's graph, with any other samples placed in it."""
    points = run_tsne(graph / graph.sum(), settings, workers, QUICK_SCHEDULE).points
    own = points[landmarks.landmark_of]
    if landmarks.is_sampled:
        return np.where((landmarks.landmark_of == NO_LANDMARK)[:, None], _positions_of_all(points, links, workers), own)
    return np.asarray(own)
