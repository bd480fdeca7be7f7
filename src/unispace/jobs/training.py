"""Training runs and networks into the store. A numerical failure is an outcome, so its job still succeeds."""

import logging
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from filelock import FileLock, Timeout

from unispace import __version__
from unispace.datasets.samples import Samples, samples_checksum
from unispace.jobs import Job
from unispace.runs.store import files_folder, write_run
from unispace.training import TRAINERS
from unispace.training.command import placeholders, train_by_command
from unispace.training.contract import Recipe, Stage, TrainingJob
from unispace.training.stages import Training

logger = logging.getLogger(__name__)
_SECONDS_BETWEEN_TRIES = 1.0


def pretrain(task: Recipe, job: Job) -> None:
    """Pretrain one network, for all the runs that share it."""
    _unless_stored("pretraining", task, job)


def train(task: Recipe, job: Job) -> None:
    """Train one run."""
    _unless_stored("training", task, job)


def train_together(task: list[TrainingJob], job: Job) -> None:
    """Train cheap runs of one data set, and what they share. Starting a job would take longer than each of them."""
    for run in task:
        pretrained = Path(run.pretrained) if run.pretrained else None
        if run.pretraining and pretrained and not pretrained.exists():
            pretrain(run.pretraining, replace(job, out=pretrained))
        train(run.recipe, replace(job, out=Path(run.file), pretrained=pretrained))


@lru_cache(maxsize=1)
def _loaded(file: Path, written: int) -> tuple[Samples, str]:
    """The samples and their checksum, once for all the runs of a job."""
    samples = Samples.load(file)
    return samples, samples_checksum(samples)


def _unless_stored(stage: Stage, recipe: Recipe, job: Job) -> None:
    """Another workflow on the same store may be at this very file. Then wait for it, and keep what it wrote."""
    assert job.data is not None
    logger.info("%s", recipe.changes())
    lock_file = job.out.with_name(f".{job.out.stem}.lock")
    with FileLock(lock_file):
        if job.out.exists():
            logger.info("another workflow has stored %s", job.out)
        else:
            with _turn_on_gpu(stage, recipe, job):
                samples, data_checksum = _loaded(job.data.absolute(), job.data.stat().st_mtime_ns)
                if stage == "pretraining":
                    _training(recipe, samples, job).pretrain(job.out)
                else:
                    _train(recipe, samples, data_checksum, job)
            job.checkpoint.unlink(missing_ok=True)
        lock_file.unlink(missing_ok=True)  # safe now, as whoever gets a lock of this name next finds the output


def _turn_on_gpu(stage: Stage, recipe: Recipe, job: Job) -> AbstractContextManager[None]:
    """A command is taken to use a GPU if it has the placeholder {device}."""
    if recipe.trainer is None:
        may_use_gpu = "device" in placeholders(str(recipe.command))
    else:
        may_use_gpu = stage in TRAINERS[recipe.trainer].torch_stages
    if not may_use_gpu or job.device == "cpu" or job.jobs_per_gpu is None:
        return nullcontext()
    return place_on_a_gpu(job.jobs_per_gpu)


def _training(recipe: Recipe, samples: Samples, job: Job) -> Training:
    return Training(recipe, samples, job.device, job.threads, job.checkpoint, job.checkpoint_seconds)


def _train(recipe: Recipe, samples: Samples, data_checksum: str, job: Job) -> None:
    assert job.data is not None
    started = time.monotonic()
    if recipe.command is None:
        training = _training(recipe, samples, job)
        run = training.train(job.pretrained)
        device = str(training.device)
    else:
        device = job.device
        run = train_by_command(recipe, job.data, len(samples), device, job.threads, files=files_folder(job.out))
    logger.info("status: %s %s", run.status, run.reason)
    circumstances = {
        "unispace": __version__,
        "data_checksum": data_checksum,
        "device": device,
        "threads": job.threads,
        "seconds": round(time.monotonic() - started, 1),
    }
    write_run(job.out, run, recipe.changes() | circumstances)


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [gpu for gpu in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if gpu not in ("", "-1")]
    try:
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):
        return []


def _wait_for_place(gpus: list[str], jobs_per_gpu: int) -> tuple[str, FileLock]:
    """Every GPU gets its first job before any gets a second."""
    folder = Path(tempfile.gettempdir(), f"unispace-gpus-{os.getuid()}")
    while True:
        for place in range(jobs_per_gpu):
            for gpu in gpus:
                lock = FileLock(folder / f"{gpu}-{place}.lock")
                try:
                    lock.acquire(blocking=False)
                except Timeout:
                    continue
                return gpu, lock
        time.sleep(_SECONDS_BETWEEN_TRIES)


@contextmanager
def place_on_a_gpu(jobs_per_gpu: int) -> Iterator[None]:
    """Wait until a GPU has room, and make it the only one that this process sees. Enter it before CUDA starts."""
    gpus = visible_gpus()
    if not gpus:
        yield
        return
    gpu, lock = _wait_for_place(gpus, jobs_per_gpu)
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    try:
        yield
    finally:
        lock.release()
