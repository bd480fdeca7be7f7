"""How far partitions agree with each other, with the true classes, and with neighbourhoods.

scikit-learn has NMI, ARI and AMI too, but takes seconds to import, and compares one pair of partitions at a time.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from unispace.base.arrays import UNLABELLED, Array, cluster_count, renumbered
from unispace.base.compiled import kernel
from unispace.base.workers import Workers

_ROUNDING = 1e-12


class Agreement(NamedTuple):
    """Two arrays of shape (n_first, n_second)."""

    nmi: Array
    ari: Array


@kernel
def _contingency_sums(members: Array, starts: Array, other: Array) -> tuple[float, float]:
    """The entropy of two partitions' contingency table, and the ordered pairs of samples that share a cell of it.

    `members` lists the samples cluster by cluster. Each cluster counts its labels in `other`, then clears them, so
    the time does not grow with the table.
    """
    n = len(other)
    counts = np.zeros(n, np.int32)
    met = np.empty(n + 1, np.uint32)
    entropy = pairs = 0.0
    for cluster in range(len(starts) - 1):
        n_met = 0
        for sample in members[starts[cluster] : starts[cluster + 1]]:
            label = other[sample]
            met[n_met] = label
            n_met += counts[label] == 0
            counts[label] += 1
        for label in met[:n_met]:
            entropy -= counts[label] / n * np.log(counts[label] / n)
            pairs += counts[label] * (counts[label] - 1.0)
            counts[label] = 0
    return entropy, pairs


class _Margin(NamedTuple):
    """One partition, with each cluster cut into its batches."""

    labels: Array
    members: Array
    starts: Array
    entropy: float
    pairs_per_batch: Array


def _margin(labels: Array, batch: Array | None) -> _Margin:
    cells = labels if batch is None else batch.astype(np.int64) * cluster_count(labels) + labels
    pieces = pd.factorize(cells)[0].astype(np.uint32)  # in the order of appearance, so that renaming changes no bit
    sizes = np.bincount(pieces)
    members = np.argsort(pieces.astype(np.min_scalar_type(len(sizes))), kind="stable").astype(np.uint32)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    batches = np.zeros_like(sizes) if batch is None else batch[members[starts[:-1]]]
    entropy = _contingency_sums(members, starts, pieces)[0]
    return _Margin(pieces, members, starts, entropy, np.bincount(batches, sizes * (sizes - 1.0)))


def _ratio(found: Array, attainable: Array) -> Array:
    """0 where there is nothing to agree on."""
    return np.asarray(np.divide(found, attainable, out=np.zeros_like(found), where=attainable > _ROUNDING))


def agreement(
    first: Sequence[Array], second: Sequence[Array], batch: Array | None = None, workers: Workers | None = None
) -> Agreement:
    """The NMI and ARI of every pair of partitions. Given batches, they compare only samples of the same batch.

    With B for the batch, NMI = 2 I(U; V | B) / (H(U | B) + H(V | B)). ARI counts the pairs of samples that share a
    batch, and takes the count expected by chance batch by batch. With one batch both are the usual measures.

    Parameters
    ----------
    first, second : arrays of shape (n_samples,)
        Partitions, with clusters numbered from 0.
    batch : array of shape (n_samples,), optional
        Batches numbered from 0 without gaps.
    workers : Workers, optional

    Returns
    -------
    Agreement
        Equal partitions get an NMI of exactly 1, unless they have one cluster.

    Examples
    --------
    >>> batch = np.array([0, 0, 0, 0, 1, 1, 1, 1])
    >>> kinds = np.array([0, 0, 1, 1, 0, 0, 1, 1])
    >>> agreement([kinds, batch], [kinds], batch).ari
    array([[1.],
           [0.]])
    """
    whole = _margin(np.zeros(len(first[0]), np.int64), batch)
    # Without their lists of members, which would double the memory.
    others, entropies, pairs = zip(
        *((each.labels, each.entropy, each.pairs_per_batch) for each in (_margin(one, batch) for one in second)),
        strict=True,
    )
    pairs_by_batch = np.array(pairs)
    chances = pairs_by_batch / np.maximum(whole.pairs_per_batch, 1)

    def row(labels: Array) -> tuple[Array, Array]:
        own = _margin(labels, batch)
        joint, together = np.array([_contingency_sums(own.members, own.starts, other) for other in others]).T
        left = own.entropy + np.array(entropies) - 2 * whole.entropy
        expected = chances @ own.pairs_per_batch
        most = (own.pairs_per_batch.sum() + pairs_by_batch.sum(axis=1)) / 2
        return _ratio(2 * (left - (joint - whole.entropy)), left), _ratio(together - expected, most - expected)

    nmis, aris = zip(*(workers.map(row, first) if workers else map(row, first)), strict=True)
    return Agreement(np.clip(nmis, 0, 1), np.array(aris))


def contingency(first: Array, second: Array) -> sparse.csr_array:
    """How many samples each cluster of one partition shares with each of another. Both are numbered from 0."""
    return sparse.csr_array((np.ones(len(first)), (first, second)))


def _labelled(truth: Array, labels: Array) -> tuple[Array, Array]:
    """Samples whose truth is UNLABELLED enter no measure, and a measure of no samples is NaN."""
    truth, labels = np.asarray(truth), np.asarray(labels)
    return renumbered(truth[truth != UNLABELLED]), renumbered(labels[truth != UNLABELLED])


def _with_truth(truth: Array, labels: Array) -> tuple[float, float]:
    truth, labels = _labelled(truth, labels)
    if not len(truth):
        return np.nan, np.nan
    if np.array_equal(pd.factorize(truth)[0], pd.factorize(labels)[0]):  # as in scikit-learn, even for one cluster
        return 1.0, 1.0
    found = agreement([truth], [labels])
    return float(found.nmi[0, 0]), float(found.ari[0, 0])


def nmi(truth: Array, labels: Array) -> float:
    """Normalised mutual information: 2 I(truth; labels) / (H(truth) + H(labels)), the paper's Eq. 28.

    Parameters
    ----------
    truth, labels : arrays of shape (n_samples,)

    Returns
    -------
    float
        From 0 for independent partitions to 1 for equal ones.

    Examples
    --------
    >>> round(nmi(np.array([0, 0, 1, 1]), np.array([0, 0, 1, 2])), 3)
    0.8
    """
    return _with_truth(truth, labels)[0]


def ari(truth: Array, labels: Array) -> float:
    """The adjusted Rand index (Hubert and Arabie, 1985): pairs that both put together, corrected for chance.

    Parameters
    ----------
    truth, labels : arrays of shape (n_samples,)

    Returns
    -------
    float
        1 for equal partitions, and 0 on average for random ones.

    Examples
    --------
    >>> round(ari(np.array([0, 0, 1, 1]), np.array([0, 0, 1, 2])), 3)
    0.571
    """
    return _with_truth(truth, labels)[1]


def best_matching(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """The one-to-one matching of two partitions' clusters that holds the most samples: both sides, and the counts."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    counts = contingency(first, second).toarray()
    rows, columns = linear_sum_assignment(counts, maximize=True)
    return rows, columns, counts[rows, columns]


