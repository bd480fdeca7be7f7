"""A t-SNE of each run's own embedding."""

from pathlib import Path
from typing import Any

import numpy as np

from unispace.base.files import atomic_path
from unispace.base.workers import Workers
from unispace.jobs import Job
from unispace.space.builder import SpaceBuilder
from unispace.space.settings import SpaceSettings
from unispace.study.outline import SweepPlan
from unispace.study.sweep_loading import load_sweep


def run(task: dict[str, Any], job: Job) -> None:
    sweep = load_sweep(SweepPlan(**task["sweep"]), Path(task["truth"]), None)
    settings = SpaceSettings(perplexity=task["perplexity"], seed=task["seed"])
    with Workers(job.threads) as workers:
        points = [
            SpaceBuilder([run.embedding], workers, print, task["metric"]).build(settings).layout.points
            for run in sweep.usable
        ]
    classes = [run.labels if sweep.truth is None else sweep.truth for run in sweep.usable]
    with atomic_path(job.out) as scratch:
        np.savez_compressed(scratch, runs=[run.name for run in sweep.usable], points=points, classes=classes)
