"""One timed piece of work per process, so that its peak memory is its own.

python -m benchmarks.contenders NAME THREADS prints the measurement as JSON.
"""

import json
import resource
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from benchmarks.commands import Size, first_call, gigabytes, interrupted, whole_command
from benchmarks.inputs import RARE_CLASS, RARE_SHARE, SyntheticSweep, make_sweep
from unispace import rank
from unispace.base.arrays import Array
from unispace.base.workers import Workers
from unispace.embedding import space, tsne
from unispace.embedding.objective import FFT_GRID, AllPairsObjective, BarnesHutObjective
from unispace.embedding.settings import SpaceSettings
from unispace.metrics.internal import internal_indices

Measurement = dict[str, Any]

SMALL, LARGE = (2_000, 10, 160), (10_000, 42, 160)
_TENTH, _MILLION = (100_000, 20, 32), (1_000_000, 20, 32)
_SAMPLED_PAIRS = 20
_REPEATS = 5


def timed(work: Callable[[], Measurement]) -> Measurement:
    started = time.perf_counter()
    result = work()
    return result | {"seconds": time.perf_counter() - started - result.get("uncharged_seconds", 0)}


def _as_runs(sweep: SyntheticSweep) -> dict[str, Any]:
    return {f"run{position}": run for position, run in enumerate(zip(sweep.embeddings, sweep.partitions, strict=True))}


def _load_kernels() -> None:
    rank(_as_runs(make_sweep(300, 3, 8)), approach="unified")


def _peak_gb() -> float:
    return gigabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def unified(sweep: SyntheticSweep, threads: int) -> Measurement:
    stages: dict[str, float] = {}
    last = time.perf_counter()

    def clock(stage: str, done: int, total: int) -> None:
        nonlocal last
        now = time.perf_counter()
        stages[stage] = stages.get(stage, 0) + now - last
        last = now

    def work() -> Measurement:
        ranking = rank(_as_runs(sweep), approach="unified", n_jobs=threads, progress=clock)
        scores = {index: group["score"].tolist() for index, group in ranking.scores.groupby("index")}
        weights = ranking.table.set_index("run")["weight"][list(_as_runs(sweep))].tolist()
        details = {"kl": ranking.settings["kl_divergence"], "kept": ranking.settings["fused_share_kept"]}
        return scores | details | {"weights": weights, "stages": stages, "points": ranking.embedding}

    return timed(work) | {"peak_gb": _peak_gb()}


