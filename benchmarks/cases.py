"""A sweep with its true labels, and the harder sweeps that the stress tests make of it."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from unispace.base.arrays import UNLABELLED, Array, renumbered
from unispace.base.errors import InputError
from unispace.base.workers import Workers
from unispace.experiment.outline import SweepName, main_variant, read_outline
from unispace.experiment.results import in_variant, of_sweep, read_results
from unispace.metrics.agreement import ari, nmi
from unispace.runs.loading import SweepLoader
from unispace.runs.run import Run
from unispace.runs.sweep import Sweep
from unispace.selection.ensemble import Ensemble, ensemble_of

AS_MADE = "as made"
PUBLISHED = "published"
MADE_SWEEPS = Path("results/sweeps")
FULL_SIZE_STUDY = Path("results/published/full-size")
EXACT_COPIES = "exact copies of the worst run"
_FEWEST_RUNS_OF_A_CUT_GRID = 4
_MEAN_REPEATS = 10
# This part's published scores come from its compact copies, so they cannot show how well those stand in.
_SCORED_FROM_COPIES = "full-size-mnist-test"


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
    whole_scores: dict[str, Array] = field(default_factory=dict)
    """Of a published sweep, whose embeddings are compact: what each approach made of the whole ones."""

    @property
    def dataset(self) -> str:
        return self.sweep.partition("-")[0]

    @property
    def key(self) -> dict[str, str]:
        return {"variant": self.variant, "dataset": self.dataset, "sweep": self.sweep}

    def ensemble(self, workers: Workers) -> Ensemble:
        return ensemble_of(Sweep(self.runs), workers)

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


def published_cases(folder: Path) -> Iterator[Case]:
    """The labelled sweeps of an experiment that was published with its runs."""
    outline = read_outline(folder)
    runs = read_results(folder / "runs.csv")
    kept = runs[[(folder / file).is_file() for file in runs["file"]]]
    labelled = [sweep for sweep in outline.sweeps if (folder / f"truth/{sweep.dataset}.npy").is_file()]
    sweeps = [sweep for sweep in labelled if len(of_sweep(kept, sweep))]
    if not sweeps:
        raise InputError(f"{folder} was published without its runs, or has no true labels")
    scores = in_variant(read_results(folder / "scores.csv"), main_variant(outline.scoring))
    scores = scores[scores["index"].isin(["silhouette", ""])]
    for name in sweeps:
        sweep = SweepLoader(dataset=name.folder).load(folder / "runs.csv", folder / f"truth/{name.dataset}.npy")
        whole = of_sweep(scores, name).pivot(index="run", columns="approach", values="score")
        whole_scores = {
            approach: whole.loc[[run.name for run in sweep.usable], approach].to_numpy() for approach in whole
        }
        if _SCORED_FROM_COPIES in (folder / of_sweep(kept, name)["file"].iloc[0]).resolve().parts:
            whole_scores = {}
        yield Case(_case_name(name), list(sweep.usable), sweep.truth, None, PUBLISHED, whole_scores=whole_scores)


def _case_name(sweep: SweepName) -> str:
    return f"{sweep.dataset.replace('-', '_')}-{sweep.method}-{'k' if sweep.task == 'n_clusters' else 'hyper'}"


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


def _mostly_right(case: Case) -> Case:
    """Two thirds of the runs become nearly perfect: k-means on the data, with each class drawn to its mean."""
    points = case.runs[case.nmi.argmax()].embedding if case.raw is None else case.raw
    means = np.array([points[case.truth == kind].mean(axis=0) for kind in range(case.true_k)])[case.truth]
    random = np.random.default_rng(0)
    runs = list(case.runs)
    for position, spread in enumerate(np.linspace(0.05, 0.4, 2 * len(runs) // 3)):
        noise = 0.3 * points.std(axis=0) * random.normal(size=points.shape)
        embedding = means + spread * (points - means + noise)
        labels = KMeans(case.true_k, n_init=3, random_state=position).fit_predict(embedding)
        runs[position] = replace(runs[position], embedding=embedding, labels=labels)
    return replace(case, runs=runs, variant="mostly right")


def _repeated(case: Case) -> Case:
    """A fifth of the rows, each repeated a random number of times."""
    random = np.random.default_rng(0)
    kept = random.permutation(len(case.truth))[: max(len(case.truth) // 5, 300)]
    rows = np.repeat(kept, random.geometric(1 / _MEAN_REPEATS, len(kept)))
    runs = [replace(run, embedding=run.embedding[rows], labels=_without_gaps(run.labels[rows])) for run in case.runs]
    return replace(case, runs=runs, truth=case.truth[rows], raw=None, variant="repeated rows")


def _without_gaps(labels: Array) -> Array:
    return renumbered(labels) - (labels.min() < 0)


def stressed(case: Case) -> Iterator[Case]:
    """The sweep, outnumbered by its worst run; and made mostly right or, if it varies K, repeated and cut short."""
    yield _padded(case, EXACT_COPIES, noise=0, redrawn_share=0)
    yield _padded(case, "near-copies of the worst run", noise=0.02, redrawn_share=0.01)
    if not case.varies_k:
        yield _mostly_right(case)
        return
    yield _repeated(case)
    counts = case.cluster_counts
    nearest = counts[np.abs(counts - case.true_k).argmin()]
    for variant, is_kept in (("true K lowest", counts >= nearest), ("true K highest", counts <= nearest)):
        if is_kept.sum() >= _FEWEST_RUNS_OF_A_CUT_GRID and len(set(counts[is_kept])) > 1:
            yield replace(case, runs=[case.runs[run] for run in np.flatnonzero(is_kept)], variant=variant)


def pooled(cases: list[Case]) -> Case:
    """The sweeps of one data set as one, which compares their methods."""
    runs = [replace(run, name=f"{case.sweep}: {run.name}") for case in cases for run in case.runs]
    return replace(cases[0], sweep=f"{cases[0].dataset}-pool", runs=runs, variant="two methods pooled")


def _sweep_folders(folders: list[Path]) -> list[Path]:
    found: dict[str, Path] = {}
    for folder in folders:
        paths = sorted(folder.glob("runs/*/"))
        if not paths:
            raise InputError(f"{folder} has no runs/DATASET-NAME/ folders; `make bench-sweeps` writes some")
        for path in paths:
            if path.name in found:
                raise InputError(f"{path}: an earlier folder has a sweep of that name")
            found[path.name] = path
    return list(found.values())


def add_folders(parser: argparse.ArgumentParser, default: tuple[Path, ...] = (MADE_SWEEPS,)) -> None:
    """The arguments that the benchmarks of quality share."""
    parser.add_argument(
        "folders", type=Path, nargs="*", default=default, help=f"default: {' '.join(map(str, default))}"
    )
    parser.add_argument("--threads", type=int)


def cases_in(parser: argparse.ArgumentParser, folders: list[Path], stress: bool) -> Iterator[Case]:
    """Every sweep of the folders and, with `stress`, the harder variants of those that are not published ones."""
    published = [folder for folder in folders if (folder / "outline.json").is_file()]
    try:
        if len(published) > 1:
            raise InputError("name one published experiment at a time, as their sweeps may have the same names")
        paths = _sweep_folders([folder for folder in folders if folder not in published])
        last = [case for folder in published for case in published_cases(folder)]
    except InputError as error:
        parser.error(str(error))
    for _, of_dataset in groupby(paths, lambda path: (path.parent, path.name.partition("-")[0])):
        cases = list(map(load_case, of_dataset))
        for case in cases:
            yield from (case, *(stressed(case) if stress else ()))
        if stress and len(cases) > 1:
            yield pooled(cases)
    yield from last
