"""An experiment's CSV files: their columns, reading them back, and those that follow from the scores."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from unispace.experiment.config import External, index_in_column
from unispace.experiment.outline import Outline, SweepName, Variant, main_variant
from unispace.io.csv_files import read_own_csv
from unispace.metrics.agreement import EXTERNAL_MEASURES
from unispace.metrics.correlation import kendall, spearman
from unispace.metrics.indices import oriented
from unispace.selection.tables import ranks

SWEEP = ["dataset", "method", "task"]
SCORER = ["approach", "index", "perplexity", "dimension", "gradient"]
_EXTERNALS = get_args(External)
SCORE_COLUMNS = [*SWEEP, "run", *SCORER, "score", *_EXTERNALS]
LAYOUT_COLUMNS = [*SWEEP, "run", "seed", "index", "score", *_EXTERNALS]
POOLED_COLUMNS = [*SWEEP, "run", "pooled_run", "rank", "score", "n_clusters", "win_share", "close_to_best", "nmi"]
OF_WHOLE_SWEEP = ("verdict", "estimated_clusters", "clusters_low", "clusters_high")

# Names may look like numbers, and a column of numbers may be empty. Any other column is typed by its content.
_TEXT = (*SWEEP, "run", "setting", "pooled_run", "group", "approach", "index", "gradient", "reason", "verdict", "file")
_REAL = ("perplexity", "score", "weight", "spearman", "kendall", "best_nmi", "win_share", *_EXTERNALS)
_WHOLE = (
    *("seed", "repetition", "dimension", "n_runs"),
    *("rank", "rank_low", "rank_high"),
    *("requested_clusters", "n_clusters", "true_clusters", "chosen_clusters"),
    *("estimated_clusters", "clusters_low", "clusters_high"),
)
_BY_SCORER = [*SWEEP, "approach", "index"]
_OF_RUNS = ["requested_clusters", "n_clusters", "true_clusters"]
_RANKING_COLUMNS = [*_BY_SCORER, "rank", "run", "score", *_OF_RUNS, *EXTERNAL_MEASURES, "setting", "repetition"]
_CHOICE_COLUMNS = [*_BY_SCORER, "run", "chosen_clusters", "true_clusters", "nmi", "best_nmi"]
_OF_CHOOSER = ["win_share", *OF_WHOLE_SWEEP]


def with_whole_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Counts as integers, which pandas would turn to floats beside an empty cell."""
    return table.astype({column: "Int64" for column in _WHOLE if column in table})


def read_results(path: Path) -> pd.DataFrame:
    """Read one of an experiment's CSV files."""
    parsed = pd.read_csv(path, usecols=lambda column: column not in _TEXT, keep_default_na=False, na_values=[""])
    numeric = {*_WHOLE, *_REAL, *parsed.select_dtypes("number")}
    return with_whole_numbers(read_own_csv(path, numeric))


