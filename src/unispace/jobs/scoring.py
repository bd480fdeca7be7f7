"""Ranking sweeps, by the same steps as `unispace rank`, and joining their scores. These jobs write data only."""

import pickle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unispace.base.errors import InputError
from unispace.base.limits import MAX_GRAPH_SAMPLES, SCORED_SAMPLES
from unispace.base.workers import Workers
from unispace.datasets.samples import Samples
from unispace.embedding.settings import SpaceSettings
from unispace.embedding.space import unified_space
from unispace.experiment import matchings, results, scoring
from unispace.experiment.config import approach_named
from unispace.experiment.outline import SWEEP_FILES, Outline, ResolvedScoring, SweepPlan
from unispace.experiment.results import join_results, of_sweep, read_results
from unispace.experiment.scoring import DatasetSweeps, pool_sweeps, pooled_table, rank_pool
from unispace.io.csv_files import write_csv
from unispace.io.files import atomic_path, write_text
from unispace.jobs import Job
from unispace.metrics.indices import Index
from unispace.runs.store import read_run
from unispace.runs.sweep import Sweep
from unispace.selection.approaches import Approach
from unispace.selection.request import as_index
from unispace.selection.result import Ranking
from unispace.selection.sampling import sample_rows


class ScoringTask(NamedTuple):
    sweeps: list[SweepPlan]
    """One sweep, or all those of a data set whose methods are compared."""
    datasets_folder: Path
    scoring: ResolvedScoring
    seed: int
    plug_ins: list[str]
    """Digests of the user's own scoring code, so that an edit to it makes this another task."""
    cache: Path
    """Where the ranking waits for the job that shows it."""


class HeldOutTask(NamedTuple):
    sweeps: list[SweepPlan]
    outline: Outline


class MatchingTask(NamedTuple):
    sweep: SweepPlan
    outline: Outline
    folder: Path
    shuffle_seed: int | None
    """Given where it was unispace that shuffled view 2."""


def score_sweep(task: ScoringTask, job: Job) -> None:
    """Rank one sweep, and score it by every approach and in every variant of the unified space."""
    _, [(plan, sweep)] = _load(task, job)
    with Workers(job.threads) as workers:
        scored = scoring.score_sweep(plan, sweep, task.scoring, task.seed, workers)
    ranked = scored.ranked
    ranking = pd.DataFrame(columns=[*results.SWEEP, "run"])
    classes = np.empty(0)
    if ranked is not None:
        of_whole_sweep = (ranked.verdict, ranked.n_clusters, *ranked.n_clusters_range)
        ranking = ranked.table.assign(**plan.columns, **dict(zip(results.OF_WHOLE_SWEEP, of_whole_sweep, strict=True)))
        classes = ranked.best_run.labels if sweep.truth is None else sweep.truth
    runs = scoring.run_table(plan, sweep, ranked)
    _write_csvs(job.out, dict(zip(SWEEP_FILES, (runs, scored.scores, scored.layouts, ranking), strict=True)))
    with atomic_path(job.out / "space.npz") as scratch:
        np.savez_compressed(scratch, points=scored.points, classes=classes)
    _cache_ranking(task.cache, sweep, ranked, sweep.notes)


def pool_methods(task: ScoringTask, job: Job) -> None:
    """Rank the runs of all methods on a data set together. Runs that do not fit together fail nothing else."""
    dataset, sweeps = _load(task, job)
    try:
        pool = pool_sweeps(sweeps, dataset)
    except InputError as error:
        write_csv(job.out / "pooled.csv", pd.DataFrame(columns=results.POOLED_COLUMNS))
        _cache_ranking(task.cache, Sweep([]), None, [f"The methods cannot be compared: {error}"])
        return
    with Workers(job.threads) as workers:
        ranked = rank_pool(pool, task.scoring, task.seed, workers)
    write_csv(job.out / "pooled.csv", pooled_table(pool, ranked))
    _cache_ranking(task.cache, pool.sweep, ranked, [])


def lay_out_candidates(task: ScoringTask, job: Job) -> None:
    """A t-SNE of each run's own embedding."""
    _, [(_, sweep)] = _load(task, job)
    settings = SpaceSettings(perplexity=task.scoring.perplexity, seed=task.seed, metric=task.scoring.metric)
    n = sweep.n_samples
    rows = np.sort(sample_rows(n, SCORED_SAMPLES if n > MAX_GRAPH_SAMPLES else n, task.seed))
    with Workers(job.threads) as workers:
        points = [unified_space([run.embedding[rows]], settings, workers).points for run in sweep.usable]
    classes = [(run.labels if sweep.truth is None else sweep.truth)[rows] for run in sweep.usable]
    with atomic_path(job.out) as scratch:
        np.savez_compressed(scratch, runs=[run.name for run in sweep.usable], points=points, classes=classes)


