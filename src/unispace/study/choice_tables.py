"""The tables of any experiment: its data, the chosen runs, repeated settings, methods, and held-out pairs."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from unispace.experiment.chosen import HELD_OUT_FILE, LOWEST_TRUSTED_SCORE
from unispace.experiment.config import scorer_title
from unispace.experiment.outline import Outline
from unispace.experiment.results import SWEEP, of_chooser, of_sweep, read_descriptions, read_results
from unispace.study.typesetting import Block, Cell, Table, labelled_rows, number_cells, spread_cells

Columns = dict[str, tuple[str, int | None]]
"""By heading: a column of the values, and its digits, or None for text."""

_WITH_LABELS: Columns = {"Its NMI": ("nmi", 3), "Highest NMI": ("best_nmi", 3)}
_DATA_COLUMNS = ("samples", "size", "channels", "classes")


def experiment_tables(outline: Outline, folder: Path) -> Iterator[Table]:
    """From the CSV files in an experiment's folder."""
    yield _data_table(outline, read_descriptions(outline, folder))
    yield choices_table(outline, read_results(folder / "choices.csv"))
    if outline.repeated:
        yield settings_table(outline, read_results(folder / "settings.csv"))
    if outline.pooled:
        yield methods_table(outline, read_results(folder / "pooled.csv"))
    if outline.held_out:
        yield _held_out_table(outline, folder)


def _block(title: str, labels: Iterable[str], rows: pd.DataFrame, columns: Columns) -> Block:
    cells = [
        [Cell(text) for text in rows[name].fillna("")] if digits is None else number_cells(rows[name], digits)
        for name, digits in columns.values()
    ]
    return Block(title, labelled_rows(labels, cells))


def _data_table(outline: Outline, descriptions: Sequence[dict[str, Any]]) -> Table:
    """Table A1."""
    values = pd.DataFrame(descriptions).drop(columns="read_as", errors="ignore")
    counts = values.columns.intersection(["samples", "channels", "classes", "second_view_samples", "known_pairs"])
    rows = []
    for description in descriptions:
        cells = [Cell("" if description[key] is None else str(description[key])) for key in _DATA_COLUMNS]
        rows.append((outline.dataset_titles[description["dataset"]], cells))
    return Table(
        name="table_A1",
        caption="Table A1. The data sets as used.",
        groups=[key.capitalize() for key in _DATA_COLUMNS],
        blocks=[Block("", rows)],
        values=values.astype(dict.fromkeys(counts, "Int64")),
        corner="Data set",
    )


def choices_table(outline: Outline, choices: pd.DataFrame) -> Table:
    """The run that each sweep keeps."""
    values = of_chooser(choices, outline)
    columns: Columns = {"Chosen run": ("run", None), "Clusters": ("chosen_clusters", 0), "Win share": ("win_share", 2)}
    columns |= {"Verdict": ("verdict", None), **(_WITH_LABELS if outline.labelled else {})}
    blocks = []
    for dataset, title in outline.dataset_titles.items():
        found = values[values["dataset"] == dataset]
        if sweeps := [sweep for sweep in outline.sweeps if len(of_sweep(found, sweep))]:
            blocks.append(_block(title, map(outline.describe, sweeps), found, columns))
    return Table(
        name="table_choices",
        caption="The run chosen in each sweep, without labels.",
        groups=list(columns),
        blocks=blocks,
        values=values,
        note=f"Chosen by: {scorer_title(*outline.chooser)}. Win share: how often the run is first in simulations.",
        text_columns=(0, 3),
    )


