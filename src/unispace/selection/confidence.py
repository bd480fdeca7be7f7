"""How far to trust one partition, sample by sample and cluster by cluster."""

import numpy as np
import pandas as pd
from scipy import sparse

from unispace.base.arrays import NOISE, Array
from unispace.selection.context import ScoringContext
from unispace.selection.references import references

SHAKY_BELOW = 0.6
"""A cluster of lower stability should not be trusted (Hennig, 2007)."""
_RARELY = 0.01


def _overlaps(labels: Array, other: Array) -> sparse.csr_array:
    """How many samples each cluster of `labels` shares with each cluster of `other`."""
    return sparse.csr_array((np.ones(len(labels)), (labels, other)))


def _company(labels: Array, other: Array, of_largest: bool = False) -> Array:
    """For each sample, the share of its cluster that `other` keeps with it, or that share over the largest such."""
    overlaps = _overlaps(labels, other)
    totals = overlaps.max(axis=1).toarray().ravel() if of_largest else overlaps.sum(axis=1)
    return np.asarray(overlaps[labels, other] / totals[labels])


def _graph_support(links: sparse.csr_array, labels: Array, landmarks: Array) -> Array:
    """For each sample, the share of its links' weight that stays inside its cluster."""
    inside = np.repeat(labels, np.diff(links.indptr)) == labels[landmarks][links.indices]
    kept = sparse.csr_array((links.data * inside, links.indices, links.indptr), shape=links.shape)
    return np.asarray(kept.sum(axis=1) / links.sum(axis=1))


def sample_confidence(context: ScoringContext, chosen: int) -> Array:
    """For each sample, from 0 to 1, how sure it is that the chosen run put it with the right company.

    Three things must keep it with its cluster: its neighbours in the fused graph, the references, and the runs. The
    geometric mean of the three is blended with that of its neighbours. Samples marked as noise get 0.
    """
    found = context.once(references)
    graph = found.graph
    labels = context.partitions[chosen]
    by_graph = _graph_support(graph.links, labels, graph.landmarks)
    by_references = sum(_company(labels, other, of_largest=True) for other in found.partitions) / len(found.partitions)
    voiced = zip(graph.voices, context.partitions, strict=True)
    by_runs = sum(voice * _company(labels, other) for voice, other in voiced)
    own = by_graph * by_references * by_runs
    around = graph.links @ own[graph.landmarks] / graph.links.sum(axis=1)
    confidence = np.clip(own * around, 0, 1) ** (1 / 6)
    return np.where(context.runs[chosen].labels == NOISE, 0.0, confidence)


def cluster_stability(context: ScoringContext, chosen: int) -> pd.DataFrame:
    """A row for each of the chosen run's clusters, without its noise.

    Returns
    -------
    DataFrame
        `cluster` and `size`; `stability`, its mean Jaccard overlap with its best match in each reference; and
        `confused_with`, the cluster whose samples the references and the runs most often put with its own, if any.
    """
    found = context.once(references)
    labels = context.partitions[chosen]
    clusters = np.unique(context.runs[chosen].labels)
    sizes = np.bincount(labels)

    stability = np.zeros(len(sizes))
    for other in found.partitions:
        overlaps = _overlaps(labels, other).toarray()
        unions = sizes[:, None] + overlaps.sum(axis=0) - overlaps
        stability += (overlaps / unions).max(axis=1) / len(found.partitions)

    witnesses = [*found.partitions, *context.partitions]
    weights = [*np.full(len(found.partitions), 1 / len(found.partitions)), *found.graph.voices]
    together = np.zeros((len(sizes), len(sizes)))
    for other, weight in zip(witnesses, weights, strict=True):
        shares = sparse.diags_array(1 / sizes) @ _overlaps(labels, other)
        together += weight / 2 * (shares @ shares.T).toarray()
    np.fill_diagonal(together, 0)
    together[:, clusters == NOISE] = 0
    confused_with = pd.Series(clusters[together.argmax(axis=1)], dtype="Int64").mask(together.max(axis=1) < _RARELY)

    table = pd.DataFrame({"cluster": clusters, "size": sizes, "stability": stability, "confused_with": confused_with})
    return table[clusters != NOISE].reset_index(drop=True)
