"""DEPICT (Ghasedi Dizaji et al., 2017): a denoising autoencoder with a softmax clustering head.

Its phases are pretraining, a warm-up of the head on initial clusters, and joint training.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unispace.base.arrays import Array
from unispace.metrics.agreement import nmi
from unispace.training.checkpoints import Stateful, Values
from unispace.training.contract import Context, Outcome, Prediction, Weights
from unispace.training.images import DepictSettings, PretrainingSettings
from unispace.training.images.agglomeration import acpic
from unispace.training.images.convolution import convolve, convolve_transposed, linear
from unispace.training.kmeans import kmeans
from unispace.training.networks import (
    adam,
    apply_in_batches,
    descend,
    load_weights,
    mean_loss,
    require_finite,
    sharpen,
    shuffled_batches,
    weights_of,
)

_HIDDEN_LAYER_WEIGHT = 0.1
# In a standardised image: the standard deviations at which pixels are clipped, and the least spread that is stretched.
_DEVIATIONS_KEPT = 2.5
_FAINTEST = 1e-6
_HELD_OUT = "held_out"
_JOINT = "joint training"


class Encoding(NamedTuple):
    """The outputs of both convolutions, and the code."""

    first: Tensor
    second: Tensor
    code: Tensor


def _kernels_and_paddings(side: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """(kernel, padding) of both convolutions. The authors' choices at 16, 28, 32 and 55 pixels."""
    if side % 2 and side >= 7:
        return (5, 2), (4, 0)
    if 16 <= side < 32:
        return (4, 0), (5, 2)
    return (4, 2), (5, 2)


class _MeanSquaredError(torch.autograd.Function):
    """torch's `mse_loss` lays its gradients out channels first, which slows every later step on these maps."""

    @staticmethod
    def forward(context: Any, first: Tensor, second: Tensor) -> Tensor:
        difference = first - second
        context.save_for_backward(difference)
        return difference.square().mean()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        (difference,) = context.saved_tensors
        of_first = difference * (2 * gradient / difference.numel())
        return of_first, -of_first


class Network(nn.Module):
    """The convolutional autoencoder and its clustering head, sized to the images."""

    def __init__(self, shape: tuple[int, ...], settings: PretrainingSettings) -> None:
        super().__init__()
        (kernel1, padding1), (kernel2, padding2) = _kernels_and_paddings(min(shape[1:]))
        width = settings.channels
        code_size = settings.embedding_dimension or settings.n_clusters
        self._dropout = settings.dropout
        self.conv1 = nn.Conv2d(shape[0], width, kernel1, stride=2, padding=padding1)
        self.conv2 = nn.Conv2d(width, width, kernel2, stride=2, padding=padding2)
        with torch.no_grad():
            flat_size = self.conv2(self.conv1(torch.zeros(1, *shape))).numel()
        self.to_code = nn.Linear(flat_size, code_size)
        self.from_code = nn.Linear(code_size, flat_size)
        self.deconv2 = nn.ConvTranspose2d(width, width, kernel2, stride=2, padding=padding2)
        self.deconv1 = nn.ConvTranspose2d(width, shape[0], kernel1, stride=2, padding=padding1)
        self.head = nn.Linear(code_size, settings.n_clusters)
        for parameter in self.parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)
            else:
                nn.init.zeros_(parameter)

    def encode(self, images: Tensor, noisy: bool) -> Encoding:
        """The noisy pass drops inputs of both convolutions."""
        if noisy:
            images = self._corrupt(images, torch.preserve_format)
        first = functional.leaky_relu(convolve(self.conv1, images))
        kept = self._corrupt(first, torch.channels_last) if noisy else first
        second = functional.leaky_relu(convolve(self.conv2, kept))
        code = torch.tanh(linear(second.movedim(1, 3).flatten(1), self.to_code.weight, self.to_code.bias))
        return Encoding(first, second, code)

    def _corrupt(self, values: Tensor, order: torch.memory_format) -> Tensor:
        """Dropout. torch's own draws its mask several times more slowly on a CPU.

        The mask is drawn in a given `order`, so that a seed drops the same units however the values lie in memory.
        """
        draws = torch.rand_like(values, memory_format=order)
        return values * draws.ge_(self._dropout).div_(1 - self._dropout)

    def embed(self, images: Tensor) -> Tensor:
        return self.encode(images, noisy=False).code

    def probabilities(self, images: Tensor) -> Tensor:
        return torch.softmax(self.head(self.embed(images)), dim=1)

    def reconstruction_loss(self, images: Tensor, code: Tensor) -> Tensor:
        """Decode `code`, and compare every layer with the clean encoder's, which also takes gradients."""
        clean = self.encode(images, noisy=False)
        flat = functional.leaky_relu(linear(code, self.from_code.weight, self.from_code.bias))
        second = flat.view(clean.second.movedim(1, 3).shape).movedim(3, 1)
        first = functional.leaky_relu(convolve_transposed(self.deconv2, second, clean.first.shape[2:]))
        error: Callable[[Tensor, Tensor], Tensor] = _MeanSquaredError.apply
        hidden = error(first, clean.first) + error(second, clean.second)
        pixels = torch.tanh(convolve_transposed(self.deconv1, first, images.shape[2:]))
        return functional.mse_loss(pixels, images) + _HIDDEN_LAYER_WEIGHT * hidden


