"""Record a data set as used, for Table A1, and save its true labels apart from its samples."""

import json
from typing import Any

import numpy as np

from unispace.base.files import atomic_path, checksum, write_text
from unispace.datasets.locating import open_builtin
from unispace.datasets.samples import Samples
from unispace.datasets.source import DataSource
from unispace.datasets.truth import read_truth
from unispace.jobs import Job


def _size(samples: Samples) -> str:
    if samples.data.ndim == 4:
        return f"{samples.data.shape[2]} x {samples.data.shape[3]}"
    second = "" if samples.second_view is None else f" and {samples.second_view.shape[1]}"
    return f"{samples.data.shape[1]}{second} features"


def _source_shape(source: DataSource, samples: Samples) -> tuple[int, ...]:
    """Before any cutting down. The user's own images may differ in size, so once resized they are only counted."""
    if source.builtin:
        return open_builtin(source.builtin, source.files).shape
    return samples.n_source_rows, *(() if source.image_size else samples.data.shape[1:])


def run(task: dict[str, Any], job: Job) -> None:
    samples, source = Samples.load(job.data) if job.data else None, DataSource(**task["source"])
    truth = read_truth(task["dataset"], task["labels"], samples, source) if task["labels"] else None
    description = {
        "dataset": task["dataset"],
        "samples": len(samples.data) if samples else len(truth) if truth else None,
        "size": _size(samples) if samples else None,
        "channels": samples.data.shape[1] if samples and samples.data.ndim == 4 else None,
        "classes": len(np.unique(truth.values)) if truth else None,
        "files": " ".join(file.name for file in source.paths) or None,
        "source_shape": " x ".join(map(str, _source_shape(source, samples))) if samples else None,
        "sha256": " ".join(map(checksum, source.paths)) or None,
    }
    arrays: dict[str, Any] = {"labels": truth.values} if truth else {}
    if truth and truth.ids is not None:
        arrays["ids"] = truth.ids.astype(str)
    with atomic_path(job.out / f"{task['dataset']}.truth.npz") as scratch:
        np.savez(scratch, **arrays)
    write_text(job.out / f"{task['dataset']}.json", json.dumps(description, indent=2) + "\n")
