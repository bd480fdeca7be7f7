"""The t-SNE layout of the fused affinities, on scikit-learn's schedule."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from unispace.base.arrays import Array
from unispace.base.workers import Workers
from unispace.space.objective import Objective
from unispace.space.settings import SpaceSettings

# Above this many samples, openTSNE's interpolation is faster than all pairs (docs/performance.md).
INTERPOLATE_ABOVE = 30_000


class _Phase(NamedTuple):
    steps: int
    exaggeration: float
    momentum: float


_SCHEDULE = (_Phase(250, 12.0, 0.5), _Phase(750, 1.0, 0.8))
_TOTAL_STEPS = sum(phase.steps for phase in _SCHEDULE)
_CHECK_EVERY = 50
_VANISHED_GRADIENT = 1e-7
_SMALLEST_GAIN = 0.01
_STAGE = "Layout"


class Layout(NamedTuple):
    points: Array
    kl_divergence: float
    engine: str


def uses_interpolation(n_samples: int, settings: SpaceSettings) -> bool:
    supported = settings.method == "auto" and settings.dimension <= 2 and settings.freedom == 1
    return supported and n_samples > INTERPOLATE_ABOVE


def lay_out(affinities: Array | sparse.csr_array, settings: SpaceSettings, workers: Workers) -> Layout:
    n = affinities.shape[0]
    start = 1e-4 * np.random.RandomState(settings.seed).standard_normal((n, settings.dimension))
    learning_rate = max(n / 48, 50.0)
    if uses_interpolation(n, settings):
        return _interpolated(affinities, start, learning_rate, workers)
    return _all_pairs(Objective(affinities, settings, workers), start, learning_rate, workers)


def _all_pairs(objective: Objective, points: Array, learning_rate: float, workers: Workers) -> Layout:
    done = 0
    for phase in _SCHEDULE:
        update, gains = np.zeros_like(points), np.ones_like(points)
        for step in range(1, phase.steps + 1):
            gradient = objective.gradient(points, phase.exaggeration)
            gains = np.maximum(gains * 0.8 + (update * gradient < 0) * (gains * 0.2 + 0.2), _SMALLEST_GAIN)
            update = phase.momentum * update - learning_rate * gains * gradient
            points += update
            # A graph without clusters contracts under exaggeration. Centred, and stopped in time,
            # its points stay distinct in float32.
            if phase.exaggeration > 1:
                points -= np.einsum("ij->j", points) / len(points)
            if step % _CHECK_EVERY == 0:
                workers.progress(_STAGE, done + step, _TOTAL_STEPS)
                if phase.exaggeration > 1 and np.linalg.norm(gains * gradient) < _VANISHED_GRADIENT:
                    break
        done += phase.steps
    return Layout(points, objective.divergence(points), "all pairs")


def _interpolated(affinities: sparse.csr_array, start: Array, learning_rate: float, workers: Workers) -> Layout:
    from openTSNE import TSNEEmbedding
    from openTSNE.affinity import PrecomputedAffinities

    done = 0

    def report(*_: object) -> bool:
        nonlocal done
        done += _CHECK_EVERY
        workers.progress(_STAGE, done, _TOTAL_STEPS)
        return False

    # A copy, because openTSNE exaggerates it in place.
    given = PrecomputedAffinities(sparse.csr_matrix(affinities, dtype=np.float64, copy=True), normalize=False)
    embedding = TSNEEmbedding(start, given, negative_gradient_method="fft", n_jobs=workers.threads)
    for phase in _SCHEDULE:
        embedding.optimize(
            phase.steps,
            inplace=True,
            exaggeration=phase.exaggeration,
            momentum=phase.momentum,
            learning_rate=4 * learning_rate,  # its gradient lacks scikit-learn's factor 4
            max_step_norm=None,
            callbacks=[report],
            callbacks_every_iters=_CHECK_EVERY,
        )
    return Layout(np.array(embedding), float(embedding.kl_divergence), "openTSNE")
