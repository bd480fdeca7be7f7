"""Showing what has been scored: each ranking's own folder, and the experiment's tables, figures and page.

matplotlib and the scoring code are slow to load, so only the jobs that need them import them.
"""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from unispace.datasets.description import load_truth
from unispace.datasets.samples import Samples
from unispace.experiment.chosen import Outcome
from unispace.experiment.outline import OUTCOME_FILE, RANKING_FOLDER, Outline
from unispace.io.csv_files import write_csv
from unispace.io.files import write_text
from unispace.jobs import ALONE_VARIABLE, COMMAND_VARIABLE, Job
from unispace.jobs.scoring import ScoringTask, cached_ranking
from unispace.report.contents import read_contents
from unispace.report.page import data_held, page_answer
from unispace.report.ranking_files import remove_ranking, write_ranking
from unispace.runs.store import read_run
from unispace.study import contents, typesetting
from unispace.study.page import study_page, study_tables

_COMMAND_FOR_A_CONFIG = "unispace workflow --cores all --configfile CONFIG  # with `known: labels.csv` in the data set"


class RankingTask(NamedTuple):
    scored: ScoringTask
    title: str
    anonymous: bool
    images: str | None
    """The data set's folder of images, which gives sharper thumbnails than the prepared samples."""


class CandidatesFigureTask(NamedTuple):
    title: str
    spaces_file: Path


class SupplementTask(NamedTuple):
    runs: list[contents.SupplementRun]
    truth_files: dict[str, Path]
    """By data set."""
    alignment_dataset: str
    alignment_rows: int
    title: str
    seed: int


class ReportTask(NamedTuple):
    outline: Outline
    config: dict[str, Any]


def show_ranking(task: RankingTask, job: Job) -> None:
    """Write for a sweep or a pool what `unispace rank` would. Only a pool gets the figure files."""
    ranked, notes = cached_ranking(task.scored, job)
    folder = job.out / RANKING_FOLDER
    outcome = Outcome(None, notes)
    if ranked is None:
        remove_ranking(folder)
    else:
        if job.data and not any(plan.existing for plan in task.scored.sweeps):  # those may have their own row order
            samples = Samples.load(job.data)
            names = None if samples.columns is None else samples.columns.tolist()
            ranked = replace(
                ranked,
                contents=read_contents(task.images or samples.items or samples.data, ranked.sweep, feature_names=names),
            )
        back = "../" * len(folder.relative_to(task.scored.datasets_folder.parent).parts) + "report.html"
        kept = write_ranking(
            folder,
            ranked,
            figures=len(task.scored.sweeps) > 1,
            anonymous=task.anonymous,
            title=task.title,
            back_link="" if os.environ.get(ALONE_VARIABLE) else back,
            known_command=os.environ.get(COMMAND_VARIABLE, _COMMAND_FOR_A_CONFIG),
        )
        notes, held = ([], "") if task.anonymous else (ranked.notes, data_held(ranked))  # notes may name samples
        outcome = Outcome(page_answer(ranked, task.anonymous)._asdict(), [*notes, *kept], held)
    write_text(job.out / OUTCOME_FILE, json.dumps(outcome._asdict(), indent=2) + "\n")


def write_tables(task: Outline, job: Job) -> None:
    """Write the experiment's tables as CSV, Markdown and LaTeX."""
    typesetting.write_tables(study_tables(task, job.out), job.out / "tables")


def draw_figures(task: Outline, job: Job) -> None:
    """Draw the experiment's figures as PNG and PDF."""
    from unispace.study import figures

    figures.draw_figures(task, job.out)


def plot_candidates(task: CandidatesFigureTask, job: Job) -> None:
    """Draw the t-SNE of each run's own embedding."""
    from unispace.study.figures import SpacePanel, save, spaces_figure

    with np.load(task.spaces_file) as spaces:
        names = [name.replace(",", "\n") for name in spaces["runs"].tolist()]
        panels = list(map(SpacePanel, names, spaces["points"], spaces["classes"]))
    nothing = SpacePanel("", np.empty(0), np.empty(0))
    save(spaces_figure(task.title, panels or [nothing]), job.out.with_suffix(""))


def judge_supplement(task: SupplementTask, job: Job) -> None:
    """Judge the runs of the PVC supplement's experiments, and draw its Figure 1."""
    from unispace.study.figures import permutation_figure, save
    from unispace.study.supplement import alignment_scores, clustering_scores, contests

    assert job.data is not None
    runs = {(run.dataset, run.method, run.seed): read_run("", run.file) for run in task.runs}
    truths = {name: load_truth(file, name) for name, file in task.truth_files.items()}
    classes = {name: truth.values for name, truth in truths.items() if truth is not None}
    write_csv(job.out / contents.COMPARISON_FILE, clustering_scores(runs, classes, task.seed))

    name = task.alignment_dataset
    held = list(contests(runs, name, Samples.load(job.data), classes[name], task.alignment_rows, task.seed))
    write_csv(job.out / contents.ALIGNMENT_FILE, alignment_scores(name, held))
    _, trial, matchings = held[0]
    figure = permutation_figure(task.title, matchings["hungarian"].plan, matchings["with_loss"].plan, trial.classes)
    save(figure, job.out / "figures" / contents.PERMUTATION_FIGURE)


def write_report(task: ReportTask, job: Job) -> None:
    """Write the config, with its defaults filled in, and the experiment's page."""
    config = yaml.safe_dump(task.config, sort_keys=False, allow_unicode=True, default_flow_style=None)
    write_text(job.out / "config.yaml", config)
    write_text(job.out / "report.html", study_page(task.outline, job.out))
