"""Our correlations beside the published ones, averaged over the same data sets.

paper_correlations.csv holds the figures of Tables 1, 2, A2 and A3 of "Towards Accurate Validation in Deep
Clustering through Unified Embedding Learning".
"""

from pathlib import Path

import pandas as pd

from unispace.experiment.config import TASKS
from unispace.experiment.manifest import ExperimentManifest, SweepName
from unispace.experiment.results import SWEEP, in_variant
from unispace.experiment.scorers import approach_named, index_named
from unispace.experiment.table_parts import COEFFICIENTS, Block, Table, correlation_cells, labelled_rows
from unispace.experiment.variants import main_variant
from unispace.selection.approaches import PAPER_APPROACHES

INTERVALS_TABLE = "table_C3"
SPREAD_TABLE = "table_C4"

_NUMBERS = {"nmi": "C1", "acc": "C2"}
_SIDES = ("ours", "published")
_MEANS = [f"{name}_{side}" for side in _SIDES for name in COEFFICIENTS]
_GROUPS = {"hyperparameters": "Hyperparameters", "n_clusters": "K"}
_SCORER = ["method", "index", "approach"]


def published_correlations() -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("paper_correlations.csv"))


def shared_sweeps(manifest: ExperimentManifest) -> list[SweepName]:
    """The labelled sweeps that the paper has too. None, if the experiment has none of its approaches."""
    if set(manifest.approaches).isdisjoint(PAPER_APPROACHES):
        return []
    published = set(published_correlations()[SWEEP].itertuples(index=False, name=None))
    labelled = [sweep for sweep in manifest.sweeps if sweep.dataset in manifest.labelled]
    return [sweep for sweep in labelled if (sweep.dataset.lower(), sweep.method, sweep.task) in published]


def comparison_names(manifest: ExperimentManifest) -> list[str]:
    """Of the tables. Empty unless the experiment has a sweep and an approach that the paper has too."""
    if not shared_sweeps(manifest):
        return []
    return [*(f"table_{number}" for number in _NUMBERS.values()), INTERVALS_TABLE, SPREAD_TABLE]


def comparison_figure_names(manifest: ExperimentManifest) -> list[str]:
    return ["ours_against_paper"] if shared_sweeps(manifest) else []


def _averages(correlations: pd.DataFrame, manifest: ExperimentManifest) -> pd.DataFrame:
    """A data set whose correlation is undefined here leaves both averages."""
    ours = in_variant(correlations, main_variant(manifest.scoring)).dropna(subset=list(COEFFICIENTS))
    ours = ours.assign(dataset=ours["dataset"].str.lower())
    keys = ["dataset", "task", "external", *_SCORER]
    both = ours.merge(published_correlations(), on=keys, suffixes=["_ours", "_published"])
    means = {column: (column, "mean") for column in _MEANS}
    grouped = both.groupby(["external", "task", *_SCORER], as_index=False)
    return grouped.agg(**means, n_datasets=("dataset", "size"), datasets=("dataset", " ".join))


def _block(title: str, averages: pd.DataFrame, tasks: list[str]) -> Block:
    columns = []
    counts = []
    for task in tasks:
        found = averages[averages["task"] == task].set_index("approach").reindex(PAPER_APPROACHES)
        columns += [correlation_cells(found[column]) for column in _MEANS]
        n_datasets = sorted(set(found["n_datasets"].dropna()))
        counts += [" or ".join(f"{count:.0f}" for count in n_datasets)] * len(_SIDES)
    labels = [approach_named(name).title for name in PAPER_APPROACHES]
    return Block(title, labelled_rows(labels, columns), counts)


def _comparison_table(manifest: ExperimentManifest, external: str, values: pd.DataFrame) -> Table:
    tasks: list[str] = [task for task in TASKS if manifest.select(task, labelled=True)]
    blocks = []
    for method, title in manifest.method_titles.items():
        for index in manifest.scoring.indices:
            found = values[(values["method"] == method) & (values["index"] == index)]
            if len(found):
                blocks.append(_block(f"{title}: {index_named(index).title}", found, tasks))
    return Table(
        name=f"table_{_NUMBERS[external]}",
        caption=f"Table {_NUMBERS[external]}. Rank consistency with {external.upper()}, here and in the paper.",
        groups=[f"{_GROUPS[task]}, {side}" for task in tasks for side in _SIDES],
        blocks=blocks,
        values=values,
        note="Mean Spearman and Kendall correlations over the data sets that both have. The best of each column is "
        "bold, if it is positive. The paper's figures are from its own runs, on whole data sets.",
        parts=COEFFICIENTS,
        count_label="Data sets",
    )


def comparison_tables(manifest: ExperimentManifest, correlations: pd.DataFrame) -> list[Table]:
    """Tables C1 and C2, where they apply."""
    if not comparison_names(manifest):
        return []
    averages = _averages(correlations, manifest)
    return [
        _comparison_table(manifest, external, averages[averages["external"] == external].drop(columns="external"))
        for external in _NUMBERS
    ]
