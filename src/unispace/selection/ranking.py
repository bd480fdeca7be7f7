"""Ranking one sweep: the one way from runs to a choice, for the command, `rank` and the workflow."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from unispace.base.arrays import NOISE, UNLABELLED
from unispace.base.errors import InputError
from unispace.embedding.limits import MIN_SAMPLES
from unispace.embedding.space import UnifiedSpace
from unispace.metrics.indices import NO_INDEX
from unispace.runs.run import Status
from unispace.runs.sweep import Sweep
from unispace.selection.approaches import Approach, index_for
from unispace.selection.context import ScoringContext
from unispace.selection.diagnostics import (
    batch_notes,
    diagnostic_columns,
    far_sample_notes,
    noise_notes,
)
from unispace.selection.findings import findings_for
from unispace.selection.layout import quick_layout, unified_layout
from unispace.selection.record import settings_record
from unispace.selection.request import DEFAULT_INDEX, Request, as_approach, as_index
from unispace.selection.result import Ranking
from unispace.selection.scored_sample import context_for, scored_sample
from unispace.selection.tables import ranking_table, ranks, score_table
from unispace.selection.uncertainty import uncertainty, unknown
from unispace.selection.verdict import judge

_REASONS_SHOWN = 10


def require_rankable(sweep: Sweep) -> None:
    """Refuse a sweep that leaves nothing to choose between."""
    if len(sweep.usable) >= 2:
        return
    left_out = [f"{run.name}: {run.reason}" for run in sweep.runs if run.status is not Status.OK]
    found = f"{len(sweep.usable)} of {len(sweep.runs)} can be scored" if left_out else f"found {len(sweep.runs)}"
    lines = [f"ranking needs at least two runs; {found}.", *left_out[:_REASONS_SHOWN], *sweep.notes]
    raise InputError("\n".join(lines))


def rank_sweep(sweep: Sweep, request: Request, context: ScoringContext) -> Ranking:
    """Score the runs, order them, and judge the choice. `context` is `context_of(sweep, ...)`."""
    approaches = request.all_approaches()
    indices = request.all_indices()
    approach = approaches[as_approach(request.approach).name]
    index = indices[as_index(request.index).name]
    if context.settings.method == "exact":  # refused at once if too large, even by an approach that has no use for it
        context.once(scored_sample).context.builder.require_feasible(context.settings)

    space = _space(context, request)
    scores = {
        name: each.load().score(context_for(each, context), list(indices.values())) for name, each in approaches.items()
    }
    own_scores = scores[approach.name][index_for(approach, index.name)]
    settings = [request.settings[run.name] for run in context.runs] if request.settings else None
    own_ranks = ranks(own_scores, index if approach.uses_index else NO_INDEX, settings)
    chosen = int(own_ranks.argmin())

    columns: dict[str, Any] = {"score": own_scores, "rank": pd.array(own_ranks, dtype="Int64")}
    columns["weight"] = space.weights if space else np.nan
    if (own_columns := approach.load().columns) is not None:
        columns |= own_columns(context_for(approach, context))
    uses_graph = (request.assess or approach.uses_references) and context.n_samples >= MIN_SAMPLES
    if uses_graph:
        columns |= diagnostic_columns(context)
    intervals = unknown(len(context.runs))
    verdict = None
    if request.assess:
        intervals = uncertainty(context_for(approach, context), approach, index, own_scores, settings)
        verdict = judge(context, len(sweep.runs), approach, chosen)
    table = ranking_table(sweep, pd.DataFrame(columns).join(intervals))
    findings = findings_for(context, chosen) if uses_graph or request.layout else None
    if findings and verdict and not verdict.sees_clusters:
        findings = replace(findings, n_clusters_notes=[])  # advice on the grid would only chase noise

    notes = [*far_sample_notes(context), *_sweep_notes(sweep, request, approach)]
    notes += _given_graph_notes(context)
    if uses_graph:
        notes += [*noise_notes(context), *batch_notes(context)]
    return Ranking(
        best=context.runs[chosen].name,
        close_to_best=table["run"][table["close_to_best"].fillna(False)].tolist()[1:],
        verdict=verdict.level if verdict else None,
        reasons=verdict.reasons if verdict else [],
        table=table,
        scores=score_table(context.runs, scores),
        ids=sweep.ids,
        settings=settings_record(context, approaches, approach, index, space),
        known_findings=findings,
        notes=[*sweep.notes, *context.notes, *notes],
        sweep=sweep,
        approaches=approaches,
        indices=indices,
        space_settings=context.settings,
        unified_points=space.points if space else None,
        threads=context.workers.threads,
    )


def _space(context: ScoringContext, request: Request) -> UnifiedSpace | None:
    if "unified" in request.all_approaches():
        return unified_layout(context)
    return quick_layout(context) if request.layout else None


def _given_graph_notes(context: ScoringContext) -> Iterator[str]:
    if any(run.neighbour_graph is not None for run in context.runs) and not context.builder.has_searched:
        yield (
            "The given neighbour graphs were not used, because no graph of all samples was needed. "
            "Above 10,000 samples, the default approach uses them only with landmarks='all'."
        )


def _sweep_notes(sweep: Sweep, request: Request, approach: Approach) -> Iterator[str]:
    """How special samples were treated, and which input the chosen approach does not heed."""
    if any(NOISE in run.labels for run in sweep.usable):
        yield "Samples labelled -1 or NA are noise. They are scored together, as one more cluster of their run."
    if sweep.truth is not None and UNLABELLED in sweep.truth:
        n_labelled = np.count_nonzero(sweep.truth != UNLABELLED)
        yield f"NMI, ACC and ARI use the {n_labelled:,} of {sweep.n_samples:,} samples that have a true label."
    if len(set(request.settings.values())) < len(request.settings):
        yield "Settings are ranked by the mean score of their seeds, and runs by their own score within a setting."
    if not approach.uses_index and as_index(request.index).name != DEFAULT_INDEX:
        yield f"The approach {approach.name} uses no index, so {as_index(request.index).name} changed no rank."
    if not approach.uses_references:
        if sweep.batch is not None:
            yield f"The scores of {approach.name} take no account of the batch. Only those of concordance do."
        if any(run.group is not None for run in sweep.runs):
            yield f"The scores of {approach.name} take no account of the groups. Only those of concordance do."
