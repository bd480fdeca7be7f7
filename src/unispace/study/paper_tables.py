"""The unified-space paper's tables of rank consistency, and our summaries of them (S1 to S4)."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unispace.experiment.config import TASKS, approach_named
from unispace.experiment.outline import TASK_TITLES, Outline, Variant, main_variant
from unispace.experiment.results import SWEEP, in_variant, of_sweep, read_layouts, read_results
from unispace.metrics.correlation import spearman
from unispace.metrics.indices import NO_INDEX, oriented
from unispace.selection.approaches import index_for
from unispace.selection.request import as_index
from unispace.selection.tables import ranks
from unispace.study.contents import (
    RowPlan,
    TablePlan,
    correlation_tables,
    table_topics,
    variant_label,
    variants_by_topic,
)
from unispace.study.significance import significance_table
from unispace.study.typesetting import (
    COEFFICIENTS,
    UNDEFINED,
    Block,
    Cell,
    Table,
    correlation_cells,
    labelled_rows,
    number_cells,
)

_PARTIAL = "\u2020"
# Each column of Table S4's CSV file, with its heading and its digits.
_LAYOUT_COLUMNS = {
    "n_layouts": ("Layouts", 0),
    "spearman_lowest": ("Lowest correlation", 2),
    "spearman_mean": ("Mean", 2),
    "spearman_highest": ("Highest", 2),
    "n_chosen": ("Runs chosen", 0),
    "chosen_nmi_lowest": ("Their lowest NMI", 3),
    "chosen_nmi_highest": ("Their highest", 3),
}


def paper_tables(outline: Outline, folder: Path) -> Iterator[Table]:
    """From the CSV files in an experiment's folder."""
    runs, correlations = (read_results(folder / f"{name}.csv") for name in ("runs", "correlations"))
    for plan in correlation_tables(outline):
        yield correlation_table(plan, outline, correlations, runs)
    if "table_S1" in table_topics(outline):
        choices, scores = (read_results(folder / f"{name}.csv") for name in ("choices", "scores"))
        yield from summary_tables(outline, correlations, choices, scores)
    if outline.scoring.layouts > 1:
        yield layout_table(outline, read_layouts(outline, folder), runs)
    if "table_S5" in table_topics(outline):
        yield significance_table(outline, correlations)


def _row_values(row: RowPlan, correlations: pd.DataFrame, datasets: list[str]) -> dict[str, Any]:
    """One row of the CSV file: the correlations on each data set, and their averages."""
    own = in_variant(correlations[correlations["approach"] == row.approach], row.variant).set_index("dataset")
    values: dict[str, Any] = {"approach": row.approach}
    if row.approach == "unified":
        values |= row.variant._asdict()
    for dataset in datasets:
        for name in COEFFICIENTS:
            values[f"{dataset}_{name}"] = own[name].get(dataset, np.nan)
        values[f"{dataset}_n_runs"] = own["n_runs"].get(dataset, 0)
    for name in COEFFICIENTS:
        values[f"average_{name}"] = own[name].astype(float).mean()
    values["average_n_datasets"] = int(own["spearman"].count())
    return values


def _correlation_columns(values: pd.DataFrame, datasets: list[str], covered: list[str]) -> list[list[Cell]]:
    """A block's cells. They are blank for the data sets that its method does not cover."""
    blank = [Cell("")] * len(values)
    columns = [
        correlation_cells(values[f"{dataset}_{name}"]) if dataset in covered else blank
        for dataset in datasets
        for name in COEFFICIENTS
    ]
    if len(datasets) == 1:
        return columns
    marks = [_PARTIAL if 0 < count < len(covered) else "" for count in values["average_n_datasets"]]
    for name in COEFFICIENTS:
        averages = correlation_cells(values[f"average_{name}"])
        columns.append([Cell(cell.text + mark, cell.bold) for cell, mark in zip(averages, marks, strict=True)])
    return columns


def _runs_used(runs: pd.DataFrame, datasets: list[str]) -> list[str]:
    used = {name: f"{(found == 'ok').sum()} of {len(found)}" for name, found in runs.groupby("dataset")["status"]}
    return [used.get(dataset, "") for dataset in datasets]