def median_unified(size: Size, repeats: int, threads: int) -> Measurement:
    sweep = make_sweep(*size)
    _load_kernels()
    results = sorted((unified(sweep, threads) for _ in range(repeats)), key=lambda result: result["seconds"])
    return results[repeats // 2] | {"points": None}


def median_command(command: Callable[..., Measurement], size: Size, threads: int, **options: Any) -> Measurement:
    """The middle one of three calls."""
    return sorted((command(size, threads, **options) for _ in range(3)), key=lambda result: result["seconds"])[1]


def _step_seconds(points: Array, threads: int) -> dict[str, float]:
    """The repulsion of a finished t-SNE, by our tree and by both of openTSNE's methods."""
    from openTSNE.tsne import kl_divergence_bh, kl_divergence_fft

    no_attraction = sparse.csr_matrix(sparse.eye(len(points)))
    options = {"dof": 1, "bh_params": {"theta": 0.5}, "fft_params": FFT_GRID, "n_jobs": threads}
    with Workers(threads) as workers:
        steps = {
            "unispace": partial(BarnesHutObjective(no_attraction, workers).gradient, points),
            "openTSNE fft": partial(kl_divergence_fft, points, no_attraction, **options),
            "openTSNE bh": partial(kl_divergence_bh, points, no_attraction, **options),
        }
        return {name: min(timeit.repeat(step, number=1, repeat=_REPEATS)) for name, step in steps.items()}


def at_scale(n: int, threads: int, prune: bool = True) -> Measurement:
    if not prune:
        space.PRUNE_ABOVE = n
    sweep = make_sweep(n, 20, 32, RARE_SHARE)
    _load_kernels()
    result = unified(sweep, threads)
    points = result.pop("points")
    rare = points[sweep.truth == RARE_CLASS]
    nearest = cdist(rare, points).argsort(axis=1)[:, : len(rare)]
    purity = float(np.mean(sweep.truth[nearest] == RARE_CLASS))
    return result | {"rare_purity": purity, "step_seconds": _step_seconds(points, threads)}


def baseline(name: str, size: Size, threads: int) -> Measurement:
    from benchmarks import speed_baselines as baselines

    sweep = make_sweep(*size)
    return timed(lambda: baselines.dense(sweep) if name == "dense" else baselines.off_the_shelf(sweep, threads))


def all_spaces(threads: int) -> Measurement:
    sweep = make_sweep(*LARGE)
    _load_kernels()
    with Workers(threads) as workers:

        def silhouettes(embedding: Array) -> list[float]:
            return internal_indices(embedding, sweep.partitions, ["silhouette"], workers)["silhouette"].tolist()

        return timed(lambda: {"matrix": [silhouettes(embedding) for embedding in sweep.embeddings]})


def all_spaces_loop(threads: int) -> Measurement:
    from sklearn.metrics import silhouette_score

    sweep = make_sweep(*LARGE)
    n_runs = len(sweep.embeddings)
    pairs = np.random.default_rng(0).integers(n_runs, size=(_SAMPLED_PAIRS, 2)).tolist()
    result = timed(lambda: {"values": [silhouette_score(sweep.embeddings[a], sweep.partitions[b]) for a, b in pairs]})
    return result | {"pairs": pairs, "seconds": result["seconds"] * n_runs**2 / len(pairs)}


def wide_tsne(threads: int) -> Measurement:
    """With scikit-learn's gradient, so that its objective can check our finished points.

    Its steps all do the same work, so it is charged 1,000 times its fastest step at the start or at the end.
    """
    from scipy.spatial.distance import squareform
    from sklearn.manifold._t_sne import _kl_divergence

    sweep = make_sweep(*SMALL)
    n = len(sweep.truth)
    settings = SpaceSettings(dimension=128, gradient="sklearn")
    with Workers(threads) as workers:
        space.unified_space(make_sweep(100, 3, 8).embeddings, settings, workers)
        affinities = space.unified_space(sweep.embeddings, SpaceSettings(), workers).affinities
        ours = timed(lambda: {"tsne": tsne.run_tsne(affinities, settings, workers)}) | {"peak_gb": _peak_gb()}
        points, divergence, _ = ours.pop("tsne")
        gradient = AllPairsObjective(affinities, settings, workers).gradient(points / 2)
    given = squareform(affinities.toarray().astype(float))
    objective = partial(_kl_divergence, P=given, degrees_of_freedom=127, n_samples=n, n_components=128)
    steps = [partial(objective, scale * points.ravel(), compute_error=False) for scale in (1e-4, 1)]
    seconds = 1000 * min(min(timeit.repeat(step, number=1, repeat=_REPEATS)) for step in steps)
    expected = objective(points.ravel() / 2)[1]  # away from the optimum, where the gradient is not mere rounding
    error = np.linalg.norm(gradient.ravel() - expected) / np.linalg.norm(expected)
    other = {"seconds": seconds, "peak_gb": _peak_gb(), "kl": objective(points.ravel())[0]}
    return ours | {"kl": divergence, "gradient_error": error, "sklearn": other}


def machine(threads: int) -> Measurement:
    """The rate of a large float32 matrix product: the ceiling for the distance stages."""
    square = np.ones((3000, 3000), dtype=np.float32)
    seconds = min(timed(lambda: {"product": square @ square})["seconds"] for _ in range(3))
    return {"gflops": 2 * len(square) ** 3 / seconds / 1e9}


CONTENDERS: dict[str, Callable[[int], Measurement]] = {
    "machine": machine,
    "small": partial(median_unified, SMALL, _REPEATS),
    "small_dense": partial(baseline, "dense", SMALL),
    "large": partial(median_unified, LARGE, 1),
    "large_off_the_shelf": partial(baseline, "off_the_shelf", LARGE),
    "all_spaces": all_spaces,
    "all_spaces_loop": all_spaces_loop,
    "wide": wide_tsne,
    "command_small": partial(median_command, whole_command, SMALL),
    "command_large": partial(median_command, whole_command, LARGE),
    "command_100000": partial(median_command, whole_command, _TENTH),
    "command_million": partial(whole_command, _MILLION),
    "unified_million": partial(whole_command, _MILLION, flags=["--approach", "unified"]),
    "first_call": partial(median_command, first_call, SMALL),
    "interrupted": partial(interrupted, _TENTH),
    **{f"scale_{n}": partial(at_scale, n) for n in (10_000, 25_000, 100_000)},
    "scale_25000_unpruned": partial(at_scale, 25_000, prune=False),
}


def main() -> None:
    name, threads = sys.argv[1], int(sys.argv[2])
    with threadpool_limits(threads):
        measurement = CONTENDERS[name](threads)
    print(json.dumps({"peak_gb": _peak_gb()} | measurement, default=float))


if __name__ == "__main__":
    main()
