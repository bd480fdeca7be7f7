"""Runs and scores as tables, and the order that follows from scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from unispace.base.arrays import UNLABELLED, Array
from unispace.metrics.agreement import EXTERNAL_MEASURES, external_measures
from unispace.metrics.indices import Index, Scores, oriented
from unispace.runs.run import Run
from unispace.runs.sweep import Sweep

_FIRST_COLUMNS = ["rank", "run", "score", "n_clusters", "weight", "status", "reason"]
_INTERVAL_COLUMNS = ["rank_low", "rank_high", "win_share", "close_to_best"]


def score_table(names: Sequence[str], scores: dict[str, Scores]) -> pd.DataFrame:
    """One row for each run, approach and index."""
    rows = [
        (name, approach, index, value)
        for approach, by_index in scores.items()
        for index, values in by_index.items()
        for name, value in zip(names, values, strict=True)
    ]
    return pd.DataFrame(rows, columns=["run", "approach", "index", "score"])


def judging_truth(sweep: Sweep) -> Array:
    """The true labels without the known samples: labels that helped the choice cannot judge it."""
    assert sweep.truth is not None
    return sweep.truth if sweep.known is None else np.where(sweep.known == UNLABELLED, sweep.truth, UNLABELLED)


def external_table(runs: Sequence[Run], truth: Array, with_ami: bool = False) -> pd.DataFrame:
    """How well each run agrees with the true labels."""
    return pd.DataFrame([{"run": run.name, **external_measures(truth, run.labels, with_ami)} for run in runs])


def ranking_table(sweep: Sweep, ranked: pd.DataFrame) -> pd.DataFrame:
    """ranking.csv, from a row for each usable run. This is where true labels join, after the choice."""
    ranked = ranked.assign(run=[run.name for run in sweep.usable])
    external = []
    if sweep.truth is not None:
        external = list(EXTERNAL_MEASURES)
        ranked = ranked.merge(external_table(sweep.usable, judging_truth(sweep)), on="run")
    everyone = pd.DataFrame(
        [(run.name, run.n_clusters, str(run.status), run.reason, run.noise_share) for run in sweep.runs],
        columns=["run", "n_clusters", "status", "reason", "noise_share"],
    ).astype({"n_clusters": "Int64", "noise_share": float})
    table = everyone.merge(ranked, on="run", how="left").assign(**_descriptive_columns(sweep))
    table = table.sort_values("rank", kind="stable", ignore_index=True)
    released = [*_FIRST_COLUMNS, *external, *_INTERVAL_COLUMNS, "noise_share"]  # later columns only ever follow these
    return table[[*released, *table.columns.drop(released)]]


def _descriptive_columns(sweep: Sweep) -> dict[str, list[Any]]:
    """Each run's group, and the embedding and resolution of runs from AnnData, where there are any."""
    columns: dict[str, list[Any]] = {"group": [run.group for run in sweep.runs]}
    if any("embedding" in run.hyperparameters for run in sweep.runs):
        for key in ("embedding", "resolution"):
            columns[key] = [run.hyperparameters.get(key) for run in sweep.runs]
    return {name: values for name, values in columns.items() if any(value is not None for value in values)}


def _descending_ranks(values: pd.DataFrame) -> pd.DataFrame:
    return values.rank(method="min", ascending=False)


def ranks(scores: Array, index: str | Index, settings: Sequence[str] | None = None) -> Array:
    """Rank runs by their scores. 1 is best, and equal scores share the better rank.

    Parameters
    ----------
    scores : array of shape (n_runs,) or (n_replicates, n_runs)
    index : the index that gave them, or NO_INDEX
    settings : one name for each run, optional
        The runs then rank by the mean score of their setting first, and by their own within it.

    Returns
    -------
    array of whole numbers, shaped like `scores`

    Examples
    --------
    >>> ranks(np.array([0.9, 0.1, 0.6, 0.7]), "silhouette", ["a", "a", "b", "b"])
    array([3, 4, 2, 1])
    """
    by_run = pd.DataFrame(oriented(scores, index).T)
    found = _descending_ranks(by_run)
    if settings is not None:
        means = by_run.groupby(np.array(settings)).transform("mean")
        found = _descending_ranks(-(_descending_ranks(means) * len(by_run) + found))
    return np.asarray(found.to_numpy(int).T.reshape(scores.shape))
