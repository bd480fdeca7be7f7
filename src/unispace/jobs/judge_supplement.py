"""Judge the runs of the PVC supplement's experiments by the true classes, and draw its Figure 1."""

from pathlib import Path
from typing import Any

import pandas as pd

from unispace.base.arrays import Array
from unispace.base.csv_files import write_csv
from unispace.base.errors import InputError
from unispace.datasets.samples import Samples
from unispace.datasets.views import hiding_order
from unispace.jobs import Job
from unispace.report.figures import save
from unispace.report.permutation_figure import permutation_figure
from unispace.runs.agreement import acc, f_measure, nmi
from unispace.runs.formats.numpy_files import open_npz
from unispace.runs.run import Run
from unispace.runs.store import stored_run
from unispace.study.alignment_trial import Matching, Trial
from unispace.study.supplement import ALIGNMENT_FILE, COMPARISON_FILE, FIGURE_NAME
from unispace.study.supplement_plan import WITHOUT_LOSS

Runs = dict[tuple[str, str, int], Run]
"""By data set, method and seed."""


def _comparison(runs: Runs, classes: dict[str, Array], split_seed: int) -> pd.DataFrame:
    rows = []
    for (dataset, method, seed), stored in runs.items():
        row: dict[str, Any] = {"dataset": dataset, "method": method, "seed": seed, "status": str(stored.status)}
        if not stored.is_empty:
            truth = classes[dataset]
            if method == "second_view":  # judged by its own rows' classes, so that a wrong match costs it nothing
                truth = truth[hiding_order(len(truth), split_seed)[stored.extras["matching"]]]
            row |= {measure.__name__: measure(truth, stored.labels) for measure in (acc, f_measure, nmi)}
        if method != WITHOUT_LOSS:
            rows.append(row)
    return pd.DataFrame(rows)


def _matchings(trial: Trial, without_loss: Run, with_loss: Run) -> dict[str, Matching]:
    for stored in (without_loss, with_loss):
        if stored.is_empty:
            raise InputError(f"{stored.source}: Table 5 needs this run, but {stored.reason}. Change PVC's settings.")
    return {
        "hungarian": trial.hungarian(),
        "without_loss": trial.module(without_loss),
        "with_loss": trial.module(with_loss),
    }


def run(task: dict[str, Any], job: Job) -> None:
    assert job.data is not None
    runs: Runs = {
        (entry["dataset"], entry["method"], entry["seed"]): stored_run("", open_npz(Path(entry["file"])), entry["file"])
        for entry in task["runs"]
    }
    classes = {name: open_npz(Path(file))["labels"] for name, file in task["truths"].items()}
    write_csv(job.out / COMPARISON_FILE, _comparison(runs, classes, task["seed"]))

    name, samples = task["alignment_dataset"], Samples.load(job.data)
    order = hiding_order(len(samples.data), task["seed"])
    rows: list[dict[str, Any]] = []
    for seed in sorted({seed for _, _, seed in runs}):
        trial = Trial(samples, classes[name], order, task["alignment_rows"], seed)
        found = _matchings(trial, runs[name, WITHOUT_LOSS, seed], runs[name, "pvc", seed])
        if not rows:
            figure = permutation_figure(task["title"], found["hungarian"].plan, found["with_loss"].plan, trial.classes)
            save(figure, job.out / "figures" / FIGURE_NAME)
        shared = {"dataset": name, "seed": seed, "rows": len(trial.classes), "chance_errors": trial.chance_errors}
        rows += [shared | {"method": key, "errors": one.errors, "seconds": one.seconds} for key, one in found.items()]
    write_csv(job.out / ALIGNMENT_FILE, pd.DataFrame(rows))
