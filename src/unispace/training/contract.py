"""What every trainer provides.

A trainer's module has `train(images, settings, seed, device, pretrained) -> (embedding, labels)`.
If it declares pretraining, it also has `pretrain(images, settings, seed, device) -> Weights`.
Images are float32 in [0, 1], shaped (n, channels, height, width). No trainer is given true labels.
"""

from dataclasses import dataclass

from unispace.base.arrays import Array
from unispace.base.schema import Checked, Plural

Weights = dict[str, Array]


class Diverged(Exception):
    """Training failed numerically. This is an outcome to record, not a bug."""


class Settings(Checked):
    n_clusters: Plural


@dataclass(frozen=True)
class Trainer:
    title: str
    module: str
    settings: type[Settings]
    version: int
    pretraining: type[Settings] | None = None
    """The part of the settings that pretraining depends on."""

    def pretraining_settings(self, settings: Settings) -> Settings | None:
        if self.pretraining is None:
            return None
        return self.pretraining(**settings.model_dump(include=set(self.pretraining.model_fields)))
