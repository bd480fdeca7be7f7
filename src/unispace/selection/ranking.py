"""Ranking one sweep: the one way from runs to a choice, for the command, `rank` and the workflow."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import NOISE, UNLABELLED, Array
from unispace.base.errors import InputError, first_few
from unispace.base.limits import MIN_GRAPH_SAMPLES, MIN_JUDGED_SAMPLES, SCORED_SAMPLES
from unispace.base.workers import Workers
from unispace.embedding.neighbours import Neighbours, search_neighbours
from unispace.embedding.settings import ALL_SAMPLES, SpaceSettings
from unispace.embedding.space import UnifiedSpace, require_feasible, search_width, shared_embeddings, unified_space
from unispace.embedding.tsne import is_thinned
from unispace.metrics.indices import NO_INDEX, Index, Scores
from unispace.runs.run import Status
from unispace.runs.sweep import Sweep
from unispace.selection import uncertainty, verdict
from unispace.selection.approaches import DEFAULT_APPROACH, Approach, index_for
from unispace.selection.clusters import summarise_clusters
from unispace.selection.concordance import PARAMETERS, Concordance, References, concordance, find_references
from unispace.selection.ensemble import Ensemble, ensemble_of, restricted, split_among_runs
from unispace.selection.known import learn
from unispace.selection.request import DEFAULT_INDEX, Request, as_approach, as_index
from unispace.selection.result import Learnt, Ranking
from unispace.selection.sampling import (
    landmark_count,
    quick_layout,
    require_landmark_count,
    scored_rows,
    short_cluster_notes,
    unified_positions,
)
from unispace.selection.scorers import (
    COMBINED_SETTINGS,
    Combined,
    combined_score,
    combined_terms,
    in_space,
    scores_without_graph,
)
from unispace.selection.tables import judging_truth, ranking_table, ranks, score_table

_REASONS_SHOWN = 10


class _Scored(NamedTuple):
    """The scores of all approaches, and what they were computed from."""

    scores: dict[str, Scores]
    rows: Array
    """Those that the approaches that compare all pairs have scored."""
    sample: Ensemble
    """The runs on those rows."""
    space: UnifiedSpace | None
    combined: Combined | None
    references: References | None
    concordance: Concordance | None
    n_given_graphs: int
    notes: list[str]


def require_rankable(sweep: Sweep) -> None:
    """Refuse a sweep that leaves nothing to choose between."""
    if len(sweep.usable) >= 2:
        return
    left_out = [f"{run.name}: {run.reason}" for run in sweep.runs if run.status is not Status.OK]
    found = f"{len(sweep.usable)} of {len(sweep.runs)} can be scored" if left_out else f"found {len(sweep.runs)}"
    lines = [f"ranking needs at least two runs; {found}.", *left_out[:_REASONS_SHOWN], *sweep.notes]
    raise InputError("\n".join(lines))


def rank_sweep(sweep: Sweep, request: Request, settings: SpaceSettings, workers: Workers) -> Ranking:
    """Score the runs, order them, and judge the choice."""
    require_landmark_count(sweep.n_samples, settings)
    ensemble = ensemble_of(sweep, workers)
    approaches = _scorable(request, ensemble)
    indices = request.all_indices()
    approach = approaches[as_approach(request.approach).name]
    index = indices[as_index(request.index).name]
    has_labels = sweep.known is not None and bool((sweep.known != UNLABELLED).any())
    scored = _score(ensemble, approaches, list(indices.values()), request.assess or has_labels, settings, workers)
    direction = index if approach.uses_index else NO_INDEX
    repeated = [request.settings[name] for name in ensemble.names] if request.settings else None
    learnt = None
    if has_labels and sweep.known is not None and scored.references:
        before = ranks(scored.scores[approach.name][index_for(approach, index.name)], direction, repeated)
        heeding, classes = learn(ensemble, scored.references, sweep.known, settings.metric, workers)
        learnt = Learnt(classes, dict(zip(ensemble.names, before.tolist(), strict=True)), scored.references.graph)
        found = concordance(ensemble.partitions, heeding, ensemble.batch, heeding.embedding_quality, workers)
        scored = scored._replace(references=heeding, concordance=found)
        if DEFAULT_APPROACH in approaches:
            scored.scores[DEFAULT_APPROACH] = {NO_INDEX: found.scores}

    scores = scored.scores[approach.name][index_for(approach, index.name)]
    order = ranks(scores, direction, repeated)
    chosen = int(order.argmin())
    replicates = _replicates(ensemble, scored, approach, index, settings, workers) if request.assess else np.empty(0)
    intervals = uncertainty.summarise(scores, replicates, direction, repeated)
    if approach.uses_references:
        intervals[["score_low", "score_high"]] = intervals[["score_low", "score_high"]].clip(0, 1)
    columns = {"score": scores, "rank": pd.array(order, dtype="Int64"), **_columns(ensemble, scored, approach)}
    table = ranking_table(sweep, pd.DataFrame(columns).join(intervals))

    references = scored.references
    summary = summarise_clusters(ensemble, references, chosen, settings.metric, sweep.known) if references else None
    far = verdict.far_samples(ensemble, workers)
    level, reasons = None, list[str]()
    if request.assess:
        checks = list(verdict.evidence_checks(ensemble, sweep.runs))
        if references and scored.concordance and summary and ensemble.n_samples >= MIN_JUDGED_SAMPLES:
            structure = list(verdict.structure_checks(ensemble, references, settings.metric))
            checks += [*structure, *verdict.choice_checks(ensemble, references, scored.concordance, chosen)]
            if verdict.verdict_of(structure)[0] != verdict.SOUND:  # advice on the grid would only chase noise
                summary = summary._replace(n_clusters_notes=[])
        if learnt:
            checks += verdict.label_checks(learnt.classes)
        if far and approach.averages_distances:
            checks.append(verdict.FAR_SAMPLES_DECIDE)
        level, reasons = verdict.verdict_of(checks)

    notes = [*sweep.notes, *scored.notes, *verdict.far_sample_notes(far), *_input_notes(sweep, request, approach)]
    if request.assess and not len(replicates):
        notes.append("There are too few samples to resample, so the ranks have no intervals.")
    if references:
        notes += verdict.noise_notes(ensemble, references)
    if summary and ensemble.batch is not None:
        notes += verdict.batch_notes(summary.consensus, ensemble.batch)
    points, layout = _layout(ensemble, scored, request.layout, settings, workers)
    return Ranking(
        best=ensemble.names[chosen],
        close_to_best=table["run"][table["close_to_best"].fillna(False)].tolist()[1:],
        verdict=level,
        reasons=reasons,
        table=table,
        scores=score_table(ensemble.names, scored.scores),
        ids=sweep.ids,
        settings=_settings_record(ensemble, scored, approach, index, settings) | layout,
        notes=list(dict.fromkeys(notes)),
        sweep=sweep,
        approaches=approaches,
        indices=indices,
        space_settings=settings,
        threads=workers.threads,
        unified_points=points,
        found=(references._replace(neighbours=()), summary) if references and summary else None,
        learnt=learnt,
    )


def _scorable(request: Request, ensemble: Ensemble) -> dict[str, Approach]:
    """`coupled` needs every run's own embedding."""
    approaches = request.all_approaches()
    if without := [name for name, has in zip(ensemble.names, ensemble.has_embedding, strict=True) if not has]:
        if as_approach(request.approach).name == "coupled":
            raise InputError(f"the approach 'coupled' needs each run's own embedding, which {first_few(without)} lack")
        approaches.pop("coupled", None)
    return approaches


