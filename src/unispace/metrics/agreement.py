"""How far partitions agree with each other, with the true classes, and with neighbourhoods."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from unispace.base.arrays import UNLABELLED, Array
from unispace.base.compiled import kernel
from unispace.base.workers import Workers


class _Contingency(NamedTuple):
    """The cells that are not empty, and the margins. Rows are classes, and columns are clusters."""

    rows: Array
    columns: Array
    counts: Array
    row_totals: Array
    column_totals: Array

    @property
    def n_samples(self) -> int:
        return int(self.counts.sum())


def _contingency(truth: Array, labels: Array) -> _Contingency:
    truth, labels = np.asarray(truth), np.asarray(labels)
    labelled = truth != UNLABELLED
    _, rows, row_totals = np.unique(truth[labelled], return_inverse=True, return_counts=True)
    _, columns, column_totals = np.unique(labels[labelled], return_inverse=True, return_counts=True)
    cells, counts = np.unique(rows * len(column_totals) + columns, return_counts=True)
    cell_rows, cell_columns = np.divmod(cells, len(column_totals))
    return _Contingency(cell_rows, cell_columns, counts, row_totals, column_totals)


def entropy(counts: Array) -> float:
    """Of a partition whose clusters have these sizes, in nats. Empty clusters add nothing."""
    shares = np.sort(counts[counts > 0]) / counts.sum()  # sorted, so that renaming clusters changes no bit
    return float(-(shares * np.log(shares)).sum())


def _ordered_pairs(counts: Array) -> int:
    """How many ordered pairs of samples share a group, given the groups' sizes."""
    return int((counts * (counts - 1)).sum())


def _best_matching(table: _Contingency) -> tuple[Array, Array, Array]:
    """The rows, columns and counts of the cells in the one-to-one matching that holds the most samples."""
    from scipy.optimize import linear_sum_assignment

    counts = np.zeros((len(table.row_totals), len(table.column_totals)), dtype=np.int64)
    counts[table.rows, table.columns] = table.counts
    rows, columns = linear_sum_assignment(counts, maximize=True)
    return rows, columns, counts[rows, columns]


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
    table = _contingency(truth, labels)
    if not table.n_samples:
        return np.nan
    entropies = entropy(table.row_totals) + entropy(table.column_totals)
    if not entropies:
        return 1.0
    return max(2 * (1 - entropy(table.counts) / entropies), 0.0)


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
    table = _contingency(truth, labels)
    if not table.n_samples:
        return np.nan
    _, _, matched = _best_matching(table)
    return float(matched.sum() / table.n_samples)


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
    table = _contingency(truth, labels)
    if not table.n_samples:
        return np.nan
    classes, clusters, matched = _best_matching(table)
    class_sizes = table.row_totals[classes]
    cluster_sizes = table.column_totals[clusters]
    weighted_f1 = class_sizes * 2 * matched / (class_sizes + cluster_sizes)
    return float(weighted_f1.sum() / table.n_samples)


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
    table = _contingency(truth, labels)
    if not table.n_samples:
        return np.nan
    in_both = _ordered_pairs(table.counts)
    in_truth = _ordered_pairs(table.row_totals)
    in_labels = _ordered_pairs(table.column_totals)
    if in_both == in_truth == in_labels:
        return 1.0
    expected = in_truth * in_labels / (table.n_samples * (table.n_samples - 1))
    return (in_both - expected) / ((in_truth + in_labels) / 2 - expected)


EXTERNAL_MEASURES: dict[str, Callable[[Array, Array], float]] = {"nmi": nmi, "acc": acc, "ari": ari}


# Up to this many cells for each sample, counting into a full table is faster than sorting.
_DENSE_CELLS_PER_SAMPLE = 8


class Agreement(NamedTuple):
    """Two arrays of shape (n_first, n_second)."""

    nmi: Array
    ari: Array


class _Margins(NamedTuple):
    """One partition, with each cluster cut into its batches."""

    pieces: Array
    entropy: float
    pairs_per_batch: Array


def _margins(labels: Array, batch: Array) -> _Margins:
    cells = batch.astype(np.int64) * (labels.max() + 1) + labels
    _, first, pieces, sizes = np.unique(cells, return_index=True, return_inverse=True, return_counts=True)
    pairs = np.bincount(batch[first], sizes * (sizes - 1.0), minlength=batch.max() + 1)
    return _Margins(pieces, entropy(sizes), pairs)


def _cell_counts(first: Array, second: Array) -> Array:
    cells = first * (second.max() + 1) + second
    if cells.max() <= _DENSE_CELLS_PER_SAMPLE * len(cells):
        return np.bincount(cells)
    return np.unique(cells, return_counts=True)[1]


def _ratio(found: float, attainable: float) -> float:
    """0 where neither partition divides any batch, so that there is nothing to agree on."""
    return float(found / attainable) if attainable > 1e-12 else 0.0


