"""The settings that a ranking really used, for summary.json and the Methods paragraph."""

from typing import Any

from unispace.embedding.affinity import neighbour_count
from unispace.embedding.limits import usable_perplexity
from unispace.embedding.settings import SpaceSettings
from unispace.embedding.space import UnifiedSpace
from unispace.embedding.tsne import is_thinned
from unispace.metrics.indices import Index
from unispace.selection.approaches import Approach
from unispace.selection.context import GRAPH_PERPLEXITY, ScoringContext
from unispace.selection.graph import agreed_graph
from unispace.selection.scored_sample import context_for


def settings_record(
    context: ScoringContext,
    approaches: dict[str, Approach],
    approach: Approach,
    index: Index,
    space: UnifiedSpace | None,
) -> dict[str, Any]:
    """`approaches` are all that were scored, and `approach` is the one that chose."""
    settings = context.settings
    record: dict[str, Any] = {
        "approach": approach.name,
        "index": index.name if approach.uses_index else None,
        "metric": settings.metric,
        "seed": int(settings.seed),
    }
    if space:
        record |= _space_record(space, settings) | {"quick_layout": "unified" not in approaches}
    record |= _graph_record(context, approaches)
    record["scored_samples"] = context_for(approach, context).n_samples
    record["compared_samples"] = min(context_for(each, context).n_samples for each in approaches.values())
    if n_given := context.builder.n_served_by_graphs:
        record["given_graphs"] = n_given
    return record | {"neighbour_search": _neighbour_search(context, approach)}


def _neighbour_search(context: ScoringContext, approach: Approach) -> str | None:
    """Where the neighbours came from that the choice rests on."""
    if not approach.uses_neighbours:
        return None
    searched = context_for(approach, context) if approach.scores_a_sample else context.once(agreed_graph).sample
    if searched is not context:
        return "landmarks"
    return "given" if context.builder.n_served_by_graphs else "exact"


def _graph_record(context: ScoringContext, approaches: dict[str, Approach]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    if approaches.keys() & {"combined", "concordance"}:  # programs that use the default may read this key
        record["combined_perplexity"] = usable_perplexity(context.n_samples, SpaceSettings(GRAPH_PERPLEXITY))
    if any(approach.uses_references for approach in approaches.values()):
        graph = context.once(agreed_graph)
        record["concordance_perplexity"] = graph.reach.perplexity
        record["landmarks"] = len(graph.landmarks)
    return record


def _space_record(space: UnifiedSpace, settings: SpaceSettings) -> dict[str, Any]:
    n = space.affinities.shape[0]
    exact = settings.method == "exact"
    return {
        "perplexity": space.perplexity,
        "dimension": int(settings.dimension),
        "method": settings.method,
        "gradient": settings.gradient,
        "degrees_of_freedom": settings.freedom,
        "neighbours": n - 1 if exact else neighbour_count(space.perplexity, n),
        "fused_row_limit": space.row_limit,
        "fused_share_kept": space.kept_share,
        "layout": space.engine,
        "thinned": is_thinned(space.affinities, settings),
        "kl_divergence": space.kl_divergence,
        "laid_out_samples": n,
    }
