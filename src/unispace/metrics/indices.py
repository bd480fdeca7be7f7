"""The table of internal indices, which score a partition by its points alone.

It loads without numpy or numba, for `--help`. To add an index, write a function of points and labels and add one
line to the table with `index_of`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unispace.base.arrays import Array
    from unispace.metrics.internal import ClusterStatistics

Scores = dict[str, "Array"]
"""Index name: one value per partition."""
NO_INDEX = ""
"""Stands for the index of an approach that uses none."""


@dataclass(frozen=True)
class Index:
    """An internal index, and the words for it."""

    name: str
    """Its key in options, tables and files."""
    title: str
    phrase: str
    """Completes "scored by its ...", in the Methods paragraph."""
    compute: Callable[[ClusterStatistics], Iterable[float]]
    """One value per partition. All are scored in one call, so that they can share the distances."""
    higher_is_better: bool = True


def index_of(function: Callable[[Array, Array], float], name: str, *, higher_is_better: bool = True) -> Index:
    """Make an index of a plain function.

    Parameters
    ----------
    function : callable
        Takes points of shape (n_samples, width) and labels of shape (n_samples,), and returns a number. It gets
        copies, one partition after another, so it need not be safe for threads.
    name : str
    higher_is_better : bool

    Returns
    -------
    Index

    Examples
    --------
    >>> index_of(lambda points, labels: labels.max() + 1, "cluster_count", higher_is_better=False).title
    'cluster_count'
    """
    return Index(name, name, f"index {name!r}", partial(_one_by_one, function), higher_is_better)


def _one_by_one(function: Callable[[Array, Array], float], statistics: ClusterStatistics) -> list[float]:
    return [function(statistics.points.copy(), labels.copy()) for labels in statistics.partitions]


def _silhouette(statistics: ClusterStatistics) -> list[float]:
    return [values.mean() for values in statistics.silhouettes]


def _silhouette_macro(statistics: ClusterStatistics) -> list[float]:
    from unispace.metrics.internal import mean_over_clusters

    return list(map(mean_over_clusters, statistics.silhouettes, statistics.partitions))


def _calinski_harabasz(statistics: ClusterStatistics) -> list[float]:
    return [dispersion.calinski_harabasz for dispersion in statistics.dispersions]


def _davies_bouldin(statistics: ClusterStatistics) -> list[float]:
    return [dispersion.davies_bouldin for dispersion in statistics.dispersions]


_BUILT_IN = (
    Index("silhouette", "Silhouette", "mean silhouette", _silhouette),
    Index("calinski_harabasz", "Calinski-Harabasz", "Calinski-Harabasz index", _calinski_harabasz),
    Index("davies_bouldin", "Davies-Bouldin", "Davies-Bouldin index", _davies_bouldin, higher_is_better=False),
    Index(
        "silhouette_macro",
        "Silhouette by cluster",
        "silhouette, averaged within and then over clusters",
        _silhouette_macro,
    ),
)
INDICES = {index.name: index for index in _BUILT_IN}
PAPER_INDICES = ("calinski_harabasz", "davies_bouldin", "silhouette")


def as_index(index: str | Index) -> Index:
    """The index itself, or the one of that name in the table."""
    return index if isinstance(index, Index) else INDICES[index]


def higher_is_better(index: str | Index | None) -> bool:
    """True too for an approach that uses no index."""
    return not index or as_index(index).higher_is_better


def oriented(scores: Array, index: str | Index) -> Array:
    """The scores, negated if need be so that larger is better."""
    return scores if higher_is_better(index) else -scores