def collect(task: Outline, job: Job) -> None:
    """Join the sweeps' results, and derive the correlations, rankings and choices."""
    runs, scores, layouts, rankings = (
        join_results([read_results(job.out / sweep.place / f"{name}.csv") for sweep in task.sweeps])
        for name in SWEEP_FILES
    )
    pools = [read_results(job.out / "pooled" / dataset / "pooled.csv") for dataset in task.pooled]
    pooled = join_results([pd.DataFrame(columns=results.POOLED_COLUMNS), *pools])
    derived = results.summaries(task, runs, scores, rankings if len(rankings) else None)
    _write_csvs(job.out, {"runs": runs, "scores": scores, "layouts": layouts, "pooled": pooled, **derived})


def judge_held_out(task: HeldOutTask, job: Job) -> None:
    """Score each run on two views by the known pairs that were kept from its training, and say what follows."""
    tables = []
    for sweep in task.sweeps:
        runs = [read_run(run.name, run.file) for run in sweep.trained if not run.excluded]
        tables.append(matchings.held_out_scores(sweep, runs))
    scores = join_results(tables)
    write_csv(job.out / matchings.HELD_OUT_FILE, scores)
    notes = matchings.held_out_notes(task.outline, scores)
    write_text(job.out / "held_out.notes.txt", "".join(f"{note}\n" for note in notes))


def write_matching(task: MatchingTask, job: Job) -> None:
    """Write the chosen run's clusters, with the row of view 2 that it matched to each row of view 1."""
    assert job.data is not None
    choices = results.of_chooser(read_results(task.folder / "choices.csv"), task.outline)
    names = of_sweep(choices, task.sweep)["run"].tolist()
    table = pd.DataFrame(columns=matchings.MATCHING_COLUMNS)
    if names:
        best = next(read_run(run.name, run.file) for run in task.sweep.trained if run.name == names[0])
        table = matchings.matching_table(best, Samples.load(job.data), task.shuffle_seed)
    write_csv(job.out, table)


def _load(task: ScoringTask, job: Job) -> tuple[DatasetSweeps, list[tuple[SweepPlan, Sweep]]]:
    dataset = DatasetSweeps(
        task.sweeps[0].dataset, task.datasets_folder, job.data, "raw" in (task.scoring.approaches or ())
    )
    return dataset, [(plan, dataset.load(plan)) for plan in task.sweeps]


def _write_csvs(folder: Path, tables: dict[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", table)


def _inputs_of(sweep: Sweep) -> list[object]:
    """What the cache only refers to, because the store has it."""
    return [sweep, sweep.raw, *sweep.runs, *(run.embedding for run in sweep.runs)]


def _cache_ranking(file: Path, sweep: Sweep, ranked: Ranking | None, notes: list[str]) -> None:
    """`notes` say why there is no ranking, if there is none.

    The file is no stored format. Its path holds the digest of the scoring code, so no other code ever opens it.
    """
    positions = {id(value): position for position, value in enumerate(_inputs_of(sweep)) if value is not None}

    class Writer(pickle.Pickler):
        def persistent_id(self, value: Any) -> Any:
            if isinstance(value, Approach | Index):
                return (approach_named if isinstance(value, Approach) else as_index), value.name
            return positions.get(id(value))

    with atomic_path(file) as scratch, scratch.open("wb") as stream:
        pickle.dump((ranked is not None, notes), stream)
        Writer(stream).dump(ranked)


def cached_ranking(task: ScoringTask, job: Job) -> tuple[Ranking | None, list[str]]:
    """What `score_sweep` or `pool_methods` found, joined to its runs again."""

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: Any) -> Any:
            return inputs[key] if isinstance(key, int) else key[0](key[1])

    with task.cache.open("rb") as stream:
        is_ranked, notes = pickle.load(stream)
        if not is_ranked:
            return None, notes
        dataset, sweeps = _load(task, job)
        inputs = _inputs_of(sweeps[0][1] if len(sweeps) == 1 else pool_sweeps(sweeps, dataset).sweep)
        return Reader(stream).load(), notes
