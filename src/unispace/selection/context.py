"""What the approaches may look at. True labels are not part of it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar, cast

import numpy as np

from unispace.base.arrays import Array, in_memory, renumbered, rows_of
from unispace.base.errors import InputError
from unispace.base.limits import MAX_GRAPH_SAMPLES
from unispace.base.workers import Workers
from unispace.embedding.given_neighbours import GivenGraph
from unispace.embedding.settings import ALL_SAMPLES, SpaceSettings
from unispace.embedding.space import SpaceBuilder, UnifiedSpace
from unispace.metrics.agreement import pairwise_nmi
from unispace.metrics.cluster_statistics import internal_indices
from unispace.metrics.indices import Index, Scores
from unispace.runs.run import Run
from unispace.runs.sweep import Sweep

GRAPH_PERPLEXITY = 20.0
"""Of the fused graph, for the scores that need no t-SNE."""
Derived = TypeVar("Derived")


class ScoringContext:
    """The usable runs of a sweep, and the costly things that several approaches derive from them.

    Attributes
    ----------
    partitions : list of arrays
        One per run, with clusters numbered from 0. Noise is one more cluster, so that a run gains nothing by
        discarding hard samples.
    builder : SpaceBuilder
        Over the runs' embeddings.
    notes : list of str
        What the user should know, as found so far.
    """

    def __init__(
        self,
        runs: Sequence[Run],
        raw: Array | None,
        settings: SpaceSettings,
        workers: Workers,
        batch: Array | None = None,
    ) -> None:
        self.runs = runs
        self.raw = raw
        self.batch = batch
        self.settings = settings
        self.workers = workers
        self.n_samples = len(runs[0].labels)
        self.notes: list[str] = []
        self.partitions = [renumbered(run.labels) for run in runs]
        embeddings = [run.embedding for run in runs]
        graphs = [_given_graph(run) for run in runs]
        self.builder = SpaceBuilder(embeddings, workers, self.note, settings.metric, GRAPH_PERPLEXITY, graphs)
        self._derived: dict[Hashable, object] = {}
        self._in_every_embedding: dict[tuple[Index, ...], Scores] = {}

    def note(self, message: str) -> None:
        """Tell the user, once."""
        if message not in self.notes:
            self.notes.append(message)

    def once(self, compute: Callable[["ScoringContext"], Derived]) -> Derived:
        """`compute(self)`, remembered. The function is the whole key, so no order of calls can change a result."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        return cast(Derived, self._derived[compute])

    @cached_property
    def unified(self) -> UnifiedSpace:
        return self.builder.build(self.settings)

    def unified_at(self, settings: SpaceSettings) -> UnifiedSpace:
        """The unified space under other settings, as the sensitivity analyses need it."""
        return self.unified if settings == self.settings else self.builder.build(settings)

    @cached_property
    def partition_nmi(self) -> Array:
        """Of shape (n_runs, n_runs)."""
        return pairwise_nmi(self.partitions, self.workers)

    @property
    def median_n_clusters(self) -> float:
        """Over the runs, with noise as one more cluster."""
        return float(np.median([labels.max() + 1 for labels in self.partitions]))

    def scores_in(
        self, points: Array, indices: Sequence[str | Index], stage: str = "", metric: str = "euclidean"
    ) -> Scores:
        """Every run's partition, scored in these points."""
        with in_memory(points):
            return internal_indices(points, self.partitions, indices, self.workers, stage, metric)

    def in_every_embedding(self, indices: Sequence[Index]) -> Scores:
        """For each index, an array of shape (n_distinct_embeddings, n_runs)."""
        key = tuple(indices)
        if key not in self._in_every_embedding:
            embeddings = self.builder.embeddings
            rows = []
            for embedding in embeddings:
                rows.append(self.scores_in(embedding, indices, metric=self.settings.metric))
                self.workers.progress("All spaces", len(rows), len(embeddings))
            stacked = {index.name: np.stack([row[index.name] for row in rows]) for index in indices}
            self._in_every_embedding[key] = stacked
        return self._in_every_embedding[key]

    def restricted_to(self, rows: Array) -> "ScoringContext":
        """The same runs on some of the samples. It has notes of its own, and draws no further sample."""
        positions = self.builder.positions
        embeddings = [rows_of(embedding, rows) for embedding in self.builder.embeddings]
        runs = [
            replace(run, embedding=embeddings[position], labels=run.labels[rows], neighbour_graph=None)
            for run, position in zip(self.runs, positions, strict=True)
        ]
        raw = None if self.raw is None else self.raw[rows]
        batch = None if self.batch is None else renumbered(self.batch[rows])
        return ScoringContext(runs, raw, replace(self.settings, landmarks=ALL_SAMPLES), self.workers, batch)


def _given_graph(run: Run) -> GivenGraph | None:
    if run.neighbour_graph is None:
        return None
    return GivenGraph(run.neighbour_graph, f"the neighbours of run {run.name!r}")


def context_of(sweep: Sweep, settings: SpaceSettings, workers: Workers) -> ScoringContext:
    """All of a sweep that a score may see."""
    if sweep.batch is not None and (n_batches := len(np.unique(sweep.batch))) > sweep.n_samples / 2:
        raise InputError(
            f"the batch has {n_batches:,} different values for {sweep.n_samples:,} samples, so few samples share one. "
            "Is it a column of ids or of measurements? To colour by it, give it as a covariate."
        )
    asked = sweep.n_samples if settings.landmarks == ALL_SAMPLES else min(settings.landmarks or 0, sweep.n_samples)
    if asked > MAX_GRAPH_SAMPLES:
        raise InputError(f"at most {MAX_GRAPH_SAMPLES:,} samples can be landmarks; {asked:,} were asked for")
    return ScoringContext(sweep.usable, sweep.raw, settings, workers, sweep.batch)
