"""The arrays of a sweep that a score may see. True labels are not among them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import Array, renumbered, rows_of
from unispace.base.errors import InputError
from unispace.base.workers import Workers
from unispace.embedding.neighbours import GivenGraph
from unispace.embedding.space import distinct_embeddings
from unispace.runs.sweep import Sweep

NO_EMBEDDING = -1


class Ensemble(NamedTuple):
    """The usable runs of a sweep."""

    names: list[str]
    embeddings: list[Array]
    """Each different embedding once, in an order set by their values."""
    embedding_of: Array
    """For each run, a position in `embeddings`, or NO_EMBEDDING."""
    labels: list[Array]
    """For each run, its clusters as it gave them, with NOISE."""
    partitions: list[Array]
    """The same, numbered from 0. Noise is one more cluster, so that a run gains nothing by discarding hard samples."""
    groups: Array
    """For each run, its group, numbered from 0. Runs without one form one more."""
    batch: Array | None
    raw: Array | None
    graphs: Mapping[int, GivenGraph]
    """The caller's own neighbours, by the position of their embedding."""

    @property
    def n_samples(self) -> int:
        return len(self.partitions[0])

    @property
    def has_embedding(self) -> Array:
        return np.asarray(self.embedding_of != NO_EMBEDDING)


def ensemble_of(sweep: Sweep, workers: Workers) -> Ensemble:
    """The way from a sweep to every score leads through here."""
    runs = sweep.usable
    has_embedding = np.array([run.has_embedding for run in runs])
    if not has_embedding.any():
        raise InputError(
            "no run that can be scored has an embedding. At least one needs it, such as the data that was clustered."
        )
    if sweep.batch is not None and (n_batches := len(np.unique(sweep.batch))) > sweep.n_samples / 2:
        raise InputError(
            f"the batch has {n_batches:,} different values for {sweep.n_samples:,} samples, so few samples share one. "
            "Is it a column of ids or of measurements? To colour by it, give it as a covariate."
        )
    embedding_of = np.full(len(runs), NO_EMBEDDING)
    given = [run.embedding for run in runs if run.has_embedding]
    embeddings, embedding_of[has_embedding] = distinct_embeddings(given, workers)
    return Ensemble(
        names=[run.name for run in runs],
        embeddings=embeddings,
        embedding_of=embedding_of,
        labels=[run.labels for run in runs],
        partitions=[noise_as_cluster(run.labels) for run in runs],
        groups=pd.factorize(np.array([run.group for run in runs], dtype=object), use_na_sentinel=False)[0],
        batch=sweep.batch,
        raw=sweep.raw,
        graphs={
            int(position): GivenGraph(run.neighbour_graph, f"the neighbours of run {run.name!r}")
            for run, position in zip(runs, embedding_of, strict=True)
            if run.neighbour_graph is not None and run.has_embedding
        },
    )


def noise_as_cluster(labels: Array) -> Array:
    """From a run's labels, whose clusters are numbered without gaps."""
    return labels - labels.min() if labels.min() else labels


def restricted(ensemble: Ensemble, rows: Array) -> Ensemble:
    """The same runs on some of the samples, given as ascending row numbers."""
    if len(rows) == ensemble.n_samples:
        return ensemble
    return ensemble._replace(
        embeddings=[rows_of(embedding, rows) for embedding in ensemble.embeddings],
        labels=[labels[rows] for labels in ensemble.labels],
        partitions=[renumbered(labels[rows]) for labels in ensemble.partitions],
        batch=None if ensemble.batch is None else renumbered(ensemble.batch[rows]),
        raw=None if ensemble.raw is None else ensemble.raw[rows],
        graphs={},
    )


def first_copies(embedding_of: Array, partitions: Sequence[Array]) -> Array:
    """For each run, the first one that has the same embedding and the same partition."""
    first: dict[tuple[int, int], int] = {}
    keys = zip(embedding_of, (hash(labels.tobytes()) for labels in partitions), strict=True)
    return np.array([first.setdefault(key, run) for run, key in enumerate(keys)])


def per_run(values: Array, embedding_of: Array, missing: float = np.nan) -> Array:
    """From one value per distinct embedding to one per run."""
    return np.asarray(np.append(values, missing)[embedding_of])  # NO_EMBEDDING picks the last


def split_among_runs(weights: Array, embedding_of: Array) -> Array:
    """From one weight per distinct embedding to one per run. The runs on an embedding split its weight."""
    return per_run(weights / np.bincount(embedding_of[embedding_of != NO_EMBEDDING]), embedding_of, 0)
