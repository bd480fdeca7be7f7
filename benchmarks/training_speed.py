"""What our own kernels gain over PyTorch's layers: the processor time of small whole runs of JULE and DEPICT.

The networks and the images have their full size. The variants take turns, so that other load slows them alike.
"""

import math
import os
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from unispace.datasets.builtin import BUILTIN, fetch, find_files, open_builtin
from unispace.datasets.samples import Samples
from unispace.training import TRAINERS
from unispace.training.contract import Recipe
from unispace.training.images import convolution, jule
from unispace.training.stages import Training

_DATASETS = ("usps", "mnist-test", "cmu-pie")
_N_IMAGES = 500
_REPEATS = 3
_SETTINGS = {
    "jule": {"n_clusters": 10, "unfolding_rate": 0.9, "epochs_per_period": 10},
    "depict": {"n_clusters": 10, "pretraining_epochs": 8, "warmup_epochs": 2, "epochs": 2, "kmeans_restarts": 4},
}
# Each variant leaves the kernels of these modules to PyTorch.
_VARIANTS: dict[str, dict[str, list[ModuleType]]] = {
    "jule": {"ours": [], "without Winograd": [convolution], "without the first block": [jule]},
    "depict": {"ours": [], "without Winograd": [convolution]},
}


def _some_images(name: str) -> np.ndarray:
    """From the user's data folder, or else downloaded."""
    files = find_files(name, Path(os.environ.get("UNISPACE_DATA", "data")))
    if files is None:
        files = [Path("results/store/downloads", name, remote.name) for remote in BUILTIN[name].remotes]
        for file in files:
            if not file.exists():
                fetch(file)
    collection = open_builtin(name, list(map(str, files)))
    rows = np.random.default_rng(0).permutation(collection.shape[0])[:_N_IMAGES]
    return collection.read(np.sort(rows), None)


def _train(images: np.ndarray, trainer: str, folder: Path) -> None:
    samples = Samples(images, np.arange(len(images)), len(images))

    def stage(settings: dict) -> Training:
        recipe = Recipe(dataset="benchmark", trainer=trainer, version=0, settings=settings, seed=0)
        return Training(recipe, samples, "cpu", 1, folder / "unused.checkpoint", math.inf)

    pretrained = None
    if shared := TRAINERS[trainer].pretraining_settings(TRAINERS[trainer].settings(**_SETTINGS[trainer])):
        pretrained = folder / "pretrained.npz"
        stage(shared.changes()).pretrain(pretrained)
    stage(_SETTINGS[trainer]).train(pretrained)


def _seconds(images: np.ndarray, trainer: str, left_to_torch: list[ModuleType]) -> float:
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1), ExitStack() as patches:
        for module in left_to_torch:
            patches.enter_context(patch.object(module, "is_tuned", lambda maps, channels: False))
        started = time.process_time()
        _train(images, trainer, Path(folder))
        return time.process_time() - started


def main() -> None:
    for name in _DATASETS:
        images = _some_images(name)
        for trainer, variants in _VARIANTS.items():
            _seconds(images[:100], trainer, [])  # imports and compiles
            turns = [[_seconds(images, trainer, modules) for modules in variants.values()] for _ in range(_REPEATS)]
            medians = dict(zip(variants, map(statistics.median, zip(*turns, strict=True)), strict=True))
            times = (f"{variant} {value:.1f} s ({value / medians['ours']:.2f})" for variant, value in medians.items())
            print(f"{trainer}, {BUILTIN[name].title}: {', '.join(times)}", flush=True)


if __name__ == "__main__":
    main()
