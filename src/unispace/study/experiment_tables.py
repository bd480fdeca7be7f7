"""The tables of any experiment: its data, the chosen runs and their quality, settings, methods and held-out pairs."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from unispace.experiment.config import TASKS, index_in_column, scorer_title
from unispace.experiment.matchings import HELD_OUT_FILE
from unispace.experiment.outline import TASK_TITLES, Outline
from unispace.experiment.results import SWEEP, of_chooser, of_sweep, read_descriptions, read_results
from unispace.metrics.agreement import EXTERNAL_MEASURES
from unispace.metrics.indices import oriented
from unispace.study.contents import table_topics
from unispace.study.typesetting import Block, Cell, Table, labelled_rows, number_cells, run_title, spread_cells

Columns = dict[str, tuple[str, int | None]]
"""By heading: a column of the values, and its digits, or None for text."""

_WITH_LABELS: Columns = {"Its NMI": ("nmi", 3), "Highest NMI": ("best_nmi", 3)}
_DATA_COLUMNS = ("samples", "size", "channels", "classes")


def experiment_tables(outline: Outline, folder: Path) -> Iterator[Table]:
    """From the CSV files in an experiment's folder."""
    yield _data_table(outline, read_descriptions(outline, folder))
    yield choices_table(outline, *(read_results(folder / f"{name}.csv") for name in ("choices", "runs")))
    if "table_quality" in table_topics(outline):
        yield quality_table(outline, read_results(folder / "rankings.csv"))
    if outline.repeated:
        yield settings_table(outline, read_results(folder / "settings.csv"))
    if outline.pooled:
        yield methods_table(outline, read_results(folder / "pooled.csv"))
    if outline.held_out:
        yield _held_out_table(outline, folder)


def _block(title: str, labels: Iterable[str], rows: pd.DataFrame, columns: Columns) -> Block:
    rows = rows.assign(run=rows["run"].map(run_title))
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


def choices_table(outline: Outline, choices: pd.DataFrame, runs: pd.DataFrame) -> Table:
    """The run that each sweep keeps. Its clusters are those that it found, as on its card."""
    counts = runs[[*SWEEP, "run", "requested_clusters", "n_clusters"]]
    values = of_chooser(choices, outline).merge(counts, on=[*SWEEP, "run"], how="left")
    columns: Columns = {"Chosen run": ("run", None), "Clusters": ("n_clusters", 0)}
    note = f"Chosen by: {scorer_title(*outline.chooser)}. Win share: how often the run is first in simulations."
    if (values["n_clusters"] != values["chosen_clusters"]).any():
        columns["Asked for"] = ("requested_clusters", 0)
        note += " Clusters: how many the run found, which may differ from the number that it was asked for."
    columns |= {"Win share": ("win_share", 2), "Verdict": ("verdict", None)}
    columns |= _WITH_LABELS if outline.labelled else {}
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
        note=note,
        text_columns=(0, list(columns).index("Verdict")),
    )


def quality_by_sweep(outline: Outline, rankings: pd.DataFrame) -> pd.DataFrame:
    """For each sweep and measure: over the repetitions, the mean and deviation of the chosen run and of the best."""
    ranked = of_chooser(rankings, outline).dropna(subset=["score", "nmi"])
    merits = oriented(ranked["score"].to_numpy(float), index_in_column(outline.chooser[1]))
    # A repetition's own scores choose in it, and not its settings' means. Ties keep the ranking's order.
    ranked = ranked.assign(merit=merits).sort_values("merit", ascending=False, kind="stable")
    measured = ranked.melt([*SWEEP, "repetition"], EXTERNAL_MEASURES, var_name="measure")
    each = measured.groupby([*SWEEP, "measure", "repetition"])["value"].agg(chosen="first", best="max")
    figures = {f"{side}_{name}": (side, how) for side in each for name, how in (("mean", "mean"), ("sd", "std"))}
    return each.groupby([*SWEEP, "measure"]).agg(n_repetitions=("chosen", "size"), **figures)


