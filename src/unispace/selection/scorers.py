"""The scores of every approach but the default: the paper's, its baselines, ANMI and the combined score."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from unispace.base.arrays import Array, in_memory
from unispace.base.compiled import kernel
from unispace.base.workers import Workers
from unispace.embedding.fusion import cosines, fuse_neighbours, fusion_weights, neighbour_similarities
from unispace.embedding.neighbours import Neighbours
from unispace.embedding.objective import kernel_graph
from unispace.embedding.settings import SpaceSettings
from unispace.embedding.space import row_limit, usable_perplexity
from unispace.metrics.agreement import agreement
from unispace.metrics.indices import NO_INDEX, Index, Scores
from unispace.metrics.internal import internal_indices
from unispace.selection.approaches import COMBINED_PERPLEXITY, Approach
from unispace.selection.ensemble import NO_EMBEDDING, Ensemble, split_among_runs

COMBINED_SETTINGS = SpaceSettings(COMBINED_PERPLEXITY)
# These are part of the combined score's definition. Independent runs of a stable trainer reach a cosine of 0.98, so
# below _SAME_EMBEDDING only their partitions tell them from copies.
_SAME_EMBEDDING = 0.99
_ALIKE_EMBEDDING = 0.9
_ALIKE_PARTITION = 0.95
_LINK_POWER = 2
_AGREEMENT_POWER = 0.5


def scores_without_graph(
    approaches: Collection[Approach], ensemble: Ensemble, indices: Sequence[Index], metric: str, workers: Workers
) -> dict[str, Scores]:
    """By the name of each approach that uses no neighbours, its scores under each index."""
    names = {approach.name for approach in approaches}
    in_each = in_every_embedding(ensemble, indices, metric, workers) if names & {"all", "ace"} else {}
    scores = {}
    for approach in approaches:
        match approach.name:
            case "raw":
                assert ensemble.raw is not None
                found = in_space(ensemble.raw, ensemble.partitions, indices, workers, metric, "Raw space")
            case "coupled" if in_each:
                runs = np.arange(len(ensemble.partitions))
                found = {name: values[ensemble.embedding_of, runs] for name, values in in_each.items()}
            case "coupled":
                found = in_own_embedding(ensemble, indices, metric, workers)
            case "all":
                runs_on = np.bincount(ensemble.embedding_of[ensemble.has_embedding])
                found = {name: np.average(values, axis=0, weights=runs_on) for name, values in in_each.items()}
            case "ace":
                from unispace.selection.ace import ace  # its libraries are slow to import

                found = ace(ensemble.embeddings, ensemble.embedding_of[ensemble.has_embedding], in_each, indices)
            case "anmi":
                found = {NO_INDEX: anmi(ensemble.partitions, workers)}
            case _:
                assert approach.function is not None
                none = np.empty((ensemble.n_samples, 0))
                embeddings = [none if at == NO_EMBEDDING else ensemble.embeddings[at] for at in ensemble.embedding_of]
                found = {NO_INDEX: approach.function(embeddings, ensemble.labels)}
        scores[approach.name] = found
    return scores


def in_space(
    points: Array,
    partitions: Sequence[Array],
    indices: Sequence[Index],
    workers: Workers,
    metric: str = "euclidean",
    stage: str = "",
) -> Scores:
    """Every partition, scored in these points."""
    with in_memory(points):
        return internal_indices(points, partitions, indices, workers, stage, metric)


def in_own_embedding(ensemble: Ensemble, indices: Sequence[Index], metric: str, workers: Workers) -> Scores:
    """Each partition, scored in its own run's embedding."""
    scores = {index.name: np.full(len(ensemble.partitions), np.nan) for index in indices}
    for position, embedding in enumerate(ensemble.embeddings):
        runs = np.flatnonzero(ensemble.embedding_of == position)
        found = in_space(embedding, [ensemble.partitions[run] for run in runs], indices, workers, metric)
        for name, values in found.items():
            scores[name][runs] = values
        workers.progress("Coupled spaces", position + 1, len(ensemble.embeddings))
    return scores


