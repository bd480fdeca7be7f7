"""Joining the sweeps' results, and deriving and publishing the tables."""

import json
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml

from unispace.experiment.manifest import PUBLISHED_FORMAT_VERSION, ExperimentManifest
from unispace.experiment.results import POOLED_COLUMNS, join_results, read_layouts, read_own_rankings, read_results
from unispace.experiment.summaries import summaries
from unispace.io.csv_files import write_csv
from unispace.io.files import atomic_path, write_text
from unispace.jobs import Job
from unispace.study import typesetting
from unispace.study.study_tables import study_tables
from unispace.study.unified.comparison import comparison_tables
from unispace.study.unified.intervals import interval_tables


class PublishingTask(NamedTuple):
    folder: Path
    files: list[Path]
    manifest: ExperimentManifest


def save_config(task: dict[str, Any], job: Job) -> None:
    """Save the config, with defaults filled in, beside the results."""
    write_text(job.out, yaml.safe_dump(task, sort_keys=False, allow_unicode=True, default_flow_style=None))


def write_csvs(folder: Path, tables: dict[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", table)


def collect(task: ExperimentManifest, job: Job) -> None:
    """Join the sweeps' results, and derive the correlations, rankings and choices."""
    sweep_folders = [job.out / "sweeps" / sweep.folder for sweep in task.sweeps]
    runs = join_results([read_results(folder / "runs.csv") for folder in sweep_folders])
    scores = join_results([read_results(folder / "scores.csv") for folder in sweep_folders])
    layouts = join_results([read_results(folder / "layouts.csv") for folder in sweep_folders])
    pools = [read_results(job.out / "pooled" / dataset / "pooled.csv") for dataset in task.pooled]
    pooled = join_results([pd.DataFrame(columns=POOLED_COLUMNS), *pools])
    derived = summaries(task, runs, scores, read_own_rankings(task, job.out))
    write_csvs(job.out, {"runs": runs, "scores": scores, "layouts": layouts, "pooled": pooled, **derived})


def write_tables(task: ExperimentManifest, job: Job) -> None:
    """Write the experiment's tables as CSV, Markdown and LaTeX."""
    typesetting.write_tables(study_tables(task, job.out), job.out / "tables")


def compare_with_paper(task: ExperimentManifest, job: Job) -> None:
    """Write the tables that set our correlations beside the published ones."""
    means = comparison_tables(task, read_results(job.out / "correlations.csv"))
    by_sweep = interval_tables(task, read_results(job.out / "scores.csv"), read_layouts(task, job.out))
    typesetting.write_tables([*means, *by_sweep], job.out / "tables")


def copy_files(names: list[Path], source: Path, target: Path) -> None:
    for name in names:
        with atomic_path(target / name) as scratch:
            shutil.copyfile(source / name, scratch)


def write_outline(manifest: ExperimentManifest, folder: Path) -> None:
    outline = {"format_version": PUBLISHED_FORMAT_VERSION, **manifest.model_dump()}
    write_text(folder / "outline.json", json.dumps(outline, indent=1) + "\n")


def publish(task: PublishingTask, job: Job) -> None:
    """Copy the small, lasting part of an experiment's results: enough to rebuild its tables."""
    copy_files(task.files, task.folder, job.out)
    write_outline(task.manifest, job.out)
