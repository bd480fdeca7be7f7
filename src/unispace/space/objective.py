"""Eq. 7: the layout's Kullback-Leibler divergence and its gradient, over all pairs."""

import math
from functools import partial

import numpy as np
from scipy import sparse

from unispace.base.arrays import Array
from unispace.base.workers import Workers
from unispace.space import forces
from unispace.space.settings import SpaceSettings


def lane_count(n_samples: int) -> int:
    """The most threads that a layout uses. Each lane costs a pass over the points to add up."""
    return 4 if n_samples < 4000 else 16


class Objective:
    def __init__(self, affinities: Array | sparse.csr_array, settings: SpaceSettings, workers: Workers) -> None:
        self._real = np.float64 if settings.method == "exact" else np.float32
        self._freedom = settings.freedom
        self._true_gradient = settings.gradient == "true"
        self._planar = self._real is np.float32 and settings.dimension == 2 and settings.freedom == 1
        self._workers = workers
        upper = sparse.triu(affinities, k=1, format="csr")
        self._graph = (
            upper.indptr.astype(np.int64),
            upper.indices.astype(np.uint32),
            upper.data.astype(self._real),
        )
        n = affinities.shape[0]
        self._pulls = np.empty((lane_count(n), n, settings.dimension), dtype=self._real)
        self._pushes = np.empty_like(self._pulls)
        self._totals = np.empty(lane_count(n))

    def gradient(self, points: Array, exaggeration: float = 1.0) -> Array:
        normaliser = self._update_forces(points)
        scale = 2 * (self._freedom + 1) / self._freedom
        pull, push = self._pulls.sum(axis=0), self._pushes.sum(axis=0)
        return np.asarray(pull * (scale * exaggeration) - push * (scale / normaliser), dtype=np.float64)

    def divergence(self, points: Array) -> float:
        normaliser = self._update_forces(points)
        log_ratios = forces.log_ratio_sum(points.astype(self._real), *self._graph, self._freedom)
        return 2 * log_ratios + math.log(normaliser)

    def _update_forces(self, points: Array) -> float:
        """Fill the lanes, and return the sum of the kernel over all ordered pairs."""
        points = points.astype(self._real)
        if self._planar:
            work = partial(forces.planar_forces, points, *self._graph, self._pulls, self._pushes, self._totals)
            self._workers.share(work, len(self._totals))
        else:
            norms = np.einsum("ij,ij->i", points, points)[:, None] / self._freedom
            ones = np.ones_like(norms)
            left = np.hstack([points, ones, norms])
            right = np.hstack([points * (-2 / self._freedom), 1 + norms, ones])
            shape = self._freedom, self._true_gradient

            def both(first: int, step: int) -> None:
                forces.general_repulsion(left, right, *shape, self._pushes, self._totals, first, step)
                forces.general_attraction(points, *self._graph, *shape, self._pulls, first, step)

            self._workers.share(both, len(self._totals))
        return 2 * float(self._totals.sum())