def correlation_table(plan: TablePlan, outline: Outline, correlations: pd.DataFrame, runs: pd.DataFrame) -> Table:
    """A table of rank consistency, with a block for each method and index."""
    sweeps = outline.select(plan.task, labelled=True)
    datasets = [name for name in outline.dataset_titles if any(sweep.dataset == name for sweep in sweeps)]
    correlations = correlations[(correlations["task"] == plan.task) & (correlations["external"] == plan.external)]
    uses_index = any(approach_named(row.approach).uses_index for row in plan.rows)
    average = ["Average"] if len(datasets) > 1 else []
    blocks = []
    block_values = []
    for method in dict.fromkeys(sweep.method for sweep in sweeps):
        covered = [sweep.dataset for sweep in sweeps if sweep.method == method]
        counts = _runs_used(runs[(runs["method"] == method) & (runs["task"] == plan.task)], datasets)
        for index in outline.scoring.indices if uses_index else [NO_INDEX]:
            found = correlations[(correlations["method"] == method) & correlations["index"].isin([index, NO_INDEX])]
            values = pd.DataFrame([_row_values(row, found, datasets) for row in plan.rows])
            rows = labelled_rows((row.label for row in plan.rows), _correlation_columns(values, datasets, covered))
            title = outline.method_titles[method] + (f": {as_index(index).title}" if uses_index else "")
            blocks.append(Block(title, rows, counts + [""] * len(average)))
            block_values.append(values.assign(method=method, index=index))
    table = pd.concat(block_values, ignore_index=True)
    first = ["method", "index", "approach", *Variant._fields]
    table = table.reindex(columns=[*first, *(column for column in table if column not in first)])
    return Table(
        name=plan.name,
        caption=plan.caption,
        groups=[*(outline.dataset_titles[dataset] for dataset in datasets), *average],
        blocks=blocks,
        values=table.astype({"dimension": "Int64"}),
        note=_correlation_note(blocks),
        parts=COEFFICIENTS,
    )


def _correlation_note(blocks: list[Block]) -> str:
    texts = {cell.text for block in blocks for _, cells in block.rows for cell in cells}
    note = (
        "Spearman's and Kendall's (tau-b) rank correlations. The best of each block is bold, if it is positive. "
        "Failed runs are left out."
    )
    if UNDEFINED in texts:
        note += f" {UNDEFINED}: undefined, with fewer than two runs, constant values, or no raw data."
    if any(text.endswith(_PARTIAL) for text in texts):
        note += f" {_PARTIAL}: averaged over the data sets where it is defined."
    return note


def _of_scorer(table: pd.DataFrame, approach: str, index: str) -> pd.DataFrame:
    own_index = index_for(approach_named(approach), index)
    return table[(table["approach"] == approach) & (table["index"] == own_index)].set_index(SWEEP)


def _margin(by_sweep: pd.Series) -> float:
    """Half the 95% t interval of the mean. Sweeps of one data set are not independent, so they count as one."""
    from scipy.stats import t

    residuals = (by_sweep.dropna() - by_sweep.mean()).groupby("dataset").sum()
    n_datasets = len(residuals)
    if n_datasets < 2:
        return math.nan
    error_of_sum = np.sqrt(n_datasets / (n_datasets - 1) * np.square(residuals).sum())
    return float(t.ppf(0.975, n_datasets - 1) * error_of_sum / by_sweep.count())


def _scorer_row(spearman: pd.Series, picks: pd.DataFrame, baseline: pd.Series) -> dict[str, Any]:
    """One scorer's figures, from its correlation and its choice in each sweep."""
    by_task = spearman.groupby("task").mean()
    lead = spearman - baseline
    picks_of_k = picks[picks.index.get_level_values("task") == "n_clusters"]
    k_errors = (picks_of_k["chosen_clusters"] / picks_of_k["true_clusters"] - 1).astype(float).abs()
    return {
        **{f"spearman_{task}": by_task.get(task, math.nan) for task in TASKS},
        "spearman": spearman.mean(),
        "n_sweeps": spearman.count(),
        "lead": lead.mean(),
        "lead_margin": _margin(lead),
        "nmi_shortfall": (picks["best_nmi"] - picks["nmi"]).mean(),
        "k_error": k_errors.mean(),
    }


