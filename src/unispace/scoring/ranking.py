"""Ranking one sweep."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.base.workers import Workers
from unispace.runs.run import Status
from unispace.runs.sweep import Sweep
from unispace.scoring.approaches import index_for, score_approaches
from unispace.scoring.evidence import CONSENSUS_PERPLEXITY, Evidence
from unispace.scoring.indices import PAPER_INDICES
from unispace.scoring.tables import external_table, ranks, score_table
from unispace.scoring.uncertainty import uncertainty, unknown
from unispace.scoring.verdict import judge
from unispace.space.builder import UnifiedSpace
from unispace.space.limits import row_limit, usable_perplexity
from unispace.space.settings import SpaceSettings
from unispace.space.similarity import neighbour_count

_REASONS_SHOWN = 10


@dataclass(frozen=True)
class Request:
    approach: str
    index: str
    others: Iterable[str]
    """Approaches to score as well."""
    assess: bool
    """Whether to find the rank intervals and the verdict."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """What `rank` returns."""

    best: str
    """The winner's name. On a tie, the first by name."""
    close_to_best: list[str]
    """The other runs that cannot be told from the winner."""
    verdict: str | None
    """sound, doubtful or unsound: whether the sweep is worth ranking."""
    reasons: list[str]
    """For the verdict."""
    table: pd.DataFrame = field(repr=False)
    """The columns of ranking.csv, best first, then the runs left out."""
    scores: pd.DataFrame = field(repr=False)
    """The columns of scores.csv: run, approach, index, score."""
    embedding: Array | None = field(repr=False)
    """The samples' positions in the unified space, if it was built."""
    ids: Array | None = field(repr=False)
    """The ids of the embedding's rows, if the input had any."""
    settings: dict[str, Any]
    notes: list[str]


def require_rankable(sweep: Sweep) -> None:
    if len(sweep.usable) < 2:
        left_out = [f"{run.name}: {run.reason}" for run in sweep.runs if run.status is not Status.OK]
        found = f"{len(sweep.usable)} of {len(sweep.runs)} can be scored" if left_out else f"found {len(sweep.runs)}"
        lines = [f"ranking needs at least two runs; {found}.", *left_out[:_REASONS_SHOWN], *sweep.notes]
        raise InputError("\n".join(lines))


def rank_sweep(sweep: Sweep, request: Request, settings: SpaceSettings, workers: Workers) -> Ranking:
    runs, approach, index = sweep.usable, request.approach, index_for(request.approach, request.index)
    approaches, evidence = {approach, *request.others}, Evidence(runs, sweep.raw, settings, workers)
    record: dict[str, Any] = {"approach": approach, "index": index or None}
    record |= {"metric": settings.metric, "seed": int(settings.seed)}
    if settings.method == "exact":  # refused at once if too large, even by an approach that has no use for it
        evidence.builder.require_feasible(settings)
    space = evidence.unified if "unified" in approaches else None
    weights: Any = space.weights if space else float("nan")
    if space:
        record |= _space_record(space, settings)
    scores = score_approaches(evidence, approaches, list(dict.fromkeys([request.index, *PAPER_INDICES])))
    if approach == "combined":
        weights = evidence.builder.per_embedding(evidence.consensus_at().weights)
        record["combined_perplexity"] = usable_perplexity(sweep.n_samples, SpaceSettings(CONSENSUS_PERPLEXITY))
    own = scores[approach][index]
    ranked = pd.DataFrame({"run": [run.name for run in runs], "score": own, "weight": weights})
    ranked["rank"] = pd.array(ranks(own, index), dtype="Int64")
    if sweep.truth is not None:
        ranked = ranked.merge(external_table(runs, sweep.truth), on="run")
    ranked = ranked.join(uncertainty(evidence, approach, index, own) if request.assess else unknown(len(runs)))
    table, verdict = _with_all_runs(ranked, sweep), judge(evidence, len(sweep.runs)) if request.assess else None
    if table["noise_share"].max() > 0:
        evidence.note("Samples labelled -1 are noise. They are scored together, as one more cluster of their run.")
    return Ranking(
        best=table["run"].iloc[0],
        close_to_best=table["run"][table["close_to_best"].fillna(False)].tolist()[1:],
        verdict=verdict.level if verdict else None,
        reasons=verdict.reasons if verdict else [],
        table=table,
        scores=score_table(runs, scores),
        embedding=space.layout.points if space else None,
        ids=sweep.ids,
        settings=record,
        notes=[*sweep.notes, *evidence.notes],
    )


def _with_all_runs(ranked: pd.DataFrame, sweep: Sweep) -> pd.DataFrame:
    everyone = pd.DataFrame(
        [(run.name, run.n_clusters, str(run.status), run.reason, run.noise_share) for run in sweep.runs],
        columns=["run", "n_clusters", "status", "reason", "noise_share"],
    ).astype({"n_clusters": "Int64", "noise_share": float})
    table = everyone.merge(ranked, on="run", how="left").sort_values("rank", kind="stable", ignore_index=True)
    first = ["rank", "run", "score", "n_clusters", "weight", "status", "reason"]
    return table[[*first, *(column for column in ranked if column not in first), "noise_share"]]


def _space_record(space: UnifiedSpace, settings: SpaceSettings) -> dict[str, Any]:
    n, exact = len(space.layout.points), settings.method == "exact"
    return {
        "perplexity": space.perplexity,
        "dimension": int(settings.dimension),
        "method": settings.method,
        "gradient": settings.gradient,
        "degrees_of_freedom": settings.freedom,
        "neighbours": n - 1 if exact else neighbour_count(space.perplexity, n),
        "fused_row_limit": None if exact else row_limit(n, space.perplexity),
        "fused_share_kept": space.kept_share,
        "layout": space.layout.engine,
        "kl_divergence": space.layout.kl_divergence,
    }
