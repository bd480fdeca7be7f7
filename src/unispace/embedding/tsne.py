"""t-SNE of the fused affinities, on scikit-learn's schedule."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from unispace.base.arrays import Array
from unispace.base.compiled import kernel
from unispace.base.limits import INTERPOLATE_ABOVE, THIN_ABOVE
from unispace.base.workers import Workers, blocks
from unispace.embedding.objective import AllPairsObjective, BarnesHutObjective, InterpolatedObjective
from unispace.embedding.settings import SpaceSettings


class _Phase(NamedTuple):
    steps: int
    exaggeration: float
    momentum: float


Schedule = tuple[_Phase, ...]
_SCHEDULE = (_Phase(250, 12.0, 0.5), _Phase(750, 1.0, 0.8))
QUICK_SCHEDULE = (_Phase(100, 12.0, 0.5), _Phase(200, 1.0, 0.8))
"""Enough for a picture."""
_TOTAL_STEPS = sum(phase.steps for phase in _SCHEDULE)
# In a large graph most of the time goes to weak links. Only the last steps follow them all.
_THINNED_LINKS = 100
STEPS_WITH_ALL_LINKS = 50
_CHECK_EVERY = 50
_VANISHED_GRADIENT = 1e-7
_SMALLEST_GAIN = 0.01
_STAGE = "t-SNE"
_ROWS_AT_ONCE = 1024

# The engines, which differ in how they compute the repulsion.
ALL_PAIRS = "all pairs"
BARNES_HUT = "Barnes-Hut"
OPEN_TSNE = "openTSNE"


class TsneResult(NamedTuple):
    """Points of shape (n_samples, dimension), their loss, and the engine that repelled them."""

    points: Array
    kl_divergence: float
    engine: str


def engine_for(n_samples: int, settings: SpaceSettings) -> str:
    """The fastest engine that these settings allow."""
    if settings.method == "exact" or settings.dimension > 2 or settings.freedom != 1:
        return ALL_PAIRS
    if n_samples > INTERPOLATE_ABOVE[settings.dimension]:
        return OPEN_TSNE
    return BARNES_HUT if settings.dimension == 2 else ALL_PAIRS


def is_thinned(affinities: Array | sparse.csr_array, settings: SpaceSettings) -> bool:
    """Whether most steps follow only a sample of the weak links."""
    n = affinities.shape[0]
    is_in_plane = settings.dimension == 2 and engine_for(n, settings) != ALL_PAIRS
    return bool(is_in_plane and n > THIN_ABOVE and affinities.size > _THINNED_LINKS * n)


def _learning_rate(n_samples: int) -> float:
    return max(n_samples / 48, 50.0)


def run_tsne(
    affinities: Array | sparse.csr_array, settings: SpaceSettings, workers: Workers, schedule: Schedule = _SCHEDULE
) -> TsneResult:
    """Find points whose Student similarities match the affinities (the paper's Eq. 7).

    Parameters
    ----------
    affinities : sparse or dense array of shape (n_samples, n_samples)
        Symmetric, and summing to 1. It may be dense only with the method "exact".
    settings : SpaceSettings
        All but the perplexity and the metric are used.
    workers : Workers
    schedule : the phases of the descent, in two or more dimensions

    Returns
    -------
    TsneResult
    """
    n = affinities.shape[0]
    start = 1e-4 * np.random.RandomState(settings.seed).standard_normal((n, settings.dimension))
    engine = engine_for(n, settings)
    objective: AllPairsObjective | BarnesHutObjective
    if engine == ALL_PAIRS:
        objective = AllPairsObjective(affinities, settings, workers)
    elif engine == BARNES_HUT:
        objective = BarnesHutObjective(affinities, workers)
    elif settings.dimension == 2:
        objective = InterpolatedObjective(affinities, workers)
    else:
        return TsneResult(*_on_a_line(affinities, start, workers), engine)
    early = objective
    if isinstance(objective, BarnesHutObjective) and is_thinned(affinities, settings):
        early = type(objective)(thinned(affinities, _THINNED_LINKS, settings.seed), workers)

    def gradient_at(points: Array, exaggeration: float, steps_left: int) -> Array:
        return (early if steps_left >= STEPS_WITH_ALL_LINKS else objective).gradient(points, exaggeration)

    points = _descend(gradient_at, start, _stiffness(affinities, settings), schedule, workers)
    return TsneResult(points, objective.divergence(points), engine)


def _stiffness(affinities: Array | sparse.csr_array, settings: SpaceSettings) -> Array:
    """How hard each point's neighbours can pull on it, where that must limit its steps.

    With the true gradient and many degrees of freedom, attraction is nearly a spring. Gains would grow until
    the points swing apart. The other kernels let go of distant pairs, and need no limit.
    """
    if settings.freedom <= 1 or settings.gradient != "true":
        return np.zeros(affinities.shape[0])
    return np.asarray(2 * (settings.freedom + 1) / settings.freedom * affinities.sum(axis=1), dtype=np.float64)


@kernel
def _step(points: Array, update: Array, gains: Array, largest_gains: Array, gradient: Array, momentum: float) -> None:
    """One step with momentum and a gain per coordinate.

    It also centres the points, which keeps them distinct in float32 when a graph without clusters contracts.
    """
    n, dimension = points.shape
    centre = np.zeros(dimension)
    for i in range(n):
        for axis in range(dimension):
            gain = gains[i, axis]
            slope = gradient[i, axis]
            last = update[i, axis]
            # Without a branch: the gain grows by 0.2 while the direction holds, and shrinks by a fifth otherwise.
            gain = max(gain * 0.8 + (last * slope < 0) * (gain * 0.2 + 0.2), _SMALLEST_GAIN)
            gain = min(gain, largest_gains[i])
            gains[i, axis] = gain
            update[i, axis] = momentum * last - gain * slope
            centre[axis] += (points[i, axis] + update[i, axis]) * (1 / n)
    for i in range(n):
        for axis in range(dimension):
            points[i, axis] += update[i, axis] - centre[axis]


def _descend(
    gradient_at: Callable[[Array, float, int], Array],
    points: Array,
    stiffness: Array,
    schedule: Schedule,
    workers: Workers,
) -> Array:
    """Move `points` in place through both phases of the schedule, and return them."""
    learning_rate = _learning_rate(len(points))
    total = sum(phase.steps for phase in schedule)
    done = 0
    workers.progress(_STAGE, done, total)
    for phase in schedule:
        update = np.zeros_like(points)
        gains = np.ones_like(points)
        with np.errstate(divide="ignore"):
            largest_gains = 1 / (learning_rate * phase.exaggeration * stiffness)
        for step in range(1, phase.steps + 1):
            gradient = gradient_at(points, phase.exaggeration, total - done - step)
            if stiffness[0] and np.vdot(update, gradient) > 0:  # uphill: a swing has begun despite the limit
                update.fill(0)
                gains /= 2
            _step(points, update, gains, largest_gains, learning_rate * gradient, phase.momentum)
            if step % _CHECK_EVERY == 0:
                workers.progress(_STAGE, done + step, total)
                if phase.exaggeration > 1 and np.linalg.norm(gains * gradient) < _VANISHED_GRADIENT:
                    break
        done += phase.steps
    return points


def _on_a_line(affinities: sparse.csr_array, start: Array, workers: Workers) -> tuple[Array, float]:
    """One dimension and many samples, all by openTSNE. Returns the points and their divergence."""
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
            learning_rate=4 * _learning_rate(len(start)),  # its gradient lacks scikit-learn's factor 4
            max_step_norm=None,
            callbacks=[report],
            callbacks_every_iters=_CHECK_EVERY,
        )
    return np.array(embedding), float(embedding.kl_divergence)


def thinned(affinities: sparse.csr_array, links_per_row: int, seed: int) -> sparse.csr_array:
    """Keep the strong links, and a random share of the weak ones.

    With t the weight of a link if a row had `links_per_row` equal ones, a link of weight p < t stays with
    probability p / t, and then weighs t. So each link keeps its weight on average.

    Parameters
    ----------
    affinities : sparse array of shape (n_samples, n_samples)
        Symmetric, and summing to 1.
    links_per_row : int
        On average, a row keeps at most this many.
    seed : int

    Returns
    -------
    sparse array of the same shape
        Symmetric too.
    """
    n = affinities.shape[0]
    threshold = affinities.dtype.type(1 / (n * links_per_row))
    tokens = np.random.default_rng(seed).integers(2**32, size=n, dtype=np.uint32) | 1
    parts = []
    for rows in blocks(n, _ROWS_AT_ONCE):
        part = affinities[rows]
        # The product of two tokens wraps around, which gives a link and its mirror image the same random number.
        draws = np.repeat(tokens[rows], np.diff(part.indptr)) * tokens[part.indices]
        stays = part.data * (2.0**32 / threshold) > draws
        part.data = np.maximum(part.data, threshold) * stays
        part.eliminate_zeros()
        parts.append(part.copy())  # frees the places of the dropped links
    return sparse.vstack(parts, format="csr")