def _score(
    ensemble: Ensemble,
    approaches: Mapping[str, Approach],
    indices: Sequence[Index],
    wants_references: bool,
    settings: SpaceSettings,
    workers: Workers,
) -> _Scored:
    """By every approach. Those that need neighbours among the same rows share one search."""
    n = ensemble.n_samples
    is_sampled = any(approach.scores_a_sample for approach in approaches.values())
    rows = scored_rows(ensemble, settings) if is_sampled else np.arange(n)
    sample = restricted(ensemble, rows)
    needs_references = DEFAULT_APPROACH in approaches or (wants_references and n >= MIN_GRAPH_SAMPLES)
    fusions = [each for name, each in (("unified", settings), ("combined", COMBINED_SETTINGS)) if name in approaches]
    # "exact" is refused at once if too large, even by an approach that has no use for it.
    for each in [*fusions, settings] if settings.method == "exact" else fusions:
        require_feasible(len(rows), [embedding.shape[1] for embedding in ensemble.embeddings], each)
    widths = [search_width(len(rows), each) for each in fusions]
    if needs_references and sample is ensemble and (ensemble.graphs or any(widths)):
        widths.append(PARAMETERS.n_neighbours * (n <= landmark_count(ensemble, settings)))
    neighbours, n_given, notes = _search(sample, min(max(widths, default=0), len(rows) - 1), settings.metric, workers)
    if ensemble.graphs and not (neighbours and sample is ensemble):
        notes.append(
            "The given neighbour graphs were not used, because no graph of all samples was needed. "
            "Above 10,000 samples, the default approach uses them only with landmarks='all'."
        )
    if sample is not ensemble and settings.landmarks != ALL_SAMPLES:
        notes += short_cluster_notes(ensemble, rows, settings.landmarks or SCORED_SAMPLES)
    if fusions or needs_references:
        notes += shared_embeddings(int(ensemble.has_embedding.sum()), len(ensemble.embeddings))

    scores: dict[str, Scores] = {}
    space = combined = references = found = None
    if "unified" in approaches:
        space = unified_space(sample.embeddings, settings, workers, neighbours)
        scores["unified"] = in_space(space.points, sample.partitions, indices, workers, stage="Scores")
        notes += space.notes
    if "combined" in approaches:
        combined = combined_terms(neighbours, sample.embedding_of, sample.partitions, workers)
        scores["combined"] = {NO_INDEX: combined_score(combined.columns["modularity"], combined.nmi, combined.votes)}
    if needs_references:
        references = find_references(ensemble, settings, workers, neighbours if sample is ensemble else ())
        found = concordance(ensemble.partitions, references, ensemble.batch, references.embedding_quality, workers)
        scores[DEFAULT_APPROACH] = {NO_INDEX: found.scores}
        notes += _reference_notes(ensemble, references, settings)
    for runs, takes_sample in ((sample, True), (ensemble, False)):
        others = [one for one in approaches.values() if not one.uses_neighbours and one.scores_a_sample == takes_sample]
        scores |= scores_without_graph(others, runs, indices, settings.metric, workers)
    in_order = {name: scores[name] for name in approaches}
    return _Scored(in_order, rows, sample, space, combined, references, found, n_given, notes)


