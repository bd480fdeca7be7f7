"""How much t-SNE's seed moves the unified space's order and choice: Table S4."""

from pathlib import Path
from typing import Any

import pandas as pd

from unispace.experiment.manifest import ExperimentManifest, SweepName
from unispace.experiment.results import SWEEP, of_sweep, read_layouts, read_results
from unispace.experiment.scorers import index_named
from unispace.experiment.table_parts import Block, Table, labelled_rows, number_cells
from unispace.metrics.correlation import spearman
from unispace.metrics.indices import oriented
from unispace.selection.tables import ranks

LAYOUTS_TABLE = "table_S4"

# Each column of the CSV file, with its heading and its digits.
_COLUMNS = {
    "n_layouts": ("Layouts", 0),
    "spearman_lowest": ("Lowest correlation", 2),
    "spearman_mean": ("Mean", 2),
    "spearman_highest": ("Highest", 2),
    "n_chosen": ("Runs chosen", 0),
    "chosen_nmi_lowest": ("Their lowest NMI", 3),
    "chosen_nmi_highest": ("Their highest", 3),
}


def layout_names(manifest: ExperimentManifest) -> list[str]:
    """Of the table. Empty unless the unified spaces are laid out more than once."""
    return [LAYOUTS_TABLE] if manifest.scoring.layouts > 1 else []


def _chosen_row(layout: pd.DataFrame, index: str) -> Any:
    """The label of the row that a ranking by this layout puts first. Of equal runs, that is the first by name."""
    layout = layout.sort_values("run")
    places = ranks(layout["score"].to_numpy(float), index_named(index), layout["setting"].tolist())
    return layout.index[places.argmin()]


def _figures(scores: pd.DataFrame, index: str) -> dict[str, Any]:
    """Over the layouts of one sweep, by one index."""
    merits = oriented(scores["score"].to_numpy(float), index_named(index))
    scores = scores.assign(merit=merits).dropna(subset=["merit"])
    layouts = [layout for _, layout in scores.groupby("seed")]
    correlations = pd.Series([spearman(layout["merit"], layout["nmi"]) for layout in layouts], dtype=float)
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


def _record(layouts: pd.DataFrame, sweep: SweepName, index: str) -> dict[str, Any]:
    scores = of_sweep(layouts[layouts["index"] == index], sweep)
    return {**sweep.columns, "index": index, **_figures(scores, index)}


def layout_tables(manifest: ExperimentManifest, folder: Path) -> list[Table]:
    """The tables that `layout_names` lists."""
    if not layout_names(manifest):
        return []
    settings = read_results(folder / "runs.csv")[[*SWEEP, "run", "setting"]]
    layouts = read_layouts(manifest, folder).merge(settings, on=[*SWEEP, "run"])
    sweeps = [sweep for sweep in manifest.sweeps if len(of_sweep(layouts, sweep))]
    records = [_record(layouts, sweep, index) for index in manifest.scoring.indices for sweep in sweeps]
    values = pd.DataFrame(records, columns=[*SWEEP, "index", *_COLUMNS])
    blocks = []
    for index, found in values.groupby("index", sort=False):
        columns = [number_cells(found[name], digits) for name, (_, digits) in _COLUMNS.items()]
        blocks.append(Block(index_named(index).title, labelled_rows(map(manifest.title, sweeps), columns)))
    table = Table(
        name=LAYOUTS_TABLE,
        caption="Table S4. The unified space over several layouts, each from another seed.",
        groups=[heading for heading, _ in _COLUMNS.values()],
        blocks=blocks,
        values=values,
        note="The runs and their fused graph stay the same, and only t-SNE's seed changes. Correlations are "
        "Spearman's, with NMI. Runs chosen: how many different runs score best in some layout.",
    )
    return [table]
