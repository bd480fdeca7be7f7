"""Put a data set's samples, without their labels, in the store."""

from typing import Any

from unispace.datasets.reading import read_samples
from unispace.datasets.source import DataSource
from unispace.jobs import Job


def run(task: dict[str, Any], job: Job) -> None:
    read_samples(DataSource(**task)).save(job.out)
