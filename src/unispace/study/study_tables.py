"""Which tables an experiment yields, its own and the two papers', and the names of its own figures."""

from pathlib import Path

from unispace.experiment import tables as own
from unispace.experiment.held_out_report import HELD_OUT_TABLE, held_out_tables
from unispace.experiment.manifest import ExperimentManifest, SweepName
from unispace.experiment.results import read_descriptions, read_results
from unispace.experiment.table_parts import Table
from unispace.study.pvc import tables as supplement
from unispace.study.unified.layout_table import layout_names, layout_tables
from unispace.study.unified.paper_outputs import DATA_TABLE, correlation_tables
from unispace.study.unified.summary_tables import summary_names, summary_tables
from unispace.study.unified.tables import correlation_table, data_table

STUDY_FIGURES = "figures/study"


def methods_figure_name(dataset: str) -> str:
    return f"methods/{dataset}"


def settings_figure_name(sweep: SweepName) -> str:
    return f"settings/{sweep.folder}"


def curves_figure_name(sweep: SweepName) -> str:
    return f"curves/{sweep.folder}"


def study_table_names(manifest: ExperimentManifest) -> list[str]:
    """Known before any run is trained. The comparison with the published figures has a rule of its own."""
    return [
        *own.table_names(manifest),
        DATA_TABLE,
        *(plan.name for plan in correlation_tables(manifest)),
        *summary_names(manifest),
        *layout_names(manifest),
        *([HELD_OUT_TABLE] if manifest.held_out else ()),
        *(supplement.TABLE_NAMES if manifest.has_supplement else ()),
    ]


def study_tables(manifest: ExperimentManifest, folder: Path) -> list[Table]:
    """Those tables, from the files in the experiment's folder."""
    runs = read_results(folder / "runs.csv")
    scores = read_results(folder / "scores.csv")
    correlations = read_results(folder / "correlations.csv")
    choices = read_results(folder / "choices.csv")
    return [
        *own.experiment_tables(manifest, folder),
        data_table(manifest, read_descriptions(manifest, folder)),
        *(correlation_table(plan, manifest, correlations, runs) for plan in correlation_tables(manifest)),
        *summary_tables(manifest, correlations, choices, scores),
        *layout_tables(manifest, folder),
        *held_out_tables(manifest, folder),
        *supplement.supplement_tables(manifest, folder),
    ]
