"""k-means, with the best of several restarts chosen by inertia."""

import warnings

import numpy as np

from unispace.base.arrays import Array


def kmeans(points: Array, n_clusters: int, restarts: int, seed: int) -> Array:
    from sklearn.cluster import KMeans  # slow to import, and not every run needs it
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # collapsed points show in the run's status
        return np.asarray(KMeans(n_clusters, n_init=restarts, random_state=seed).fit_predict(points), dtype=np.int64)