def _quality_cells(found: pd.DataFrame, side: str) -> list[Cell]:
    """One column of methods. It is blank for those that have no such sweep."""
    means = found[f"{side}_mean"]
    cells = zip(spread_cells(means, found[f"{side}_sd"]), number_cells(means, 3, "max"), found["planned"], strict=True)
    return [Cell(cell.text if planned else "", top.bold and means.count() > 1) for cell, top, planned in cells]


def _quality_note(outline: Outline, values: pd.DataFrame) -> str:
    note = (
        f"Chosen: the run that scores best without the true labels ({scorer_title(*outline.chooser)}). "
        "Best: the highest value of that measure among the same runs, which only the true labels can find."
    )
    if values["chosen_sd"].notna().any():
        counts = " or ".join(f"{count:.0f}" for count in sorted(set(values["n_repetitions"].dropna())))
        note += (
            f" Both are picked in each of a sweep's {counts} repetitions, and shown as mean \u00b1 sample standard "
            "deviation over them. The scores come from one ranking of all repetitions."
        )
    if values.groupby(["dataset", "task", "measure"])["chosen_mean"].count().max() > 1:
        note += " The best method is bold."
    return note


def quality_table(outline: Outline, rankings: pd.DataFrame) -> Table:
    """Methods by data sets, with a block for each task and measure."""
    sweeps = [sweep for sweep in outline.sweeps if sweep.dataset in outline.labelled]
    datasets = [name for name in outline.dataset_titles if any(sweep.dataset == name for sweep in sweeps)]
    keys = [(*sweep.columns.values(), measure) for sweep in sweeps for measure in EXTERNAL_MEASURES]
    values = quality_by_sweep(outline, rankings).reindex(pd.MultiIndex.from_tuples(keys, names=[*SWEEP, "measure"]))
    tasks = [task for task in TASKS if outline.select(task, labelled=True)]
    blocks = []
    for task, measure in product(tasks, EXTERNAL_MEASURES):
        methods = list(dict.fromkeys(sweep.method for sweep in sweeps if sweep.task == task))
        columns = []
        for dataset in datasets:
            wanted = [(dataset, method, task, measure) for method in methods]
            found = values.reindex(wanted).assign(planned=[key in keys for key in wanted])
            columns += [_quality_cells(found, side) for side in ("chosen", "best")]
        title = measure.upper() + (f", {TASK_TITLES[task]}" if len(tasks) > 1 else "")
        blocks.append(Block(title, labelled_rows((outline.method_titles[name] for name in methods), columns)))
    values = values.astype({"n_repetitions": "Int64"}).reset_index()
    in_task = f" in {TASK_TITLES[tasks[0]]}" if len(tasks) == 1 else ""
    return Table(
        name="table_quality",
        caption=f"Agreement with the true labels{in_task}: of the run chosen without them, and of the best run.",
        groups=[outline.dataset_titles[dataset] for dataset in datasets],
        blocks=blocks,
        values=values,
        note=_quality_note(outline, values),
        corner="Method",
        parts=("Chosen", "Best"),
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
        rows = labelled_rows(map(run_title, found["setting"]), columns[: len(groups)])
        blocks.append(Block(outline.title(sweep), rows))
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
        columns = [
            number_cells(own["score"], 3, "max"),
            number_cells(own["rank"], 0, "min"),
            number_cells(own["nmi"], 3, "max"),
        ]
        blocks.append(Block(outline.title(sweep), labelled_rows(map(run_title, own["run"]), columns)))
    return Table(
        name="table_held_out",
        caption="How well each run matches the known pairs that were kept from its training.",
        groups=["Pair score", "Place in the ranking", "NMI"],
        blocks=blocks,
        values=values,
        note="The pair score is how often a row's own partner is nearer to it than another row's; chance gives 0.5. "
        "The ranking chooses the run. NMI is with the true labels, if any.",
        corner="Run",
    )
