"""JULE (Yang, Parikh and Batra, 2016): train on the clusters, merge some, repeat, and at the end cluster anew."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.training.checkpoints import Stateful, Values
from unispace.training.contract import Context, Outcome, Prediction, Weights
from unispace.training.images import JuleSettings
from unispace.training.images.agglomeration import initial_clusters, merge_period, nearest_neighbours, sample_graph
from unispace.training.images.convolution import convolve, is_tuned, linear
from unispace.training.images.first_block import SIDE, first_block
from unispace.training.networks import (
    apply_in_batches,
    channels_last,
    descend,
    load_weights,
    mean_loss,
    require_finite,
    shuffled_batches,
    weights_of,
)

# Its layers: convolution, batch normalisation, pooling and ReLU.
_FIRST_BLOCK = 4
# Blocks are added until the feature map's shorter side is at most this.
_SMALL_ENOUGH = 10
# The authors padded these two (UMist and YTF), and stopped at a larger map.
_PADDED_BLOCKS = {(112, 92): 3, (92, 112): 3, (55, 55): 2}
_PHASE = "training"


def _feature_layers(shape: tuple[int, ...], settings: JuleSettings) -> list[nn.Module]:
    """Blocks of convolution, batch normalisation, pooling and ReLU, for images of this shape."""
    channels, height, width = shape
    n_blocks = settings.blocks or _PADDED_BLOCKS.get((height, width))
    side = min(height, width)
    padding = settings.padding
    if padding is None:
        # Without padding, tiny images would shrink to a map of one or two pixels.
        padding = 2 if (height, width) in _PADDED_BLOCKS or side < 12 else 0
    layers: list[nn.Module] = []
    block = 0
    while (block < n_blocks) if n_blocks else (block == 0 or side > _SMALL_ENOUGH):
        side += 2 * padding - SIDE + 1
        if side < 1:
            raise InputError(
                f"JULE: images of {height} x {width} are too small for {block + 1} blocks "
                f"with padding {padding}; lower `blocks` or raise `padding`"
            )
        inputs = settings.channels if block else channels
        # Batch normalisation would cancel a bias.
        layers += [
            nn.Conv2d(inputs, settings.channels, SIDE, padding=padding, bias=False),
            nn.BatchNorm2d(settings.channels),
        ]
        if block == 0 or side > 8:  # as for MNIST, whose second map of 8 x 8 is kept whole
            layers.append(nn.MaxPool2d(2, ceil_mode=True))
            side = math.ceil(side / 2)
        layers.append(nn.ReLU())  # the same as before pooling, on a quarter of the values
        block += 1
    return layers


class Network(nn.Module):
    """Images to unit vectors, by a convolutional network that is sized to them."""

    def __init__(self, shape: tuple[int, ...], settings: JuleSettings) -> None:
        super().__init__()
        self.features = nn.Sequential(*_feature_layers(shape, settings))
        with torch.no_grad():
            flat_size = self.features.eval()(torch.zeros(1, *shape)).numel()
        self.projection = nn.Linear(flat_size, settings.embedding_dimension)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.normal_(layer.weight, std=0.01)
            elif isinstance(layer, nn.BatchNorm2d):
                nn.init.uniform_(layer.weight)
        nn.init.zeros_(self.projection.bias)
        self.train()

    def _maps(self, images: Tensor) -> Tensor:
        """`features(images)`, by our own kernels where those are faster."""
        layers: list[Any] = list(self.features)
        is_grey = images.shape[1] == 1
        if self.training and is_grey and is_tuned(images, layers[0].out_channels):
            maps = first_block(images, convolution=layers[0], norm=layers[1])
        else:
            maps = self.features[:_FIRST_BLOCK](channels_last(images))
        for layer in layers[_FIRST_BLOCK:]:
            maps = channels_last(convolve(layer, maps)) if isinstance(layer, nn.Conv2d) else layer(maps)
        return maps

    def forward(self, images: Tensor) -> Tensor:
        flat = self._maps(images).movedim(1, 3).flatten(1)
        return nn.functional.normalize(linear(flat, self.projection.weight, self.projection.bias))


def sample_triplets(labels: Tensor, max_negatives: int) -> tuple[Tensor, Tensor, Tensor] | None:
    """Every same-cluster pair, each with a row of distinct negatives; None if the batch has no triplet."""
    same = labels[:, None] == labels[None, :]
    anchors, positives = same.triu(1).nonzero(as_tuple=True)
    n_negatives = min(max_negatives, len(torch.unique(labels)) - 1)
    if len(anchors) == 0 or n_negatives == 0:
        return None
    # The smallest of independent uniform keys are a uniform draw without replacement.
    keys = torch.rand(len(anchors), len(labels)).masked_fill_(same[anchors], 2.0)
    return anchors, positives, keys.topk(n_negatives, largest=False, sorted=False).indices


def triplet_loss(embedding: Tensor, triplets: tuple[Tensor, Tensor, Tensor], settings: JuleSettings) -> Tensor:
    """The mean over the triplets of max(0, weight |a - p|^2 - |a - n|^2 + margin)."""
    anchors, positives, negatives = (indices.to(embedding.device) for indices in triplets)
    norms = embedding.square().sum(dim=1)
    squared = (norms[:, None] + norms[None, :] - 2 * embedding @ embedding.T).flatten()
    row_starts = anchors[:, None] * len(embedding)
    near = squared.gather(0, row_starts[:, 0] + positives)
    far = squared.gather(0, (row_starts + negatives).flatten()).view_as(negatives)
    return torch.relu(settings.positive_weight * near[:, None] - far + settings.margin).mean()


class _Learner:
    """The network and its optimiser."""

    def __init__(self, images: Tensor, settings: JuleSettings) -> None:
        self._images = images
        self._settings = settings
        self.network = Network(tuple(images.shape[1:]), settings).to(images.device)
        self._optimiser = torch.optim.SGD(
            self.network.parameters(),
            settings.learning_rate,
            momentum=settings.momentum,
            dampening=settings.momentum,  # Torch7's default. Undamped steps are ten times as long.
            weight_decay=settings.weight_decay,
            fused=images.is_cpu or None,
        )
        self._counts = Values(steps=0)

    @property
    def parts(self) -> dict[str, Stateful]:
        """All that a checkpoint must keep."""
        return {"network": self.network, "optimiser": self._optimiser, "counts": self._counts}

    def fit_epoch(self, labels: Tensor) -> float:
        """Returns the mean loss, or NaN if no batch had a triplet."""
        losses = []
        for batch in shuffled_batches(len(labels), self._settings.batch_size):
            triplets = sample_triplets(labels[batch], self._settings.negatives)
            if triplets is None:
                continue
            decay = (1 + 1e-4 * self._counts["steps"]) ** -0.75
            self._optimiser.param_groups[0]["lr"] = self._settings.learning_rate * decay
            loss = triplet_loss(self.network(self._images[batch]), triplets, self._settings)
            losses.append(descend(self._optimiser, loss))
            self._counts["steps"] += 1
        return mean_loss(losses, _PHASE) if losses else math.nan

    def embed(self, final: bool) -> Tensor:
        """Between periods the authors leave batch normalisation in training mode."""
        self.network.train(not final)
        size = self._settings.batch_size
        # Batch statistics need two images, so the batches grow until no lone image is left over.
        while len(self._images) % size == 1:
            size += 1
        embedding = apply_in_batches(self.network, self._images, size)
        require_finite(embedding, "the embedding")
        return embedding


def _first_clusters(points: Tensor) -> Array:
    """Link each sample to its nearest neighbour, after scaling rows longer than 1 to that length."""
    rows = points.flatten(1)
    lengths = rows.norm(dim=1, keepdim=True)
    neighbours, _ = nearest_neighbours(rows / lengths.clamp_min(1), 1)
    return initial_clusters(neighbours)


def recluster(embedding: Tensor, settings: JuleSettings) -> Array:
    """JULE-RC: forget the labels and merge from scratch in the final embedding."""
    labels = _first_clusters(embedding)
    graph = sample_graph(embedding, settings.sample_neighbours)
    while labels.max() + 1 > settings.n_clusters:
        labels = merge_period(embedding, graph, labels, settings)
    return labels


def train(images: Array, settings: JuleSettings, context: Context) -> Outcome:
    """Alternate between a period of training and a round of merging, until K clusters remain."""
    torch.manual_seed(context.seed)
    data = torch.from_numpy(images).to(context.device)
    learner = _Learner(data, settings)
    clusters = Values(labels=torch.from_numpy(_first_clusters(data)))
    for epoch in context.checkpoints.epochs(_PHASE, settings.max_epochs, clusters=clusters, **learner.parts):
        loss = learner.fit_epoch(clusters["labels"])
        period_ends = epoch % settings.epochs_per_period == 0
        if period_ends:
            embedding = learner.embed(final=False)
            graph = sample_graph(embedding, settings.sample_neighbours)
            labels = merge_period(embedding, graph, clusters["labels"].numpy(), settings)
            clusters["labels"] = torch.from_numpy(labels)
        n_clusters = int(clusters["labels"].max()) + 1
        context.curves.record(_PHASE, epoch, loss=loss, clusters=n_clusters)
        if period_ends and n_clusters <= settings.n_clusters:
            break
    embedding = learner.embed(final=True)
    return Outcome(embedding.cpu().numpy(), recluster(embedding, settings), weights_of(learner.network))


def predict(images: Array, settings: JuleSettings, weights: Weights) -> Prediction:
    """Only the embedding, as JULE has no head."""
    network = Network(images.shape[1:], settings).eval()
    load_weights(network, weights)
    return Prediction(apply_in_batches(network, torch.from_numpy(images), settings.batch_size).numpy())
