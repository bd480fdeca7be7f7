"""The paper's unified space: neighbours in each embedding, fusion with equal votes, and t-SNE."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from unispace.base.arrays import Array, in_memory
from unispace.base.errors import InputError
from unispace.base.limits import MAX_GRAPH_SAMPLES, MIN_GRAPH_SAMPLES, PRUNE_ABOVE, require_memory
from unispace.base.workers import Workers
from unispace.embedding.distances import in_metric, rounded
from unispace.embedding.fusion import (
    Fusion,
    fuse_all_pairs,
    fuse_neighbours,
    fusion_weights,
    neighbour_count,
    neighbour_similarities,
)
from unispace.embedding.neighbours import Neighbours, search_neighbours
from unispace.embedding.objective import lane_count
from unispace.embedding.settings import SpaceSettings
from unispace.embedding.tsne import ALL_PAIRS, engine_for, run_tsne

_PRUNED_ROW_PER_NEIGHBOUR = 2
# Samples^2 x (dimension + a pair's fixed cost) at which t-SNE over all pairs takes hours on two cores.
_ALL_PAIRS_BUDGET = 2e11
_FIXED_COST = 18
# Weight counts as concentrated when it amounts to fewer than this share of equally weighted embeddings.
_CONCENTRATED = 2 / 3


@dataclass(frozen=True)
class UnifiedSpace:
    """The points that t-SNE found for the fused graph, and how they were made."""

    points: Array
    """Of shape (n_samples, dimension)."""
    kl_divergence: float
    engine: str
    """What computed t-SNE's repulsion."""
    weights: Array
    """One per embedding, summing to 1."""
    affinities: Array | sparse.csr_array
    perplexity: float
    """The one that was used, which is lower than asked if there are few samples."""
    row_limit: int | None
    """The most links that each sample kept, if the graph was pruned."""
    kept_share: float
    """The share of the fused similarity that pruning left."""
    notes: list[str]
    """What a user should know of the fusion."""


def unified_spaces(
    embeddings: Sequence[Array],
    variants: Sequence[SpaceSettings],
    workers: Workers,
    neighbours: Sequence[Neighbours] = (),
) -> Iterator[UnifiedSpace]:
    """The unified space under each of some settings. They share one search, and successive ones their fused graph.

    Parameters
    ----------
    embeddings : arrays of shape (n_samples, width)
        As `distinct_embeddings` gives them, since each has a vote.
    variants : list of SpaceSettings
        With one metric. If any would not fit in memory or finish, all are refused before the work.
    workers : Workers
    neighbours : one Neighbours per embedding, optional
        To spare the search. They are at least as wide as `search_width` asks.
    """
    n = len(embeddings[0])
    for settings in variants:
        require_feasible(n, [embedding.shape[1] for embedding in embeddings], settings)
    if not neighbours and (width := max((search_width(n, settings) for settings in variants), default=0)):
        neighbours = search_neighbours(embeddings, width, variants[0].metric, workers)
    fused_at = None
    for settings in variants:
        perplexity = usable_perplexity(n, settings)
        limit = None if settings.method == "exact" else row_limit(n, perplexity)
        if fused_at != (settings.method, perplexity):
            fused_at = settings.method, perplexity
            if settings.method == "exact":
                fusion = fuse_all_pairs([in_metric(each, settings.metric) for each in embeddings], perplexity, workers)
            else:
                values, gram = neighbour_similarities(neighbours, perplexity, workers)
                fusion = fuse_neighbours(neighbours, values, fusion_weights(gram), workers, limit)
            notes = list(_notes(fusion, neighbours, settings))
        layout = run_tsne(fusion.affinities, settings, workers)
        yield UnifiedSpace(*layout, fusion.weights, fusion.affinities, perplexity, limit, fusion.kept_share, notes)


def unified_space(
    embeddings: Sequence[Array], settings: SpaceSettings, workers: Workers, neighbours: Sequence[Neighbours] = ()
) -> UnifiedSpace:
    """`unified_spaces` for one choice of settings."""
    return next(unified_spaces(embeddings, [settings], workers, neighbours))


def fingerprint(embedding: Array) -> str:
    """A name that is the same for equal embeddings, whatever their number type or order in memory."""
    with in_memory(embedding):
        values = np.add(rounded(embedding), 0.0, order="C")  # adding 0 turns -0.0 into 0.0
    return f"{hashlib.sha256(values.data).hexdigest()}{values.shape}"


def distinct_embeddings(embeddings: Sequence[Array], workers: Workers) -> tuple[list[Array], Array]:
    """Each different embedding once, in an order set by its values, and where each input went."""
    fingerprints = workers.map(fingerprint, embeddings)
    _, first, positions = np.unique(fingerprints, return_index=True, return_inverse=True)
    return [embeddings[index] for index in first], positions


def split_among_copies(weights: Array, positions: Array) -> Array:
    """From one weight per distinct embedding to one per embedding given."""
    return np.asarray((weights / np.bincount(positions))[positions])


def search_width(n_samples: int, settings: SpaceSettings) -> int:
    """How many neighbours of each sample these settings need."""
    return 0 if settings.method == "exact" else neighbour_count(usable_perplexity(n_samples, settings), n_samples)


