"""Fetch one file of a data set into the store."""

from typing import Any

from unispace.datasets.download import Remote, download
from unispace.jobs import Job


def run(task: dict[str, Any], job: Job) -> None:
    way_out = f"Try again, or get the file by hand and put it in {job.out.parent.name}/ in your data folder."
    download(Remote(**task), job.out, way_out)
