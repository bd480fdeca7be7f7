"""Ranking one sweep of an experiment, and scoring it in every variant of the unified space."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import UNLABELLED, Array
from unispace.base.workers import Workers
from unispace.embedding.settings import SpaceSettings
from unispace.embedding.space import unified_spaces
from unispace.experiment.config import Scoring
from unispace.experiment.manifest import SweepPlan
from unispace.experiment.results import LAYOUT_COLUMNS, SCORE_COLUMNS, with_whole_numbers
from unispace.experiment.scorers import index_named
from unispace.experiment.variants import all_variants, main_variant
from unispace.runs.sweep import Sweep
from unispace.selection.ensemble import ensemble_of
from unispace.selection.ranking import rank_sweep
from unispace.selection.request import Request
from unispace.selection.result import Ranking
from unispace.selection.scorers import in_space
from unispace.selection.tables import external_table, judging_truth, score_table

_N_SEEDS = 2**32


class ScoredSweep(NamedTuple):
    """A sweep's ranking, and its rows of the experiment's scores.csv and layouts.csv."""

    ranked: Ranking | None
    """None if no run could be scored."""
    scores: pd.DataFrame
    points: Array
    """The main unified space, (n, dimension). Empty if it is not built."""
    layouts: pd.DataFrame


def request_of(scoring: Scoring, sweep: Sweep, setting_names: Mapping[str, str]) -> Request:
    """What a resolved `scoring` asks of a ranking. `setting_names` gives repeated runs the name that they share."""
    assert scoring.index is not None
    others = set(scoring.approaches or ())
    if sweep.raw is None:
        others.discard("raw")
    return Request(scoring.approach, scoring.index, others, True, scoring.indices, settings=setting_names)


def setting_names(plan: SweepPlan) -> dict[str, str]:
    """Each run's grid point, if there are repetitions."""
    return {run.name: run.setting for run in plan.trained} if plan.is_repeated else {}


def _unified_scores(
    sweep: Sweep, variants: list[SpaceSettings], scoring: Scoring, workers: Workers
) -> dict[SpaceSettings, pd.DataFrame]:
    """Every run's scores in the unified space under each of these settings."""
    ensemble = ensemble_of(sweep, workers)
    indices = [index_named(name) for name in scoring.indices]
    return {
        settings: score_table(
            ensemble.names, {"unified": in_space(space.points, ensemble.partitions, indices, workers)}
        )
        for settings, space in zip(variants, unified_spaces(ensemble.embeddings, variants, workers), strict=True)
    }


def _in_order_of_indices(scores: pd.DataFrame, indices: list[str]) -> pd.DataFrame:
    """Within each approach. A ranking lists the index that chooses first."""
    approach_places = pd.factorize(scores["approach"])[0]
    index_places = pd.Index(indices).get_indexer(scores["index"])
    return scores.iloc[np.lexsort((index_places, approach_places))]


def _as_rows(scores: pd.DataFrame, plan: SweepPlan, sweep: Sweep, columns: list[str]) -> pd.DataFrame:
    """With the sweep's name, and each run's agreement with the true labels."""
    if sweep.truth is not None and len(scores):
        scores = scores.merge(external_table(sweep.usable, judging_truth(sweep)), on="run", how="left")
    return with_whole_numbers(scores.assign(**plan.columns).reindex(columns=columns))


def score_sweep(plan: SweepPlan, sweep: Sweep, scoring: Scoring, seed: int, workers: Workers) -> ScoredSweep:
    """Rank a sweep as `unispace rank` does, and add the scores of the sensitivity analyses."""
    no_points = np.empty((0, 2))
    if not sweep.usable:
        return ScoredSweep(None, pd.DataFrame(columns=SCORE_COLUMNS), no_points, pd.DataFrame(columns=LAYOUT_COLUMNS))
    request = request_of(scoring, sweep, setting_names(plan))
    main = main_variant(scoring).settings(scoring, seed)
    variants = {each: each.settings(scoring, seed) for each in all_variants(scoring) if "unified" in request.others}
    seeds = [(seed + offset) % _N_SEEDS for offset in range(scoring.layouts) if scoring.layouts > 1]
    layouts = [replace(main, seed=each) for each in seeds]
    # The main space comes with the ranking.
    further = [each for each in dict.fromkeys([*layouts, *variants.values()]) if each != main or not variants]
    unified = _unified_scores(sweep, further, scoring, workers) if further else {}
    ranked = rank_sweep(sweep, request, main, workers)

    ordered = _in_order_of_indices(ranked.scores, scoring.indices)
    unified.setdefault(main, ordered[(ordered["approach"] == "unified") & ordered["index"].isin(scoring.indices)])
    in_variants = [unified[settings].assign(**variant._asdict()) for variant, settings in variants.items()]
    scores = _as_rows(pd.concat([ordered[ordered["approach"] != "unified"], *in_variants]), plan, sweep, SCORE_COLUMNS)
    in_layouts = [unified[settings].assign(seed=settings.seed) for settings in layouts] or [pd.DataFrame()]
    points = ranked.embedding if variants else no_points
    return ScoredSweep(ranked, scores, points, _as_rows(pd.concat(in_layouts), plan, sweep, LAYOUT_COLUMNS))


def run_table(plan: SweepPlan, sweep: Sweep, ranked: Ranking | None) -> pd.DataFrame:
    """A sweep's rows of runs.csv."""
    true_clusters = None if sweep.truth is None else len(np.unique(sweep.truth[sweep.truth != UNLABELLED]))
    weights = {} if ranked is None else ranked.table.set_index("run")["weight"]
    trained = {run.name: run for run in plan.trained}
    rows = []
    for run in sweep.runs:
        planned = trained.get(run.name)
        rows.append(
            {
                **plan.columns,
                "run": run.name,
                "status": str(run.status),
                "reason": run.reason,
                "seed": planned.seed if planned else None,
                "requested_clusters": run.requested_clusters,
                "n_clusters": run.n_clusters,
                "true_clusters": true_clusters,
                "hyperparameters": json.dumps(run.hyperparameters, ensure_ascii=False),
                "weight": weights.get(run.name),
                "file": run.source,
                "setting": planned.setting if planned else run.name,
                "repetition": planned.repetition if planned else 1,
            }
        )
    return with_whole_numbers(pd.DataFrame(rows))