def _search(ensemble: Ensemble, width: int, metric: str, workers: Workers) -> tuple[list[Neighbours], int, list[str]]:
    """The neighbours, for how many runs they came from the caller's graphs, and notes on graphs that are too narrow."""
    if not width:
        return [], 0, []
    graphs = {position: graph for position, graph in ensemble.graphs.items() if graph.width >= width}
    notes = [
        f"unispace did not use {graph.source}, and searched itself: a sample has {graph.width} besides itself, "
        f"and this ranking needs {width}."
        for position, graph in ensemble.graphs.items()
        if position not in graphs
    ]
    n_given = int(np.isin(ensemble.embedding_of, list(graphs)).sum())
    return search_neighbours(ensemble.embeddings, width, metric, workers, graphs), n_given, notes


def _replicates(
    ensemble: Ensemble, scored: _Scored, approach: Approach, index: Index, settings: SpaceSettings, workers: Workers
) -> Array:
    """The scores as they might have been, of shape (n_replicates, n_runs)."""
    if approach.uses_references and scored.concordance and scored.references:
        return uncertainty.concordance_replicates(scored.concordance, scored.references.weights, settings.seed)
    if approach.name == "combined" and scored.combined:
        return uncertainty.combined_replicates(scored.combined, settings.seed)
    if approach.name == "unified" and scored.space:
        return uncertainty.unified_replicates(scored.sample, scored.space, index, settings, workers)
    scores = scored.scores[approach.name][index_for(approach, index.name)]
    runs = scored.sample if approach.scores_a_sample else ensemble
    return uncertainty.subset_replicates(runs, scores, approach, index, settings, workers)


def _columns(ensemble: Ensemble, scored: _Scored, approach: Approach) -> dict[str, Any]:
    """Each run's weight in the graph that chose, or else in the unified space; and the parts of its score."""
    columns: dict[str, Any] = {"weight": np.nan}
    if scored.space:
        columns["weight"] = split_among_runs(scored.space.weights, ensemble.embedding_of)
    if approach.name == "combined" and scored.combined:
        columns |= scored.combined.columns
    if scored.references and scored.concordance:
        if approach.uses_references:
            columns |= {"weight": scored.references.run_weights, "agreement": scored.concordance.agreement}
        columns["embedding_quality"] = scored.references.embedding_quality
        if ensemble.batch is not None:
            columns["batch_dependence"] = scored.concordance.batch_dependence
            columns["batch_mixing"] = scored.references.batch_mixing
    return columns


