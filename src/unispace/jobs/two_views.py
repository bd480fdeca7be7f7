"""The jobs for two views: the held-out pairs, the chosen matchings, and the PVC supplement's experiments."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from unispace.datasets.samples import Samples
from unispace.datasets.truth import load_truth
from unispace.experiment.held_out import HELD_OUT_FILE, held_out_scores, read_held_out_choices
from unispace.experiment.held_out_report import held_out_notes
from unispace.experiment.manifest import ExperimentManifest, SweepPlan
from unispace.experiment.results import join_results, of_chooser, of_sweep, read_results
from unispace.io.csv_files import write_csv
from unispace.io.files import write_text
from unispace.jobs import Job
from unispace.runs.store import read_run
from unispace.study.figures import save
from unispace.study.pvc.judging import alignment_scores, clustering_scores, contests
from unispace.study.pvc.matching import COLUMNS, matching_table
from unispace.study.pvc.permutation_figure import permutation_figure
from unispace.study.pvc.plan import SupplementRun
from unispace.study.pvc.tables import ALIGNMENT_FILE, COMPARISON_FILE, FIGURE_NAME


class HeldOutTask(NamedTuple):
    sweeps: list[SweepPlan]
    manifest: ExperimentManifest


class MatchingTask(NamedTuple):
    sweep: SweepPlan
    manifest: ExperimentManifest
    choices_file: Path
    shuffle_seed: int | None
    """Given where it was unispace that shuffled view 2."""


class SupplementTask(NamedTuple):
    runs: list[SupplementRun]
    truth_files: dict[str, Path]
    """By data set."""
    alignment_dataset: str
    alignment_rows: int
    title: str
    seed: int


def judge_held_out(task: HeldOutTask, job: Job) -> None:
    """Score each run by the known pairs that were kept from its training, and say what follows."""
    tables = []
    for sweep in task.sweeps:
        runs = [read_run(run.name, run.file) for run in sweep.trained if not run.excluded]
        tables.append(held_out_scores(sweep, runs))
    scores = join_results(tables)
    write_csv(job.out / HELD_OUT_FILE, scores)
    write_text(job.out / "held_out.notes.txt", "".join(f"{note}\n" for note in held_out_notes(task.manifest, scores)))


def write_matching(task: MatchingTask, job: Job) -> None:
    """Write the chosen run's clusters, with the row of view 2 that it matched to each row of view 1."""
    assert job.data is not None
    choices = of_chooser(read_results(task.choices_file), task.manifest)
    by_pairs = of_sweep(read_held_out_choices(task.choices_file.parent), task.sweep)["run"].tolist()
    chosen = by_pairs or of_sweep(choices, task.sweep)["run"].tolist()
    table = pd.DataFrame(columns=COLUMNS)
    if chosen:
        best = next(read_run(run.name, run.file) for run in task.sweep.trained if run.name == chosen[0])
        table = matching_table(best, Samples.load(job.data), task.shuffle_seed)
    write_csv(job.out, table)


def judge_supplement(task: SupplementTask, job: Job) -> None:
    """Judge the runs of the supplement's experiments, and draw its Figure 1."""
    assert job.data is not None
    runs = {(run.dataset, run.method, run.seed): read_run("", run.file) for run in task.runs}
    truths = {name: load_truth(file, name) for name, file in task.truth_files.items()}
    classes = {name: truth.values for name, truth in truths.items() if truth is not None}
    write_csv(job.out / COMPARISON_FILE, clustering_scores(runs, classes, task.seed))

    name = task.alignment_dataset
    held = list(contests(runs, name, Samples.load(job.data), classes[name], task.alignment_rows, task.seed))
    write_csv(job.out / ALIGNMENT_FILE, alignment_scores(name, held))
    _, trial, matchings = held[0]
    figure = permutation_figure(task.title, matchings["hungarian"].plan, matchings["with_loss"].plan, trial.classes)
    save(figure, job.out / "figures" / FIGURE_NAME)
