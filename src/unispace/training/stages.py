"""Running one stage of one of our trainers, from its recipe."""

import json
import logging
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from unispace.base.arrays import Array
from unispace.base.errors import InputError, require_known_format
from unispace.datasets.samples import Samples, dense
from unispace.io.files import atomic_path
from unispace.runs.run import Run, Status
from unispace.runs.store import CURVE_PREFIX
from unispace.training import TRAINERS
from unispace.training.checkpoints import Checkpoints, Curves
from unispace.training.contract import Context, Diverged, Recipe, Stage, Trainer, Weights
from unispace.training.encoders import of_one_encoder
from unispace.training.inputs import trainer_input
from unispace.training.models import Model

logger = logging.getLogger(__name__)

PRETRAINED_FORMAT_VERSION = 1
_RECORD_KEY = "unispace_pretrained"


def require_torch(trainer: Trainer[Any]) -> None:
    """Refuse a trainer that needs PyTorch where that is not installed."""
    if trainer.needs_torch and find_spec("torch") is None:
        raise InputError(f"{trainer.title} needs PyTorch. Install unispace with its `train` extra.")


def read_pretrained(path: Path) -> Weights:
    """A pretraining's weights and curves. Raises `Diverged` if it diverged."""
    try:
        with path.open("rb") as stream, np.load(stream) as archive:
            weights = dict(archive)
        record = json.loads(str(weights.pop(_RECORD_KEY)))
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
        raise InputError(f"{path}: is damaged. Delete it, and the workflow pretrains this network again.") from error
    require_known_format(path, "network", record["format_version"], PRETRAINED_FORMAT_VERSION)
    if failure := record["diverged"]:
        raise Diverged(failure)
    return weights


def _curve_arrays(curves: Curves) -> dict[str, Array]:
    return {CURVE_PREFIX + title: np.array(values) for title, values in curves.items()}


class Training:
    """One job: a recipe, its data, and the machine's means. A numerical failure is an outcome, not an error."""

    def __init__(
        self, recipe: Recipe, samples: Samples, device: str, threads: int, checkpoint: Path, checkpoint_seconds: float
    ) -> None:
        self._recipe = recipe
        self._trainer = TRAINERS[str(recipe.trainer)]
        if encoder := recipe.settings.get("encoder"):
            samples = of_one_encoder(samples, encoder)
        self._samples = samples
        readable = samples if self._trainer.takes_sparse else replace(samples, data=dense(samples.data))
        self._data = trainer_input(self._trainer, readable, recipe.dataset)
        if len(samples) <= recipe.settings.get("n_clusters", 1):
            raise InputError(
                f"the data set {recipe.dataset!r} has {len(samples)} samples, "
                f"too few for {recipe.settings.get('n_clusters', 2)} clusters"
            )
        require_torch(self._trainer)
        self._wanted_device = device
        self._threads = threads
        self._curves = Curves()
        self._checkpoints = Checkpoints(checkpoint, checkpoint_seconds, self._curves)

    @property
    def device(self) -> str:
        """Where `train` computes."""
        return self._device_of("training")

    def pretrain(self, target: Path) -> None:
        """Save the weights that several runs start from. Divergence is saved too, and becomes their outcome."""
        pretrain = self._trainer.load().pretrain
        assert pretrain is not None
        assert self._trainer.pretraining is not None
        settings = self._trainer.pretraining(**self._recipe.settings)
        logger.info("settings: %s", settings)
        record = {"format_version": PRETRAINED_FORMAT_VERSION, "diverged": "", "recipe": self._recipe.changes()}
        arrays: dict[str, Any] = {}
        try:
            with self._context("pretraining", {}) as context:
                arrays = pretrain(self._data, settings, context)
        except Diverged as error:
            record["diverged"] = str(error)
        arrays |= _curve_arrays(self._curves)
        arrays[_RECORD_KEY] = json.dumps(record)
        with atomic_path(target) as scratch:
            np.savez(scratch, **arrays)

    def train(self, pretrained: Path | None) -> Run:
        """The run, with its model and curves among its extras."""
        train = self._trainer.load().train
        settings = self._trainer.settings(**self._recipe.settings)
        logger.info("settings: %s", settings)
        run = Run("", hyperparameters=settings.model_dump())
        earlier_curves = {}
        try:
            weights = read_pretrained(pretrained) if pretrained else {}
            curve_names = [name for name in weights if name.startswith(CURVE_PREFIX)]
            earlier_curves = {name: weights.pop(name) for name in curve_names}
            with self._context("training", weights) as context:
                outcome = train(self._data, settings, context)
        except Diverged as error:
            curves = earlier_curves | _curve_arrays(self._curves)
            return replace(run, status=Status.DIVERGED, reason=str(error), extras=curves)
        extras = outcome.extras | earlier_curves | _curve_arrays(self._curves)
        if outcome.weights:
            name, version = str(self._recipe.trainer), self._trainer.version
            model = Model.of(name, version, self._recipe.settings, outcome.weights, self._samples, outcome.labels)
            extras |= model.arrays()
        return replace(run, embedding=outcome.embedding, labels=outcome.labels, extras=extras).checked()

    def _device_of(self, stage: Stage) -> str:
        if stage not in self._trainer.torch_stages:
            return "cpu"
        from unispace.training.networks import prepare_device

        return prepare_device(self._wanted_device, self._threads)

    @contextmanager
    def _context(self, stage: Stage, pretrained: Weights) -> Iterator[Context]:
        context = Context(self._recipe.seed, self._device_of(stage), self._checkpoints, self._curves, pretrained)
        with ExitStack() as stack:
            if stage in self._trainer.torch_stages:
                from unispace.training.networks import subnormals_flushed

                stack.enter_context(subnormals_flushed())
            yield context
