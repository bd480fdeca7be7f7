"""The best run's partition, by sample id and under the user's own cluster names."""

import numpy as np
import pandas as pd

from unispace.base.arrays import NOISE, Array
from unispace.report.wording import reading_order
from unispace.runs.run import Run
from unispace.selection.result import Ranking


def ranked_rows(ranked: Ranking) -> pd.DataFrame:
    """The table without the runs that were left out."""
    return ranked.table.dropna(subset="rank")


def ranked_runs(ranked: Ranking) -> list[Run]:
    """The runs that have a rank, best first."""
    by_name = {run.name: run for run in ranked.sweep.usable}
    return [by_name[name] for name in ranked_rows(ranked)["run"]]


def best_run(ranked: Ranking) -> Run:
    return ranked.best_run


def consensus_run(ranked: Ranking) -> Run:
    return ranked.consensus_run


def own_names(run: Run, clusters: Array) -> Array:
    """The user's names for some of a run's cluster numbers. Noise is -1, as text where the names are text."""
    if run.cluster_names is None:
        return clusters
    are_numbers = run.cluster_names.dtype.kind in "iu"
    names = np.array(
        [*run.cluster_names.tolist(), NOISE if are_numbers else str(NOISE)], int if are_numbers else object
    )
    return np.asarray(names[clusters])  # NOISE is -1, so it picks the last


def cluster_name(run: Run, cluster: int) -> str:
    """As written in sentences and plots."""
    if cluster == NOISE:
        return "noise"
    return str(cluster if run.cluster_names is None else run.cluster_names[cluster])


def sample_ids(ranked: Ranking) -> pd.Index:
    """Without ids in the input, the rows are numbered from 0."""
    return pd.Index(range(ranked.sweep.n_samples) if ranked.ids is None else ranked.ids, name="id")


def best_labels(ranked: Ranking) -> pd.Series:
    run = best_run(ranked)
    return pd.Series(own_names(run, run.labels), index=sample_ids(ranked), name="cluster")


def sample_table(ranked: Ranking) -> pd.DataFrame:
    """The columns of samples.csv."""
    return best_labels(ranked).reset_index().assign(consensus=ranked.consensus, confidence=ranked.confidence)


def cluster_table(ranked: Ranking) -> pd.DataFrame:
    """The columns of clusters.csv, in the order of the clusters' names. Noise is no cluster."""
    run = best_run(ranked)
    clusters, stability, partners = (column.to_numpy() for _, column in ranked.summary.stability.items())
    names = own_names(run, clusters)
    confused_with = pd.Series(own_names(run, partners), dtype=object if names.dtype == object else "Int64")
    table = pd.DataFrame(
        {
            "cluster": names,
            "size": np.bincount(run.labels[run.labels != NOISE]),
            "stability": stability,
            "confused_with": confused_with.mask(partners == NOISE),
        }
    )
    return table.loc[sorted(clusters, key=lambda cluster: reading_order(names[cluster]))].reset_index(drop=True)


def embedding_table(ranked: Ranking, points: Array) -> pd.DataFrame:
    """The columns of embedding.csv."""
    columns = [f"dim{axis + 1}" for axis in range(points.shape[1])]
    return pd.DataFrame(points, index=sample_ids(ranked), columns=columns).reset_index()
