"""The page that shows a whole experiment."""

import base64
import json
from pathlib import Path
from typing import Any

import pandas as pd

from unispace.report.pages import render
from unispace.report.typesetting import COUNT_LABEL
from unispace.scoring.approaches import APPROACHES, BEST_APPROACH
from unispace.study.catalogue import FigurePlan, correlation_tables, optimal_k_figures, space_figures
from unispace.study.outline import TASK_TITLES, Outline, SweepName
from unispace.study.results import leading, of_sweep, read_results
from unispace.study.tables import all_tables


def _figure(plan: FigurePlan, folder: Path) -> dict[str, str]:
    return {
        "caption": plan.caption,
        "png": base64.b64encode((folder / f"{plan.name}.png").read_bytes()).decode(),
    }


def _sweep(
    sweep: SweepName, outline: Outline, folder: Path, runs: pd.DataFrame, ranked: pd.DataFrame
) -> dict[str, Any]:
    runs = of_sweep(runs, sweep)
    return {
        "dataset": outline.dataset_titles[sweep.dataset],
        "method": outline.method_titles[sweep.method],
        "task": TASK_TITLES[sweep.task],
        "labelled": sweep.dataset in outline.labelled,
        "ranked": of_sweep(ranked, sweep).to_dict("records"),
        "left_out": runs[runs["status"] != "ok"].to_dict("records"),
        **json.loads((folder / "sweeps" / sweep.folder / "notes.json").read_text(encoding="utf-8")),
    }


def study_page(outline: Outline, folder: Path) -> str:
    runs, ranked = read_results(folder / "runs.csv"), read_results(folder / "rankings.csv")
    ranked = leading(ranked)
    tables = {table.name: table for table in all_tables(outline, folder)}
    topics: dict[str, list[Any]] = {}
    for plan in correlation_tables(outline):
        topics.setdefault(plan.topic, []).append(tables.pop(plan.name))
    return render(
        "study.html",
        experiment=outline.experiment,
        scorer=APPROACHES[BEST_APPROACH].title,
        sweeps=[_sweep(sweep, outline, folder, runs, ranked) for sweep in outline.sweeps],
        unlabelled=[title for name, title in outline.dataset_titles.items() if name not in outline.labelled],
        topics=topics,
        data_tables=list(tables.values()),
        count_label=COUNT_LABEL,
        optimal_k=[_figure(plan, folder / "figures") for plan in optimal_k_figures(outline)],
        spaces=[_figure(plan, folder / "figures") for plan in space_figures(outline)],
        config=(folder / "config.yaml").read_text(encoding="utf-8"),
    )
