"""A position for every sample: the unified space, or a quick layout where no score needs that space."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from unispace.base.arrays import Array
from unispace.base.workers import blocks
from unispace.embedding.settings import SpaceSettings
from unispace.embedding.space import UnifiedSpace
from unispace.embedding.tsne import QUICK_SCHEDULE, run_tsne
from unispace.selection.approaches import DEFAULT_APPROACH
from unispace.selection.context import ScoringContext
from unispace.selection.graph import agreed_graph
from unispace.selection.landmarks import links_to_landmarks
from unispace.selection.scored_sample import scored_sample

QUICK_ABOVE = 5000
_ROWS_AT_ONCE = 4096


def quick_layout_serves(approach: str, n_samples: int, settings: SpaceSettings) -> bool:
    """Whether the unified space would be slow, and the caller asked for no other approach or setting of that space."""
    untouched = SpaceSettings(seed=settings.seed, metric=settings.metric, landmarks=settings.landmarks)
    return approach == DEFAULT_APPROACH and n_samples > QUICK_ABOVE and settings == untouched


def unified_layout(context: ScoringContext) -> UnifiedSpace:
    """The unified space of the scored sample, with any other samples placed in it."""
    rows, sample = context.once(scored_sample)
    space = sample.unified
    if sample is context:
        return space
    links = links_to_landmarks(context, rows, space.weights)
    return replace(space, points=_positions_of_all(context, links, rows, space.points))


def quick_layout(context: ScoringContext) -> UnifiedSpace:
    """A short t-SNE of the strongest links of the default score's graph, with any other samples placed in it."""
    graph = context.once(agreed_graph)
    strongest_weight = graph.broad.sum()
    affinities = graph.broad / strongest_weight
    points, divergence, engine = run_tsne(affinities, context.settings, context.workers, QUICK_SCHEDULE)
    if graph.sample is not context:
        points = _positions_of_all(context, graph.links, graph.landmarks, points)
    return UnifiedSpace(
        points=points,
        kl_divergence=divergence,
        engine=engine,
        weights=graph.voices,
        affinities=affinities,
        perplexity=graph.reach.perplexity,
        row_limit=graph.reach.broad_links,
        kept_share=float(strongest_weight * graph.fusion.kept_share),
    )


def _placed(links: sparse.csr_array, landmark_points: Array) -> Array:
    """Each row's weighted mean of its landmarks. Those far from its strongest count little: a gap lies between."""
    rows = np.repeat(np.arange(links.shape[0]), np.diff(links.indptr))
    is_strongest = links.data == np.maximum.reduceat(links.data, links.indptr[:-1])[rows]
    first_strongest = np.searchsorted(rows[is_strongest], np.arange(links.shape[0]))
    anchors = links.indices[is_strongest][first_strongest]
    offsets = landmark_points[links.indices] - landmark_points[anchors[rows]]
    weights = links.data / (1 + np.einsum("ij,ij->i", offsets, offsets))
    nearby = sparse.csr_array((weights, links.indices, links.indptr), shape=links.shape)
    return np.asarray(nearby @ landmark_points / nearby.sum(axis=1)[:, None])


def _positions_of_all(context: ScoringContext, links: sparse.csr_array, landmarks: Array, laid_out: Array) -> Array:
    parts = blocks(context.n_samples, _ROWS_AT_ONCE)
    points = np.vstack(context.workers.map(lambda rows: _placed(links[rows], laid_out), parts, "Positions"))
    points[landmarks] = laid_out
    return points
