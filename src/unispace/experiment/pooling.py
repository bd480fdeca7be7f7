"""Comparing methods: the runs of all of them on one data set, ranked as one sweep."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from unispace.base.limits import require_run_count
from unispace.base.workers import Workers
from unispace.experiment.config import Scoring
from unispace.experiment.manifest import SweepPlan
from unispace.experiment.results import POOLED_COLUMNS, SWEEP, with_whole_numbers
from unispace.experiment.sweep_loading import DatasetSweeps
from unispace.experiment.sweep_scores import request_of, setting_names
from unispace.experiment.variants import main_variant
from unispace.runs.sweep import Sweep, SweepCollector
from unispace.selection.ranking import rank_sweep, require_rankable
from unispace.selection.result import Ranking


class Pool(NamedTuple):
    """The runs of several sweeps as one, with each method as a group."""

    sweep: Sweep
    origins: pd.DataFrame
    """For each `pooled_run`: its sweep, its `run` name there, and its `setting`."""


def pool_sweeps(sweeps: Sequence[tuple[SweepPlan, Sweep]], dataset: DatasetSweeps) -> Pool:
    """Runs are called "METHOD: RUN", with the task too where a method has the same name in both of its sweeps."""
    require_run_count(sum(len(sweep.runs) for _, sweep in sweeps), "the pool of all methods")
    uses = Counter((plan.method, run.name) for plan, sweep in sweeps for run in sweep.runs)
    collector = SweepCollector()
    origins = []
    for plan, sweep in sweeps:
        collector.files += sweep.files
        settings = setting_names(plan)
        for run in sweep.runs:
            prefix = plan.method if uses[plan.method, run.name] == 1 else f"{plan.method} ({plan.task})"
            name = f"{prefix}: {run.name}"
            setting = f"{prefix}: {settings.get(run.name, run.name)}"
            collector.runs.append(replace(run, name=name, ids=sweep.ids, group=plan.method))
            origins.append({**plan.columns, "run": run.name, "pooled_run": name, "setting": setting})
    pooled = dataset.finish(collector)
    require_rankable(pooled)
    return Pool(pooled, pd.DataFrame(origins))


def rank_pool(pool: Pool, scoring: Scoring, seed: int, workers: Workers) -> Ranking:
    """By the scorer that chooses, and in the unified space that the page draws. The rest cost much on so many runs."""
    settings = pool.origins.set_index("pooled_run")["setting"]
    repeated = {} if settings.is_unique else settings.to_dict()
    others = [approach for approach in scoring.approaches or () if approach == "unified"]
    reduced = scoring.model_copy(update={"approaches": others, "indices": [scoring.index]})
    space = main_variant(scoring).settings(scoring, seed)
    return rank_sweep(pool.sweep, request_of(reduced, pool.sweep, repeated), space, workers)


def pooled_table(pool: Pool, ranked: Ranking) -> pd.DataFrame:
    """A data set's rows of pooled.csv, the winner first."""
    measured = ranked.table.rename(columns={"run": "pooled_run"}).drop(columns=SWEEP, errors="ignore")
    return with_whole_numbers(measured.merge(pool.origins, on="pooled_run").reindex(columns=POOLED_COLUMNS))
