"""The content of the paper's tables, apart from how it is typeset."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unispace.scoring.indices import INDICES, NO_INDEX
from unispace.study.catalogue import DATA_TABLE, RowPlan, TablePlan, correlation_tables
from unispace.study.outline import Outline
from unispace.study.results import in_variant, read_results

_COEFFICIENTS = ("spearman", "kendall")
_UNDEFINED = "n/a"
_PARTIAL = "\u2020"


class Cell(NamedTuple):
    text: str
    bold: bool = False


class Block(NamedTuple):
    title: str
    rows: list[tuple[str, list[Cell]]]
    counts: list[str]
    """For each group of columns, how many runs its cells rest on."""


class Table(NamedTuple):
    name: str
    caption: str
    corner: str
    groups: list[str]
    paired: bool
    """Whether each group has the two columns Spearman and Kendall."""
    blocks: list[Block]
    note: str
    values: pd.DataFrame
    """The same content unrounded, for the CSV."""


def data_table(outline: Outline, descriptions: Sequence[dict[str, Any]]) -> Table:
    values = pd.DataFrame(descriptions).astype({"samples": "Int64", "channels": "Int64", "classes": "Int64"})
    rows = [
        (
            outline.dataset_titles[row["dataset"]],
            [Cell("" if row[key] is None else str(row[key])) for key in ("samples", "size", "channels", "classes")],
        )
        for row in descriptions
    ]
    groups = ["Samples", "Image size", "Channels", "Classes"]
    return Table(
        DATA_TABLE,
        "Table A1. The data sets as used.",
        "Data set",
        groups,
        False,
        [Block("", rows, [])],
        "",
        values,
    )


def _row_values(row: RowPlan, found: pd.DataFrame, datasets: list[str]) -> dict[str, Any]:
    own = in_variant(found[found["approach"] == row.approach], row.variant).set_index("dataset")
    values = {"approach": row.approach} | (row.variant._asdict() if row.approach == "unified" else {})
    for dataset in datasets:
        present = dataset in own.index
        values |= {f"{dataset}_{name}": own.at[dataset, name] if present else np.nan for name in _COEFFICIENTS}
        values[f"{dataset}_n_runs"] = own.at[dataset, "n_runs"] if present else 0
    values |= {f"average_{name}": own[name].astype(float).mean() for name in _COEFFICIENTS}
    return values | {"average_n_datasets": int(own["spearman"].count())}


def _cells(values: pd.DataFrame, group: str, coefficient: str, n_datasets: int) -> list[Cell]:
    """One column of one block. Values that print the same as the best are bold too."""
    column = values[f"{group}_{coefficient}"]
    best = f"{column.max():z.2f}"
    cells = []
    for value, n_averaged in zip(column, values["average_n_datasets"], strict=True):
        text = _UNDEFINED if np.isnan(value) else f"{value:z.2f}"
        partial = group == "average" and 0 < n_averaged < n_datasets
        cells.append(Cell(text + _PARTIAL * partial, text == best))
    return cells


def correlation_table(plan: TablePlan, outline: Outline, correlations: pd.DataFrame, runs: pd.DataFrame) -> Table:
    sweeps = outline.select(plan.task, labelled=True)
    datasets = [name for name in outline.dataset_titles if any(sweep.dataset == name for sweep in sweeps)]
    correlations = correlations[(correlations["task"] == plan.task) & (correlations["external"] == plan.external)]
    blocks, parts = [], []
    for method in dict.fromkeys(sweep.method for sweep in sweeps):
        covered = [sweep.dataset for sweep in sweeps if sweep.method == method]
        statuses = runs[(runs["method"] == method) & (runs["task"] == plan.task)].groupby("dataset")["status"]
        used = {dataset: f"{(status == 'ok').sum()} of {len(status)}" for dataset, status in statuses}
        for index in outline.scoring.indices:
            found = correlations[(correlations["method"] == method) & correlations["index"].isin([index, NO_INDEX])]
            values = pd.DataFrame([_row_values(row, found, datasets) for row in plan.rows])
            columns = [
                _cells(values, group, name, len(covered))
                if group in [*covered, "average"]
                else [Cell("")] * len(values)
                for group in [*datasets, "average"]
                for name in _COEFFICIENTS
            ]
            rows = [(row.label, list(cells)) for row, cells in zip(plan.rows, zip(*columns, strict=True), strict=True)]
            title = f"{outline.method_titles[method]}: {INDICES[index].title}"
            blocks.append(Block(title, rows, [*(used.get(dataset, "") for dataset in datasets), ""]))
            parts.append(values.assign(method=method, index=index))
    first = ["method", "index", "approach", *plan.rows[0].variant._fields]
    table = pd.concat(parts, ignore_index=True).astype({"dimension": "Int64"})
    groups = [*(outline.dataset_titles[dataset] for dataset in datasets), "Average"]
    table = table[[*first, *(column for column in table if column not in first)]]
    return Table(plan.name, plan.caption, "", groups, True, blocks, _note(blocks), table)


def _note(blocks: list[Block]) -> str:
    texts = {cell.text for block in blocks for _, cells in block.rows for cell in cells}
    note = (
        "Spearman's and Kendall's (tau-b) rank correlations. The best of each block is bold. Failed runs are left out."
    )
    if _UNDEFINED in texts:
        note += f" {_UNDEFINED}: undefined, with fewer than two runs, constant values, or no raw data."
    if any(text.endswith(_PARTIAL) for text in texts):
        note += f" {_PARTIAL}: averaged over the data sets where it is defined."
    return note


def all_tables(outline: Outline, folder: Path) -> list[Table]:
    """From the files in an experiment's folder."""
    correlations, runs = read_results(folder / "correlations.csv"), read_results(folder / "runs.csv")
    descriptions = [
        json.loads((folder / "datasets" / f"{name}.json").read_text(encoding="utf-8"))
        for name in outline.dataset_titles
    ]
    tables = [correlation_table(plan, outline, correlations, runs) for plan in correlation_tables(outline)]
    return [data_table(outline, descriptions), *tables]
