"""Loading an experiment's sweeps, and ranking each alone and all of a data set together, as one pool."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import Array, class_count
from unispace.base.errors import InputError
from unispace.base.limits import require_run_count
from unispace.base.workers import Workers
from unispace.datasets.description import load_truth
from unispace.datasets.samples import Samples, samples_checksum
from unispace.embedding.settings import SpaceSettings
from unispace.embedding.space import unified_spaces
from unispace.experiment.config import Scoring
from unispace.experiment.outline import SweepPlan, TrainedRun, all_variants, main_variant
from unispace.experiment.results import LAYOUT_COLUMNS, POOLED_COLUMNS, SCORE_COLUMNS, SWEEP, with_whole_numbers
from unispace.io.options import ReadOptions
from unispace.io.values import Rows, as_embedding
from unispace.runs.loading import SweepLoader
from unispace.runs.run import Run, Status
from unispace.runs.store import read_provenance, read_run
from unispace.runs.sweep import Sweep, SweepCollector
from unispace.selection.ensemble import ensemble_of, restricted
from unispace.selection.ranking import rank_sweep, require_rankable
from unispace.selection.request import Request, as_index
from unispace.selection.result import Ranking
from unispace.selection.sampling import scored_rows
from unispace.selection.scorers import in_space
from unispace.selection.tables import external_table, judging_truth, score_table

_N_SEEDS = 2**32


def _sample_ids(samples: Samples) -> Array | None:
    """Samples drawn from a source without ids go by their rows there, counted from 0."""
    if samples.ids is None and len(samples.rows) < samples.n_source_rows:
        return samples.rows.astype(str).astype(object)
    return samples.ids


class DatasetSweeps:
    """Loads the sweeps of one data set, with its labels and batches from `folder`, the experiment's datasets/.

    `data_file` has the prepared samples, if there are any. `with_raw` puts them in the sweeps, as dense arrays.
    """

    def __init__(self, dataset: str, folder: Path, data_file: Path | None, with_raw: bool = False) -> None:
        self._dataset = dataset
        self._truth = load_truth(folder / f"{dataset}.truth.npz", dataset)
        self._batch = load_truth(folder / f"{dataset}.batch.npz", dataset)
        if self._batch is not None:
            self._batch = replace(self._batch, source=f"the batches of {dataset!r}")
        self._known = load_truth(folder / f"{dataset}.known.npz", dataset)
        self._raw: Rows | None = None
        self._ids: Array | None = None
        self._checksum: str | None = None
        if data_file:
            samples = Samples.load(data_file)
            if with_raw:
                self._raw = as_embedding(samples.data, f"the data set {dataset!r}", flatten=True).with_ids(samples.ids)
            self._ids = _sample_ids(samples)
            self._checksum = samples_checksum(samples)

    def load(self, plan: SweepPlan) -> Sweep:
        """One sweep, whether trained here or found where the config says."""
        if plan.existing is not None:
            loader = SweepLoader(
                plan.pair,
                plan.dataset if plan.authors_layout else None,
                options=ReadOptions(**plan.read_options),
                cross=plan.cross,
            )
            return loader.load(
                plan.existing, self._truth, self._raw, self._batch, groups=plan.groups or None, known=self._known
            )
        collector = SweepCollector()
        collector.runs += [self._read(planned, plan.groups.get(planned.name)) for planned in plan.trained]
        collector.files += map(Path, plan.files)
        return replace(self.finish(collector), ids=self._ids)

    def finish(self, collector: SweepCollector) -> Sweep:
        """The collected runs as a sweep of this data set."""
        return collector.finish(self._truth, self._raw, self._batch, known=self._known)

    def _read(self, planned: TrainedRun, group: str | None) -> Run:
        if planned.excluded:
            run = Run(planned.name, status=Status.EXCLUDED, reason=planned.excluded)
        else:
            run = read_run(planned.name, planned.file)
            self._require_same_samples(Path(planned.file))
        return replace(
            run, hyperparameters=planned.hyperparameters, requested_clusters=planned.requested_clusters, group=group
        )

    def _require_same_samples(self, file: Path) -> None:
        """The store knows data by its source files, which a later version of unispace may read differently."""
        recorded = read_provenance(file).get("data_checksum")
        if recorded and self._checksum and recorded != self._checksum:
            store = file.parents[3]
            raise InputError(
                f"{file}: was trained on other samples than the data set {self._dataset!r} gives now, because the "
                f"code that prepares it has changed. Delete {store}/runs/{self._dataset} and "
                f"{store}/pretrained/{self._dataset} to train its runs again."
            )


class ScoredSweep(NamedTuple):
    """A sweep's ranking, and its rows of the experiment's scores.csv and layouts.csv."""

    ranked: Ranking | None
    """None if no run could be scored."""
    scores: pd.DataFrame
    points: Array
    """The main unified space, (n, dimension). Empty if it is not built."""
    layouts: pd.DataFrame


def _request_of(scoring: Scoring, sweep: Sweep, setting_names: Mapping[str, str]) -> Request:
    """What a resolved `scoring` asks of a ranking. `setting_names` gives repeated runs the name that they share."""
    assert scoring.index is not None
    others = set(scoring.approaches or ())
    if sweep.raw is None:
        others.discard("raw")
    is_quick = "unified" not in others
    return Request(scoring.approach, scoring.index, others, True, scoring.indices, setting_names, layout=is_quick)


def _setting_names(plan: SweepPlan) -> dict[str, str]:
    """Each run's grid point, if there are repetitions."""
    return {run.name: run.setting for run in plan.trained} if plan.is_repeated else {}


