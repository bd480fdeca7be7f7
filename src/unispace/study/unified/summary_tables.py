"""Tables that sum a whole experiment up, so that the paper's claims can be read off."""

import math
from typing import Any

import numpy as np
import pandas as pd

from unispace.experiment.config import TASKS, Scoring
from unispace.experiment.manifest import TASK_TITLES, ExperimentManifest
from unispace.experiment.results import SWEEP, in_variant
from unispace.experiment.scorers import approach_named, index_named
from unispace.experiment.table_parts import (
    UNDEFINED,
    Block,
    Cell,
    Table,
    correlation_cells,
    labelled_rows,
    number_cells,
)
from unispace.experiment.variants import main_variant
from unispace.metrics.indices import NO_INDEX
from unispace.selection.approaches import index_for
from unispace.study.unified.paper_outputs import variant_label, variants_by_topic

SCORERS_TABLE = "table_S1"
SENSITIVITY_TABLE = "table_S2"
CHOSEN_NMI_TABLE = "table_S3"


def summary_names(manifest: ExperimentManifest) -> list[str]:
    """Only an experiment with true labels has any."""
    if not any(sweep.dataset in manifest.labelled for sweep in manifest.sweeps):
        return []
    if not variants_by_topic(manifest.scoring):
        return [SCORERS_TABLE, CHOSEN_NMI_TABLE]
    return [SCORERS_TABLE, SENSITIVITY_TABLE, CHOSEN_NMI_TABLE]


def _reference_index(scoring: Scoring) -> str:
    """The one by which the unified space is scored, where a table has room for only one."""
    assert scoring.index is not None
    return scoring.index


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


def _scorers_by_block(manifest: ExperimentManifest) -> dict[str, list[tuple[str, str]]]:
    with_index = [name for name in manifest.approaches if approach_named(name).uses_index]
    blocks = {index_named(index).title: [(name, index) for name in with_index] for index in manifest.scoring.indices}
    blocks["Without an index"] = [(name, NO_INDEX) for name in manifest.approaches if name not in with_index]
    return {title: scorers for title, scorers in blocks.items() if scorers}


def _scorers_table(manifest: ExperimentManifest, correlations: pd.DataFrame, choices: pd.DataFrame) -> Table:
    reference = _reference_index(manifest.scoring)
    baseline = _of_scorer(correlations, "unified", reference)["spearman"].astype(float)
    by_block = _scorers_by_block(manifest)
    scorers = [scorer for block in by_block.values() for scorer in block]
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
    return Table(
        name=SCORERS_TABLE,
        caption="Table S1. Every approach, over all sweeps.",
        groups=["Hyperparameters", "K", "Both", "Lead", "NMI shortfall", "Error of K", "Sweeps"],
        blocks=[Block(title, [rows[scorer] for scorer in block]) for title, block in by_block.items()],
        values=values,
        note="The first three columns are mean Spearman correlations with NMI, by task. Lead: the mean difference "
        f"from the unified space's {index_named(reference).title}, where both are defined, with a 95% interval over "
        "data sets. NMI shortfall: the best run's NMI minus the chosen run's. Error of K: the distance from the "
        "chosen to the true K, as a share of the true. The best of each column is bold.",
    )


def _sensitivity_table(manifest: ExperimentManifest, correlations: pd.DataFrame) -> Table:
    unified = correlations[correlations["approach"] == "unified"]
    indices = manifest.scoring.indices
    blocks = []
    block_values = []
    for topic, variants in variants_by_topic(manifest.scoring).items():
        means = [in_variant(unified, variant).groupby("index")["spearman"].mean() for variant in variants]
        values = pd.DataFrame(means).reindex(columns=indices).reset_index(drop=True)
        labels = [variant_label(variant, topic) for variant in variants]
        columns = [correlation_cells(values[index]) for index in indices]
        blocks.append(Block(topic.capitalize(), labelled_rows(labels, columns)))
        block_values.append(pd.DataFrame(variants).join(values))
    return Table(
        name=SENSITIVITY_TABLE,
        caption="Table S2. The unified space's settings, over all sweeps.",
        groups=[index_named(index).title for index in indices],
        blocks=blocks,
        values=pd.concat(block_values, ignore_index=True),
        note="Mean Spearman correlation with NMI. The best of each block is bold, if it is positive.",
    )


def _chosen_nmi_table(manifest: ExperimentManifest, choices: pd.DataFrame, scores: pd.DataFrame) -> Table:
    reference = _reference_index(manifest.scoring)
    shown = dict.fromkeys(["unified", "combined", manifest.scoring.approach])
    approaches = [approach for approach in shown if approach in manifest.approaches]
    each_run = scores.dropna(subset=["nmi"]).drop_duplicates([*SWEEP, "run"])
    values = each_run.groupby(SWEEP, sort=False)["nmi"].agg(worst_nmi="min", median_nmi="median", best_nmi="max")
    for approach in approaches:
        values = values.join(_of_scorer(choices, approach, reference)[["nmi", "run"]].add_prefix(f"{approach}_"))
    values = values.reset_index()
    blocks = []
    for (method, task), found in values.groupby(["method", "task"], sort=False):
        columns = [number_cells(found[name], 3) for name in found if name.endswith("_nmi")]
        rows = labelled_rows(found["dataset"].map(manifest.dataset_titles), columns)
        blocks.append(Block(f"{manifest.method_titles[method]}: {TASK_TITLES[task]}", rows))
    return Table(
        name=CHOSEN_NMI_TABLE,
        caption="Table S3. The NMI of the run chosen without labels, beside that of the others.",
        groups=["Worst run", "Median run", "Best run", *(f"Chosen by {approach}" for approach in approaches)],
        blocks=blocks,
        values=values,
        note=f"The unified space is scored by {index_named(reference).title}. The CSV file names the chosen runs.",
    )


def summary_tables(
    manifest: ExperimentManifest, correlations: pd.DataFrame, choices: pd.DataFrame, scores: pd.DataFrame
) -> list[Table]:
    """The tables that `summary_names` lists."""
    names = summary_names(manifest)
    if not names:
        return []
    with_nmi = correlations[correlations["external"] == "nmi"]
    judged = choices.dropna(subset=["nmi"])
    tables = [_scorers_table(manifest, in_variant(with_nmi, main_variant(manifest.scoring)), judged)]
    if SENSITIVITY_TABLE in names:
        tables.append(_sensitivity_table(manifest, with_nmi))
    return [*tables, _chosen_nmi_table(manifest, judged, scores)]