def join_results(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One table below another, with the columns of all. Empty tables and columns have no say in a column's type."""
    columns = list(dict.fromkeys(column for table in tables for column in table))
    filled = [table.dropna(axis=1, how="all") for table in tables if len(table)]
    if not filled:
        return tables[0]
    return with_whole_numbers(pd.concat(filled, ignore_index=True).reindex(columns=columns))


def read_layouts(outline: Outline, folder: Path) -> pd.DataFrame:
    """The scores in each layout of the unified spaces. With one layout there are none, and there may be no file."""
    if outline.scoring.layouts == 1:
        return pd.DataFrame(columns=LAYOUT_COLUMNS)
    return read_results(folder / "layouts.csv")


def read_descriptions(outline: Outline, folder: Path) -> list[dict[str, Any]]:
    """Each data set as it was used."""
    return [json.loads((folder / "datasets" / f"{name}.json").read_bytes()) for name in outline.dataset_titles]


def in_variant(table: pd.DataFrame, variant: Variant) -> pd.DataFrame:
    """The unified approach's rows for one variant, and the rows of the approaches that have no variants."""
    same_perplexity = table["perplexity"].eq(variant.perplexity)
    same_dimension = table["dimension"].eq(variant.dimension).fillna(False)
    same_gradient = table["gradient"].eq(variant.gradient)
    return table[(table["approach"] != "unified") | (same_perplexity & same_dimension & same_gradient)]


def of_sweep(table: pd.DataFrame, sweep: SweepName) -> pd.DataFrame:
    return table[(table[SWEEP] == [sweep.dataset, sweep.method, sweep.task]).all(axis=1)]


def of_chooser(table: pd.DataFrame, outline: Outline) -> pd.DataFrame:
    """The rows of the approach and index by which winners are named."""
    approach, index = outline.chooser
    return table[(table["approach"] == approach) & (table["index"] == index)]


def correlations(scores: pd.DataFrame, externals: Sequence[str] = ("nmi", "acc")) -> pd.DataFrame:
    """How well each scorer's order of each sweep agrees with the order by each measure against the true labels."""
    scores = scores.reindex(columns=SCORE_COLUMNS)  # version 0.1.0 wrote no AMI
    rows = []
    for key, group in scores.dropna(subset=["nmi"]).groupby([*SWEEP, *SCORER], dropna=False, sort=False):
        values = oriented(group["score"].to_numpy(), index_in_column(group["index"].iloc[0]))
        for external in externals:
            measured = (len(group), spearman(values, group[external]), kendall(values, group[external]))
            rows.append((*key, external, *measured))
    measures = ["n_runs", "spearman", "kendall"]
    table = pd.DataFrame(rows, columns=[*SWEEP, *SCORER, "external", *measures])
    return with_whole_numbers(table[[*SWEEP, "external", *SCORER, *measures]])


def _in_order(scores: pd.DataFrame) -> pd.DataFrame:
    """One scorer's runs of one sweep, in the order that `rank_sweep` would give. They come sorted by name."""
    index = index_in_column(scores["index"].iloc[0])
    table = scores.assign(rank=ranks(scores["score"].to_numpy(), index, scores["setting"].tolist()))
    return table.sort_values("rank", kind="stable")[_RANKING_COLUMNS]


def rankings(
    outline: Outline, runs: pd.DataFrame, scores: pd.DataFrame, by_chooser: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Each sweep's runs, best first, by each approach and index.

    `by_chooser` is each sweep's own ranking, with the sweep's columns. It gives the rows of the scorer that
    chooses. Without it those are ordered by their scores, as the others are.
    """
    if "setting" not in runs:  # published without repetitions
        runs = runs.assign(setting=runs["run"], repetition=1)
    run_columns = [*_OF_RUNS, "setting", "repetition"]
    about_runs = runs[[*SWEEP, "run", *run_columns]]
    scored = in_variant(scores, main_variant(outline.scoring)).merge(about_runs, on=[*SWEEP, "run"], how="left")
    parts = {key: _in_order(group) for key, group in scored.groupby(_BY_SCORER, sort=False)}
    if by_chooser is not None:
        approach, index = outline.chooser
        own_columns = by_chooser.drop(columns=run_columns, errors="ignore")
        ranked = own_columns.merge(about_runs, on=[*SWEEP, "run"], how="left").assign(approach=approach, index=index)
        parts |= dict(list(ranked.groupby(_BY_SCORER, sort=False)))
    if not parts:
        return pd.DataFrame(columns=_RANKING_COLUMNS)
    table = join_results(list(parts.values()))
    further = [] if by_chooser is None else [column for column in by_chooser if column not in _RANKING_COLUMNS]
    return with_whole_numbers(table.reindex(columns=[*_RANKING_COLUMNS, *further]))


def choices(ranked: pd.DataFrame) -> pd.DataFrame:
    """The run, and so the K, that each approach and index picks."""
    table = ranked.assign(
        chosen_clusters=ranked["requested_clusters"].fillna(ranked["n_clusters"]),
        best_nmi=ranked.groupby(SWEEP)["nmi"].transform("max"),
    )
    return table.drop_duplicates(_BY_SCORER).reindex(columns=[*_CHOICE_COLUMNS, *_OF_CHOOSER])


def settings(outline: Outline, ranked: pd.DataFrame) -> pd.DataFrame:
    """Each sweep's grid points, best first: the mean and deviation over their repetitions, and the best run."""
    scored = of_chooser(ranked, outline).dropna(subset=["score"])
    table = scored.groupby([*SWEEP, "setting"], sort=False, as_index=False).agg(
        run=("run", "first"),
        repetition=("repetition", "first"),
        n_runs=("run", "size"),
        score_mean=("score", "mean"),
        score_sd=("score", "std"),
        nmi_mean=("nmi", "mean"),
        nmi_sd=("nmi", "std"),
    )
    index = index_in_column(outline.chooser[1])
    by_sweep = table.groupby(SWEEP)["score_mean"]
    table.insert(len(SWEEP), "rank", by_sweep.transform(lambda means: ranks(means.to_numpy(), index)))
    return with_whole_numbers(table)


def summaries(
    outline: Outline, runs: pd.DataFrame, scores: pd.DataFrame, by_chooser: pd.DataFrame | None = None
) -> dict[str, pd.DataFrame]:
    """The correlations, rankings, choices and settings, by the name of their CSV files."""
    ranked = rankings(outline, runs, scores, by_chooser)
    return {
        "correlations": correlations(scores, outline.scoring.external),
        "rankings": ranked,
        "choices": choices(ranked),
        "settings": settings(outline, ranked),
    }
