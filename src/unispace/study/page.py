"""The page that shows a whole experiment: the answers first, and then the papers' tables and figures."""

import base64
import json
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from unispace.experiment.held_out import HELD_OUT_FILE
from unispace.experiment.held_out_report import HELD_OUT_TABLE, held_out_notes
from unispace.experiment.manifest import ExperimentManifest, SweepName
from unispace.experiment.results import (
    RANKING_FOLDER,
    of_chooser,
    of_sweep,
    read_descriptions,
    read_notes,
    read_results,
)
from unispace.experiment.scorers import scorer_title
from unispace.experiment.table_parts import Table
from unispace.experiment.tables import CHOICES_TABLE, METHODS_TABLE, SETTINGS_TABLE, method_summary
from unispace.report.answer import Answer
from unispace.report.pages import render
from unispace.study.pvc import tables as supplement
from unispace.study.study_tables import (
    STUDY_FIGURES,
    curves_figure_name,
    methods_figure_name,
    settings_figure_name,
    study_tables,
)
from unispace.study.typesetting import MARKUP_SYMBOLS
from unispace.study.unified.comparison import comparison_tables
from unispace.study.unified.layout_table import layout_names
from unispace.study.unified.paper_outputs import (
    DATA_TABLE,
    FigurePlan,
    correlation_tables,
    optimal_k_figures,
    space_figures,
)
from unispace.study.unified.summary_tables import summary_names

_TOPIC_TITLES = {
    "overview": "Overview",
    "paper": "Against the paper",
    "supplement": "PVC's supplement",
    "approaches": "Rank consistency",
    "rivals": "Beyond the paper",
    "optimal-k": "Number of clusters",
    "spaces": "Unified spaces",
    "perplexity": "Sensitivity to the perplexity",
    "dimension": "Sensitivity to the dimension",
}


class Picture(NamedTuple):
    caption: str
    png: str
    """In base 64."""


class Topic(NamedTuple):
    """A section of the papers' tables and figures."""

    anchor: str
    title: str
    tables: list[Table]
    pictures: list[Picture]


def read_answer(folder: Path) -> Answer | None:
    """The plain answer for the sweep or pool in `folder`. None if nothing could be ranked."""
    summary = folder / RANKING_FOLDER / "summary.json"
    return Answer(**json.loads(summary.read_bytes())["answer"]) if summary.is_file() else None


