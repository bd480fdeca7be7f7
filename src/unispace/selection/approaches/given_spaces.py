"""The paper's three baselines, which score partitions in spaces that already exist."""

from collections.abc import Sequence

import numpy as np

from unispace.base.arrays import in_memory
from unispace.metrics.cluster_statistics import internal_indices
from unispace.metrics.indices import Index, Scores
from unispace.selection.context import ScoringContext
from unispace.selection.scorer import Scorer


def in_raw_space(context: ScoringContext, indices: Sequence[Index]) -> Scores:
    """Every partition, scored in the input data."""
    assert context.raw is not None
    return context.scores_in(context.raw, indices, "Raw space", context.settings.metric)


def in_own_embedding(context: ScoringContext, indices: Sequence[Index]) -> Scores:
    """Each partition, scored in its own run's embedding."""
    embeddings = context.builder.embeddings
    scores = {index.name: np.empty(len(context.runs)) for index in indices}
    for position, embedding in enumerate(embeddings):
        runs = np.flatnonzero(context.builder.positions == position)
        partitions = [context.partitions[run] for run in runs]
        with in_memory(embedding):
            found = internal_indices(embedding, partitions, indices, context.workers, metric=context.settings.metric)
        for name, values in found.items():
            scores[name][runs] = values
        context.workers.progress("Coupled spaces", position + 1, len(embeddings))
    return scores


def over_all_embeddings(context: ScoringContext, indices: Sequence[Index]) -> Scores:
    """Each partition's mean score over every run's embedding."""
    runs_per_embedding = np.bincount(context.builder.positions)
    by_index = context.in_every_embedding(indices)
    return {name: np.average(values, axis=0, weights=runs_per_embedding) for name, values in by_index.items()}


RAW = Scorer(in_raw_space)
COUPLED = Scorer(in_own_embedding)
ALL_SPACES = Scorer(over_all_embeddings)
