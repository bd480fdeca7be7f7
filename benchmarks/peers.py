"""Ways to choose a run without unispace. Each gives one score per run, and higher is better."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np

from unispace.base.arrays import Array
from unispace.metrics.agreement import nmi
from unispace.runs.run import Run

MIDDLE = "middle of the grid"


def _median_k(runs: Sequence[Run]) -> int:
    return int(np.quantile([run.n_clusters for run in runs], 0.5, method="nearest"))


def middle_of_the_grid(runs: Sequence[Run]) -> Array:
    """The nearer to the median number of clusters, the better. It looks at no data."""
    return -np.abs(np.log([run.n_clusters for run in runs]) - np.log(_median_k(runs)))


def dbcv(runs: Sequence[Run]) -> Array:
    """Density-based clustering validation (Moulavi et al., 2014) in each run's own embedding, by hdbscan."""
    from hdbscan.validity import validity_index

    scores = []
    for run in runs:
        # It needs three samples to a cluster, and takes the clusters' numbers as positions.
        _, clusters, sizes = np.unique(run.labels, return_inverse=True, return_counts=True)
        is_clustered = (sizes[clusters] >= 3) & (run.labels >= 0)
        labels = np.full(len(clusters), -1)
        labels[is_clustered] = np.unique(clusters[is_clustered], return_inverse=True)[1]
        with warnings.catch_warnings(action="ignore"):
            scores.append(validity_index(run.embedding.astype(float), labels) if labels.max() > 0 else -1)
    return np.nan_to_num(scores, nan=-1)  # the index's worst value


def hbgf_consensus(runs: Sequence[Run]) -> Array:
    """The bipartite-graph consensus of Fern and Brodley (2004) at the runs' median K, by ccHBGF."""
    from ccHBGF import find_consensus

    partitions = np.column_stack([run.labels for run in runs])
    return find_consensus(partitions, n_clusters=_median_k(runs), random_state=0)


def hbgf(runs: Sequence[Run]) -> Array:
    """Each run's NMI to that consensus."""
    consensus = hbgf_consensus(runs)
    return np.array([nmi(consensus, run.labels) for run in runs])


PEERS: dict[str, Callable[[Sequence[Run]], Array]] = {"DBCV": dbcv, "HBGF": hbgf, MIDDLE: middle_of_the_grid}
