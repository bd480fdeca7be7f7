"""JULE's settings. The defaults are those of the authors' program."""

from typing import Literal

from unispace.base.schema import Count, Natural, NonNegative, Plural, Positive, Probability, Share
from unispace.training.contract import Settings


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