def agreement_within_batches(first: Sequence[Array], second: Sequence[Array], batch: Array) -> Agreement:
    """The NMI and ARI of every pair of partitions, comparing only samples of the same batch.

    With B for the batch, NMI = 2 I(U; V | B) / (H(U | B) + H(V | B)). ARI counts the pairs of samples that share a
    batch, and takes the count expected by chance batch by batch. With one batch both are the usual measures.

    Parameters
    ----------
    first, second : arrays of shape (n_samples,)
        Partitions, with clusters numbered from 0.
    batch : array of shape (n_samples,)
        Batches numbered from 0.

    Returns
    -------
    Agreement

    Examples
    --------
    >>> batch = np.array([0, 0, 0, 0, 1, 1, 1, 1])
    >>> kinds = np.array([0, 0, 1, 1, 0, 0, 1, 1])
    >>> agreement_within_batches([kinds, batch], [kinds], batch).ari
    array([[1.],
           [0.]])
    """
    batches = _margins(np.zeros_like(batch), batch)
    all_pairs = np.maximum(batches.pairs_per_batch, 1)
    second_margins = [_margins(labels, batch) for labels in second]
    nmi = np.empty((len(first), len(second)))
    ari = np.empty_like(nmi)
    for row, labels in enumerate(first):
        one = _margins(labels, batch)
        for column, other in enumerate(second_margins):
            counts = _cell_counts(one.pieces, second[column])
            shared = one.entropy + other.entropy - entropy(counts) - batches.entropy
            nmi[row, column] = _ratio(2 * shared, one.entropy + other.entropy - 2 * batches.entropy)
            together = (counts * (counts - 1.0)).sum()
            expected = (one.pairs_per_batch * other.pairs_per_batch / all_pairs).sum()
            most = (one.pairs_per_batch.sum() + other.pairs_per_batch.sum()) / 2
            ari[row, column] = _ratio(together - expected, most - expected)
    return Agreement(nmi.clip(0, 1), ari)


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
    own = entropy(np.bincount(labels))
    shuffled = np.random.default_rng(0).permutation(batch)
    # Given the batch, this much of the partition is left to tell. Small batches tell a little by chance.
    left, left_by_chance = (
        entropy(_cell_counts(labels.astype(np.int64), batches)) - entropy(np.bincount(batches))
        for batches in (batch, shuffled)
    )
    if own == 0 or left < 1e-12:
        return float(own > 0)
    return float(np.clip(1 - left / max(left_by_chance, 1e-12), 0, 1))


def neighbour_agreement(neighbours: Array, labels: Array, batch: Array | None = None) -> float:
    """How often a sample's neighbours share its label: 1 if always, and 0 if no more than by chance.

    Parameters
    ----------
    neighbours : array of shape (n_samples, k)
        Row numbers.
    labels : array of shape (n_samples,)
        Numbered from 0.
    batch : array of shape (n_samples,), optional
        Only neighbours of the sample's own batch then count.

    Returns
    -------
    float

    Examples
    --------
    >>> neighbour_agreement(np.array([[1], [0], [3], [2]]), np.array([0, 0, 1, 1]))
    1.0
    """
    same_label = labels[neighbours] == labels[:, None]
    if batch is None:
        sizes = np.bincount(labels)
        by_chance = (sizes * (sizes - 1.0)).sum() / (len(labels) * (len(labels) - 1))
        return _ratio(float(same_label.mean()) - by_chance, 1 - by_chance)
    same_batch = batch[neighbours] == batch[:, None]
    all_pairs = _margins(np.zeros_like(batch), batch).pairs_per_batch
    chances = _margins(labels, batch).pairs_per_batch / np.maximum(all_pairs, 1)
    expected = float(same_batch.sum(axis=1) @ chances[batch])
    return _ratio(np.count_nonzero(same_label & same_batch) - expected, np.count_nonzero(same_batch) - expected)


@kernel
def _joint_entropy(members: Array, starts: Array, other: Array) -> float:
    """The entropy of two partitions' contingency table, in a time that does not grow with the table.

    `members` lists the samples cluster by cluster. Each cluster counts its labels in `other`, then clears them.
    """
    counts = np.zeros(len(other), np.int32)
    total = 0.0
    for cluster in range(len(starts) - 1):
        for position in range(starts[cluster], starts[cluster + 1]):
            counts[other[members[position]]] += 1
        for position in range(starts[cluster], starts[cluster + 1]):
            label = other[members[position]]
            if counts[label]:
                total -= counts[label] / len(other) * np.log(counts[label] / len(other))
                counts[label] = 0
    return total


def pairwise_nmi(partitions: Sequence[Array], workers: Workers) -> Array:
    """The normalised mutual information of every pair of partitions, as `external.nmi` defines it.

    Parameters
    ----------
    partitions : arrays of shape (n_samples,)
        Each numbers its clusters 0, 1, 2, ... without gaps, and has at least two.
    workers : Workers

    Returns
    -------
    array of shape (n_partitions, n_partitions)
        Equal partitions get exactly 1, and equal rows.

    Examples
    --------
    >>> with Workers(1) as workers:
    ...     pairwise_nmi([np.array([0, 0, 1, 1]), np.array([0, 0, 1, 2])], workers).round(3)
    array([[1. , 0.8],
           [0.8, 1. ]])
    """
    numbers: dict[bytes, int] = {}
    positions = [numbers.setdefault(labels.astype(np.uint32).tobytes(), len(numbers)) for labels in partitions]
    distinct = [np.frombuffer(labels, np.uint32) for labels in numbers]
    joint = np.zeros((len(distinct), len(distinct)))

    def fill_lower_row(first: int) -> None:
        members = np.argsort(distinct[first]).astype(np.uint32)
        starts = np.cumsum([0, *np.bincount(distinct[first])])
        joint[first, : first + 1] = [_joint_entropy(members, starts, other) for other in distinct[: first + 1]]

    workers.map(fill_lower_row, range(len(distinct)))
    joint += np.tril(joint, -1).T
    entropies = joint.diagonal()
    nmi = np.clip(2 * (1 - joint / np.add.outer(entropies, entropies)), 0, 1)
    return np.asarray(nmi[np.ix_(positions, positions)])


def first_equal_partitions(nmi: Array) -> Array:
    """For each partition, the position of the first one that equals it. `nmi` comes from `pairwise_nmi`."""
    return np.asarray((nmi == 1).argmax(axis=1))
