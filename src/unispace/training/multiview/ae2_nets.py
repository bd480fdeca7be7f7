"""AE²-Nets (Zhang, Liu and Fu, 2019): a latent vector for each sample, from which each view's code can be made.

Each view has an inner autoencoder, and a degradation network that makes the view's code from a sample's latent vector.
The loss is the sum over the views of (reconstruction error + lambda * degradation error) / 2, in mean squares.
"""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

import torch
from torch import Tensor, nn
from torch.nn import functional

from unispace.base.arrays import Array
from unispace.datasets.views import unit_features
from unispace.training.checkpoints import Values
from unispace.training.contract import Context, Outcome
from unispace.training.kmeans import kmeans
from unispace.training.multiview import Ae2NetsSettings
from unispace.training.networks import adam, require_finite, shuffled_batches, take_step

_PRETRAINING = "pretraining"
_TRAINING = "training"


def _linear(n_inputs: int, n_outputs: int) -> nn.Linear:
    layer = nn.Linear(n_inputs, n_outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _sigmoid_network(sizes: Sequence[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for n_inputs, n_outputs in pairwise(sizes):
        layers += [_linear(n_inputs, n_outputs), nn.Sigmoid()]
    return nn.Sequential(*layers)


class InnerAutoencoders(nn.Module):
    """One for each view."""

    def __init__(self, n_features: Sequence[int], widths: Sequence[int]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(_sigmoid_network([n, *widths]) for n in n_features)
        self.decoders = nn.ModuleList(_sigmoid_network([*reversed(widths), n]) for n in n_features)

    def encode(self, views: list[Tensor]) -> Tensor:
        """All views' codes, side by side."""
        return torch.cat([encoder(rows) for encoder, rows in zip(self.encoders, views, strict=True)], dim=1)

    def reconstruction_loss(self, views: list[Tensor], codes: Tensor) -> Tensor:
        parts = zip(self.decoders, codes.chunk(len(views), dim=1), views, strict=True)
        return torch.stack([functional.mse_loss(decoder(code), rows) for decoder, code, rows in parts]).sum() / 2


class Degradation(nn.Module):
    """The views' degradation networks. Each is one sigmoid layer on the same input, so together they are one too."""

    def __init__(self, n_views: int, settings: Ae2NetsSettings) -> None:
        super().__init__()
        self.layer = _linear(settings.latent_dimension, n_views * settings.widths[-1])
        self._scale = settings.degradation_weight / settings.widths[-1]

    def loss(self, latent: Tensor, codes: Tensor) -> Tensor:
        made: Tensor = self.layer(latent).sigmoid()
        return self._scale * (made - codes).square().sum() / (2 * len(latent))

    @torch.no_grad()
    def latent_gradient(self, latent: Tensor, codes: Tensor) -> Tensor:
        """Of `loss`. Nearly all the time goes here, and autograd would add half as much again."""
        made: Tensor = self.layer(latent).sigmoid_()
        through_sigmoid = (made - codes).mul_(made).mul_(1 - made)
        return (through_sigmoid @ self.layer.weight).mul_(self._scale / len(latent))


def fit_latent(latent: Tensor, codes: Tensor, degradation: Degradation, settings: Ae2NetsSettings) -> Tensor:
    """Move a batch's latent vectors, so that the degradation networks turn them into these codes."""
    moved = latent.clone()
    optimiser = torch.optim.Adam([moved], settings.latent_learning_rate, fused=True)
    for _ in range(settings.latent_steps):
        moved.grad = degradation.latent_gradient(moved, codes)
        optimiser.step()
    return moved


def _pretrain(inner: InnerAutoencoders, data: list[Tensor], settings: Ae2NetsSettings, context: Context) -> None:
    optimiser = adam(inner, settings.network_learning_rate)
    epochs = context.checkpoints.epochs(_PRETRAINING, settings.pretraining_epochs, inner=inner, optimiser=optimiser)
    for epoch in epochs:
        losses = []
        for batch in shuffled_batches(len(data[0]), settings.network_batch_size):
            rows = [view[batch] for view in data]
            losses.append(take_step(optimiser, inner.reconstruction_loss(rows, inner.encode(rows)), _PRETRAINING))
        context.curves.record(_PRETRAINING, epoch, loss=fmean(losses))


def train(views: list[Array], settings: Ae2NetsSettings, context: Context) -> Outcome:
    """The latent vectors, and their k-means clusters. Each batch steps the autoencoders, the degradation, and them."""
    torch.manual_seed(context.seed)
    data = [torch.from_numpy(unit_features(view)).float().to(context.device) for view in views]
    inner = InnerAutoencoders([view.shape[1] for view in views], settings.widths).to(context.device)
    degradation = Degradation(len(views), settings).to(context.device)
    state = Values(latent=torch.rand(len(data[0]), settings.latent_dimension))
    if not context.checkpoints.resumes(_TRAINING):
        _pretrain(inner, data, settings, context)
    inner_optimiser = adam(inner, settings.network_learning_rate)
    outer_optimiser = adam(degradation, settings.network_learning_rate)
    for epoch in context.checkpoints.epochs(
        _TRAINING,
        settings.epochs,
        inner=inner,
        degradation=degradation,
        inner_optimiser=inner_optimiser,
        outer_optimiser=outer_optimiser,
        state=state,
    ):
        losses = []
        for batch in shuffled_batches(len(data[0]), settings.network_batch_size):
            rows = [view[batch] for view in data]
            latent = state["latent"][batch].to(context.device)
            codes = inner.encode(rows)
            loss = inner.reconstruction_loss(rows, codes) + degradation.loss(latent, codes)
            losses.append(take_step(inner_optimiser, loss, _TRAINING))
            codes = inner.encode(rows).detach()
            take_step(outer_optimiser, degradation.loss(latent, codes), _TRAINING)
            state["latent"][batch] = fit_latent(latent, codes, degradation, settings).cpu()
        context.curves.record(_TRAINING, epoch, loss=fmean(losses))
    require_finite(state["latent"], "the latent vectors")
    embedding = state["latent"].numpy()
    return Outcome(embedding, kmeans(embedding, settings.n_clusters, settings.kmeans_restarts, context.seed).labels)