class _Phase:
    """One phase of training, with an optimiser of its own."""

    def __init__(self, name: str, network: Network, settings: PretrainingSettings, context: Context) -> None:
        self._name = name
        self._network = network
        self._batch_size = settings.batch_size
        self._optimiser = adam(network, settings.learning_rate)
        self._context = context

    def epochs(self, count: int, carried: Values) -> Iterator[int]:
        parts: dict[str, Stateful] = {"network": self._network, "optimiser": self._optimiser}
        return self._context.checkpoints.epochs(self._name, count, carried=carried, **parts)

    def batches(self, rows: Tensor) -> list[Tensor]:
        """On the network's device, where they go in one transfer."""
        batches = shuffled_batches(len(rows), self._batch_size, drop_short=True)
        return list(rows[torch.stack(batches)].to(self._context.device))

    def step(self, loss: Tensor) -> Tensor:
        return descend(self._optimiser, loss)

    def fit_with_early_stopping(
        self,
        held_out: Tensor,
        loss: Callable[[Tensor], Tensor],
        validation_error: Callable[[], float],
        epochs: int,
        patience: int,
    ) -> None:
        """Train on the rows that are not held out, and end with the weights that validated best."""
        rows = (~held_out).nonzero()[:, 0]
        best = Values(error=np.inf, epoch=0, weights=deepcopy(self._network.state_dict()))
        for epoch in self.epochs(epochs, best):
            training_loss = mean_loss([self.step(loss(batch)) for batch in self.batches(rows)], self._name)
            error = validation_error()
            require_finite(torch.tensor(error), f"the validation error in {self._name}")
            self._context.curves.record(self._name, epoch, loss=training_loss, validation_error=error)
            if error < best["error"]:
                best.update(error=float(error), epoch=epoch, weights=deepcopy(self._network.state_dict()))
            elif epoch - best["epoch"] >= patience:
                break
        self._network.load_state_dict(best["weights"])


def _scaled(images: Array, settings: PretrainingSettings, device: str) -> Tensor:
    """Pixels from -1 to 1, which is all that the decoder can give."""
    pixels = torch.from_numpy(images).to(device)
    if settings.image_scaling == "none":
        return pixels * 2 - 1
    within_image = (1, 2, 3)
    spread = pixels.std(within_image, keepdim=True).clamp_min(_FAINTEST)
    return ((pixels - pixels.mean(within_image, keepdim=True)) / (_DEVIATIONS_KEPT * spread)).clamp(-1, 1)


def _new_network(images: Array, settings: PretrainingSettings, context: Context) -> Network:
    torch.manual_seed(context.seed)
    return Network(images.shape[1:], settings).to(context.device)


def _hold_out(n: int, share: float) -> Tensor:
    """A mask of random rows, neither none nor all. The authors stratify theirs by the true labels."""
    count = min(max(round(share * n), 1), n - 1)
    return torch.randperm(n) < count


def pretrain(images: Array, settings: PretrainingSettings, context: Context) -> Weights:
    """Train the denoising autoencoder. The rows that were held out are kept for the warm-up."""
    data = _scaled(images, settings, context.device)
    network = _new_network(images, settings, context)
    held_out = _hold_out(len(data), settings.validation_share)
    validation = data[held_out]

    def loss(batch: Tensor) -> Tensor:
        return network.reconstruction_loss(data[batch], network.encode(data[batch], noisy=True).code)

    def summed_clean_loss(batch: Tensor) -> Tensor:
        return network.reconstruction_loss(batch, network.embed(batch))[None] * len(batch)

    def validation_error() -> float:
        return float(apply_in_batches(summed_clean_loss, validation).sum()) / len(validation)

    phase = _Phase("pretraining", network, settings, context)
    phase.fit_with_early_stopping(
        held_out, loss, validation_error, settings.pretraining_epochs, settings.pretraining_patience
    )
    return weights_of(network) | {_HELD_OUT: held_out.numpy()}