def acc(truth: Array, labels: Array) -> float:
    """Clustering accuracy under the best one-to-one matching of clusters to classes, the paper's Eq. 29.

    Parameters
    ----------
    truth, labels : arrays of shape (n_samples,)

    Returns
    -------
    float
        The share of the samples whose cluster is matched to their class.

    Examples
    --------
    >>> acc(np.array([0, 0, 1, 1]), np.array([5, 5, 5, 3]))
    0.75
    """
    truth, labels = _labelled(truth, labels)
    return float(best_matching(truth, labels)[2].sum() / len(truth)) if len(truth) else np.nan


def f_measure(truth: Array, labels: Array) -> float:
    """Each class's F1 under the matching of `acc`, weighted by the class's size, as PVC's authors compute it.

    Parameters
    ----------
    truth, labels : arrays of shape (n_samples,)

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> round(f_measure(np.array([0, 0, 1, 1]), np.array([5, 5, 5, 3])), 3)
    0.733
    """
    truth, labels = _labelled(truth, labels)
    if not len(truth):
        return np.nan
    classes, clusters, matched = best_matching(truth, labels)
    class_sizes = np.bincount(truth)[classes]
    weighted_f1 = class_sizes * 2 * matched / (class_sizes + np.bincount(labels)[clusters])
    return float(weighted_f1.sum() / len(truth))


def _information_by_chance(first_sizes: Array, second_sizes: Array) -> float:
    """The mean mutual information of random partitions with these cluster sizes. Each overlap is hypergeometric."""
    from scipy.stats import hypergeom  # slow to import

    n = first_sizes.sum()
    others, other_times = (each[:, None] for each in np.unique(second_sizes, return_counts=True))
    total = 0.0
    for size, times in zip(*np.unique(first_sizes, return_counts=True), strict=True):
        means = size * others / n
        reach = int(9 * np.sqrt(means.max()) + 30)  # by Bernstein's inequality, the rest have a chance below 1e-17
        overlaps = np.maximum(means.astype(int) - reach, 1) + np.arange(2 * reach + 1)
        chances = np.exp(hypergeom.logpmf(overlaps, n, size, others))
        total += times * (other_times * chances * overlaps / n * np.log(overlaps / means)).sum()
    return float(total)


