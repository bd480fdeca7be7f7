"""Concordance, the default score: how well a partition agrees with clusterings of the graph that the runs share.

`find_references` calls the stages in their order, and docs/choosing.md defines them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from unispace.base.arrays import Array, cluster_count, renumbered
from unispace.base.limits import MIN_JUDGED_SAMPLES
from unispace.base.workers import Workers
from unispace.embedding.fusion import fuse_neighbours, rank_similarities, strongest
from unispace.embedding.leiden import leiden
from unispace.embedding.neighbours import Neighbours, search_neighbours
from unispace.embedding.settings import SpaceSettings
from unispace.embedding.space import require_feasible
from unispace.metrics.agreement import agreement, batch_dependence, neighbour_agreement
from unispace.selection.ensemble import NO_EMBEDDING, Ensemble, first_copies, per_run, restricted
from unispace.selection.sampling import (
    Landmarks,
    choose_landmarks,
    labels_of_all,
    landmark_count,
    links_to_landmarks,
    neighbours_vote,
    repeated_rows,
)


@dataclass(frozen=True)
class Parameters:
    """Every constant of the score. `make bench-ablation` shows what it costs to switch each off."""

    merges_repeats: bool = True
    """Whether repeated rows are one node of the graph."""
    n_neighbours: int = 24
    rank_decay: float = 5
    """A neighbour's similarity is exp(-rank / rank_decay)."""
    n_links: int = 15
    """The links that a sample keeps in the fused graph."""
    copy_overlap: float = 0.9
    """Embeddings that have this share of their neighbours in common share one vote."""
    n_judged: int = 10
    """The nearest neighbours by which an embedding is judged."""
    confirmation_power: float = 6
    link_power: float = 3
    """A link is then strong only if several embeddings have it."""
    co_membership_power: float = 2
    """Of the share of the runs that put both ends of a link in one cluster."""
    log2_resolutions: tuple[float, float] = (-9, 0.75)
    n_references: int = 14
    smoothing_rounds: int = 1
    agreement_weight: float = 5
    """A reference's weight is exp(agreement_weight x its mean ARI with the runs)."""
    nmi_share: float = 0.5
    """Of the score. The rest is ARI, as NMI alone favours too many clusters."""
    batch_penalty: float = 0.8
    """The share of its confirmation that an embedding loses if it keeps the batches wholly apart."""


PARAMETERS = Parameters()
# Floors keep a product from vanishing, and decide nothing.
_FLOOR = 0.01
_CHANCE_CONFIRMATION = 0.05
_TIE_BREAK = 1e-9
_MOST_REFERENCES = 24
_ROWS_COMPARED = 200


class References(NamedTuple):
    """Partitions that stand in for the true labels, and what they were made from."""

    landmarks: Landmarks
    neighbours: Sequence[Neighbours]
    """Among the landmarks, in each embedding."""
    votes: Array
    run_weights: Array
    """Each run's share of the graph."""
    confirmation: Array
    """For each run, how often the others keep its embedding's neighbours together."""
    batch_mixing: Array
    """For each run, 1 if its embedding's neighbours are of any batch alike, and 0 if all are of the sample's own."""
    embedding_quality: Array
    """For each run, how often the references keep its embedding's neighbours together."""
    graph: sparse.csr_array
    """The fused graph of the landmarks."""
    links: sparse.csr_array
    """Of shape (n_samples, n_landmarks): like `graph`, for every sample."""
    partitions: list[Array]
    """From coarse to fine, each of shape (n_samples,)."""
    weights: Array
    """One for each partition, summing to 1."""
    nmi_share: float
    """Of the agreement with them."""

    @property
    def counts(self) -> Array:
        """Each partition's number of clusters."""
        return np.array([cluster_count(labels) for labels in self.partitions])


