"""DEC (Xie, Girshick and Farhadi, 2016), and IDEC (Guo, Gao, Liu and Yin, 2017), which keeps its decoder.

Both pretrain an autoencoder, place centres by k-means, and sharpen the assignments to them.
"""

from statistics import fmean

import torch
from torch import Tensor, nn
from torch.nn import functional

from unispace.base.arrays import Array
from unispace.training.checkpoints import Values
from unispace.training.contract import Context, Outcome, Prediction, Weights
from unispace.training.kmeans import kmeans
from unispace.training.networks import (
    Autoencoder,
    adam,
    apply_in_batches,
    epochs_for,
    load_weights,
    require_finite,
    sharpen,
    shuffled_batches,
    take_step,
    weights_of,
)
from unispace.training.scaling import Scaling
from unispace.training.tabular import AutoencoderSettings, DecSettings, IdecSettings

_PRETRAINING_STEPS = 1500
_CLUSTERING_STEPS = 400
_STEPS_BETWEEN_CHECKS = 100


def _autoencoder(scaling: Scaling, settings: AutoencoderSettings) -> Autoencoder:
    return Autoencoder(len(scaling.columns), [*settings.hidden_widths, settings.embedding_dimension])


def soft_assignments(codes: Tensor, centres: Tensor) -> Tensor:
    """Student's t kernel with one degree of freedom: q_ik is proportional to 1 / (1 + |z_i - mu_k|^2)."""
    squared_distances = (codes[:, None] - centres).square().sum(dim=2)
    similarities = (1 + squared_distances).reciprocal()
    return similarities / similarities.sum(dim=1, keepdim=True)


class _Network(nn.Module):
    """An autoencoder, and cluster centres among its codes."""

    def __init__(self, autoencoder: Autoencoder, centres: Array) -> None:
        super().__init__()
        self.encoder = autoencoder.encoder
        self.decoder = autoencoder.decoder
        self.centres = nn.Parameter(torch.tensor(centres))

    def forward(self, rows: Tensor) -> Tensor:
        return soft_assignments(self.encoder(rows), self.centres)

    def loss(self, rows: Tensor, targets: Tensor, settings: DecSettings) -> Tensor:
        """KL(targets || assignments). IDEC weighs it, and adds the error of reconstruction."""
        codes = self.encoder(rows)
        divergence = functional.kl_div(soft_assignments(codes, self.centres).log(), targets, reduction="batchmean")
        if isinstance(settings, IdecSettings):
            return settings.clustering_weight * divergence + functional.mse_loss(self.decoder(codes), rows)
        return divergence


def pretrain(data: Array, settings: AutoencoderSettings, context: Context) -> Weights:
    """Fit the scaling, and train the autoencoder to remove noise from the scaled features."""
    torch.manual_seed(context.seed)
    scaling = Scaling.fit(data, settings)
    rows = torch.from_numpy(scaling.apply(data)).to(context.device)
    network = _autoencoder(scaling, settings).to(context.device)
    optimiser = adam(network, settings.pretraining_learning_rate)
    epochs = settings.pretraining_epochs or epochs_for(_PRETRAINING_STEPS, len(rows), settings.batch_size, at_least=20)
    for epoch in context.checkpoints.epochs("pretraining", epochs, network=network, optimiser=optimiser):
        losses = []
        for batch in shuffled_batches(len(rows), settings.batch_size):
            clean = rows[batch]
            noisy = clean + settings.noise * torch.randn_like(clean)
            loss = functional.mse_loss(network.decoder(network.encoder(noisy)), clean)
            losses.append(take_step(optimiser, loss, "pretraining"))
        context.curves.record("pretraining", epoch, loss=fmean(losses))
    return weights_of(network) | scaling.weights()


def _fit_clusters(network: _Network, rows: Tensor, settings: DecSettings, context: Context) -> None:
    """Train towards sharpened assignments, renewed each epoch, until few samples change their cluster."""
    optimiser = adam(network, settings.learning_rate)
    epochs = settings.epochs
    if epochs is None:
        epochs = epochs_for(_CLUSTERING_STEPS, len(rows), settings.batch_size, at_least=10)
    check_interval = epochs_for(_STEPS_BETWEEN_CHECKS, len(rows), settings.batch_size)
    checked = Values(labels=None)
    for epoch in context.checkpoints.epochs("clustering", epochs, network=network, optimiser=optimiser, last=checked):
        assignments = apply_in_batches(network, rows)
        if (epoch - 1) % check_interval == 0:
            labels = assignments.argmax(dim=1).cpu()
            if epoch > 1 and (labels != checked["labels"]).float().mean() < settings.tolerance:
                break
            checked["labels"] = labels
        targets = sharpen(assignments)
        losses = []
        for batch in shuffled_batches(len(rows), settings.batch_size):
            loss = network.loss(rows[batch], targets[batch], settings)
            losses.append(take_step(optimiser, loss, "clustering"))
        context.curves.record("clustering", epoch, loss=fmean(losses))


def _embed_and_label(network: _Network, rows: Tensor) -> tuple[Array, Array]:
    codes = apply_in_batches(network.encoder, rows)
    assignments = apply_in_batches(network, rows)
    require_finite(assignments, "the assignments")
    return codes.cpu().numpy(), assignments.argmax(dim=1).cpu().numpy()


def train(data: Array, settings: DecSettings, context: Context) -> Outcome:
    """Place centres among the pretrained codes, and train the encoder and the centres together."""
    torch.manual_seed(context.seed)
    scaling = Scaling.from_weights(context.pretrained)
    rows = torch.from_numpy(scaling.apply(data)).to(context.device)
    autoencoder = _autoencoder(scaling, settings).to(context.device)
    load_weights(autoencoder, context.pretrained)
    codes = apply_in_batches(autoencoder.encoder, rows)
    require_finite(codes, "the codes")
    start = kmeans(codes.cpu().numpy(), settings.n_clusters, settings.kmeans_restarts, context.seed)
    network = _Network(autoencoder, start.centres).to(context.device)
    _fit_clusters(network, rows, settings, context)
    embedding, labels = _embed_and_label(network, rows)
    return Outcome(embedding, labels, weights_of(network) | scaling.weights())


def predict(data: Array, settings: DecSettings, weights: Weights) -> Prediction:
    """Each sample gets the cluster of the centre nearest to its code."""
    scaling = Scaling.from_weights(weights)
    network = _Network(_autoencoder(scaling, settings), weights["centres"])
    load_weights(network, weights)
    return Prediction(*_embed_and_label(network, torch.from_numpy(scaling.apply(data))))
