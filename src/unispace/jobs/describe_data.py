"""Record a data set as used, for Table A1, and save its true labels apart from its samples."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from unispace.base.files import atomic_path, checksum, write_text
from unispace.datasets.locating import open_builtin
from unispace.datasets.samples import Samples
from unispace.datasets.source import DataSource
from unispace.datasets.truth import read_truth
from unispace.jobs import Job
from unispace.runs.formats import split_key


def _size(samples: Samples) -> str:
    if samples.data.ndim == 4:
        return f"{samples.data.shape[2]} x {samples.data.shape[3]}"
    second = "" if samples.second_view is None else f" and {samples.second_view.shape[1]}"
    return f"{samples.data.shape[1]}{second} features"


def _inputs(source: DataSource) -> dict[str, Any]:
    """The files as they were before any cutting down."""
    files = [*map(Path, source.files), *(split_key(reference)[0] for reference in source.references)]
    shape = open_builtin(source.builtin, source.files).shape if source.builtin else None
    return {
        "files": " ".join(file.name for file in files) or None,
        "source_shape": shape and " x ".join(map(str, shape)),
        "sha256": " ".join(map(checksum, files)) or None,
    }


def run(task: dict[str, Any], job: Job) -> None:
    samples, source = Samples.load(job.data) if job.data else None, DataSource(**task["source"])
    truth = read_truth(task["dataset"], task["labels"], samples, source) if task["labels"] else None
    description = {
        "dataset": task["dataset"],
        "samples": len(samples.data) if samples else len(truth) if truth else None,
        "size": _size(samples) if samples else None,
        "channels": samples.data.shape[1] if samples and samples.data.ndim == 4 else None,
        "classes": len(np.unique(truth.values)) if truth else None,
        **_inputs(source),
    }
    arrays: dict[str, Any] = {"labels": truth.values} if truth else {}
    if truth and truth.ids is not None:
        arrays["ids"] = truth.ids.astype(str)
    with atomic_path(job.out / f"{task['dataset']}.truth.npz") as scratch:
        np.savez(scratch, **arrays)
    write_text(job.out / f"{task['dataset']}.json", json.dumps(description, indent=2) + "\n")
