"""The content of the paper's tables, apart from how it is typeset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from unispace.experiment.manifest import ExperimentManifest
from unispace.experiment.results import in_variant
from unispace.experiment.scorers import approach_named, index_named
from unispace.experiment.table_parts import (
    COEFFICIENTS,
    UNDEFINED,
    Block,
    Cell,
    Table,
    correlation_cells,
    labelled_rows,
)
from unispace.experiment.variants import Variant
from unispace.metrics.indices import NO_INDEX
from unispace.study.unified.paper_outputs import DATA_TABLE, RowPlan, TablePlan

_PARTIAL = "\u2020"
_DATA_COLUMNS = ("samples", "size", "channels", "classes")


def data_table(manifest: ExperimentManifest, descriptions: Sequence[dict[str, Any]]) -> Table:
    """Table A1."""
    values = pd.DataFrame(descriptions).drop(columns="read_as", errors="ignore")
    counts = values.columns.intersection(["samples", "channels", "classes", "second_view_samples", "known_pairs"])
    rows = []
    for description in descriptions:
        cells = [Cell("" if description[key] is None else str(description[key])) for key in _DATA_COLUMNS]
        rows.append((manifest.dataset_titles[description["dataset"]], cells))
    return Table(
        name=DATA_TABLE,
        caption="Table A1. The data sets as used.",
        groups=[key.capitalize() for key in _DATA_COLUMNS],
        blocks=[Block("", rows)],
        values=values.astype(dict.fromkeys(counts, "Int64")),
        corner="Data set",
    )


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


def _columns(values: pd.DataFrame, datasets: list[str], covered: list[str]) -> list[list[Cell]]:
    """A block's cells. They are blank for the data sets that its method does not cover."""
    blank = [Cell("")] * len(values)
    columns = [
        correlation_cells(values[f"{dataset}_{name}"]) if dataset in covered else blank
        for dataset in datasets
        for name in COEFFICIENTS
    ]
    marks = [_PARTIAL if 0 < count < len(covered) else "" for count in values["average_n_datasets"]]
    for name in COEFFICIENTS:
        averages = correlation_cells(values[f"average_{name}"])
        columns.append([Cell(cell.text + mark, cell.bold) for cell, mark in zip(averages, marks, strict=True)])
    return columns


def _runs_used(runs: pd.DataFrame, datasets: list[str]) -> list[str]:
    used = {name: f"{(found == 'ok').sum()} of {len(found)}" for name, found in runs.groupby("dataset")["status"]}
    return [used.get(dataset, "") for dataset in datasets]


def correlation_table(
    plan: TablePlan, manifest: ExperimentManifest, correlations: pd.DataFrame, runs: pd.DataFrame
) -> Table:
    """A table of rank consistency, with a block for each method and index."""
    sweeps = manifest.select(plan.task, labelled=True)
    datasets = [name for name in manifest.dataset_titles if any(sweep.dataset == name for sweep in sweeps)]
    correlations = correlations[(correlations["task"] == plan.task) & (correlations["external"] == plan.external)]
    uses_index = any(approach_named(row.approach).uses_index for row in plan.rows)
    blocks = []
    block_values = []
    for method in dict.fromkeys(sweep.method for sweep in sweeps):
        covered = [sweep.dataset for sweep in sweeps if sweep.method == method]
        counts = _runs_used(runs[(runs["method"] == method) & (runs["task"] == plan.task)], datasets)
        for index in manifest.scoring.indices if uses_index else [NO_INDEX]:
            found = correlations[(correlations["method"] == method) & correlations["index"].isin([index, NO_INDEX])]
            values = pd.DataFrame([_row_values(row, found, datasets) for row in plan.rows])
            rows = labelled_rows((row.label for row in plan.rows), _columns(values, datasets, covered))
            title = manifest.method_titles[method] + (f": {index_named(index).title}" if uses_index else "")
            blocks.append(Block(title, rows, [*counts, ""]))
            block_values.append(values.assign(method=method, index=index))
    table = pd.concat(block_values, ignore_index=True)
    first = ["method", "index", "approach", *Variant._fields]
    table = table.reindex(columns=[*first, *(column for column in table if column not in first)])
    return Table(
        name=plan.name,
        caption=plan.caption,
        groups=[*(manifest.dataset_titles[dataset] for dataset in datasets), "Average"],
        blocks=blocks,
        values=table.astype({"dimension": "Int64"}),
        note=_note(blocks),
        parts=COEFFICIENTS,
    )


def _note(blocks: list[Block]) -> str:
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