def find_references(
    ensemble: Ensemble,
    settings: SpaceSettings,
    workers: Workers,
    neighbours: Sequence[Neighbours] = (),
    parameters: Parameters = PARAMETERS,
) -> References:
    """From the runs to the references. `neighbours` among all samples spare the search, if all are landmarks."""
    n_clusters = typical_cluster_count(ensemble)
    originals = np.arange(ensemble.n_samples)
    if parameters.merges_repeats:
        originals = repeated_rows(ensemble.embeddings, n_clusters, workers)
    landmarks = choose_landmarks(ensemble, originals, landmark_count(ensemble, settings), settings.seed)
    sample = restricted(ensemble, landmarks.rows)
    if sample is not ensemble or not neighbours:
        widths = [embedding.shape[1] for embedding in sample.embeddings]
        require_feasible(sample.n_samples, widths, SpaceSettings(parameters.n_neighbours / 3))
        neighbours = search_neighbours(sample.embeddings, parameters.n_neighbours, settings.metric, workers)
    if sample.n_samples < MIN_JUDGED_SAMPLES:  # neighbourhoods would hold several clusters
        size = int(np.clip(sample.n_samples / n_clusters - 1, 1, parameters.n_judged))
        parameters = replace(parameters, n_judged=size, rank_decay=size / 2)
    nearest = [found.indices[:, : parameters.n_judged] for found in neighbours]

    are_copies = shared_neighbours(nearest) >= parameters.copy_overlap
    votes = run_votes(are_copies, sample.embedding_of, sample.partitions, sample.groups)
    confirmed = confirmation(nearest, are_copies, sample.embedding_of, sample.partitions, votes, sample.batch)
    mixing = batch_mixing(nearest, sample.embedding_of, sample.batch)
    weights = run_weights(votes, confirmed, mixing, parameters)
    by_embedding = embedding_weights(weights, sample.embedding_of)
    graph = fused_graph(neighbours, by_embedding, workers, parameters)
    sharp = sharpened(graph, sample.partitions, weights, parameters)
    cuts = reference_partitions(sharp, graph, n_clusters, settings.seed, workers, parameters)
    plausibility = reference_weights(cuts, sample.partitions, votes, sample.batch, parameters)

    if landmarks.is_sampled:
        links = links_to_landmarks(ensemble.embeddings, by_embedding, landmarks.rows, settings.metric, workers)
    else:
        links = graph[landmarks.landmark_of]
    partitions = workers.map(lambda labels: labels_of_all(labels, landmarks, links), cuts)
    quality = per_run((neighbour_agreement(nearest, cuts) @ plausibility).clip(0, 1), sample.embedding_of)
    return References(
        landmarks,
        neighbours,
        votes,
        weights,
        confirmed,
        mixing,
        quality,
        graph,
        links,
        partitions,
        plausibility,
        parameters.nmi_share,
    )


def typical_cluster_count(ensemble: Ensemble) -> float:
    """The median over the runs, where copies count once."""
    found = zip(ensemble.embedding_of, map(cluster_count, ensemble.partitions), strict=True)
    return float(np.median([n_clusters for embedding, n_clusters in set(found) if embedding != NO_EMBEDDING]))


