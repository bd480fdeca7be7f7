"""What every trainer provides.

A trainer's module has `train(data, settings, context) -> Outcome`. If it declares pretraining, it also has
`pretrain(data, settings, context) -> Weights`. The data is float32 images in [0, 1], shaped
(n, channels, height, width), or `Views` for a trainer of two views. No trainer is given true labels.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from unispace.base.arrays import Array
from unispace.base.schema import Checked, Plural

if TYPE_CHECKING:
    import torch

    from unispace.training.checkpoints import Checkpoints

Weights = dict[str, Array]


class Diverged(Exception):
    """Training failed numerically. This is an outcome to record, not a bug."""


class Settings(Checked):
    n_clusters: Plural


class Context(NamedTuple):
    seed: int
    device: "torch.device"
    checkpoints: "Checkpoints"
    pretrained: Weights


class Outcome(NamedTuple):
    embedding: Array
    labels: Array
    extras: dict[str, Array] = {}
    """Kept with the run. For two views, `matching` is the row of view 2 that goes with each row of view 1."""


@dataclass(frozen=True)
class Trainer:
    title: str
    module: str
    settings: type[Settings]
    version: int
    pretraining: type[Checked] | None = None
    """The part of the settings that pretraining depends on."""
    reads: Literal["images", "views"] = "images"

    def pretraining_settings(self, settings: Settings) -> Checked | None:
        if self.pretraining is None:
            return None
        return self.pretraining(**settings.model_dump(include=set(self.pretraining.model_fields)))
