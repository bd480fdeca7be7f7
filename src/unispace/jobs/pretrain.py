"""Pretrain one network, for all the runs that share it."""

from typing import Any

from unispace.datasets.samples import Samples
from unispace.jobs import Job
from unispace.training.recipe import Recipe
from unispace.training.stages import Training


def run(task: dict[str, Any], job: Job) -> None:
    assert job.data is not None
    samples = Samples.load(job.data)
    Training(Recipe(**task), samples, job.device, job.threads, job.checkpoint, job.checkpoint_seconds).pretrain(job.out)
    job.checkpoint.unlink(missing_ok=True)
