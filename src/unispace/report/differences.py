"""How two partitions of the same samples differ: which clusters are split or merged, and which samples move."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import NOISE, Array


class Split(NamedTuple):
    cluster: int
    """Of the first partition."""
    sizes: list[int]
    """How many of its samples each piece takes, largest first."""


class Move(NamedTuple):
    """Samples that leave one of the first partition's clusters for the counterpart of another."""

    source: int
    target: int
    size: int


class Differences(NamedTuple):
    """What the second partition does to the first. Clusters are always those of the first."""

    splits: list[Split]
    """Largest first."""
    merges: list[list[int]]
    """Each a list of clusters that become one. Largest first."""
    n_moved: int
    """Samples that change cluster in a way that no split or merge explains."""
    largest_move: Move | None
    """None if no moved sample ends in a cluster that has a counterpart in the first partition."""
    n_to_noise: int
    n_from_noise: int

    @property
    def are_none(self) -> bool:
        return not (self.splits or self.merges or self.n_moved or self.n_to_noise or self.n_from_noise)


def overlaps(first: Array, second: Array) -> pd.DataFrame:
    """The filled cells of two partitions' contingency table, largest first.

    Parameters
    ----------
    first, second : arrays of shape (n_samples,)
        Cluster numbers from 0, and NOISE.

    Returns
    -------
    DataFrame
        `first` and `second` name a pair of clusters, `size` counts the samples in both, and `of_first` and
        `of_second` give that count as a share of each cluster.
    """
    width = int(second.max(initial=0)) - NOISE + 1
    cells, sizes = np.unique((first.astype(np.int64) - NOISE) * width + second - NOISE, return_counts=True)
    largest_first = np.argsort(-sizes, kind="stable")
    sizes = sizes[largest_first]
    rows, columns = np.divmod(cells[largest_first], width)
    return pd.DataFrame(
        {
            "first": rows + NOISE,
            "second": columns + NOISE,
            "size": sizes,
            "of_first": sizes / np.bincount(rows, sizes)[rows],
            "of_second": sizes / np.bincount(columns, sizes)[columns],
        }
    )


def differences(first: Array, second: Array) -> Differences:
    """Describe the second partition as changes to the first.

    A cluster lies in the other partition's cluster that holds more than half of its samples. A cluster in which
    several lie is split, and several that lie in one are merged. Samples in any other overlap have moved.

    Parameters
    ----------
    first, second : arrays of shape (n_samples,)
        Cluster numbers from 0, and NOISE.

    Examples
    --------
    >>> differences(np.array([0, 0, 0, 1, 2]), np.array([0, 0, 1, 2, 2]))[:2]
    ([Split(cluster=0, sizes=[2, 1])], [[1, 2]])
    """
    is_noise_first = first == NOISE
    is_noise_second = second == NOISE
    clustered = ~is_noise_first & ~is_noise_second
    pieces: dict[int, list[int]] = defaultdict(list)
    members: dict[int, list[int]] = defaultdict(list)
    counterparts: dict[int, int] = {}
    moved = []
    cells = overlaps(first[clustered], second[clustered])
    for own, other, size, of_own, of_other in cells.itertuples(index=False, name=None):
        if of_other > 0.5:
            pieces[own].append(size)
        if of_own > 0.5:
            members[other].append(own)
        if max(of_own, of_other) > 0.5:
            counterparts.setdefault(other, own)
        else:
            moved.append((own, other, size))
    moves = (Move(own, counterparts[other], size) for own, other, size in moved if other in counterparts)
    return Differences(
        splits=[Split(cluster, sizes) for cluster, sizes in pieces.items() if len(sizes) > 1],
        merges=[clusters for clusters in members.values() if len(clusters) > 1],
        n_moved=sum(size for _, _, size in moved),
        largest_move=next(moves, None),
        n_to_noise=int(np.count_nonzero(is_noise_second & ~is_noise_first)),
        n_from_noise=int(np.count_nonzero(is_noise_first & ~is_noise_second)),
    )
