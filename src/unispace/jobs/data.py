"""Fetching, preparing and describing data sets."""

import json
from typing import NamedTuple

from unispace.base.errors import InputError
from unispace.datasets.builtin import fetch
from unispace.datasets.description import dataset_warnings, describe_dataset, read_batch, read_known_labels, save_truth
from unispace.datasets.reading import read_samples
from unispace.datasets.samples import DataSource, Samples
from unispace.io.files import write_text
from unispace.jobs import Job


class DescriptionTask(NamedTuple):
    dataset: str
    source: DataSource
    labels: str | None
    batch: str | None
    checksums: list[str]
    """Of the files of `labels`, `batch` and `known`, so that an edit to one makes this another task."""
    known: str | None = None


def download(task: str | None, job: Job) -> None:
    """Fetch one file of a data set into the store. The task is the config's `mirror`."""
    fetch(job.out, task)


def prepare_data(task: DataSource, job: Job) -> None:
    """Put a data set's samples, without their labels, in the store."""
    try:
        samples = read_samples(task)
    except InputError as error:
        if " --" not in str(error):
            raise
        raise InputError(f"{error} In a config, these flags are keys of the data set, such as `ids`.") from error
    if task.encoder:
        from unispace.report.progress import progress_display
        from unispace.training.encoders import encoded

        with progress_display(always=True) as advance:
            samples = encoded(samples, job.out.parents[1], device=job.device, progress=advance)
    samples.save(job.out)


def describe_data(task: DescriptionTask, job: Job) -> None:
    """Record a data set as used, with any warnings, and save its true labels and batches apart from its samples."""
    samples = Samples.load(job.data) if job.data else None
    description, truth = describe_dataset(task.dataset, task.source, samples, task.labels)
    batch = read_batch(task.dataset, task.batch, samples) if task.batch else None
    known = read_known_labels(task.dataset, task.known, samples) if task.known else None
    warnings = dataset_warnings(task.dataset, samples, truth.values if truth else None) if samples else []
    for rows in filter(None, (truth, batch, known)):
        warnings += [f"Data set {task.dataset}: {note}" for note in rows.notes]
    if samples and samples.read_as:
        description["read_as"] = samples.read_as
    save_truth(job.out / f"{task.dataset}.truth.npz", truth)
    save_truth(job.out / f"{task.dataset}.batch.npz", batch)
    save_truth(job.out / f"{task.dataset}.known.npz", known)
    write_text(job.out / f"{task.dataset}.warnings.txt", "".join(f"{warning}\n" for warning in warnings))
    write_text(job.out / f"{task.dataset}.json", json.dumps(description, indent=2) + "\n")
