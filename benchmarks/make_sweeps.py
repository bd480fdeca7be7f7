"""Make the sweeps of docs/benchmark.md: two on each of 16 data sets that come inside Python packages.

An interrupted call goes on where it stopped.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.datasets import DATASETS, prepared
from benchmarks.families import FAMILIES, Family
from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.base.schema import derive_seed
from unispace.io.files import atomic_path

_FEWEST_RUNS, _MOST_RUNS = 12, 16
_GRID_SPAN = 5  # a K grid's largest value over its smallest
# How far along its grid the true K lies, on a logarithmic scale: near the low end, inside, or near the high end.
_TRUTH_POSITIONS = ((0.05, 0.2), (0.3, 0.7), (0.8, 0.95))

Settings = dict[str, Any]


def k_grid(true_k: int, position: float, n_runs: int, n_samples: int) -> list[int]:
    """Values in equal ratios, one of which is the true K. Small ones repeat, and then differ by their seeds."""
    smallest = max(true_k / _GRID_SPAN**position, 2)
    largest = min(true_k * _GRID_SPAN ** (1 - position), n_samples / 3)
    grid = np.geomspace(smallest, largest, n_runs).round().astype(int)
    grid[np.abs(grid - true_k).argmin()] = true_k
    return grid.tolist()


def _drawn_settings(family: Family, n_runs: int, random: np.random.Generator) -> list[Settings]:
    points = list(product(*family.grid.values()))
    drawn = random.choice(len(points), n_runs, replace=False)
    return [dict(zip(family.grid, points[number], strict=True)) for number in drawn]


def planned_sweeps(dataset: str, true_k: int, n_samples: int) -> Iterator[tuple[str, Family, list[Settings]]]:
    """The name, family and runs of a data set's two sweeps. Families and positions of K take turns over the sets."""
    number = list(DATASETS).index(dataset)
    names = list(FAMILIES)
    random = np.random.default_rng(derive_seed(dataset, "plan"))

    name = names[number % len(names)]
    n_runs = random.integers(_FEWEST_RUNS, _MOST_RUNS + 1)
    drawn = _drawn_settings(FAMILIES[name], n_runs, random)
    yield f"{dataset}-{name}-hyper", FAMILIES[name], [{"k": true_k} | settings for settings in drawn]

    name = names[(number + 1 + number // len(names) % 3) % len(names)]  # never the same family again
    family = FAMILIES[name]
    n_runs = random.integers(_FEWEST_RUNS, _MOST_RUNS + 1)
    position = random.uniform(*_TRUTH_POSITIONS[number % len(_TRUTH_POSITIONS)])
    drawn = [{}] * n_runs if family.has_defaults else _drawn_settings(family, n_runs, random)
    grid = k_grid(true_k, position, n_runs, n_samples)
    yield f"{dataset}-{name}-k", family, [{"k": k} | settings for k, settings in zip(grid, drawn, strict=True)]


def write_sweeps(out: Path, dataset: str, features: Array, classes: Array) -> None:
    """Train what is missing of a data set's sweeps. The classes only give the grids their K."""
    for folder, values in (("truth", classes), ("raw", features)):
        with atomic_path(out / folder / f"{dataset}.npy") as scratch:
            np.save(scratch, values)
    for sweep, family, runs in planned_sweeps(dataset, len(np.unique(classes)), len(classes)):
        finished = out / "runs" / sweep
        if finished.exists():
            continue
        unfinished = out / "unfinished" / sweep  # so that half a sweep is never judged
        for number, settings in enumerate(runs):
            words = [f"{key}={value}" for key, value in settings.items()]
            file = unfinished / f"{number:02},{','.join(words)}.npz"
            if not file.exists():
                embedding, labels = family.cluster(features, seed=derive_seed(sweep, number), **settings)
                with atomic_path(file) as scratch:
                    np.savez(scratch, embedding=embedding.astype(np.float32), labels=labels)
        finished.parent.mkdir(exist_ok=True)
        unfinished.rename(finished)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default="results/sweeps", help="default: %(default)s")
    parser.add_argument("--datasets", nargs="+", choices=DATASETS, default=DATASETS, metavar="NAME", help="only these")
    arguments = parser.parse_args()
    try:
        tables = {name: DATASETS[name](arguments.out / "wheels") for name in arguments.datasets}
    except InputError as error:
        parser.error(str(error))
    warnings.filterwarnings("ignore", module="sklearn")  # poor settings, which need not converge, are the point
    torch.set_num_threads(1)
    with threadpool_limits(1):  # training repeats only at a fixed thread count
        for name, table in tables.items():
            features, classes = prepared(name, *table)
            write_sweeps(arguments.out, name, features, classes)
            size = f"{len(features)} samples, {features.shape[1]} features, {classes.max() + 1} classes"
            print(f"{name}: {size}; {time.process_time():.0f} processor seconds so far", flush=True)


if __name__ == "__main__":
    main()