def _adjusted_for_chance(truth: Array, labels: Array, normalised: float) -> float:
    """The adjusted mutual information (Vinh, Epps and Bailey, 2010), from the NMI of the same partitions."""
    if np.isnan(normalised) or normalised == 1:
        return normalised
    sides = _labelled(truth, labels)
    mean_entropy = sum(_margin(side, None).entropy for side in sides) / 2
    by_chance = _information_by_chance(*map(np.bincount, sides)) / mean_entropy
    return (normalised - by_chance) / (1 - by_chance)


EXTERNAL_MEASURES = ("nmi", "acc", "ari")


def external_measures(truth: Array, labels: Array, with_ami: bool = False) -> dict[str, float]:
    """NMI, ACC and ARI by their names, and on request AMI, which takes longer.

    Parameters
    ----------
    truth, labels : arrays of shape (n_samples,)
    with_ami : bool
        AMI is NMI corrected for chance: 1 for equal partitions, and 0 on average for random ones.

    Returns
    -------
    dict

    Examples
    --------
    >>> round(external_measures(np.array([0, 0, 1, 1]), np.array([0, 0, 1, 2]), with_ami=True)["ami"], 3)
    0.571
    """
    normalised, rand = _with_truth(truth, labels)
    found = {"nmi": normalised, "acc": acc(truth, labels), "ari": rand}
    return found | {"ami": _adjusted_for_chance(truth, labels, normalised)} if with_ami else found


def batch_dependence(labels: Array, batch: Array) -> float:
    """The share of a partition's information that only tells the batch: I(U; B) / H(U), less its value by chance.

    Parameters
    ----------
    labels, batch : arrays of shape (n_samples,)
        Numbered from 0.

    Returns
    -------
    float
        0 if every cluster holds the batches in the same proportions, and 1 if the batch decides the cluster.

    Examples
    --------
    >>> batch_dependence(np.array([0, 0, 1, 1]), np.array([0, 0, 1, 1]))
    1.0
    """
    shuffled = np.random.default_rng(0).permutation(batch)
    # Given the batch, this much of the partition is left to tell. Small batches tell a little by chance.
    left, left_by_chance = (_margin(labels, each).entropy - _margin(each, None).entropy for each in (batch, shuffled))
    if left < _ROUNDING:
        return float(labels.min() < labels.max())
    return float(np.clip(1 - left / max(left_by_chance, _ROUNDING), 0, 1))


@kernel
def _links_kept(neighbours: Array, labels_by_sample: Array, batch: Array) -> tuple[Array, Array]:
    """Of the links within a batch, how many each partition keeps in one cluster, and how many each batch has."""
    kept = np.zeros(labels_by_sample.shape[1], np.int32)
    links = np.zeros(batch.max() + 1)
    for sample in range(len(neighbours)):
        own = labels_by_sample[sample]
        for neighbour in neighbours[sample]:
            if batch[neighbour] == batch[sample]:
                links[batch[sample]] += 1
                other = labels_by_sample[neighbour]
                for partition in range(len(kept)):
                    kept[partition] += own[partition] == other[partition]
    return kept, links


def neighbour_agreement(neighbours: Sequence[Array], partitions: Sequence[Array], batch: Array | None = None) -> Array:
    """How often a sample's neighbours share its cluster: 1 if always, and 0 if no more than by chance.

    Parameters
    ----------
    neighbours : arrays of shape (n_samples, k)
        Row numbers, for each of some embeddings.
    partitions : arrays of shape (n_samples,)
        Numbered from 0.
    batch : array of shape (n_samples,), optional
        Only neighbours of the sample's own batch then count.

    Returns
    -------
    array of shape (n_embeddings, n_partitions)

    Examples
    --------
    >>> neighbour_agreement([np.array([[1], [0], [3], [2]])], [np.array([0, 0, 1, 1])])
    array([[1.]])
    """
    batch = np.zeros(len(partitions[0]), np.int64) if batch is None else batch
    all_pairs = np.maximum(_margin(np.zeros_like(batch), batch).pairs_per_batch, 1)
    chances = np.array([_margin(labels, batch).pairs_per_batch for labels in partitions]) / all_pairs
    labels_by_sample = np.stack(partitions, axis=1).astype(np.int32)
    rows = []
    for indices in neighbours:
        kept, links = _links_kept(np.ascontiguousarray(indices, np.uint32), labels_by_sample, batch)
        rows.append(_ratio(kept - chances @ links, links.sum() - chances @ links))
    return np.array(rows)
