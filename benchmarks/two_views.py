"""The figures of docs/trainers.md and docs/reproduction.md that no experiment's tables hold.

    python -m benchmarks.two_views aligned|lambda|schedule [--seeds N] [--datasets NAME ...]

It reads the data sets from $UNISPACE_DATA or data/, and shares the workflow's store, so nothing is trained twice.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from scipy.io import loadmat
from sklearn.ensemble import ExtraTreesClassifier

from unispace import rank
from unispace.base.arrays import Array
from unispace.datasets.description import describe_dataset
from unispace.datasets.loaders import csv_numbers
from unispace.datasets.samples import Samples
from unispace.datasets.views import hiding_order
from unispace.experiment.matchings import LOWEST_TRUSTED_SCORE, held_out_scores
from unispace.experiment.outline import SweepPlan
from unispace.experiment.plan import Plan
from unispace.jobs import Job, data, training
from unispace.metrics.agreement import acc, nmi
from unispace.runs.run import Run
from unispace.runs.store import read_run
from unispace.study.supplement import Trial
from unispace.training.kmeans import kmeans

DATA = Path(os.environ.get("UNISPACE_DATA", "data"))
OTHER_VIEWS = Path("results/bench/views")
Rows = Iterator[dict[str, Any]]


def shipped(name: str) -> dict[str, Any]:
    return yaml.safe_load(Path(f"config/{name}.yaml").read_text())


def dataset_named(name: str) -> dict[str, Any]:
    """A config's entry for a built-in set, or for other views of one, such as mfeat_pix_fou or scene-15_1_3."""
    source, *views = name.split("_")
    if not views:
        return {"name": name}
    if source == "mfeat":
        tables = [csv_numbers(DATA / f"mfeat/mfeat-{view}.csv") for view in views]
        arrays = [tables[0][:, :-1], tables[1][:, :-1], tables[0][:, -1].astype(int)]
    else:
        stored = loadmat(DATA / "scene-15/Scene15.mat")
        arrays = [*(stored["X"][0, int(view) - 1] for view in views), stored["Y"].ravel()]
    OTHER_VIEWS.mkdir(parents=True, exist_ok=True)
    files = {key: str(OTHER_VIEWS / f"{name}.{key}.npy") for key in ("path", "second_view", "labels")}
    for file, array in zip(files.values(), arrays, strict=True):
        np.save(file, array)
    return {"name": name, "n_clusters": len(np.unique(arrays[-1])), **files}


def trained(config: dict[str, Any]) -> tuple[SweepPlan, list[Run], Samples, Array]:
    """Train a config's one sweep in this process. Gives its plan and runs, and the samples and their classes."""
    plan = Plan(config | {"pvc_supplement": None})
    (sweep,) = plan.sweeps.values()
    dataset = plan.datasets[sweep.dataset]
    data_file = Path(plan.data_file(sweep.dataset))
    if not data_file.exists():
        data.prepare_data(dataset.source, Job(data_file))
    for job in plan.training.values():  # a pretraining is listed before its runs
        stage = training.train if job.pretrained else training.pretrain
        Path(job.file).parent.mkdir(parents=True, exist_ok=True)
        pretrained = Path(job.pretrained) if job.pretrained else None
        stage(job.recipe, Job(Path(job.file), 1, "cpu", 30, data_file, pretrained))
    samples = Samples.load(data_file)
    _, truth = describe_dataset(sweep.dataset, dataset.source, samples, dataset.labels)
    return sweep, [read_run(run.name, run.file) for run in sweep.trained], samples, truth.values


def pvc_method(config: str, dataset: str) -> dict[str, Any]:
    """A shipped config's PVC, with the settings that it has for the set from which these views come."""
    (method,) = shipped(config)["methods"]
    for override in method.pop("overrides", []):
        if dataset.split("_")[0] in override["datasets"]:
            method["settings"] |= override["settings"]
    return method


