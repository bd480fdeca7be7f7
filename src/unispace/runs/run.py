"""One run, and why it may have no rank."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import numpy as np

from unispace.base.arrays import NOISE, Array, in_memory


class Status(StrEnum):
    """Whether a run can be ranked, and if not, why."""

    OK = "ok"
    DIVERGED = "diverged"
    EXCLUDED = "excluded"
    NON_FINITE = "non_finite"
    CONSTANT_EMBEDDING = "constant_embedding"
    ONE_CLUSTER = "one_cluster"
    SINGLETON_CLUSTERS = "singleton_clusters"


@dataclass(frozen=True, eq=False)
class Run:
    """An embedding and a partition of the same samples. A run that diverged or was excluded has neither."""

    name: str
    embedding: Array = field(default_factory=lambda: np.empty((0, 0), np.float32))
    labels: Array = field(default_factory=lambda: np.empty(0, np.int64))
    """Whole numbers, with NOISE for samples in no cluster."""
    ids: Array | None = None
    hyperparameters: dict[str, Any] = field(default_factory=dict)
    source: str = ""
    """The file that it came from, for messages."""
    status: Status = Status.OK
    reason: str = ""
    extras: Mapping[str, Array] = field(default_factory=dict)
    """What else its trainer kept. No score looks at it."""
    cluster_names: Array | None = None
    """The user's own name for cluster 0, 1, ..., as whole numbers or text. None if the numbers are the names."""
    group: str | None = None
    """The runs of a group share its votes when runs judge each other."""
    requested_clusters: int | None = None
    """The number of clusters that it was asked for. By default, its hyperparameter `k` or `n_clusters`."""
    neighbour_graph: Any = None
    """The caller's own neighbours in the embedding, as a sparse array of shape (n_samples, n_samples)."""

    def __post_init__(self) -> None:
        if self.requested_clusters is None:
            object.__setattr__(self, "requested_clusters", _stated_clusters(self.hyperparameters))

    @property
    def is_empty(self) -> bool:
        """Whether it has neither embedding nor labels."""
        return self.status in (Status.DIVERGED, Status.EXCLUDED)

    @property
    def has_embedding(self) -> bool:
        """A partition may come without one. Its `embedding` is then shaped (n_samples, 0)."""
        return bool(self.embedding.shape[1])

    @property
    def origin(self) -> str:
        """What a message calls it."""
        return self.source or f"run {self.name!r}"

    @cached_property
    def n_clusters(self) -> int | None:
        """Noise is no cluster."""
        return None if self.is_empty else len(np.unique(self.labels[self.labels != NOISE]))

    @property
    def noise_share(self) -> float | None:
        return None if self.is_empty else float(np.mean(self.labels == NOISE))

    def checked(self) -> Self:
        """The same run, marked if it cannot be scored."""
        if self.status is not Status.OK:
            return self
        with in_memory(self.embedding):
            fault = embedding_fault(self.embedding) if self.has_embedding else None
        status, reason = fault or self._partition_fault() or (Status.OK, "")
        return replace(self, status=status, reason=reason)

    def _partition_fault(self) -> tuple[Status, str] | None:
        n_clusters = self.n_clusters or 0
        n_clustered = np.count_nonzero(self.labels != NOISE)
        if n_clusters == 0:
            return Status.ONE_CLUSTER, "every sample is noise"
        if n_clusters == 1:
            noise = "" if n_clustered == len(self.labels) else ", or noise"
            return Status.ONE_CLUSTER, f"every sample is in the same cluster{noise}"
        if n_clusters == n_clustered:
            return Status.SINGLETON_CLUSTERS, "every cluster has a single sample"
        return None


def _stated_clusters(hyperparameters: Mapping[str, Any]) -> int | None:
    for name, value in hyperparameters.items():
        is_count = isinstance(value, int | float) and not isinstance(value, bool) and value >= 1 and value % 1 == 0
        if is_count and name.lower() in ("k", "n_clusters"):
            return int(value)
    return None


def embedding_fault(embedding: Array, noun: str = "embedding") -> tuple[Status, str] | None:
    """Why these points cannot be scored, if so. The reason calls them `noun`."""
    bad_rows = np.flatnonzero(~np.isfinite(embedding).all(axis=1))
    if len(bad_rows):
        return Status.NON_FINITE, (
            f"NaN or infinity in {len(bad_rows):,} of {len(embedding):,} rows of the {noun}, "
            f"first in row {bad_rows[0] + 1}"
        )
    if (embedding == embedding[0]).all():
        return Status.CONSTANT_EMBEDDING, f"all rows of the {noun} are equal"
    return None
