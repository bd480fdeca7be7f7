"""The PVC supplement's Tables 4 and 5, from the files that judge its runs."""

from pathlib import Path

import pandas as pd

from unispace.experiment.manifest import ExperimentManifest
from unispace.experiment.table_parts import Block, Cell, Table, labelled_rows, number_cells, spread_cells
from unispace.io.csv_files import read_own_csv
from unispace.study.pvc.published import TABLE_4

COMPARISON_FILE = "pvc_comparison.csv"
ALIGNMENT_FILE = "pvc_alignment.csv"
TABLE_NAMES = ("table_pvc_4", "table_pvc_5")
FIGURE_NAME = "pvc_permutations"
FIGURE_CAPTION = (
    "The PVC supplement's Figure 1. Matchings of unaligned rows, sorted by class. Outside the boxes a match is wrong."
)
MEASURES = {"acc": "ACC", "f_measure": "F", "nmi": "NMI"}
METHOD_TITLES = {
    "first_view": "k-means, view 1",
    "second_view": "k-means, view 2",
    "cca": "CCA",
    "kcca": "KCCA",
    "dcca": "DCCA",
    "dccae": "DCCAE",
    "lmsc": "LMSC",
    "mvc_dmf": "MvC-DMF",
    "swmc": "SwMC",
    "bmvc": "BMVC",
    "ae2_nets": "AE²-Nets",
    "pvc": "PVC",
}
ALIGNER_TITLES = {
    "hungarian": "Hungarian",
    "without_loss": "Module, lambda = 0",
    "with_loss": "Module, with its loss",
    "hungarian_on_codes": "Hungarian, on the same codes",
}


def _measured_cells(means: pd.Series, deviations: pd.Series) -> list[Cell]:
    """Means with their deviations, the highest in bold."""
    pairs = zip(spread_cells(means, deviations, 1), number_cells(means, 1, "max"), strict=True)
    return [Cell(spread.text, mean.bold) for spread, mean in pairs]


def _comparison_table(manifest: ExperimentManifest, scores: pd.DataFrame) -> Table:
    statistics = {}
    for measure in MEASURES:
        statistics[measure] = (measure, "mean")
        statistics[f"{measure}_sd"] = (measure, "std")
    values = scores.groupby(["dataset", "method"], sort=False).agg(**statistics, n_seeds=("nmi", "count"))
    methods = [method for method in METHOD_TITLES if method in set(scores["method"])]
    groups = []
    columns = []
    counts = []
    for dataset, statuses in scores.groupby("dataset", sort=False)["status"]:
        percentages = 100 * values.loc[dataset].loc[methods]
        groups.append(manifest.dataset_titles[dataset])
        columns += [_measured_cells(percentages[measure], percentages[f"{measure}_sd"]) for measure in MEASURES]
        counts.append(f"{(statuses == 'ok').sum()} of {len(statuses)}")
        if dataset in TABLE_4:
            published = pd.DataFrame(TABLE_4[dataset], index=list(MEASURES)).T.reindex(methods)
            groups.append(f"{groups[-1]}, published")
            columns += [number_cells(published[measure], 1, "max") for measure in MEASURES]
            counts.append("")
    return Table(
        name=TABLE_NAMES[0],
        caption="The PVC supplement's Table 4. Clustering of partially aligned views.",
        groups=groups,
        blocks=[Block("", labelled_rows([METHOD_TITLES[method] for method in methods], columns), counts)],
        values=values.reset_index(),
        note=f"In percent, on one aligned split, as means and standard deviations over the seeds "
        f"({scores['seed'].nunique()}). F is the F-measure. All methods on both views but PVC follow autoencoders and "
        "the Hungarian method. View 2 alone is judged by its own rows' classes, and so needs no matching.",
        corner="Method",
        parts=tuple(MEASURES.values()),
    )


def _alignment_table(manifest: ExperimentManifest, trials: pd.DataFrame) -> Table:
    values = trials.groupby("method", sort=False, as_index=False)[["errors", "seconds"]].mean()
    columns = [number_cells(values["errors"], 0, "min"), number_cells(1000 * values["seconds"], 1, "min")]
    first = trials.iloc[0]
    return Table(
        name=TABLE_NAMES[1],
        caption=f"The PVC supplement's Table 5. Matching {first['rows']:.0f} unaligned rows of "
        f"{manifest.dataset_titles[first['dataset']]}.",
        groups=["Alignment errors", "Milliseconds"],
        blocks=[Block("", labelled_rows(values["method"].map(ALIGNER_TITLES), columns))],
        values=values,
        note=f"An error matches rows of different classes; chance gives {trials['chance_errors'].mean():.0f}. Means "
        f"over the seeds ({trials['seed'].nunique()}). The first row matches the raw views' principal "
        "components. Times are for one CPU thread, given the distances.",
        corner="Method",
    )


def supplement_tables(manifest: ExperimentManifest, folder: Path) -> list[Table]:
    """Tables 4 and 5, if the experiment has the supplement."""
    if not manifest.has_supplement:
        return []
    trials = read_own_csv(folder / ALIGNMENT_FILE, ("rows", "errors", "chance_errors", "seconds"))
    scores = read_own_csv(folder / COMPARISON_FILE, MEASURES)
    return [_comparison_table(manifest, scores), _alignment_table(manifest, trials)]
