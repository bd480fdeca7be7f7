"""Copies of stored runs that are small enough for git, and still give nearly the same scores (docs/formats.md)."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from unispace.base.arrays import Array
from unispace.embedding.distances import in_metric
from unispace.embedding.settings import Metric
from unispace.io.arrays import open_npz
from unispace.metrics.principal_components import principal_components
from unispace.runs.run import Status
from unispace.runs.store import read_provenance, read_run, write_run

_FEWEST_COMPONENTS = 8
_MOST_COMPONENTS = 64
_VARIANCE_KEPT = 0.95
# Half of what a byte holds. The bit saved is better spent on further components.
_LARGEST_VALUE = 63
# Beyond so many values, a wide run is cut further. For 10 bytes a row, this split kept the most neighbours.
_LARGE_RUN = 200_000
_LARGE_RUNS_COMPONENTS = 24
_LARGE_RUNS_LARGEST_VALUE = 15
# In distances from the centre within which 99% of the rows lie.
_FARTHEST = 4


def _strays_pulled_in(points: Array) -> Array:
    """Or one stray row would set the step, and all others would round to the same values."""
    offsets = points - np.median(points, axis=0).astype(np.float64)
    distances = np.linalg.norm(offsets, axis=1, keepdims=True)
    limit = _FARTHEST * np.quantile(distances, 0.99, method="lower") or distances.max()
    return np.asarray(offsets * (limit / np.maximum(distances, limit)))


def compact_embedding(embedding: Array, metric: Metric = "euclidean") -> Array:
    """The leading principal components in 8 bits. They share one step, so distances keep their proportions."""
    embedding = _strays_pulled_in(in_metric(embedding, metric))  # centring keeps distances, and not angles
    scores, variances = principal_components(embedding, _MOST_COMPONENTS)
    shares = np.cumsum(variances) / embedding.var(axis=0).sum()
    kept = scores[:, : max(int(np.searchsorted(shares, _VARIANCE_KEPT)) + 1, _FEWEST_COMPONENTS)]
    largest = _LARGEST_VALUE
    if kept.size > _LARGE_RUN and kept.shape[1] > _LARGE_RUNS_COMPONENTS:
        kept, largest = kept[:, :_LARGE_RUNS_COMPONENTS], _LARGE_RUNS_LARGEST_VALUE
    # Column by column, small components compress well.
    return np.asarray(np.rint(kept * (largest / np.abs(kept).max())), np.int8, order="F")


def write_compact_run(stored: Path, target: Path, metric: Metric = "euclidean") -> None:
    """Copy a stored run's partition, settings and origin, with a compact embedding and without its model."""
    run = replace(read_run("", str(stored)), extras={})
    if run.status in (Status.NON_FINITE, Status.CONSTANT_EMBEDDING):  # it has no components, and gets no score
        run = replace(run, embedding=np.zeros((len(run.labels), 1), np.int8))
    elif run.has_embedding and (kept := open_npz(stored)["embedding"]).dtype == np.int8:
        run = replace(run, embedding=kept)  # a copy already, which would lose more each time
    elif run.has_embedding:
        run = replace(run, embedding=compact_embedding(run.embedding, metric))
    write_run(target, replace(run, labels=narrowed(run.labels)), read_provenance(stored), compressed=True)


def narrowed(labels: Array) -> Array:
    """In the smallest signed type that holds them."""
    return labels.astype(np.min_scalar_type(-int(labels.max(initial=0)) - 1))
