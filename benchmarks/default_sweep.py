"""Compare the default `unispace sweep`, which is not told K, with four peers at their default settings.

FOLDER has raw/NAME.npy and truth/NAME.npy, as `make bench-sweeps` writes them. Everything is kept in FOLDER/default/,
so an interrupted call goes on where it stopped.
"""

import argparse
import warnings
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score, pairwise_distances_argmin

import unispace
from unispace.base.arrays import NOISE, Array
from unispace.io.files import atomic_path
from unispace.runs.store import read_run


def _scanpy(features: Array, true_k: int) -> Array:
    import scanpy

    cells = scanpy.AnnData(features)
    scanpy.pp.neighbors(cells)
    scanpy.tl.leiden(cells)
    return cells.obs["leiden"].to_numpy(int)


def _umap_hdbscan(features: Array, true_k: int) -> Array:
    from hdbscan import HDBSCAN
    from umap import UMAP

    return HDBSCAN().fit_predict(UMAP(random_state=0).fit_transform(features))


def _evoc(features: Array, true_k: int) -> Array:
    from evoc import EVoC

    return EVoC(random_state=0).fit_predict(features)


def _kmeans(features: Array, true_k: int) -> Array:
    return KMeans(true_k, random_state=0).fit_predict(features)


PEERS: dict[str, Callable[[Array, int], Array]] = {
    "scanpy's Leiden": _scanpy,
    "UMAP + HDBSCAN": _umap_hdbscan,
    "EVoC": _evoc,
    "k-means at the true K": _kmeans,
}


def peer_labels(peer: str, features: Array, true_k: int, folder: Path) -> Array:
    file = folder / f"{PEERS[peer].__name__.lstrip('_')}.npy"
    if not file.exists():
        with atomic_path(file) as scratch, warnings.catch_warnings(action="ignore"):
            np.save(scratch, PEERS[peer](features, true_k))
    return np.load(file)


def without_noise(labels: Array, features: Array) -> Array:
    """Noise joins the cluster of the nearest other sample."""
    clustered = np.flatnonzero(labels != NOISE)
    return labels[clustered[pairwise_distances_argmin(features, features[clustered])]] if len(clustered) else labels


def default_sweep(data: Path, folder: Path) -> unispace.Ranking:
    """The command's runs and their ranking, without the time that its processes and pages take."""
    from unispace.jobs import Job
    from unispace.jobs.training import train_together
    from unispace.quick_sweep import Choices, prepare

    _, plan, samples = prepare(Choices(str(data)), folder, lambda line: None)
    (sweep,), (batch,) = plan.sweeps.values(), plan.shared_jobs.values()
    with chdir(folder):
        samples.save(Path(batch[0].data))
        train_together(batch, Job(Path(plan.store), data=Path(batch[0].data)))
        runs = [read_run(run.name, run.file) for run in sweep.trained]
        with warnings.catch_warnings(action="ignore"):
            return unispace.rank({run.name: (run.embedding, run.labels) for run in runs}, groups=sweep.groups)


def scores(source: Path, name: str) -> dict[str, float]:
    features, truth = (np.load(source / kind / f"{name}.npy") for kind in ("raw", "truth"))
    folder = source / "default" / name
    partitions = {}
    for peer in PEERS:
        partitions[peer] = peer_labels(peer, features, len(np.unique(truth)), folder)
        if peer in ("UMAP + HDBSCAN", "EVoC"):
            partitions[f"{peer}, noise assigned"] = without_noise(partitions[peer], features)
    ranked = default_sweep(source / "raw" / f"{name}.npy", folder)
    partitions |= {"unispace sweep": ranked.best_run.labels, "its consensus": ranked.consensus}
    return {title: normalized_mutual_info_score(truth, labels) for title, labels in partitions.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default="results/sweeps", help="default: %(default)s")
    source = parser.parse_args().folder.absolute()
    names = sorted(file.stem for file in (source / "raw").glob("*.npy"))
    if not names:
        parser.error(f"{source} has no data sets. Run `make bench-sweeps` first.")
    table = pd.DataFrame({name: scores(source, name) for name in names}).T
    table.loc["mean NMI"] = table.mean()
    print(table.to_markdown(floatfmt=".3f"))


if __name__ == "__main__":
    main()
