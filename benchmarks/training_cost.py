"""What the unrun studies would cost on a CPU: the processor time of a step on one core, times the number of steps.

Early stopping, and the clustering between the steps, are left out.
"""

import math
import statistics
import time
import timeit
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import torch
import yaml
from torch import Tensor, nn

from unispace.datasets.builtin import BUILTIN
from unispace.experiment.config import TASKS, parse_config
from unispace.experiment.grids import GridPoint, grid_points
from unispace.training.images import DepictSettings, JuleSettings, depict, jule
from unispace.training.images.depict import joint_loss
from unispace.training.images.jule import sample_triplets, triplet_loss
from unispace.training.networks import adam, prepare_device, subnormals_flushed, take_step

_CONFIGS = ("config/full-size.yaml", "config/paper.yaml")
_IN_COLOUR = ("ytf", "frgc", "coil-100")
_BATCH = 100
_K = 10
_SAMPLES_PER_FIRST_CLUSTER = 4


@subnormals_flushed()
def _seconds(network: nn.Module, loss: Callable[[], Tensor]) -> float:
    optimiser = adam(network, 1e-4)
    timer = timeit.Timer(lambda: take_step(optimiser, loss(), "the benchmark"), timer=time.process_time)
    timer.timeit(1)  # compiles
    repeats = math.ceil(1 / timer.timeit(1))  # about a second in all
    return statistics.median(timer.repeat(repeats, number=1))


@cache
def step_seconds(dataset: str, phase: str) -> float:
    """The time of one step on random images of the data set's size."""
    channels = 3 if dataset in _IN_COLOUR else 1
    images = torch.rand(_BATCH, channels, *BUILTIN[dataset].paper_shape[1:])
    labels = torch.arange(_BATCH) % _K
    if phase == "jule":
        settings = JuleSettings(n_clusters=_K)
        embed = jule.Network(images.shape[1:], settings)
        return _seconds(embed, lambda: triplet_loss(embed(images), sample_triplets(labels, _K), settings))
    settings = DepictSettings(n_clusters=_K)
    network = depict.Network(images.shape[1:], settings)
    if phase == "pretraining":
        return _seconds(network, lambda: network.reconstruction_loss(images, network.encode(images, noisy=True).code))
    return _seconds(network, lambda: joint_loss(network, images, torch.eye(_K)[labels], settings))


def _jule_epochs(n_samples: int, settings: JuleSettings) -> int:
    """The epochs of as many periods as merge the first clusters down to K."""
    shrinkage = settings.n_clusters * _SAMPLES_PER_FIRST_CLUSTER / n_samples
    periods = max(math.ceil(math.log(shrinkage, 1 - settings.unfolding_rate)), 1)
    return min(periods * settings.epochs_per_period, settings.max_epochs)


def _planned_runs(file: str) -> Iterator[GridPoint]:
    config = parse_config(yaml.safe_load(Path(file).read_text()))
    for method in config.methods:
        for dataset in config.datasets:
            if dataset.name in (method.datasets or [dataset.name]):
                for task, ks in zip(TASKS, ([BUILTIN[dataset.name].n_classes], dataset.cluster_grid), strict=True):
                    yield from grid_points(method, "", dataset.name, task, ks, config.seed)


def _print_cost(file: str) -> None:
    print(file)
    steps = Counter[tuple[str, str]]()
    pretrained = set()
    for point in _planned_runs(file):
        dataset = point.recipe.dataset
        n = BUILTIN[dataset].paper_shape[0]
        if point.pretraining is None:
            steps["jule", dataset] += _jule_epochs(n, JuleSettings(**point.recipe.settings)) * n // _BATCH
            continue
        settings = DepictSettings(**point.recipe.settings)
        steps["joint training", dataset] += settings.epochs * n // _BATCH
        if point.pretraining.seed not in pretrained:
            pretrained.add(point.pretraining.seed)
            rows = int((1 - settings.validation_share) * n)
            steps["pretraining", dataset] += settings.pretraining_epochs * rows // _BATCH
    hours = Counter[str]()
    for (phase, dataset), count in sorted(steps.items()):
        seconds = step_seconds(dataset, phase)
        hours[phase] += count * seconds / 3600
        print(f"{phase}, {dataset}: {seconds:.3f} s a step, {count * seconds / 3600:,.0f} core-hours", flush=True)
    print("In all:", "; ".join(f"{phase} {total:,.0f} core-hours" for phase, total in hours.items()))


def main() -> None:
    prepare_device("cpu", 1)
    for file in _CONFIGS:
        _print_cost(file)


if __name__ == "__main__":
    main()
