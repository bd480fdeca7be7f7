"""Times one training on one thread, with whichever unispace is on PYTHONPATH. `training_speed.py` runs it.

Usage: timed_training.py FOLDER TRAINER SETTINGS_AS_JSON. The folder holds images.npy, and gets result.npz.
"""

import json
import math
import sys
import time
from pathlib import Path

import numpy as np

from unispace.datasets.samples import Samples
from unispace.runs.run import Run
from unispace.training import TRAINERS
from unispace.training.contract import Recipe
from unispace.training.stages import Training

_WARM_UP_IMAGES = 200


def train(images: np.ndarray, trainer: str, changes: dict, folder: Path) -> Run:
    samples = Samples(images, np.arange(len(images)), len(images))

    def stage(settings: dict) -> Training:
        recipe = Recipe(dataset="benchmark", trainer=trainer, version=0, settings=settings, seed=0)
        return Training(recipe, samples, "cpu", 1, folder / "unused.checkpoint", math.inf)

    pretrained = None
    if shared := TRAINERS[trainer].pretraining_settings(TRAINERS[trainer].settings(**changes)):
        pretrained = folder / "pretrained.npz"
        stage(shared.changes()).pretrain(pretrained)
    return stage(changes).train(pretrained)


def main() -> None:
    folder, trainer, changes = Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3])
    images = np.load(folder / "images.npy")
    one_epoch_each = {name: 1 for name in TRAINERS[trainer].settings.model_fields if name.endswith("epochs")}
    train(images[:_WARM_UP_IMAGES], trainer, changes | one_epoch_each, folder)  # imports and compiles
    started = time.process_time()
    run = train(images, trainer, changes, folder)
    np.savez(folder / "result.npz", seconds=time.process_time() - started, labels=run.labels)


if __name__ == "__main__":
    main()
