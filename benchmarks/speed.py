"""unispace beside its baselines, on the same input and threads. Run it on an idle machine.

Measurements are kept in results/bench/, so an interrupted benchmark can go on with --resume.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from unispace.io.files import write_text
from unispace.metrics.correlation import spearman

Measurement = dict[str, Any]
Measure = Callable[[str], Measurement]
_FOLDER = Path("results/bench")


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def _cost(measured: Measurement) -> str:
    return f"{measured['seconds']:.1f} s, {measured['peak_gb']:.2f} GB"


def _race(ours: Measurement, other: Measurement, name: str, target: float) -> str:
    ratio = other["seconds"] / ours["seconds"]
    outcome = f"{ratio:.2f} times as fast (target {target:.3g}: {_verdict(ratio >= target)})"
    return f"unispace {_cost(ours)}; {name} {_cost(other)}: {outcome}"


def _agreement(ours: Measurement, other: Measurement) -> str:
    parts = [f"KL divergence {ours['kl']:.4f} against {other['kl']:.4f}"]
    if "weights" in other:
        parts.append(f"weights within {np.abs(np.divide(ours['weights'], other['weights']) - 1).max():.2%}")
    indices = ("silhouette", "calinski_harabasz", "davies_bouldin")
    return "; ".join([*parts, *(f"Spearman of {index} {spearman(ours[index], other[index]):.3f}" for index in indices)])


def _stages(ours: Measurement) -> str:
    return ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in ours["stages"].items())


def small(measure: Measure) -> Iterator[str]:
    """Unified space and three indices, n = 2,000, M = 10, d = 160"""
    yield _race(measure("small"), measure("small_dense"), "dense", 50)
    yield _agreement(measure("small"), measure("small_dense"))


def large(measure: Measure) -> Iterator[str]:
    """Unified space and three indices, n = 10,000, M = 42, d = 160"""
    ours, other = measure("large"), measure("large_off_the_shelf")
    yield _race(ours, other, "off the shelf", 12)
    yield f"memory target 1.5 GB: {_verdict(ours['peak_gb'] <= 1.5)}"
    yield _agreement(ours, other)
    their_tsne = ", ".join(f"{method} {seconds:.0f} s" for method, seconds in other["tsne_seconds"].items())
    yield f"{_stages(ours)}; openTSNE {their_tsne}"
    achieved = 42 * 10_000**2 * 160 / ours["stages"]["Neighbours"] / 1e9
    yield f"neighbour search at {achieved:.0f} GFLOP/s; a plain matrix product at {measure('machine')['gflops']:.0f}"


def all_spaces(measure: Measure) -> Iterator[str]:
    """All spaces: 42 x 42 silhouettes, n = 10,000, d = 160"""
    ours, loop = measure("all_spaces"), measure("all_spaces_loop")
    yield _race(ours, loop, f"scikit-learn (from {len(loop['pairs'])} pairs)", 60)
    error = np.abs(np.array(ours["matrix"])[tuple(np.transpose(loop["pairs"]))] - loop["values"]).max()
    yield f"largest difference {error:.1e} (target 1e-5: {_verdict(error <= 1e-5)})"


def scale(measure: Measure) -> Iterator[str]:
    """From n = 10,000 to 100,000, M = 20, d = 32, with a cluster of 0.1%"""
    for n in (10_000, 25_000, 100_000):
        ours = measure(f"scale_{n}")
        yield (
            f"n = {n:,}: {ours['seconds']:.0f} s, {ours['peak_gb']:.2f} GB ({_stages(ours)}); "
            f"{ours['kept']:.1%} of the similarity kept; purity of the rare cluster {ours['rare_purity']:.2f}"
        )
    ratio = ours["seconds"] / measure("large_off_the_shelf")["seconds"]
    met = ratio <= 5 and ours["peak_gb"] <= 6
    yield f"{ratio:.2f} times off the shelf at n = 10,000 (target 5, in 6 GB: {_verdict(met)})"
    whole = measure("scale_25000_unpruned")
    yield f"pruned against unpruned, n = 25,000: {_agreement(measure('scale_25000'), whole)}"
    yield f"unpruned: {whole['seconds']:.0f} s; purity of the rare cluster {whole['rare_purity']:.2f}"
    for n in (10_000, 100_000):
        steps = measure(f"scale_{n}")["step_seconds"]
        by_method = ", ".join(f"{method} {1e3 * seconds:.0f} ms" for method, seconds in steps.items())
        yield f"a late t-SNE step at n = {n:,}: {by_method}"


def wide(measure: Measure) -> Iterator[str]:
    """t-SNE in 128 dimensions, n = 2,000"""
    ours = measure("wide")
    other = ours["sklearn"]
    yield _race(ours, other, "scikit-learn's exact t-SNE (from 10 steps)", 5)
    yield f"KL divergence {ours['kl']:.5f}, by scikit-learn {other['kl']:.5f}"
    yield f"gradients within {ours['gradient_error']:.0e} of each other"


def command(measure: Measure) -> Iterator[str]:
    """`unispace rank` with its report, n = 2,000, M = 10, d = 160"""
    yield f"{_cost(measure('command_small'))}; as the first call, {_cost(measure('first_call'))}"


def plain(measure: Measure) -> Iterator[str]:
    """`unispace rank` with its report, n = 10,000, M = 42, d = 160"""
    yield _cost(measure("command_large"))


def million(measure: Measure) -> Iterator[str]:
    """`unispace rank` with its report, from n = 100,000 to 1,000,000, M = 20, d = 32"""
    tenth = measure("command_100000")
    yield f"n = 100,000: {_cost(tenth)}"
    slowest = max(measure("interrupted")["delays"])
    yield f"Ctrl-C stops it within {slowest:.1f} s (target 2: {_verdict(slowest <= 2)})"
    yield f"n = 1,000,000: {_cost(measure('command_million'))}; with unified, {_cost(measure('unified_million'))}"
    growth = measure("command_million")["seconds"] / tenth["seconds"]
    yield f"ten times the samples take {growth:.1f} times as long (target 12: {_verdict(growth <= 12)})"


JOBS = {job.__name__: job for job in (small, large, all_spaces, scale, wide, command, plain, million)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"{', '.join(JOBS)}; by default all")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--resume", action="store_true", help="reuse the measurements already taken")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"unknown jobs: {', '.join(unknown)}")

    @cache
    def measure(name: str) -> Measurement:
        file = _FOLDER / f"{name}.{arguments.threads}.json"
        if not (arguments.resume and file.exists()):
            call = [sys.executable, "-m", "benchmarks.contenders", name, str(arguments.threads)]
            write_text(file, subprocess.check_output(call, text=True))
        return dict(json.loads(file.read_text()))

    for name in arguments.jobs or JOBS:
        print(f"{JOBS[name].__doc__}, on {arguments.threads} threads", flush=True)
        for line in JOBS[name](measure):
            print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
