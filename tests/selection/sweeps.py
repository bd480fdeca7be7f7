"""Sweeps of k-means on noisy views of blobs, whose right answers are known."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits


def blobs(n_clusters=6, n=300, spread=1.0, seed=0):
    """Equally far apart, in 12 dimensions."""
    truth = np.arange(n) % n_clusters
    return 8 * np.eye(12)[truth] + spread * np.random.default_rng(seed).normal(size=(n, 12)), truth


def clustered(points, k, seed=0):
    return points, KMeans(k, n_init=3, random_state=seed).fit_predict(points)


def k_sweep(data, grid, prefix="", seed=0):
    """Each run sees the data with noise of its own."""
    random = np.random.default_rng(seed)
    return {f"{prefix}c{k}": clustered(data + 0.5 * random.normal(size=data.shape), k) for k in grid}


def by_run(ranking):
    return ranking.table.set_index("run")


def digit_runs(n=600):
    """Real images, seen through whole-number projections, so that every machine finds the same distances."""
    pixels, digits = (part[:n] for part in load_digits(return_X_y=True))
    random = np.random.RandomState(0)
    runs = {}
    for width, k in ((3, 10), (5, 6), (8, 14), (12, 10), (16, 20), (24, 8), (32, 10)):
        points = (pixels // 2) @ random.randint(-1, 2, size=(64, width))
        labels = np.arange(n) % k
        for _ in range(8):
            centres = np.array([points[labels == cluster].mean(axis=0).round() for cluster in np.unique(labels)])
            labels = np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)
        runs[f"width{width:02}"] = points, labels
    return runs, pixels, digits
