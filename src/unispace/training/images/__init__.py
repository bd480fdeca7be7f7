"""The trainers that read images, and their settings. Planning imports this, so it imports no torch.

The defaults are those of the authors' programs.
"""

from typing import Annotated, Literal

from pydantic import Field

from unispace.base.schema import Count, Natural, NonNegative, Plural, Positive, Probability, Share
from unispace.training.contract import Settings, Trainer, TrainerCode


class JuleSettings(Settings):
    learning_rate: Positive = 0.01
    unfolding_rate: Share = 0.2
    """Share of the clusters merged away in each period."""
    merge_update: Literal["fast", "exact"] = "fast"
    """After a merge, add the two clusters' affinities, or recompute them from the graph."""
    epochs_per_period: Count = 20
    max_epochs: Count = 1000
    batch_size: Plural = 100
    momentum: Probability = 0.9
    weight_decay: NonNegative = 5e-5
    channels: Count = 50
    embedding_dimension: Plural = 160
    blocks: Count | None = None
    """Convolution blocks; by default as many as the image size calls for."""
    padding: Natural | None = None
    sample_neighbours: Count = 20
    cluster_neighbours: Plural = 5
    negatives: Count = 20
    margin: NonNegative = 0.2
    positive_weight: Positive = 1.0


def _load_jule() -> TrainerCode[JuleSettings]:
    from unispace.training.images.jule import predict, train

    return TrainerCode(train, predict=predict)


JULE = Trainer("JULE", JuleSettings, _load_jule, version=2, reads="images")


class PretrainingSettings(Settings):
    """Runs that agree on these share one pretrained autoencoder."""

    image_scaling: Literal["none", "standard"] = "none"
    """`standard` removes each image's brightness and contrast. The authors' program does not."""
    learning_rate: Positive = 1e-4
    batch_size: Count = 100
    channels: Count = 50
    embedding_dimension: Plural | None = None
    """By default the number of clusters."""
    dropout: Probability = 0.1
    validation_share: Annotated[Probability, Field(gt=0)] = 0.1
    pretraining_epochs: Count = 4001
    pretraining_patience: Count = 101


class DepictSettings(PretrainingSettings):
    reconstruction_weight: NonNegative = 1.0
    clustering_weight: Positive = 1.0
    initialisation: Literal["kmeans", "acpic"] = "kmeans"
    """The authors use acpic for USPS and MNIST-test, and kmeans for faces."""
    kmeans_restarts: Count = 40
    warmup_epochs: Natural = 1000
    warmup_patience: Count = 6
    epochs: Natural = 4000
    tolerance: NonNegative = 1e-7
    """Training stops when the targets' mean squared change in an epoch is below this."""


def _load_depict() -> TrainerCode[DepictSettings]:
    from unispace.training.images.depict import predict, pretrain, train

    return TrainerCode(train, pretrain, predict)


DEPICT = Trainer("DEPICT", DepictSettings, _load_depict, version=2, reads="images", pretraining=PretrainingSettings)