def _layout(
    ensemble: Ensemble, scored: _Scored, wants_picture: bool, settings: SpaceSettings, workers: Workers
) -> tuple[Array | None, dict[str, Any]]:
    """Every sample's position, if a score or a picture needs it, and the settings that say how it was found."""
    if space := scored.space:
        points = unified_positions(ensemble, scored.rows, space, settings.metric, workers)
        n = len(scored.rows)
        return points, {
            "perplexity": space.perplexity,
            "dimension": int(settings.dimension),
            "method": settings.method,
            "gradient": settings.gradient,
            "degrees_of_freedom": settings.freedom,
            "neighbours": search_width(n, settings) or n - 1,
            "fused_row_limit": space.row_limit,
            "fused_share_kept": space.kept_share,
            "layout": space.engine,
            "thinned": is_thinned(space.affinities, settings),
            "kl_divergence": space.kl_divergence,
            "laid_out_samples": n,
            "quick_layout": False,
        }
    if wants_picture and (found := scored.references):
        points = quick_layout(found.graph, found.landmarks, found.links, settings, workers)
        n = len(found.landmarks.rows) if found.landmarks.is_sampled else ensemble.n_samples
        return points, {"dimension": int(settings.dimension), "laid_out_samples": n, "quick_layout": True}
    return None, {}


def _settings_record(
    ensemble: Ensemble, scored: _Scored, approach: Approach, index: Index, settings: SpaceSettings
) -> dict[str, Any]:
    """What the ranking really used, for summary.json and the Methods paragraph."""
    n = ensemble.n_samples
    record: dict[str, Any] = {
        "approach": approach.name,
        "index": index.name if approach.uses_index else None,
        "metric": settings.metric,
        "seed": int(settings.seed),
        "scored_samples": len(scored.rows) if approach.scores_a_sample else n,
        "compared_samples": len(scored.rows),
    }
    is_sampled = len(scored.rows) < n
    if scored.references:
        landmarks = scored.references.landmarks
        record |= {"landmarks": len(landmarks.rows), "distinct_samples": landmarks.n_distinct}
        is_sampled = landmarks.is_sampled if approach.uses_references else is_sampled
    if scored.n_given_graphs:
        record["given_graphs"] = scored.n_given_graphs
    search = "landmarks" if is_sampled else "given" if scored.n_given_graphs else "exact"
    return record | {"neighbour_search": search if approach.uses_neighbours else None}


def _reference_notes(ensemble: Ensemble, references: References, settings: SpaceSettings) -> Iterator[str]:
    landmarks = references.landmarks
    if landmarks.is_sampled:
        yield from short_cluster_notes(ensemble, landmarks.rows, landmark_count(ensemble, settings))
    if landmarks.n_distinct < 0.9 * ensemble.n_samples:
        yield (
            f"Rows repeat: the {ensemble.n_samples:,} samples have {landmarks.n_distinct:,} different values. "
            "The default score's graph holds each once, so that repeats do not look like clusters."
        )


def _input_notes(sweep: Sweep, request: Request, approach: Approach) -> Iterator[str]:
    """How special samples were treated, and which input the chosen approach does not heed."""
    if any(NOISE in run.labels for run in sweep.usable):
        yield "Samples labelled -1 or NA are noise. They are scored together, as one more cluster of their run."
    if sweep.truth is not None and UNLABELLED in (truth := judging_truth(sweep)):
        judged = f"{np.count_nonzero(truth != UNLABELLED):,} of {sweep.n_samples:,} samples that have a true label"
        yield f"NMI, ACC and ARI use the {judged}{'' if sweep.known is None else ' and are not among the known ones'}."
    if sweep.known_names is not None and len(sweep.known_names) == 1:
        yield (
            f"The known labels name only one class, {first_few(sweep.known_names)}, so they changed no score. "
            "Label samples of other classes too."
        )
    if len(set(request.settings.values())) < len(request.settings):
        yield "Settings are ranked by the mean score of their seeds, and runs by their own score within a setting."
    if not approach.uses_index and as_index(request.index).name != DEFAULT_INDEX:
        yield f"The approach {approach.name} uses no index, so {as_index(request.index).name} changed no rank."
    given = {
        "batch": sweep.batch is not None,
        "groups": any(run.group is not None for run in sweep.runs),
        "known labels": sweep.known is not None,
    }
    for name, is_given in given.items():
        if is_given and not approach.uses_references:
            yield f"The scores of {approach.name} take no account of the {name}. Only those of concordance do."
