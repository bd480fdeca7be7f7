"""Drawing an experiment's figures."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from unispace.experiment.manifest import ExperimentManifest, SweepName
from unispace.experiment.results import of_chooser, of_sweep, read_results
from unispace.jobs import Job
from unispace.study.comparison_figure import comparison_figure
from unispace.study.figures import SpacePanel, optimal_k_figure, save, spaces_figure
from unispace.study.study_figures import study_figures
from unispace.study.unified.comparison import INTERVALS_TABLE, comparison_figure_names
from unispace.study.unified.paper_outputs import optimal_k_figures, space_figures


class CandidatesTask(NamedTuple):
    title: str
    spaces_file: Path


def plot_optimal_k(task: ExperimentManifest, job: Job) -> None:
    """Draw the K that each approach picks."""
    choices = read_results(job.out / "choices.csv")
    for plan in optimal_k_figures(task):
        panels = {task.dataset_titles[sweep.dataset]: of_sweep(choices, sweep) for sweep in plan.sweeps}
        title = f"{task.method_titles[plan.sweeps[0].method]}: the chosen number of clusters"
        save(optimal_k_figure(title, panels, task.scoring.indices, task.chooser), job.out / "figures" / plan.name)


def _space_panel(sweep: SweepName, manifest: ExperimentManifest, folder: Path) -> SpacePanel:
    title = manifest.dataset_titles[sweep.dataset]
    with np.load(folder / "sweeps" / sweep.folder / "space.npz") as space:
        points = space["points"]
        if not len(points):
            return SpacePanel(title, points, np.empty(0))
        projection = f"\n(2 principal components of {points.shape[1]})" if points.shape[1] > 2 else ""
        if "truth" in space:
            return SpacePanel(f"{title}, by true class{projection}", points, space["truth"])
        choices = of_chooser(read_results(folder / "choices.csv"), manifest)
        best = of_sweep(choices, sweep)["run"].iloc[0]
        clusters = space["partitions"][space["runs"].tolist().index(best)]
    return SpacePanel(f"{title}, by the chosen run's clusters{projection}", points, clusters)


def plot_spaces(task: ExperimentManifest, job: Job) -> None:
    """Draw the unified spaces, coloured by true class or, without labels, by the chosen run's clusters."""
    for plan in space_figures(task):
        panels = [_space_panel(sweep, task, job.out) for sweep in plan.sweeps]
        save(spaces_figure(task.describe(plan.sweeps[0]), panels), job.out / "figures" / plan.name)


def plot_comparison(task: ExperimentManifest, job: Job) -> None:
    """Draw our correlations against the paper's, if they share a sweep."""
    for name in comparison_figure_names(task):
        intervals = pd.read_csv(job.out / "tables" / f"{INTERVALS_TABLE}.csv")
        save(comparison_figure(task, intervals), job.out / "figures" / name)


def plot_candidates(task: CandidatesTask, job: Job) -> None:
    """Draw the t-SNE of each run's own embedding."""
    with np.load(task.spaces_file) as spaces:
        names = [name.replace(",", "\n") for name in spaces["runs"].tolist()]
        panels = list(map(SpacePanel, names, spaces["points"], spaces["classes"]))
    nothing = SpacePanel("", np.empty(0), np.empty(0))
    save(spaces_figure(task.title, panels or [nothing]), job.out.with_suffix(""))


def plot_study(task: ExperimentManifest, job: Job) -> None:
    """Draw the methods compared, the settings with their error bars, and the training curves, into figures/study/."""
    job.out.mkdir(parents=True, exist_ok=True)
    for name, figure in study_figures(task, job.out.parents[1]):
        save(figure, job.out / name)
