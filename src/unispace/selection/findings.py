"""What the runs say together, beyond their order: the number of clusters, a consensus, and what to trust."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from unispace.base.arrays import Array
from unispace.selection import n_clusters
from unispace.selection.confidence import cluster_stability, sample_confidence
from unispace.selection.consensus import consensus_partition
from unispace.selection.context import ScoringContext


@dataclass(frozen=True, eq=False)
class Findings:
    """`Ranking` describes each field."""

    n_clusters: int
    n_clusters_range: tuple[int, int]
    n_clusters_notes: list[str]
    consensus: Array
    confidence: Array
    cluster_stability: pd.DataFrame


def findings_for(context: ScoringContext, chosen: int) -> Findings:
    """`chosen` is the winner's position among the context's runs."""
    return Findings(
        n_clusters=n_clusters.estimate(context),
        n_clusters_range=n_clusters.plausible_range(context),
        n_clusters_notes=n_clusters.notes(context),
        consensus=context.once(consensus_partition),
        confidence=sample_confidence(context, chosen),
        cluster_stability=cluster_stability(context, chosen),
    )


def findings_without_graph(context: ScoringContext, chosen: int) -> Findings:
    """For two or three samples, which have no neighbour graph: the winner stands for all, with no confidence."""
    labels = context.partitions[chosen]
    sizes = np.bincount(labels)
    stability = pd.DataFrame({"cluster": np.unique(context.runs[chosen].labels), "size": sizes, "stability": 0.0})
    stability["confused_with"] = pd.Series(index=stability.index, dtype="Int64")
    return Findings(len(sizes), (1, len(labels)), [], labels, np.zeros(len(labels)), stability)