def aligned(name: str, seed: int) -> Rows:
    """The methods for aligned views, with all pairs known."""
    dataset = dataset_named(name) | {"aligned_share": 1, "scale_features": True}
    for trainer in ("lmsc", "mvc_dmf", "swmc", "bmvc", "ae2_nets"):
        method = {"name": trainer, "tasks": ["hyperparameters"]}
        _, (run,), samples, classes = trained(
            {"experiment": "aligned", "seed": seed, "datasets": [dataset], "methods": [method]}
        )
        yield {"method": trainer, "acc": acc(classes, run.labels), "nmi": nmi(classes, run.labels)}
    joined = np.hstack([samples.data, samples.second_view[run.extras["matching"]]])
    labels = kmeans(joined, len(np.unique(classes)), 20, seed).labels
    yield {"method": "k-means", "acc": acc(classes, labels), "nmi": nmi(classes, labels)}


def choose_lambda(name: str, seed: int) -> Rows:
    """The NMI of the best run, of the ranking's choice, of the best match of held-out pairs, and of each view alone."""
    changes = {"seed": seed, "datasets": [dataset_named(name)], "methods": [pvc_method("pvc-lambda", name)]}
    sweep, runs, samples, classes = trained(shipped("pvc-lambda") | changes)
    quality = {run.name: nmi(classes, run.labels) for run in runs}
    scores = held_out_scores(sweep, runs)
    by_ranking = rank({run.name: (run.embedding, run.labels) for run in runs}, n_jobs=1).best
    k = len(np.unique(classes))
    yield {
        "best pair score": scores["score"].max(),
        "warned": scores["score"].max() < LOWEST_TRUSTED_SCORE,
        "best": max(quality.values()),
        "by the ranking": quality[by_ranking],
        "by the pair score": quality[scores.loc[scores["score"].idxmax(), "run"]],
        "view 1": nmi(classes, kmeans(samples.data, k, 20, seed).labels),
        "view 2": nmi(classes[hiding_order(len(classes), seed)], kmeans(samples.second_view, k, 20, seed).labels),
    }


def supervised_run(samples: Samples, classes: Array, seed: int) -> Run:
    """Codes that are class probabilities, learned from the known pairs' true labels: a guide to what is possible."""
    codes = {}
    for side, (key, view) in enumerate({"first_codes": samples.data, "second_codes": samples.second_view}.items()):
        forest = ExtraTreesClassifier(300, random_state=seed)
        codes[key] = forest.fit(view[samples.pairs[:, side]], classes[samples.pairs[:, 0]]).predict_proba(view)
    return Run("supervised", extras=codes)


def schedule(name: str, seed: int) -> Rows:
    """Table 5's errors after the short and the published schedule, by the module and by an exact matching."""
    short = pvc_method("pvc", name)["settings"]
    dataset = shipped("pvc-scene15")["datasets"][0] if name == "scene-15" else dataset_named(name)
    for title, settings in {"short": short, "published": {"preset": short["preset"], "prune_below": 1e-6}}.items():
        method = {"name": "pvc", "settings": settings, "tasks": ["hyperparameters"]}
        _, (run,), samples, classes = trained(
            {"experiment": "schedule", "seed": seed, "datasets": [dataset], "methods": [method]}
        )
        trial = Trial(samples, classes, hiding_order(len(classes), seed), 400, seed)
        errors = {"module": trial.module(run).errors, "exact": trial.hungarian_on_codes(run).errors}
        yield {"method": title, **errors, "nmi": nmi(classes, run.labels)}
    yield {"method": "supervised", "exact": trial.hungarian_on_codes(supervised_run(samples, classes, seed)).errors}


STUDIES = {
    "aligned": (aligned, ["mfeat", "mfeat_pix_fac"], 3),
    "lambda": (choose_lambda, ["scene-15", "mfeat", "wikipedia", "mfeat_pix_fou", "scene-15_1_3"], 3),
    "schedule": (schedule, ["scene-15", "wikipedia"], 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--datasets", nargs="+")
    arguments = parser.parse_args()
    study, datasets, n_seeds = STUDIES[arguments.study]
    table = pd.DataFrame(
        {"dataset": name, "seed": seed, **row}
        for seed in range(arguments.seeds or n_seeds)
        for name in arguments.datasets or datasets
        for row in study(name, seed)
    )
    print(table.round(3).to_string(index=False))
    if table["seed"].nunique() > 1:
        groups = table.drop(columns="seed").groupby([key for key in ("dataset", "method") if key in table], sort=False)
        print(groups.agg(["mean", "std"]).round(3).to_string())


if __name__ == "__main__":
    main()
