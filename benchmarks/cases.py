"""A sweep with its true labels, and the harder sweeps that the stress tests make of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from unispace.base.arrays import UNLABELLED, Array
from unispace.metrics.agreement import ari, nmi
from unispace.runs.loading import SweepLoader
from unispace.runs.run import Run

AS_MADE = "as made"
_FEWEST_RUNS_OF_A_CUT_GRID = 4


@dataclass(frozen=True)
class Case:
    """The runs that can be scored, and the truth to judge a ranking of them by."""

    sweep: str
    runs: list[Run]
    truth: Array
    raw: Array | None
    variant: str = AS_MADE
    n_copies: int = 0
    """So many of the last runs are padding. They can win, but do not enter a correlation."""

    @property
    def dataset(self) -> str:
        return self.sweep.partition("-")[0]

    @property
    def varies_k(self) -> bool:
        return self.sweep.endswith("-k")

    @property
    def true_k(self) -> int:
        return len(np.unique(self.truth[self.truth != UNLABELLED]))

    @property
    def cluster_counts(self) -> Array:
        return np.array([run.n_clusters for run in self.runs])

    @cached_property
    def nmi(self) -> Array:
        return np.array([nmi(self.truth, run.labels) for run in self.runs])

    @cached_property
    def ari(self) -> Array:
        return np.array([ari(self.truth, run.labels) for run in self.runs])


def load_case(path: Path) -> Case:
    """From FOLDER/runs/DATASET-NAME, with FOLDER/truth/DATASET.npy and, if it is there, FOLDER/raw/DATASET.npy."""
    file = f"{path.name.partition('-')[0]}.npy"
    raw = path.parents[1] / "raw" / file
    sweep = SweepLoader().load(path, path.parents[1] / "truth" / file, raw if raw.exists() else None)
    return Case(path.name, list(sweep.usable), sweep.truth, sweep.raw)


def _padded(case: Case, variant: str, noise: float, redrawn_share: float) -> Case:
    """Doubled with copies of the worst run, each with noise on its embedding and some of its labels redrawn."""
    worst = case.runs[case.nmi.argmin()]
    points = worst.embedding.astype(float)
    random = np.random.default_rng(0)
    copies = []
    for number in range(len(case.runs)):
        embedding = points + noise * points.std(axis=0) * random.normal(size=points.shape)
        is_redrawn = random.random(len(points)) < redrawn_share
        labels = np.where(is_redrawn, random.permutation(worst.labels), worst.labels)
        copies.append(replace(worst, name=f"copy {number}", embedding=embedding, labels=labels))
    return replace(case, runs=[*case.runs, *copies], variant=variant, n_copies=len(copies))


def stressed(case: Case) -> Iterator[Case]:
    """The sweep outnumbered by its worst run and, if it varies K, with its grid cut at the truth from either side."""
    yield _padded(case, "exact copies of the worst run", noise=0, redrawn_share=0)
    yield _padded(case, "near-copies of the worst run", noise=0.02, redrawn_share=0.01)
    if not case.varies_k:
        return
    counts = case.cluster_counts
    nearest = counts[np.abs(counts - case.true_k).argmin()]
    for variant, is_kept in (("true K lowest", counts >= nearest), ("true K highest", counts <= nearest)):
        if is_kept.sum() >= _FEWEST_RUNS_OF_A_CUT_GRID and len(set(counts[is_kept])) > 1:
            yield replace(case, runs=[case.runs[run] for run in np.flatnonzero(is_kept)], variant=variant)