def _unified_scores(
    sweep: Sweep, variants: list[SpaceSettings], scoring: Scoring, workers: Workers
) -> dict[SpaceSettings, pd.DataFrame]:
    """Every run's scores in the unified space under each of these settings."""
    ensemble = ensemble_of(sweep, workers)
    ensemble = restricted(ensemble, scored_rows(ensemble, variants[0]))
    indices = [as_index(name) for name in scoring.indices]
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


def _as_rows(scores: pd.DataFrame, plan: SweepPlan, external: pd.DataFrame | None, columns: list[str]) -> pd.DataFrame:
    """With the sweep's name, and each run's agreement with the true labels."""
    if external is not None and len(scores):
        scores = scores.merge(external, on="run", how="left")
    return with_whole_numbers(scores.assign(**plan.columns).reindex(columns=columns))


def score_sweep(plan: SweepPlan, sweep: Sweep, scoring: Scoring, seed: int, workers: Workers) -> ScoredSweep:
    """Rank a sweep as `unispace rank` does, and add the scores of the sensitivity analyses."""
    no_points = np.empty((0, 2))
    if not sweep.usable:
        return ScoredSweep(None, pd.DataFrame(columns=SCORE_COLUMNS), no_points, pd.DataFrame(columns=LAYOUT_COLUMNS))
    request = _request_of(scoring, sweep, _setting_names(plan))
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
    external = None if sweep.truth is None else external_table(sweep.usable, judging_truth(sweep), with_ami=True)
    others = ordered[ordered["approach"] != "unified"]
    scores = _as_rows(pd.concat([others, *in_variants]), plan, external, SCORE_COLUMNS)
    in_layouts = [unified[settings].assign(seed=settings.seed) for settings in layouts] or [pd.DataFrame()]
    points = ranked.embedding if variants else no_points
    return ScoredSweep(ranked, scores, points, _as_rows(pd.concat(in_layouts), plan, external, LAYOUT_COLUMNS))


def run_table(plan: SweepPlan, sweep: Sweep, ranked: Ranking | None) -> pd.DataFrame:
    """A sweep's rows of runs.csv."""
    true_clusters = None if sweep.truth is None else class_count(sweep.truth)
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


class Pool(NamedTuple):
    """The runs of several sweeps as one, with each method as a group."""

    sweep: Sweep
    origins: pd.DataFrame
    """For each `pooled_run`: its sweep, its `run` name there, and its `setting`."""


def _is_same_run(run: Run, other: Run) -> bool:
    if run.is_empty or other.is_empty:
        return bool(run.source) and run.source == other.source
    return np.array_equal(run.labels, other.labels) and np.array_equal(run.embedding, other.embedding)


def _each_run_once(sweeps: Sequence[tuple[SweepPlan, Sweep]]) -> Iterator[tuple[SweepPlan, Sweep]]:
    """Without the runs that the method's other sweep has too. A setting keeps all its repetitions, or none."""
    for position, (plan, sweep) in enumerate(sweeps):
        earlier = [run for other, found in sweeps[:position] if other.method == plan.method for run in found.runs]
        settings = {run.name: run.name for run in sweep.runs} | _setting_names(plan)
        new = {settings[run.name] for run in sweep.runs if not any(_is_same_run(run, other) for other in earlier)}
        yield plan, replace(sweep, runs=[run for run in sweep.runs if settings[run.name] in new])


def pool_sweeps(sweeps: Sequence[tuple[SweepPlan, Sweep]], dataset: DatasetSweeps) -> Pool:
    """Runs are called "METHOD: RUN", with the task too where a method has the same name in both of its sweeps."""
    sweeps = list(_each_run_once(sweeps))
    require_run_count(sum(len(sweep.runs) for _, sweep in sweeps), "the pool of all methods")
    uses = Counter((plan.method, run.name) for plan, sweep in sweeps for run in sweep.runs)
    collector = SweepCollector()
    origins = []
    for plan, sweep in sweeps:
        collector.files += sweep.files
        settings = _setting_names(plan)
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
    return rank_sweep(pool.sweep, _request_of(reduced, pool.sweep, repeated), space, workers)


def pooled_table(pool: Pool, ranked: Ranking) -> pd.DataFrame:
    """A data set's rows of pooled.csv, the winner first."""
    measured = ranked.table.rename(columns={"run": "pooled_run"}).drop(columns=SWEEP, errors="ignore")
    return with_whole_numbers(measured.merge(pool.origins, on="pooled_run").reindex(columns=POOLED_COLUMNS))