def in_every_embedding(ensemble: Ensemble, indices: Sequence[Index], metric: str, workers: Workers) -> Scores:
    """For each index, an array of shape (n_distinct_embeddings, n_runs)."""
    rows = []
    for embedding in ensemble.embeddings:
        rows.append(in_space(embedding, ensemble.partitions, indices, workers, metric))
        workers.progress("All spaces", len(rows), len(ensemble.embeddings))
    return {index.name: np.stack([row[index.name] for row in rows]) for index in indices}


def anmi(partitions: Sequence[Array], workers: Workers) -> Array:
    """Each partition's mean NMI to the others."""
    nmi = agreement(partitions, partitions, workers=workers).nmi
    return np.ones(1) if len(nmi) == 1 else np.asarray((nmi.sum(axis=1) - 1) / (len(nmi) - 1))


class Combined(NamedTuple):
    """The combined score's terms: modularity on the links that the embeddings share, and the runs' agreement."""

    modularity_terms: Array
    """Of shape (n_runs, n_samples): each sample's part in each partition's modularity."""
    shares: Array
    """Each sample's share of the graph's weight."""
    nmi: Array
    votes: Array
    """For each run, 1 over its number of near-copies."""
    weights: Array
    """Each run's share of the graph."""

    @property
    def columns(self) -> dict[str, Array]:
        modularity = self.modularity_terms.sum(axis=1)
        return {"weight": self.weights, "modularity": modularity, "agreement": _weighted_means(self.nmi, self.votes)}


def _weighted_means(nmi: Array, votes: Array) -> Array:
    votes = np.broadcast_to(votes, nmi.shape)
    return np.asarray((nmi * votes).sum(axis=1) / votes.sum(axis=1))


def combined_score(modularity: Array, nmi: Array, votes: Array) -> Array:
    """`votes` has a value for each run, or for each pair of runs."""
    return np.asarray(modularity * _weighted_means(nmi, votes) ** _AGREEMENT_POWER)


@kernel
def _weight_inside(starts: Array, columns: Array, weights: Array, labels: Array) -> Array:
    """For each sample, the weight of its links to its own cluster."""
    inside = np.zeros(len(labels))
    for i in range(len(labels)):
        others = columns[starts[i] : starts[i + 1]]
        strengths = weights[starts[i] : starts[i + 1]]
        own = labels[i]
        total = 0.0
        for entry in range(len(others)):
            total += strengths[entry] * (labels[others[entry]] == own)
        inside[i] = total
    return inside


def combined_terms(
    neighbours: Sequence[Neighbours], embedding_of: Array, partitions: Sequence[Array], workers: Workers
) -> Combined:
    """Fuse the neighbours as the paper does, but with one vote for each set of near-copies."""
    n = len(partitions[0])
    perplexity = usable_perplexity(n, COMBINED_SETTINGS)
    values, gram = neighbour_similarities(neighbours, perplexity, workers)
    cosine = np.pad(cosines(gram), (0, 1))  # the last row and column are for NO_EMBEDDING
    nmi = agreement(partitions, partitions, workers=workers).nmi
    near_copies = (cosine[np.ix_(embedding_of, embedding_of)] > _ALIKE_EMBEDDING) & (nmi > _ALIKE_PARTITION)
    copied_embeddings = cosine[:-1, :-1] > _SAME_EMBEDDING
    copied_embeddings[tuple(embedding_of[runs] for runs in np.nonzero(near_copies))] = True
    weights = fusion_weights(gram, 1 / copied_embeddings.sum(axis=1))
    graph = fuse_neighbours(neighbours, values, weights, workers, row_limit(n, perplexity)).affinities

    # A squared link is strong only if several embeddings have it, so that a run cannot vouch for itself.
    starts, columns, strengths = kernel_graph(graph, graph.dtype)
    links = (strengths / strengths.max()) ** _LINK_POWER
    degrees = _weight_inside(starts, columns, links, np.zeros(n, np.int32))
    shares = degrees / degrees.sum()

    def terms(labels: Array) -> Array:
        inside = _weight_inside(starts, columns, links, labels.astype(np.int32)) / degrees.sum()
        return np.asarray(inside - shares * np.bincount(labels, shares)[labels])

    votes = 1 / np.maximum(near_copies.sum(axis=1), 1)
    by_run = split_among_runs(weights, embedding_of)
    return Combined(np.stack(workers.map(terms, partitions)), shares, nmi, votes, by_run)
