"""Train one run and put it in the store. A numerical failure is an outcome, so the job still succeeds."""

import logging
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from unispace import __version__
from unispace.base.errors import InputError
from unispace.datasets.samples import Samples
from unispace.jobs import Job
from unispace.runs.run import Run
from unispace.runs.store import write_run
from unispace.training.command import require_gpu, run_command
from unispace.training.recipe import Recipe
from unispace.training.stages import Training

logger = logging.getLogger(__name__)


def _train_by_command(recipe: Recipe, samples: Samples, job: Job) -> Run:
    from unispace.runs.formats import open_file

    if job.device == "cuda":
        require_gpu()
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "run.npz")
        provided = {"python": sys.executable, "data": job.data, "output": output, "seed": recipe.seed}
        run_command(str(recipe.command), recipe.settings | provided | {"threads": job.threads, "device": job.device})
        if not output.is_file():
            raise InputError("the training command ended without writing {output}")
        file = open_file(output)
        embedding, labels = file.embedding("embedding"), file.labels("labels")
    for rows in (embedding, labels):
        if len(rows) != len(samples.data):
            raise InputError(f"{rows.source}: has {len(rows):,} rows, but the data has {len(samples.data):,}")
    return Run("", embedding.values, labels.values, hyperparameters=recipe.settings).checked()


def run(task: dict[str, Any], job: Job) -> None:
    assert job.data is not None
    recipe, samples, started = Recipe(**task), Samples.load(job.data), time.monotonic()
    logger.info("%s", task)
    if recipe.command is None:
        training = Training(recipe, samples, job.device, job.threads, job.checkpoint, job.checkpoint_seconds)
        outcome, device = training.train(job.pretrained), str(training.device)
    else:
        outcome, device = _train_by_command(recipe, samples, job), job.device
    logger.info("status: %s %s", outcome.status, outcome.reason)
    circumstances = {"unispace": __version__, "device": device, "threads": job.threads}
    write_run(job.out, outcome, recipe.changes() | circumstances | {"seconds": round(time.monotonic() - started, 1)})
    job.checkpoint.unlink(missing_ok=True)
