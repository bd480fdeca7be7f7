"""Does the answer survive the short cuts for large sweeps? Tried on Fashion-MNIST (docs/benchmark.md).

An interrupted call goes on where it stopped. Delete results/bench/sampling to measure again.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.decomposition import PCA
from sklearn.metrics import normalized_mutual_info_score
from threadpoolctl import threadpool_limits

from benchmarks.families import classical, contrastive, dec
from benchmarks.inputs import RARE_CLASS, RARE_SHARE, make_sweep
from unispace import rank
from unispace.base.arrays import Array
from unispace.datasets.loaders import mnist
from unispace.io.files import atomic_path
from unispace.metrics.correlation import spearman

_FOLDER = Path("results/bench/sampling")
_SAMPLES = 50_000
_FEATURES = 50
_SEEDS = range(3)
_SETTINGS = [(dec, {"rate": rate, "width": width}) for rate in (0.001, 0.003, 0.02) for width in (5, 24)]
_SETTINGS += [
    (contrastive, {"corruption": share, "temperature": heat}) for share in (0.3, 0.6) for heat in (0.1, 0.5, 2)
]
_SETTINGS += [(classical, {"reduction": "pca", "clusterer": "kmeans", "width": width}) for width in (4, 10, 20, 50)]
_CLUSTER_COUNTS = {"settings": [10] * 16, "k": [4, 9, 14, 20, 6, 11, 5, 10, 15, 24, 7, 12, 8, 13, 17, 3]}


def _write_sweeps(images: Array) -> None:
    features = PCA(_FEATURES, random_state=0).fit_transform(images.reshape(len(images), -1))
    features /= features.std()
    for sweep, counts in _CLUSTER_COUNTS.items():
        for number, ((method, settings), k) in enumerate(zip(_SETTINGS, counts, strict=True)):
            name = f"{number:02}-{method.__name__}.npz"
            if (_FOLDER / sweep / name).exists():
                continue
            embedding, labels = method(features, k, number, **settings)
            with atomic_path(_FOLDER / sweep / name) as scratch:
                np.savez(scratch, embedding=embedding, labels=labels)


def _ranking(sweep: str, threads: int, **options: Any) -> pd.DataFrame:
    """The ranking's table, in the order of the runs' names."""
    words = [sweep, *map(str, options.values())]
    file = _FOLDER / f"{'-'.join(words)}.csv"
    if not file.exists():
        with atomic_path(file) as scratch:
            rank(_FOLDER / sweep, n_jobs=threads, **options).table.to_csv(scratch)
    return pd.read_csv(file).set_index("run").sort_index()


def _compared(found: pd.DataFrame, exact: pd.DataFrame) -> str:
    winner = found["rank"].idxmin()
    difference = (found["score"] - exact["score"]).abs().max()
    line = f"Spearman {spearman(found['score'], exact['score']):.3f}; scores within {difference:.4f}"
    line += f"; its winner has rank {exact['rank'][winner]:.0f} there"
    if found["rank_low"].notna().all():
        holds_rank = exact["rank"].between(found["rank_low"], found["rank_high"])
        holds_score = exact["score"].between(found["score_low"], found["score_high"])
        line += f"; its intervals hold {holds_rank.sum()} ranks and {holds_score.sum()} scores of {len(found)}"
    return line


def against_exact(sweep: str, classes: Array, threads: int) -> Iterator[str]:
    """The default ranking from landmarks, against that from all samples"""
    exact = _ranking(sweep, threads, landmarks="all")
    partitions = [np.load(_FOLDER / sweep / f"{run}.npz")["labels"] for run in exact.index]
    nmi = pd.Series([normalized_mutual_info_score(classes, labels) for labels in partitions], exact.index)
    yield f"NMI from {nmi.min():.3f} to {nmi.max():.3f}; the exact winner has {nmi[exact['rank'].idxmin()]:.3f}"
    yield f"exact, with another seed: {_compared(_ranking(sweep, threads, landmarks='all', random_state=1), exact)}"
    for seed in _SEEDS:
        fast = _ranking(sweep, threads, random_state=seed)
        winner = fast["rank"].idxmin()
        closeness = "close to" if exact["close_to_best"][winner] else "NOT close to"
        yield f"seed {seed}: {_compared(fast, exact)}; the winner is {closeness} the best, with NMI {nmi[winner]:.3f}"


def rare_cluster(threads: int) -> Iterator[str]:
    """A synthetic cluster of 0.1% of 50,000 samples, which one of two otherwise equal runs merges into another"""
    sweep = make_sweep(_SAMPLES, 8, 32, RARE_SHARE)
    is_rare = sweep.truth == RARE_CLASS
    runs = {f"run{number}": run for number, run in enumerate(zip(sweep.embeddings, sweep.partitions, strict=True))}
    embedding, labels = runs["run0"]
    runs["merged"] = embedding, np.where(labels == RARE_CLASS, 0, labels)
    ranking = rank(runs, n_jobs=threads)
    ranks = ranking.table.set_index("run")["rank"]
    yield f"the run that keeps it has rank {ranks['run0']}, and the one that merges it {ranks['merged']}"
    in_consensus = ranking.consensus == np.bincount(ranking.consensus[is_rare]).argmax()
    n_found = np.count_nonzero(in_consensus & is_rare)
    yield f"{n_found} of its {is_rare.sum()} samples share a consensus cluster, whose size is {in_consensus.sum()}"


def _show(title: str, lines: Iterator[str]) -> None:
    print(title, flush=True)
    for line in lines:
        print(f"  {line}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="the folder with Fashion-MNIST's train-*-ubyte.gz")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    collection = mnist(arguments.images / "train-images-idx3-ubyte.gz", arguments.images / "train-labels-idx1-ubyte.gz")
    torch.set_num_threads(1)
    with threadpool_limits(1):  # training repeats only at a fixed thread count
        _write_sweeps(collection.read(np.arange(_SAMPLES), None))
    classes = collection.classes[:_SAMPLES]
    _show(f"{rare_cluster.__doc__}", rare_cluster(arguments.threads))
    for sweep in _CLUSTER_COUNTS:
        _show(f"{against_exact.__doc__}: the sweep over {sweep}", against_exact(sweep, classes, arguments.threads))


if __name__ == "__main__":
    main()