def _lead_cell(lead: float, margin: float) -> Cell:
    if math.isnan(lead):
        return Cell(UNDEFINED)
    return Cell(f"{lead:+z.2f} \u00b1 {margin:.2f}" if margin > 0 else f"{lead:+z.2f}")


def _scorers_by_block(outline: Outline) -> list[tuple[str, list[tuple[str, str]]]]:
    with_index = [name for name in outline.approaches if approach_named(name).uses_index]
    blocks = [(as_index(index).title, [(name, index) for name in with_index]) for index in outline.scoring.indices]
    blocks.append(("Without an index", [(name, NO_INDEX) for name in outline.approaches if name not in with_index]))
    return [(title, scorers) for title, scorers in blocks if scorers]


def _scorers_table(outline: Outline, correlations: pd.DataFrame, choices: pd.DataFrame) -> Table:
    reference = str(outline.scoring.index)
    baseline = _of_scorer(correlations, "unified", reference)["spearman"].astype(float)
    by_block = _scorers_by_block(outline)
    scorers = [scorer for _, block in by_block for scorer in block]
    records = []
    for approach, index in scorers:
        spearman = _of_scorer(correlations, approach, index)["spearman"].astype(float)
        figures = _scorer_row(spearman, _of_scorer(choices, approach, index), baseline)
        records.append({"approach": approach, "index": index, **figures})
    values = pd.DataFrame(records)
    columns = [
        *(correlation_cells(values[f"spearman_{task}"]) for task in TASKS),
        correlation_cells(values["spearman"]),
        list(map(_lead_cell, values["lead"], values["lead_margin"])),
        number_cells(values["nmi_shortfall"], 3, "min"),
        number_cells(values["k_error"], 2, "min"),
        number_cells(values["n_sweeps"], 0),
    ]
    labels = [approach_named(approach).title for approach, _ in scorers]
    rows = dict(zip(scorers, labelled_rows(labels, columns), strict=True))
    interval = ", with a 95% interval over data sets" if (values["lead_margin"] > 0).any() else ""
    return Table(
        name="table_S1",
        caption="Table S1. Every approach, over all sweeps.",
        groups=["Hyperparameters", "K", "Both", "Lead", "NMI shortfall", "Error of K", "Sweeps"],
        blocks=[Block(title, [rows[scorer] for scorer in block]) for title, block in by_block],
        values=values,
        note="The first three columns are mean Spearman correlations with NMI, by task. Lead: the mean difference "
        f"from the unified space's {as_index(reference).title}, where both are defined{interval}. "
        "NMI shortfall: the best run's NMI minus the chosen run's. Error of K: the distance from the "
        "chosen to the true K, as a share of the true. The best of each column is bold.",
    )


def _sensitivity_table(outline: Outline, correlations: pd.DataFrame) -> Table:
    unified = correlations[correlations["approach"] == "unified"]
    indices = outline.scoring.indices
    blocks = []
    block_values = []
    for topic, variants in variants_by_topic(outline.scoring).items():
        means = [in_variant(unified, variant).groupby("index")["spearman"].mean() for variant in variants]
        values = pd.DataFrame(means).reindex(columns=indices).reset_index(drop=True)
        labels = [variant_label(variant, topic) for variant in variants]
        columns = [correlation_cells(values[index]) for index in indices]
        blocks.append(Block(topic.capitalize(), labelled_rows(labels, columns)))
        block_values.append(pd.DataFrame(variants).join(values))
    return Table(
        name="table_S2",
        caption="Table S2. The unified space's settings, over all sweeps.",
        groups=[as_index(index).title for index in indices],
        blocks=blocks,
        values=pd.concat(block_values, ignore_index=True),
        note="Mean Spearman correlation with NMI. The best of each block is bold, if it is positive.",
    )


