"""JULE's schedule: train on the current clusters, merge some, and at the end cluster anew."""

import logging

import torch
from torch import Tensor

from unispace.base.arrays import Array
from unispace.training.checkpoints import Stateful, Values
from unispace.training.contract import Context, Outcome
from unispace.training.graph import initial_clusters, nearest_neighbours
from unispace.training.jule.merging import merge_period, sample_graph
from unispace.training.jule.network import Network
from unispace.training.jule.settings import JuleSettings
from unispace.training.jule.triplets import sample_triplets, triplet_loss
from unispace.training.optimisers import DampedMomentum
from unispace.training.torch_tools import apply_in_batches, require_finite, shuffled_batches

logger = logging.getLogger(__name__)


class _Learner:
    def __init__(self, images: Tensor, settings: JuleSettings) -> None:
        self._images, self._settings = images, settings
        self._network = Network(tuple(images.shape[1:]), settings).to(images.device)
        self._optimiser = DampedMomentum(self._network, settings.momentum, settings.weight_decay)
        self._counts = Values(steps=0)

    @property
    def parts(self) -> dict[str, Stateful]:
        return {"network": self._network, "optimiser": self._optimiser, "counts": self._counts}

    def fit_epoch(self, labels: Tensor) -> None:
        for batch in shuffled_batches(len(labels), self._settings.batch_size):
            triplets = sample_triplets(labels[batch], self._settings.negatives)
            if triplets is None:
                continue
            decay = (1 + 1e-4 * self._counts["steps"]) ** -0.75
            loss = triplet_loss(self._network(self._images[batch]), triplets, self._settings)
            self._optimiser.step(loss, self._settings.learning_rate * decay)
            self._counts["steps"] += 1

    def embed(self, final: bool) -> Tensor:
        """Between periods the authors leave batch normalisation in training mode."""
        self._network.train(not final)
        size = self._settings.batch_size
        # Batch statistics need two images, so a lone last one joins the batch before it.
        while len(self._images) % size == 1:
            size += 1
        embedding = apply_in_batches(self._network, self._images, size)
        require_finite(embedding, "the embedding")
        return embedding


def _first_clusters(points: Tensor) -> Array:
    rows = points.flatten(1)
    return initial_clusters(nearest_neighbours(rows / rows.norm(dim=1, keepdim=True).clamp_min(1), 1)[0])


def recluster(embedding: Tensor, settings: JuleSettings) -> Array:
    """JULE-RC: forget the labels and merge from scratch in the final embedding."""
    labels = _first_clusters(embedding)
    graph = sample_graph(embedding, settings.sample_neighbours)
    while labels.max() + 1 > settings.n_clusters:
        labels = merge_period(embedding, graph, labels, settings)
    return labels


def train(images: Array, settings: JuleSettings, context: Context) -> Outcome:
    torch.manual_seed(context.seed)
    data = torch.from_numpy(images).to(context.device)
    learner = _Learner(data, settings)
    clusters = Values(labels=torch.from_numpy(_first_clusters(data)))
    for epoch in context.checkpoints.epochs("training", settings.max_epochs, clusters=clusters, **learner.parts):
        learner.fit_epoch(clusters["labels"])
        if epoch % settings.epochs_per_period == 0:
            embedding = learner.embed(final=False)
            graph = sample_graph(embedding, settings.sample_neighbours)
            labels = merge_period(embedding, graph, clusters["labels"].numpy(), settings)
            clusters["labels"] = torch.from_numpy(labels)
            logger.info("epoch %d: %d clusters", epoch, labels.max() + 1)
            if labels.max() + 1 <= settings.n_clusters:
                break
    embedding = learner.embed(final=True)
    return Outcome(embedding.cpu().numpy(), recluster(embedding, settings))