def largest_n(settings: SpaceSettings) -> int:
    """The most samples that a unified space with these settings takes."""
    if engine_for(MAX_GRAPH_SAMPLES, settings) != ALL_PAIRS:
        return MAX_GRAPH_SAMPLES
    affordable = (_ALL_PAIRS_BUDGET / (settings.dimension + _FIXED_COST)) ** 0.5
    return int(affordable / 1000) * 1000


def usable_perplexity(n_samples: int, settings: SpaceSettings) -> float:
    """The perplexity, lowered if there are too few samples: a sparse row needs three times as many neighbours."""
    if settings.method == "exact" and settings.perplexity < n_samples - 1:
        return float(settings.perplexity)
    return float(min(settings.perplexity, (n_samples - 1) / 3))


def row_limit(n_samples: int, perplexity: float) -> int | None:
    """The most entries that a row of the fused graph keeps, before it is made symmetric."""
    if n_samples <= PRUNE_ABOVE:
        return None
    return _PRUNED_ROW_PER_NEIGHBOUR * neighbour_count(perplexity, n_samples)


def require_feasible(n_samples: int, widths: list[int], settings: SpaceSettings) -> None:
    """Refuse a unified space of embeddings of these widths if it has too few samples, or would not fit or finish."""
    if n_samples < MIN_GRAPH_SAMPLES:
        raise InputError(f"a unified space needs at least {MIN_GRAPH_SAMPLES} samples; got {n_samples}")
    job = f"a unified space of {n_samples:,} samples and {len(widths)} embeddings"
    lanes = 16 * lane_count(n_samples) * n_samples * settings.dimension
    if settings.method == "exact":
        needed = 48 * n_samples**2 + 8 * n_samples * sum(widths)
        require_memory(needed + lanes, f"with method 'exact', {job}", "Use method 'auto'.")
    else:
        perplexity = usable_perplexity(n_samples, settings)
        entries = len(widths) * neighbour_count(perplexity, n_samples)
        fused_entries = min(entries, row_limit(n_samples, perplexity) or n_samples)
        needed = n_samples * (12 * entries + 32 * fused_entries + 24 * max(widths))
        require_memory(needed + lanes, job, "Use fewer samples or runs, or a lower perplexity.")
    if n_samples > largest_n(settings):
        raise InputError(
            f"with these settings a unified space of dimension {settings.dimension} takes at most "
            f"{largest_n(settings):,} samples; got {n_samples:,}. Use a sample of the rows. "
            "`unispace rank` draws one with --landmarks N."
        )


def _notes(fusion: Fusion, neighbours: Sequence[Neighbours], settings: SpaceSettings) -> Iterator[str]:
    n = fusion.affinities.shape[0]
    if (perplexity := usable_perplexity(n, settings)) < settings.perplexity:
        yield f"{n} samples are too few for perplexity {settings.perplexity:g}; used {perplexity:.3g}."
    if settings.method != "exact":
        yield from _tied_neighbours(neighbours, perplexity)
    yield from _concentrated_weight(fusion.weights)
    yield from _unconnected_pieces(fusion.affinities)


def shared_embeddings(n_given: int, n_distinct: int) -> Iterator[str]:
    """A note if some runs have the same embedding."""
    if n_distinct == 1 < n_given:
        yield "All runs share one embedding, so fusion adds nothing: they are compared in that embedding alone."
    elif n_distinct < n_given:
        yield f"The {n_given} runs have {n_distinct} different embeddings. Each counts once in the fusion."


def _tied_neighbours(neighbours: Sequence[Neighbours], perplexity: float) -> Iterator[str]:
    """A note if, in some embeddings, most samples have as many exact copies as the perplexity."""
    last = int(perplexity) - 1
    tied_shares = [np.mean(found.squared_distances[:, last] == 0) for found in neighbours]
    n_tied = sum(share > 0.5 for share in tied_shares)
    if n_tied:
        yield (
            f"In {n_tied} of {len(neighbours)} embeddings most samples coincide with many others, "
            "so their neighbours in the unified space are arbitrary."
        )


def _concentrated_weight(weights: Array) -> Iterator[str]:
    """A note if a few embeddings hold most of the fusion weight."""
    effective_count = 1 / np.square(weights).sum()
    if effective_count < _CONCENTRATED * len(weights):
        heaviest = np.cumsum(np.sort(weights)[::-1])
        n_heavy = int(np.searchsorted(heaviest, 0.5)) + 1
        yield (
            f"The fusion weight is concentrated: {n_heavy} of {len(weights)} embeddings hold "
            f"{heaviest[n_heavy - 1]:.0%} of it. Near-copies of one run can dominate the unified space."
        )


def _unconnected_pieces(affinities: Array | sparse.csr_array) -> Iterator[str]:
    """A note if the fused graph is not connected."""
    from scipy.sparse.csgraph import connected_components

    # In a symmetric graph strong components are the same, and need no transposed copy.
    n_pieces = connected_components(sparse.csr_array(affinities), connection="strong", return_labels=False)
    if n_pieces > 1:
        yield (
            f"The fused neighbour graph falls into {n_pieces} unconnected pieces, "
            "so the distances between these pieces in the unified space mean nothing."
        )