def settings_table(outline: Outline, settings: pd.DataFrame) -> Table:
    """The grid points of the sweeps that have repetitions."""
    groups = ["Rank", "Score", "Runs", "Best repetition", *(["NMI"] if outline.labelled else [])]
    blocks = []
    for sweep in outline.repeated:
        found = of_sweep(settings, sweep)
        columns = [
            number_cells(found["rank"], 0, "min"),
            spread_cells(found["score_mean"], found["score_sd"]),
            number_cells(found["n_runs"], 0),
            number_cells(found["repetition"], 0),
            spread_cells(found["nmi_mean"], found["nmi_sd"]),
        ]
        blocks.append(Block(outline.title(sweep), labelled_rows(found["setting"], columns[: len(groups)])))
    return Table(
        name="table_settings",
        caption="Settings, ranked by their mean score over the repetitions.",
        groups=groups,
        blocks=blocks,
        values=pd.concat([of_sweep(settings, sweep) for sweep in outline.repeated]),
        note="Mean \u00b1 standard deviation over the runs that could be scored. "
        f"Score: {scorer_title(*outline.chooser)}. The run to keep is the best repetition of the first setting.",
        corner="Setting",
    )


def method_summary(pooled: pd.DataFrame) -> pd.DataFrame:
    """A row for each method on each data set, the winner first, from the rows of pooled.csv."""
    scored = pooled.dropna(subset=["score"])
    by_method = scored.groupby(["dataset", "method"], sort=False, as_index=False)
    totals = by_method.agg(
        n_runs=("run", "size"),
        median_score=("score", "median"),
        win_share=("win_share", "sum"),
        best_nmi=("nmi", "max"),
    )
    best_runs = by_method.head(1)[[*SWEEP, "run", "rank", "score", "n_clusters", "nmi"]]
    return best_runs.merge(totals, on=["dataset", "method"])


def methods_table(outline: Outline, pooled: pd.DataFrame) -> Table:
    """Which method wins on each data set."""
    values = method_summary(pooled)
    columns: Columns = {"Its best run": ("run", None), "Rank": ("rank", 0), "Score": ("score", 3)}
    columns |= {"Clusters": ("n_clusters", 0), "Win share": ("win_share", 2), "Median score": ("median_score", 3)}
    columns |= {"Runs": ("n_runs", 0), **(_WITH_LABELS if outline.labelled else {})}
    blocks = []
    for dataset, found in values.groupby("dataset", sort=False):
        blocks.append(
            _block(outline.dataset_titles[dataset], found["method"].map(outline.method_titles), found, columns)
        )
        _, winner = blocks[-1].rows[0]
        winner[0] = winner[0]._replace(bold=True)
    return Table(
        name="table_methods",
        caption="The methods compared without labels, by ranking all their runs on a data set together.",
        groups=list(columns),
        blocks=blocks,
        values=values,
        note=f"The winner is first and bold. Score: {scorer_title(*outline.chooser)}. "
        "Win share: how often one of the method's runs is first in simulations.",
        corner="Method",
        text_columns=(0,),
    )


def _held_out_table(outline: Outline, folder: Path) -> Table:
    """All sweeps that hold pairs out. True labels enter only here."""
    ranked = of_chooser(read_results(folder / "rankings.csv"), outline)[[*SWEEP, "run", "rank", "nmi"]]
    values = read_results(folder / HELD_OUT_FILE).drop(columns="file").merge(ranked, on=[*SWEEP, "run"], how="left")
    blocks = []
    for sweep in outline.held_out:
        own = of_sweep(values, sweep)
        is_chosen = own["chosen"] == 1 if own["chosen"].any() else own["rank"].eq(1).fillna(False)
        columns = [
            number_cells(own["score"], 3, "max"),
            number_cells(own["rank"].astype(float), 0, "min"),
            number_cells(own["nmi"], 3, "max"),
            [Cell("yes" if chosen else "") for chosen in is_chosen],
        ]
        blocks.append(Block(outline.title(sweep), labelled_rows(own["run"], columns)))
    return Table(
        name="table_held_out",
        caption="How well each run matches the known pairs that were kept from its training.",
        groups=["Pair score", "Place in the ranking", "NMI", "Chosen"],
        blocks=blocks,
        values=values,
        note="The pair score is how often a row's own partner is nearer to it than another row's; chance gives 0.5. "
        f"The highest chooses, unless it is below {LOWEST_TRUSTED_SCORE}. NMI is with the true labels, if any.",
        corner="Run",
    )