class _Page:
    """Gathers what the template shows from an experiment's folder."""

    def __init__(self, manifest: ExperimentManifest, folder: Path, link_prefix: str) -> None:
        self._manifest = manifest
        self._folder = folder
        self._link_prefix = link_prefix
        self._runs = read_results(folder / "runs.csv")
        self._ranked = of_chooser(read_results(folder / "rankings.csv"), manifest).dropna(subset=["rank"])
        self.tables = {table.name: table for table in study_tables(manifest, folder)}

    def _pictures(self, name: str, caption: str) -> list[Picture]:
        """The figure of that name, or none if the experiment had nothing to draw."""
        file = self._folder / f"{name}.png"
        return [Picture(caption, base64.b64encode(file.read_bytes()).decode())] if file.is_file() else []

    def _outcome(self, place: str) -> dict[str, Any]:
        """What sweeps and pools both have. `place` is the folder of one, from the experiment's."""
        return {
            "anchor": place,
            "answer": read_answer(self._folder / place),
            "notes": read_notes(self._folder / place)["notes"],
            "link": quote(f"{self._link_prefix}{place}/{RANKING_FOLDER}/"),
        }

    def pool(self, dataset: str) -> dict[str, Any]:
        pooled = read_results(self._folder / "pooled.csv")
        methods = method_summary(pooled[pooled["dataset"] == dataset])["method"]
        title = self._manifest.dataset_titles[dataset]
        table = self.tables[METHODS_TABLE]
        blocks = [block for block in table.blocks if block.title == title]
        caption = "Each mark is a run, scored among the runs of all methods."
        return self._outcome(f"pooled/{dataset}") | {
            "title": title,
            "methods": [self._manifest.method_titles[method] for method in methods],
            "table": table._replace(name=f"{table.name}_{dataset}", blocks=[b._replace(title="") for b in blocks]),
            "pictures": self._pictures(f"{STUDY_FIGURES}/{methods_figure_name(dataset)}", caption),
        }

    def sweep(self, sweep: SweepName) -> dict[str, Any]:
        runs = of_sweep(self._runs, sweep)
        settings_caption = "Settings are ranked by their mean score. The run to keep is the best of the first."
        return self._outcome(f"sweeps/{sweep.folder}") | {
            "title": self._manifest.title(sweep),
            "labelled": sweep.dataset in self._manifest.labelled,
            "ranked": of_sweep(self._ranked, sweep).to_dict("records"),
            "left_out": runs[runs["status"] != "ok"].to_dict("records"),
            "settings": self._pictures(f"{STUDY_FIGURES}/{settings_figure_name(sweep)}", settings_caption),
            "curves": self._pictures(f"{STUDY_FIGURES}/{curves_figure_name(sweep)}", "Training curves."),
        }

    def _paper_pictures(self, plans: list[FigurePlan]) -> list[Picture]:
        return [picture for plan in plans for picture in self._pictures(f"figures/{plan.name}", plan.caption)]

    def topics(self) -> list[Topic]:
        manifest = self._manifest
        tables = {
            "overview": [self.tables[name] for name in summary_names(manifest) + layout_names(manifest)],
            "paper": comparison_tables(manifest, read_results(self._folder / "correlations.csv")),
        }
        pictures = {
            "optimal-k": self._paper_pictures(optimal_k_figures(manifest)),
            "spaces": self._paper_pictures(space_figures(manifest)),
        }
        if manifest.has_supplement:
            tables["supplement"] = [self.tables[name] for name in supplement.TABLE_NAMES]
            pictures["supplement"] = self._pictures(f"figures/{supplement.FIGURE_NAME}", supplement.FIGURE_CAPTION)
        for plan in correlation_tables(manifest):
            tables.setdefault(plan.topic, []).append(self.tables[plan.name])
        topics = [Topic(key, title, tables.get(key, []), pictures.get(key, [])) for key, title in _TOPIC_TITLES.items()]
        return [topic for topic in topics if topic.tables or topic.pictures]


def _warnings(manifest: ExperimentManifest, folder: Path) -> list[str]:
    files = (folder / "datasets" / f"{name}.warnings.txt" for name in manifest.dataset_titles)
    warnings = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    if manifest.held_out:
        warnings += held_out_notes(manifest, read_results(folder / HELD_OUT_FILE))
    return warnings


def study_page(manifest: ExperimentManifest, folder: Path, link_prefix: str = "") -> str:
    """The HTML for the experiment in `folder`. `link_prefix` leads there from where the page is saved."""
    page = _Page(manifest, folder, link_prefix)
    descriptions = [
        described | {"title": manifest.dataset_titles[described["dataset"]]}
        for described in read_descriptions(manifest, folder)
    ]
    return render(
        "study.html",
        experiment=manifest.experiment,
        scorer=scorer_title(*manifest.chooser),
        warnings=_warnings(manifest, folder),
        pools=[page.pool(dataset) for dataset in manifest.pooled],
        sweeps=[page.sweep(sweep) for sweep in manifest.sweeps],
        choices_table=page.tables[CHOICES_TABLE],
        settings_table=page.tables.get(SETTINGS_TABLE),
        topics=page.topics(),
        unlabelled=[title for name, title in manifest.dataset_titles.items() if name not in manifest.labelled],
        datasets=descriptions,
        two_views=[described for described in descriptions if "known_pairs" in described],
        held_out_table=page.tables.get(HELD_OUT_TABLE),
        data_table=page.tables[DATA_TABLE],
        symbols=MARKUP_SYMBOLS,
        config=(folder / "config.yaml").read_text(encoding="utf-8"),
    )
