"""Approximate neighbours from faiss and pynndescent, beside the exact search and landmarks (docs/benchmark.md).

Times are processor seconds on one thread, for one embedding. Recall is the share of true neighbours found.
"""

import argparse
import time
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.inputs import make_sweep
from unispace.base.arrays import Array
from unispace.base.workers import blocks
from unispace.embedding.fusion import neighbour_count
from unispace.embedding.neighbours import nearest_among, nearest_neighbours
from unispace.selection.approaches import COMBINED_PERPLEXITY

_WIDTH = 32
_LANDMARKS = 10_000
_ROWS_CHECKED = 500


def exact(points: Array, k: int) -> Array:
    return nearest_neighbours(points, k).indices


def _faiss_index(points: Array, kind: str) -> Any:
    import faiss  # only this benchmark installs it

    faiss.omp_set_num_threads(1)
    index = faiss.index_factory(points.shape[1], kind)
    index.train(points)
    index.add(points)
    return index


def faiss_ivf(points: Array, k: int) -> Array:
    index = _faiss_index(points, f"IVF{int(np.sqrt(len(points)))},Flat")
    index.nprobe = 16
    return index.search(points, k + 1)[1][:, 1:]


def faiss_hnsw(points: Array, k: int) -> Array:
    index = _faiss_index(points, "HNSW16")
    index.hnsw.efSearch = k + 1
    return index.search(points, k + 1)[1][:, 1:]


def pynndescent(points: Array, k: int) -> Array:
    from pynndescent import NNDescent

    return NNDescent(points, n_neighbors=k + 1, random_state=0, n_jobs=1).neighbor_graph[0][:, 1:]


def landmarks(points: Array, k: int) -> None:
    """What the default approach does with an embedding that it asks for every sample."""
    chosen = points[:_LANDMARKS]
    nearest_neighbours(chosen, k)
    for rows in blocks(len(points), 4096):
        nearest_among(points[rows], chosen, 8)


def _recall(points: Array, found: Array) -> float:
    true = _faiss_index(points, "Flat").search(points[:_ROWS_CHECKED], found.shape[1] + 1)[1][:, 1:]
    return float(np.mean([np.isin(row, true_row).mean() for row, true_row in zip(found, true, strict=False)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000], metavar="N")
    for n in parser.parse_args().sizes:
        points = make_sweep(n, 1, _WIDTH).embeddings[0]
        k = neighbour_count(COMBINED_PERPLEXITY, n)
        for search in (exact, faiss_ivf, faiss_hnsw, pynndescent, landmarks):
            search(points[:2000], k)  # compiles
            started = time.process_time()
            found = search(points, k)
            line = f"n = {n:,}, k = {k}, {search.__name__}: {time.process_time() - started:.1f} s"
            print(line if found is None else f"{line}, recall {_recall(points, found):.3f}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
