"""Record a data set as used, for Table A1, and save its true labels apart from its samples."""

import json
from typing import Any

import numpy as np

from unispace.base.files import atomic_path, write_text
from unispace.datasets.samples import Samples
from unispace.datasets.truth import read_truth
from unispace.jobs import Job


def run(task: dict[str, Any], job: Job) -> None:
    samples = Samples.load(job.data) if job.data else None
    truth = read_truth(task["dataset"], task["labels"], samples) if task["labels"] else None
    shape = samples.data.shape if samples else (len(truth) if truth else None,)
    description = {
        "dataset": task["dataset"],
        "samples": shape[0],
        "size": f"{shape[2]} x {shape[3]}" if len(shape) == 4 else f"{shape[1]} features" if samples else None,
        "channels": shape[1] if len(shape) == 4 else None,
        "classes": len(np.unique(truth.values)) if truth else None,
        "sha256": task["checksum"] or None,
    }
    arrays: dict[str, Any] = {"labels": truth.values} if truth else {}
    if truth and truth.ids is not None:
        arrays["ids"] = truth.ids.astype(str)
    with atomic_path(job.out / f"{task['dataset']}.truth.npz") as scratch:
        np.savez(scratch, **arrays)
    write_text(job.out / f"{task['dataset']}.json", json.dumps(description, indent=2) + "\n")
