"""What every trainer is given, and what it provides. No trainer is given true labels."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from unispace.base.arrays import Array
from unispace.base.schema import Checked, Plural
from unispace.training.checkpoints import Checkpoints, Curves

Weights = dict[str, Array]
Stage = Literal["pretraining", "training"]


class Diverged(Exception):
    """Training failed numerically. This is an outcome to record, not a bug."""


class Settings(Checked):
    """The base of every trainer's settings."""

    n_clusters: Plural


SettingsT = TypeVar("SettingsT", bound=Settings)


class Context(NamedTuple):
    """What a stage needs beside its data and settings."""

    seed: int
    device: str
    """`cpu` or `cuda`."""
    checkpoints: Checkpoints
    curves: Curves
    pretrained: Weights
    """What `pretrain` returned, if the trainer has that stage."""


class Outcome(NamedTuple):
    """A finished training."""

    embedding: Array
    """Shaped (n, d)."""
    labels: Array
    """Shaped (n,)."""
    weights: Weights = {}
    """All that `predict` needs. Kept with the run."""
    extras: dict[str, Array] = {}
    """Kept with the run. For two views, `matching` is the row of view 2 that goes with each row of view 1."""


class Prediction(NamedTuple):
    """New samples, as a trained model sees them."""

    embedding: Array
    """Shaped (n, d), comparable with the first d columns of the run's embedding."""
    labels: Array | None = None
    """None for a model without a head. The nearest training samples then give the labels."""


@dataclass(frozen=True)
class TrainerCode(Generic[SettingsT]):
    """A trainer's functions. The data that they take is of the kind that the trainer `reads`."""

    train: Callable[[Any, SettingsT, Context], Outcome]
    pretrain: Callable[[Any, Any, Context], Weights] | None = None
    predict: Callable[[Array, SettingsT, Weights], Prediction] | None = None


@dataclass(frozen=True)
class Trainer(Generic[SettingsT]):
    """All that planning needs to know of a trainer, and the way to its code."""

    title: str
    settings: type[SettingsT]
    load: Callable[[], TrainerCode[SettingsT]]
    """Imports the code, which may take seconds."""
    version: int
    """Raise it when the output changes: stored runs of the old version are then not reused."""
    reads: Literal["images", "features", "views"]
    """Float32 images in [0, 1], shaped (n, channels, height, width); those or a table, shaped (n, d); or `Views`."""
    pretraining: type[Checked] | None = None
    """The part of the settings that pretraining depends on."""
    pretrained_by: str | None = None
    """Another trainer, whose pretraining this one shares."""
    default_grid: dict[str, list[Any]] = field(default_factory=dict)
    torch_stages: tuple[Stage, ...] = ("pretraining", "training")
    takes_sparse: bool = False
    """Whether it trains on a sparse table as it is. Otherwise it gets a dense copy."""
    variety: Callable[[bool], list[dict[str, Any]]] | None = None
    """For a cheap trainer, whose runs share a job and need no K: its default runs, given whether there is a K."""

    @property
    def needs_torch(self) -> bool:
        return bool(self.torch_stages)

    def pretraining_settings(self, settings: SettingsT) -> Checked | None:
        """The part of `settings` that runs must agree on to share a pretraining job."""
        if self.pretraining is None:
            return None
        shared = settings.model_dump(include=set(self.pretraining.model_fields))
        return self.pretraining(**shared)


class Recipe(Checked):
    """Everything that a trained run, or a pretrained network, depends on apart from the data.

    Its digest names a file in the store. It has either a `trainer` or a `command`.
    """

    dataset: str
    trainer: str | None = None
    command: str | None = None
    version: int
    file_checksums: list[str] = []
    """Of the files that a command names."""
    settings: dict[str, Any]
    seed: int


class TrainingJob(NamedTuple):
    """A run or a pretrained network, with the store's files that it reads and writes."""

    recipe: Recipe
    data: str
    pretrained: str | None
    file: str
    pretraining: Recipe | None = None
