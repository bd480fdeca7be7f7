"""A ranking's tables of samples and clusters, by sample id and under the user's own cluster names."""

import numpy as np
import pandas as pd

from unispace.base.arrays import NOISE, UNLABELLED, Array
from unispace.report.contents import cluster_profiles
from unispace.report.wording import percent, reading_order
from unispace.runs.run import Run
from unispace.selection.result import Ranking


def ranked_rows(ranked: Ranking) -> pd.DataFrame:
    """The table without the runs that were left out."""
    return ranked.table.dropna(subset="rank")


def ranked_runs(ranked: Ranking) -> list[Run]:
    """The runs that have a rank, best first."""
    by_name = {run.name: run for run in ranked.sweep.usable}
    return [by_name[name] for name in ranked_rows(ranked)["run"]]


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
    run = ranked.best_run
    return pd.Series(own_names(run, run.labels), index=sample_ids(ranked), name="cluster")


def sample_table(ranked: Ranking) -> pd.DataFrame:
    """The columns of samples.csv."""
    table = best_labels(ranked).reset_index().assign(consensus=ranked.consensus, confidence=ranked.confidence)
    if ranked.classes is not None:
        table["class"], table["class_confidence"] = ranked.classes.array, ranked.class_confidence
    return table


def known_table(ranked: Ranking) -> pd.DataFrame:
    """The id and label of each sample whose class the user gave."""
    known, names = ranked.sweep.known, ranked.sweep.known_names
    if known is None or names is None:
        return pd.DataFrame(columns=["id", "label"])
    rows = np.flatnonzero(known != UNLABELLED)
    return pd.DataFrame({"id": sample_ids(ranked)[rows], "label": names[known[rows]]}, dtype=object)


def question_table(ranked: Ranking) -> pd.DataFrame:
    """The columns of to_label.csv. The known labels come first, so that one file serves the next call."""
    asked = [[name, ""] for name in sample_ids(ranked)[ranked.questions]]
    return pd.DataFrame([*known_table(ranked).to_numpy().tolist(), *asked], columns=["id", "label"], dtype=object)


def cluster_table(ranked: Ranking) -> pd.DataFrame:
    """The columns of clusters.csv, in the order of the clusters' names. Noise is no cluster."""
    run = ranked.best_run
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
    if ranked.classes is not None:
        table["class"] = pd.Series([ranked.cluster_classes.get(cluster) for cluster in clusters], dtype=object)
    return table.loc[sorted(clusters, key=lambda cluster: reading_order(names[cluster]))].reset_index(drop=True)


def described_clusters(ranked: Ranking) -> pd.DataFrame:
    """The columns of clusters.csv. With `show`, they tell what each cluster holds."""
    table = cluster_table(ranked)
    if ranked.contents is None:
        return table
    run, ids = ranked.best_run, sample_ids(ranked)
    found = cluster_profiles(run, user_columns(ranked), ranked.contents, ranked.confidence)
    by_name = {cluster_name(run, cluster): profile for cluster, profile in found.items()}
    profiles = [by_name[str(name)] for name in table["cluster"]]
    table["description"] = [profile.description for profile in profiles]
    table["typical"] = ["; ".join(map(str, ids[profile.typical])) for profile in profiles]
    table["doubtful"] = ["; ".join(map(str, ids[profile.doubtful])) for profile in profiles]
    for name in profiles[0].composition:
        table[f"by_{name}"] = [
            "; ".join(f"{value}: {count} ({percent(count / size)})" for value, count in profile.composition[name])
            for profile, size in zip(profiles, table["size"], strict=True)
        ]
    return table


def user_columns(ranked: Ranking) -> pd.DataFrame:
    """The true labels, the batch under its own name, and the covariates."""
    columns, name = ranked.sweep.covariates, ranked.sweep.batch_name
    return columns if ranked.sweep.batch is None or name in columns else columns.rename(columns={"batch": name})


def partition_table(ranked: Ranking, rows: slice) -> pd.DataFrame:
    """Some rows of partitions.csv: the id, and every ranked run's clusters under their own names."""
    names = {run: "id (run)" if run.name == "id" else run.name for run in ranked_runs(ranked)}
    columns = {name: own_names(run, run.labels[rows]) for run, name in names.items()}
    return pd.DataFrame(
        {"id": range(ranked.sweep.n_samples)[rows] if ranked.ids is None else ranked.ids[rows]} | columns
    )


def embedding_table(ranked: Ranking, points: Array) -> pd.DataFrame:
    """The columns of embedding.csv."""
    columns = [f"dim{axis + 1}" for axis in range(points.shape[1])]
    return pd.DataFrame(points, index=sample_ids(ranked), columns=columns).reset_index()
