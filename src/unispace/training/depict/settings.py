"""DEPICT's settings. The defaults are those of the authors' program."""

from typing import Annotated, Literal

from pydantic import Field

from unispace.base.schema import Count, Natural, NonNegative, Plural, Positive, Probability
from unispace.training.contract import Settings


class PretrainingSettings(Settings):
    """Runs that agree on these share one pretrained autoencoder."""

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
