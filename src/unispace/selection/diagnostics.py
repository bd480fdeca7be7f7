"""What can mislead a choice, measured for each run: a noisy embedding, far samples, and the batch."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from unispace.base.arrays import Array, in_memory
from unispace.base.errors import first_few
from unispace.embedding.distances import far_rows
from unispace.embedding.neighbours import Neighbours
from unispace.metrics.agreement import batch_dependence, neighbour_agreement
from unispace.selection.consensus import consensus_partition
from unispace.selection.context import ScoringContext
from unispace.selection.references import references
from unispace.selection.voices import NEIGHBOURS_JUDGED, batch_mixing

NOISE_BELOW = 0.05
"""An embedding of lower quality is noise."""
_ONE_BATCH = 0.9
_WORTH_A_NOTE = 0.05
_FEWEST_EXPECTED = 5
FEWEST_SAMPLES = 50
"""Fewer samples tell too little of an embedding or a sweep."""


def embedding_qualities(context: ScoringContext) -> Array:
    """For each run, how often neighbours in its embedding share a reference cluster: 1 always, and 0 by chance."""
    found = context.once(references)
    builder = found.graph.sample.builder

    def quality(neighbours: Neighbours) -> float:
        return float(np.mean([neighbour_agreement(neighbours.indices, labels) for labels in found.on_landmarks]))

    qualities = context.workers.map(quality, builder.neighbours(NEIGHBOURS_JUDGED))
    return np.asarray(np.clip(qualities, 0, 1)[builder.positions])


def batch_dependences(context: ScoringContext) -> Array:
    """For each run, the share of its partition's information that only tells the batch."""
    assert context.batch is not None
    return np.array([batch_dependence(labels, context.batch) for labels in context.partitions])


def batch_mixings(context: ScoringContext) -> Array:
    """For each run, how well its embedding mixes the batches, from 0 to 1."""
    sample = context.once(references).graph.sample
    return np.asarray(batch_mixing(sample)[sample.builder.positions])


def diagnostic_columns(context: ScoringContext) -> dict[str, Array]:
    """Columns for the ranking, whichever approach chooses."""
    columns = {"embedding_quality": context.once(embedding_qualities)}
    if context.batch is not None:
        columns["batch_dependence"] = context.once(batch_dependences)
        columns["batch_mixing"] = context.once(batch_mixings)
    return columns


def far_samples(context: ScoringContext) -> dict[str, Array]:
    """By the run's name, the rows that lie absurdly far from the rest, for the runs that have any."""

    def far_in(embedding: Array) -> Array:
        with in_memory(embedding):
            return far_rows(embedding)

    by_embedding = context.workers.map(far_in, context.builder.embeddings, "Outliers")
    by_run = zip(context.runs, context.builder.positions, strict=True)
    return {run.name: by_embedding[position] for run, position in by_run if len(by_embedding[position])}


def far_sample_notes(context: ScoringContext) -> Iterator[str]:
    if far := context.once(far_samples):
        first_row = min(rows[0] for rows in far.values())
        yield (
            f"In the embeddings of {first_few(far, 3)}, a few samples lie over 1,000 times as far out as the rest "
            f"(first in row {first_row + 1}). Check them. They hardly affect the scores that rest on neighbours."
        )


def noise_notes(context: ScoringContext) -> Iterator[str]:
    if context.n_samples < FEWEST_SAMPLES:
        return
    qualities = context.once(embedding_qualities)
    if noisy := [run.name for run, quality in zip(context.runs, qualities, strict=True) if quality < NOISE_BELOW]:
        yield (
            f"The embedding looks like noise in {len(noisy)} of the runs ({first_few(noisy)}): its neighbours "
            "share a cluster hardly more often than by chance. Check that its rows are in the right order."
        )


def batch_notes(context: ScoringContext) -> Iterator[str]:
    """Clusters that only one batch has: nothing in the data tells whether they are real."""
    if context.batch is None:
        return
    consensus = context.once(consensus_partition)
    counts = pd.crosstab(consensus, context.batch)
    batch_shares = counts.sum() / context.n_samples
    sizes = counts.sum(axis=1)
    is_confined = counts.div(sizes, axis=0) > batch_shares + _ONE_BATCH * (1 - batch_shares)
    is_confined &= np.outer(sizes, 1 - batch_shares) >= _FEWEST_EXPECTED  # else it may lack the others by chance
    confined = sizes[is_confined.any(axis=1)]
    if confined.sum() > _WORTH_A_NOTE * context.n_samples:
        yield (
            f"Batch and biology cannot be separated in {len(confined)} of the {len(sizes)} consensus clusters, with "
            f"{confined.sum() / context.n_samples:.0%} of the samples: each lies almost wholly in one batch."
        )