def _initial_labels(codes: Tensor, settings: DepictSettings, seed: int) -> Tensor:
    if settings.initialisation == "acpic":
        return torch.from_numpy(acpic(codes, settings.n_clusters))
    clusters = kmeans(codes.cpu().numpy(), settings.n_clusters, settings.kmeans_restarts, seed)
    return torch.from_numpy(clusters.labels)


def joint_loss(network: Network, images: Tensor, targets: Tensor, settings: DepictSettings) -> Tensor:
    """Reconstruction plus cross-entropy to the targets. Each term draws its own dropout masks."""
    reconstruction = network.reconstruction_loss(images, network.encode(images, noisy=True).code)
    logits = network.head(network.encode(images, noisy=True).code)
    clustering = functional.cross_entropy(logits, targets)
    return settings.reconstruction_weight * reconstruction + settings.clustering_weight * clustering


def _warm_up(network: Network, data: Tensor, held_out: Tensor, settings: DepictSettings, context: Context) -> None:
    """Point the head at the initial clusters, and train until it reproduces them."""
    codes = apply_in_batches(network.embed, data)
    labels = _initial_labels(codes, settings, context.seed)
    targets = functional.one_hot(labels, settings.n_clusters).to(codes)
    with torch.no_grad():
        network.head.weight.copy_(functional.normalize(targets.T @ codes))

    def loss(batch: Tensor) -> Tensor:
        return joint_loss(network, data[batch], targets[batch], settings)

    def disagreement() -> float:
        predicted = apply_in_batches(network.probabilities, data[held_out]).argmax(dim=1).cpu()
        return 1 - nmi(labels[held_out].numpy(), predicted.numpy())

    phase = _Phase("warm-up", network, settings, context)
    phase.fit_with_early_stopping(held_out, loss, disagreement, settings.warmup_epochs, settings.warmup_patience)


def _train_jointly(network: Network, data: Tensor, settings: DepictSettings, context: Context) -> None:
    """Train towards sharpened probabilities, until these stop changing."""
    phase = _Phase(_JOINT, network, settings, context)
    latest = Values(probabilities=apply_in_batches(network.probabilities, data))
    for epoch in phase.epochs(settings.epochs, latest):
        probabilities = latest["probabilities"].to(data.device)  # a checkpoint restores them on the CPU
        latest["probabilities"] = probabilities
        targets = sharpen(probabilities)
        losses = []
        for batch in phase.batches(torch.arange(len(data))):
            losses.append(phase.step(joint_loss(network, data[batch], targets[batch], settings)))
            with torch.no_grad():
                probabilities[batch] = network.probabilities(data[batch])
        change = float(functional.mse_loss(sharpen(probabilities), targets))
        context.curves.record(_JOINT, epoch, loss=mean_loss(losses, _JOINT), change_of_targets=change)
        if change < settings.tolerance:
            break


def _embed_and_label(network: Network, data: Tensor) -> tuple[Array, Array]:
    probabilities = apply_in_batches(network.probabilities, data)
    require_finite(probabilities, "the cluster probabilities")
    codes = apply_in_batches(network.embed, data)
    return codes.cpu().numpy(), probabilities.argmax(dim=1).cpu().numpy()


def train(images: Array, settings: DepictSettings, context: Context) -> Outcome:
    """Warm the head up on the pretrained codes' clusters, and then train the whole network."""
    data = _scaled(images, settings, context.device)
    network = _new_network(images, settings, context)
    load_weights(network, context.pretrained)
    if not context.checkpoints.resumes(_JOINT):
        _warm_up(network, data, torch.from_numpy(context.pretrained[_HELD_OUT]), settings, context)
    _train_jointly(network, data, settings, context)
    embedding, labels = _embed_and_label(network, data)
    return Outcome(embedding, labels, weights_of(network))


def predict(images: Array, settings: DepictSettings, weights: Weights) -> Prediction:
    """Each image gets the likeliest cluster of the softmax head."""
    network = Network(images.shape[1:], settings)
    load_weights(network, weights)
    return Prediction(*_embed_and_label(network, _scaled(images, settings, "cpu")))