def _chosen_nmi_table(outline: Outline, choices: pd.DataFrame, scores: pd.DataFrame) -> Table:
    reference = str(outline.scoring.index)
    shown = dict.fromkeys(["unified", "combined", outline.scoring.approach])
    approaches = [approach for approach in shown if approach in outline.approaches]
    each_run = scores.dropna(subset=["nmi"]).drop_duplicates([*SWEEP, "run"])
    values = each_run.groupby(SWEEP, sort=False)["nmi"].agg(worst_nmi="min", median_nmi="median", best_nmi="max")
    for approach in approaches:
        values = values.join(_of_scorer(choices, approach, reference)[["nmi", "run"]].add_prefix(f"{approach}_"))
    values = values.reset_index()
    blocks = []
    for (method, task), found in values.groupby(["method", "task"], sort=False):
        columns = [number_cells(found[name], 3) for name in found if name.endswith("_nmi")]
        rows = labelled_rows(found["dataset"].map(outline.dataset_titles), columns)
        blocks.append(Block(f"{outline.method_titles[method]}: {TASK_TITLES[task]}", rows))
    titles = [approach_named(approach).title for approach in approaches]
    about_index = f"The unified space is scored by {as_index(reference).title}. " if "unified" in approaches else ""
    return Table(
        name="table_S3",
        caption="Table S3. The NMI of the run chosen without labels, beside that of the others.",
        groups=["Worst run", "Median run", "Best run", *(f"Chosen: {title}" for title in titles)],
        blocks=blocks,
        values=values,
        note=f"{about_index}The CSV file names the chosen runs.",
    )


def summary_tables(
    outline: Outline, correlations: pd.DataFrame, choices: pd.DataFrame, scores: pd.DataFrame
) -> Iterator[Table]:
    """Tables S1 to S3. The second needs a sensitivity analysis."""
    with_nmi = correlations[correlations["external"] == "nmi"]
    judged = choices.dropna(subset=["nmi"])
    yield _scorers_table(outline, in_variant(with_nmi, main_variant(outline.scoring)), judged)
    if variants_by_topic(outline.scoring):
        yield _sensitivity_table(outline, with_nmi)
    yield _chosen_nmi_table(outline, judged, scores)


def _chosen_row(layout: pd.DataFrame, index: str) -> Any:
    """The label of the row that a ranking by this layout puts first. Of equal runs, that is the first by name."""
    layout = layout.sort_values("run")
    places = ranks(layout["score"].to_numpy(float), as_index(index), layout["setting"].tolist())
    return layout.index[places.argmin()]


def _over_layouts(scores: pd.DataFrame, index: str) -> dict[str, Any]:
    """A row of Table S4: one sweep, by one index."""
    values = oriented(scores["score"].to_numpy(float), as_index(index))
    scores = scores.assign(oriented=values).dropna(subset=["oriented"])
    layouts = [layout for _, layout in scores.groupby("seed")]
    correlations = pd.Series([spearman(layout["oriented"], layout["nmi"]) for layout in layouts], dtype=float)
    chosen = scores.loc[[_chosen_row(layout, index) for layout in layouts]]
    return {
        "n_layouts": len(correlations),
        "spearman_lowest": correlations.min(),
        "spearman_mean": correlations.mean(),
        "spearman_highest": correlations.max(),
        "n_chosen": chosen["run"].nunique(),
        "chosen_nmi_lowest": chosen["nmi"].min(),
        "chosen_nmi_highest": chosen["nmi"].max(),
    }


def layout_table(outline: Outline, layouts: pd.DataFrame, runs: pd.DataFrame) -> Table:
    """How much t-SNE's seed moves the unified space's order and choice."""
    layouts = layouts.merge(runs[[*SWEEP, "run", "setting"]], on=[*SWEEP, "run"])
    sweeps = [sweep for sweep in outline.sweeps if len(of_sweep(layouts, sweep))]
    records = [
        {**sweep.columns, "index": index, **_over_layouts(of_sweep(layouts[layouts["index"] == index], sweep), index)}
        for index in outline.scoring.indices
        for sweep in sweeps
    ]
    values = pd.DataFrame(records, columns=[*SWEEP, "index", *_LAYOUT_COLUMNS])
    blocks = []
    for index, found in values.groupby("index", sort=False):
        columns = [number_cells(found[name], digits) for name, (_, digits) in _LAYOUT_COLUMNS.items()]
        blocks.append(Block(as_index(index).title, labelled_rows(map(outline.title, sweeps), columns)))
    return Table(
        name="table_S4",
        caption="Table S4. The unified space over several layouts, each from another seed.",
        groups=[heading for heading, _ in _LAYOUT_COLUMNS.values()],
        blocks=blocks,
        values=values,
        note="The runs and their fused graph stay the same, and only t-SNE's seed changes. Correlations are "
        "Spearman's, with NMI. Runs chosen: how many different runs score best in some layout.",
    )