def shared_neighbours(nearest: Sequence[Array]) -> Array:
    """For every two embeddings, the share of a sample's neighbours that they have in common, over some samples."""
    n, k = nearest[0].shape
    rows = np.arange(0, n, max(n // _ROWS_COMPARED, 1))
    links = renumbered(np.concatenate([(rows[:, None] * n + indices[rows]).ravel() for indices in nearest]))
    has_link = sparse.csr_array((np.ones(len(links)), links, np.arange(len(nearest) + 1) * len(rows) * k))
    return np.asarray((has_link @ has_link.T).toarray() / (len(rows) * k))


def run_votes(are_copies: Array, embedding_of: Array, partitions: Sequence[Array], groups: Array) -> Array:
    """Each run's share of the votes. An embedding has one, which its copies and its different partitions split.

    Groups then get equal sums. `are_copies` is of shape (n_embeddings, n_embeddings), and the rest as in `Ensemble`.
    """
    voters = np.flatnonzero(embedding_of != NO_EMBEDDING)
    embeddings = embedding_of[voters]
    copies = first_copies(embedding_of, partitions)[voters]
    shares = 1 / np.bincount(copies)[copies]
    shares /= np.bincount(embeddings, shares)[embeddings]
    shares /= are_copies.sum(axis=1)[embeddings]
    shares /= np.bincount(groups[voters], shares)[groups[voters]]
    return np.bincount(voters, shares / shares.sum(), len(embedding_of))


def confirmation(
    nearest: Sequence[Array],
    are_copies: Array,
    embedding_of: Array,
    partitions: Sequence[Array],
    votes: Array,
    batch: Array | None,
) -> Array:
    """For each run, how often the runs on other embeddings keep its neighbours together: 1 always, and 0 by chance."""
    # An embedding's own runs judge it only if there are no others.
    say = votes * np.where(are_copies[:, embedding_of], _FLOOR, 1)
    return per_run(np.average(neighbour_agreement(nearest, partitions, batch), axis=1, weights=say), embedding_of)


def batch_mixing(nearest: Sequence[Array], embedding_of: Array, batch: Array | None) -> Array:
    """For each run, 1 if its embedding's neighbours are of any batch alike, and 0 if all are of the sample's own."""
    separation = np.zeros(len(nearest)) if batch is None else neighbour_agreement(nearest, [batch])[:, 0]
    return per_run(1 - separation.clip(0, 1), embedding_of)


def run_weights(votes: Array, confirmed: Array, mixing: Array, parameters: Parameters = PARAMETERS) -> Array:
    """Each run's share of the graph: its votes, lowered if its embedding is unconfirmed or follows the batches."""
    trust = np.fmax(confirmed * (1 - parameters.batch_penalty * (1 - mixing)), _CHANCE_CONFIRMATION)
    weights = votes * trust**parameters.confirmation_power
    return np.asarray(weights / weights.sum())


def embedding_weights(weights: Array, embedding_of: Array) -> Array:
    """The sum of the weights of each distinct embedding's runs."""
    return np.bincount(embedding_of[embedding_of != NO_EMBEDDING], weights[embedding_of != NO_EMBEDDING])


def fused_graph(
    neighbours: Sequence[Neighbours],
    weights: Array,
    workers: Workers,
    parameters: Parameters = PARAMETERS,
) -> sparse.csr_array:
    """The weighted sum of the embeddings' neighbour graphs, cut to the links that are among either end's strongest.

    A link's strength depends on the neighbour's rank alone, so outliers and the embeddings' scales do not matter.
    """
    n_neighbours = min(parameters.n_neighbours, neighbours[0].indices.shape[1])
    by_rank = np.exp(-np.arange(n_neighbours) / parameters.rank_decay)
    fused = fuse_neighbours(neighbours, rank_similarities(neighbours, by_rank), weights, workers, 2 * n_neighbours)
    kept = strongest(fused.affinities, parameters.n_links)
    return sparse.csr_array(kept.maximum(kept.T) / kept.data.max())


def sharpened(
    graph: sparse.csr_array, partitions: Sequence[Array], weights: Array, parameters: Parameters = PARAMETERS
) -> sparse.csr_array:
    """The graph with its weak links weaker still, and most of all those that the runs cut."""
    links = graph.tocoo()
    together = np.full(links.nnz, _FLOOR)
    for labels, weight in zip(partitions, weights, strict=True):
        together += weight * (labels[links.row] == labels[links.col])
    strengths = links.data.astype(float) ** parameters.link_power * together**parameters.co_membership_power
    # In float32, so that the order of the runs in a sum changes no cut.
    return sparse.csr_array((strengths.astype(np.float32), graph.indices, graph.indptr), shape=graph.shape)


def reference_partitions(
    sharp: sparse.csr_array,
    graph: sparse.csr_array,
    n_clusters: float,
    seed: int,
    workers: Workers,
    parameters: Parameters = PARAMETERS,
) -> list[Array]:
    """Leiden partitions of the sharpened graph, from coarse to fine, each smoothed by the neighbours' vote.

    Finer ones are added until one has the runs' usual `n_clusters`.
    """
    lowest, highest = parameters.log2_resolutions
    step = (highest - lowest) / (parameters.n_references - 1)

    def cut(level: int) -> Array:
        labels = leiden(sharp, 2 ** (lowest + level * step), seed * _MOST_REFERENCES + level)
        for _ in range(parameters.smoothing_rounds):
            labels = neighbours_vote(graph, labels)
        return renumbered(labels).astype(np.int32)

    cuts = workers.map(cut, range(parameters.n_references), "References")
    while cluster_count(cuts[-1]) < n_clusters and len(cuts) < _MOST_REFERENCES:
        cuts.append(cut(len(cuts)))
    return [labels for labels in cuts if labels.any()] or cuts[-1:]


def reference_weights(
    cuts: Sequence[Array],
    partitions: Sequence[Array],
    votes: Array,
    batch: Array | None,
    parameters: Parameters = PARAMETERS,
) -> Array:
    """Summing to 1. A reference counts for more if the runs agree with it."""
    weights = np.exp(parameters.agreement_weight * votes @ agreement(partitions, cuts, batch).ari)
    return np.asarray(weights / weights.sum())


class Concordance(NamedTuple):
    """The score and its parts, for each of some partitions."""

    scores: Array
    agreement: Array
    by_reference: Array
    """The agreement with each reference, of shape (n_partitions, n_references)."""
    batch_dependence: Array


def concordance(
    partitions: Sequence[Array],
    references: References,
    batch: Array | None,
    quality: Array | None = None,
    workers: Workers | None = None,
) -> Concordance:
    """Score any partitions of the samples. The `quality` of their embeddings only breaks ties."""
    nmi, ari = agreement(partitions, references.partitions, batch, workers)
    by_reference = references.nmi_share * nmi + (1 - references.nmi_share) * ari.clip(0)
    mean = (by_reference * references.weights).sum(axis=1)  # not by BLAS, which may round equal rows differently
    dependence = np.array([0 if batch is None else batch_dependence(labels, batch) for labels in partitions], float)
    tie_break = 1 if quality is None else 1 - _TIE_BREAK * (1 - np.nan_to_num(quality))
    return Concordance(mean * (1 - dependence) * tie_break, mean, by_reference, dependence)
