"""Ranking sweeps, by the same steps as `unispace rank`."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unispace.base.errors import InputError
from unispace.base.workers import Workers
from unispace.embedding.settings import Metric, SpaceSettings
from unispace.embedding.space import unified_space
from unispace.experiment import sweep_scores
from unispace.experiment.manifest import ResolvedScoring, SweepPlan
from unispace.experiment.pooling import pool_sweeps, pooled_table, rank_pool
from unispace.experiment.results import POOLED_COLUMNS, RANKING_FOLDER
from unispace.experiment.sweep_loading import DatasetSweeps
from unispace.io.csv_files import write_csv
from unispace.io.files import atomic_path, write_text
from unispace.jobs import Job
from unispace.report.ranking_files import write_ranking
from unispace.runs.sweep import Sweep
from unispace.selection.result import Ranking
from unispace.selection.verdict import UNSOUND


class ScoringTask(NamedTuple):
    sweeps: list[SweepPlan]
    """One sweep, or all those of a data set whose methods are compared."""
    datasets_folder: Path
    scoring: ResolvedScoring
    seed: int
    plug_ins: list[str]
    """Digests of the user's own scoring code, so that an edit to it makes this another task."""


class CandidatesTask(NamedTuple):
    sweep: SweepPlan
    datasets_folder: Path
    perplexity: float
    metric: Metric
    seed: int


def _write_outcome(folder: Path, ranked: Ranking | None, notes: list[str], figures: bool = False) -> None:
    """Write the ranking's own folder and notes.json. `notes` say why there is no ranking, if there is none."""
    (folder / RANKING_FOLDER).mkdir(parents=True, exist_ok=True)
    outcome: dict[str, Any] = {"verdict": UNSOUND, "reasons": [], "notes": notes}
    if ranked is not None:
        write_ranking(folder / RANKING_FOLDER, ranked, figures)
        outcome = {"verdict": ranked.verdict, "reasons": ranked.reasons, "notes": ranked.notes}
        outcome["estimated_clusters"] = ranked.n_clusters
        outcome["clusters_low"], outcome["clusters_high"] = ranked.n_clusters_range or (None, None)
    write_text(folder / "notes.json", json.dumps(outcome, indent=2) + "\n")


def _write_space(file: Path, sweep: Sweep, scored: sweep_scores.ScoredSweep) -> None:
    arrays: dict[str, Any] = {
        "points": scored.points,
        "runs": [run.name for run in sweep.usable],
        "partitions": np.array([run.labels for run in sweep.usable], dtype=np.int32),
    }
    if sweep.truth is not None:
        arrays["truth"] = sweep.truth
    with atomic_path(file) as scratch:
        np.savez_compressed(scratch, **arrays)


def score_sweep(task: ScoringTask, job: Job) -> None:
    """Rank one sweep, and score it by every approach and in every variant of the unified space."""
    (plan,) = task.sweeps
    sweep = DatasetSweeps(plan.dataset, task.datasets_folder, job.data).load(plan)
    with Workers(job.threads) as workers:
        scored = sweep_scores.score_sweep(plan, sweep, task.scoring, task.seed, workers)
    _write_outcome(job.out, scored.ranked, sweep.notes)
    _write_space(job.out / "space.npz", sweep, scored)
    write_csv(job.out / "runs.csv", sweep_scores.run_table(plan, sweep, scored.ranked))
    write_csv(job.out / "scores.csv", scored.scores)
    write_csv(job.out / "layouts.csv", scored.layouts)


def pool_methods(task: ScoringTask, job: Job) -> None:
    """Rank the runs of all methods on a data set together. Runs that do not fit together fail nothing else."""
    dataset = DatasetSweeps(task.sweeps[0].dataset, task.datasets_folder, job.data)
    sweeps = [(plan, dataset.load(plan)) for plan in task.sweeps]
    try:
        pool = pool_sweeps(sweeps, dataset)
    except InputError as error:
        _write_outcome(job.out, None, [f"The methods cannot be compared: {error}"])
        write_csv(job.out / "pooled.csv", pd.DataFrame(columns=POOLED_COLUMNS))
        return
    with Workers(job.threads) as workers:
        ranked = rank_pool(pool, task.scoring, task.seed, workers)
    _write_outcome(job.out, ranked, [], figures=True)
    write_csv(job.out / "pooled.csv", pooled_table(pool, ranked))


def lay_out_candidates(task: CandidatesTask, job: Job) -> None:
    """A t-SNE of each run's own embedding."""
    sweep = DatasetSweeps(task.sweep.dataset, task.datasets_folder, None).load(task.sweep)
    settings = SpaceSettings(perplexity=task.perplexity, seed=task.seed, metric=task.metric)
    with Workers(job.threads) as workers:
        points = [unified_space([run.embedding], settings, workers).points for run in sweep.usable]
    classes = [run.labels if sweep.truth is None else sweep.truth for run in sweep.usable]
    with atomic_path(job.out) as scratch:
        np.savez_compressed(scratch, runs=[run.name for run in sweep.usable], points=points, classes=classes)
