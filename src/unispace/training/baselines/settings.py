"""The settings of the methods that PVC is compared with."""

from typing import Annotated, Literal

from pydantic import Field

from unispace.base.schema import Checked, Count, Plural, Positive, Probability
from unispace.training.contract import Settings
from unispace.training.pvc.settings import Widths

Model = Literal["first_view", "second_view", "cca", "kcca", "dcca", "dccae"]


class MatchingSettings(Checked):
    """Runs that agree on these share one matching."""

    autoencoder_widths: Widths = [500, 500, 2000, 10]
    autoencoder_epochs: Count = 200
    batch_size: Plural = 256
    learning_rate: Positive = 1e-3


class BaselineSettings(MatchingSettings, Settings):
    model: Model = "cca"
    components: Count = 10
    shrinkage: Annotated[Probability, Field(gt=0)] = 1e-3
    kernel_rows: Plural = 3000
    """KCCA is fitted on at most this many rows, the known pairs first."""
    hidden_widths: Widths = [1024, 1024, 1024]
    epochs: Count = 100
    kmeans_restarts: Count = 20
