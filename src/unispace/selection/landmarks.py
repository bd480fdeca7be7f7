"""Landmarks: a sample of the rows that stands for a large sweep in the fused graph.

Every other row is linked to its nearest landmarks, so the time grows in step with the rows, not with their square.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from unispace.base.arrays import Array, in_memory, turns_to_be_sampled
from unispace.base.workers import blocks
from unispace.embedding.neighbours import nearest_among
from unispace.embedding.settings import ALL_SAMPLES
from unispace.selection.context import ScoringContext

_FEWEST = 10_000
_MOST = 20_000
_PER_CLUSTER_ON_AVERAGE = 40
_PER_CLUSTER_AT_LEAST = 20
_EMBEDDINGS_ASKED = 8
_NEAREST = 8
_ROWS_AT_ONCE = 4096


def landmark_count(context: ScoringContext) -> int:
    """As the caller asked, or enough for the run with the most clusters."""
    asked = context.settings.landmarks
    if asked == ALL_SAMPLES:
        return context.n_samples
    most_clusters = max(int(labels.max()) + 1 for labels in context.partitions)
    return asked or min(max(_FEWEST, _PER_CLUSTER_ON_AVERAGE * most_clusters), _MOST)


def choose_landmarks(partitions: Sequence[Array], seed: int, size: int) -> Array:
    """Ascending row numbers: a random sample of `size`, and as many more at most, so that no small cluster is lost."""
    n_samples = len(partitions[0])
    if n_samples <= size:
        return np.arange(n_samples)
    order = np.random.default_rng(seed).permutation(n_samples)
    turns = turns_to_be_sampled(partitions, order, _PER_CLUSTER_AT_LEAST)
    turns[:size] = 0
    count = min(np.count_nonzero(np.isfinite(turns)), 2 * size)
    return np.sort(order[np.argsort(turns, kind="stable")[:count]])


def _n_short_clusters(labels: Array, landmarks: Array) -> int:
    """The clusters that have fewer landmarks than they should."""
    sizes = np.bincount(labels)
    sampled = np.bincount(labels[landmarks], minlength=len(sizes))
    return int(np.count_nonzero(sampled < np.minimum(sizes, _PER_CLUSTER_AT_LEAST)))


def landmarks_of(context: ScoringContext, size: int) -> Array:
    """`choose_landmarks` for a sweep, with a note if the places for small clusters ran out."""
    landmarks = choose_landmarks(context.partitions, context.settings.seed, size)
    if len(landmarks) < 2 * size:
        return landmarks
    n_short = [_n_short_clusters(labels, landmarks) for labels in context.partitions]
    if any(n_short):
        worst = int(np.argmax(n_short))
        context.note(
            f"The {len(landmarks):,} landmarks are too few to give every cluster {_PER_CLUSTER_AT_LEAST}: "
            f"{n_short[worst]:,} of those of {context.runs[worst].name} have fewer. Runs with such fine clusters may "
            "score too low. Raise `landmarks` to check."
        )
    return landmarks


def weightiest(weights: Array) -> Array:
    """The positions of the few embeddings that stand for all where asking each would be slow."""
    return np.argsort(-weights, kind="stable")[:_EMBEDDINGS_ASKED]


def _nearest_landmarks(context: ScoringContext, embedding: Array, landmarks: Array) -> Array:
    """Of shape (n_samples, _NEAREST): positions in `landmarks`, nearest first."""
    in_metric = context.builder.in_metric
    with in_memory(embedding):
        candidates = embedding[landmarks]

        def search(rows: slice) -> Array:
            points = in_metric(np.vstack([embedding[rows], candidates]))  # together, so that all are rounded alike
            return nearest_among(points[: -len(landmarks)], points[-len(landmarks) :], _NEAREST)

        return np.vstack(context.workers.map(search, blocks(context.n_samples, _ROWS_AT_ONCE)))


def links_to_landmarks(context: ScoringContext, landmarks: Array, voices: Array) -> sparse.csr_array:
    """Of shape (n_samples, n_landmarks): how near each sample is to each landmark, in the weightiest embeddings."""
    weights = np.bincount(context.builder.positions, voices)
    asked = weightiest(weights)
    shape = context.n_samples, len(landmarks)
    by_nearness = np.tile(1 / np.arange(2, _NEAREST + 2, dtype=np.float32), context.n_samples)
    starts = np.arange(context.n_samples + 1, dtype=np.int32) * _NEAREST
    links = sparse.csr_array(shape, dtype=np.float32)
    context.workers.progress("Landmarks", 0, len(asked))
    for done, position in enumerate(asked, start=1):
        nearest = _nearest_landmarks(context, context.builder.embeddings[position], landmarks)
        strengths = by_nearness * np.float32(weights[position])
        links = links + sparse.csr_array((strengths, nearest.astype(np.int32).ravel(), starts), shape=shape)
        context.workers.progress("Landmarks", done, len(asked))
    return links
