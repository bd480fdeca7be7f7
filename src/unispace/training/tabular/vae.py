"""A variational autoencoder. Counts are negative binomial, as in scVI (Lopez et al., 2018), and other values normal."""

from statistics import fmean

import torch
from torch import Tensor, nn
from torch.distributions import NegativeBinomial, Normal

from unispace.base.arrays import Array
from unispace.training.contract import Context, Weights
from unispace.training.networks import (
    adam,
    apply_in_batches,
    epochs_for,
    load_weights,
    perceptron,
    require_finite,
    shuffled_batches,
    take_step,
    weights_of,
)
from unispace.training.scaling import Scaling
from unispace.training.tabular import VaeSettings

_STEPS = 2000
_PHASE = "the VAE"


class Vae(nn.Module):
    def __init__(self, scaling: Scaling, settings: VaeSettings) -> None:
        super().__init__()
        n_features = len(scaling.columns)
        code_size = settings.embedding_dimension
        self._models_counts = bool(scaling.row_total)
        self.encoder = perceptron([n_features, *settings.hidden_widths, 2 * code_size])
        self.decoder = perceptron([code_size, *reversed(settings.hidden_widths), n_features])
        # Each feature's inverse dispersion for counts. Otherwise one standard deviation, which all features share.
        self.log_spread = nn.Parameter(torch.zeros(n_features if self._models_counts else 1))

    def embed(self, rows: Tensor) -> Tensor:
        """The means of the codes."""
        means: Tensor = self.encoder(rows).chunk(2, dim=1)[0]
        return means

    def losses(self, rows: Tensor, observed: Tensor) -> tuple[Tensor, Tensor]:
        """A sample's mean negative log-likelihood, and its code's mean divergence from the standard normal."""
        means, log_variances = self.encoder(rows).chunk(2, dim=1)
        variances = log_variances.exp()
        codes = means + variances.sqrt() * torch.randn_like(means)
        divergence = (means.square() + variances - log_variances - 1).sum(dim=1) / 2
        log_likelihood = self.log_likelihoods(self.decoder(codes), observed).sum(dim=1)
        return -log_likelihood.mean(), divergence.mean()

    def log_likelihoods(self, decoded: Tensor, observed: Tensor) -> Tensor:
        """Of each observed value. For counts, the decoder shares a row's total out among the features."""
        distribution: Normal | NegativeBinomial
        if self._models_counts:
            log_totals = observed.sum(dim=1, keepdim=True).clamp_min(1).log()
            log_means = decoded.log_softmax(dim=1) + log_totals
            logits = log_means - self.log_spread
            distribution = NegativeBinomial(self.log_spread.exp(), logits=logits, validate_args=False)
        else:
            distribution = Normal(decoded, self.log_spread.exp(), validate_args=False)
        values: Tensor = distribution.log_prob(observed)  # type: ignore[no-untyped-call]
        return values


def fit(data: Array, settings: VaeSettings, context: Context) -> tuple[Weights, Array]:
    """Train a VAE, and return its weights and the samples' codes."""
    torch.manual_seed(context.seed)
    scaling = Scaling.fit(data, settings)
    rows = torch.from_numpy(scaling.apply(data)).to(context.device)
    observed = rows
    if scaling.row_total:
        counts = scaling.used_columns(data)
        observed = torch.from_numpy(counts.astype("float32", order="C")).to(context.device)
    network = Vae(scaling, settings).to(context.device)
    optimiser = adam(network, settings.learning_rate)
    epochs = settings.epochs or epochs_for(_STEPS, len(rows), settings.batch_size, at_least=20)
    for epoch in context.checkpoints.epochs(_PHASE, epochs, network=network, optimiser=optimiser):
        kl_weight = settings.kl_weight * min(2 * epoch / epochs, 1)
        losses = []
        for batch in shuffled_batches(len(rows), settings.batch_size):
            reconstruction, divergence = network.losses(rows[batch], observed[batch])
            losses.append(take_step(optimiser, reconstruction + kl_weight * divergence, _PHASE))
        context.curves.record("VAE", epoch, loss=fmean(losses))
    codes = apply_in_batches(network.embed, rows)
    require_finite(codes, "the codes")
    return weights_of(network) | scaling.weights(), codes.cpu().numpy()


def encode(data: Array, settings: VaeSettings, weights: Weights) -> Array:
    """The codes that a trained VAE gives to new samples."""
    scaling = Scaling.from_weights(weights)
    network = Vae(scaling, settings)
    load_weights(network, weights)
    return apply_in_batches(network.embed, torch.from_numpy(scaling.apply(data))).numpy()
