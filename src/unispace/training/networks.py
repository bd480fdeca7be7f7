"""What the trainers share on top of torch: the device, the steps of descent, and fully connected networks."""

import math
import os
import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import torch
from torch import Tensor, nn

from unispace.base.errors import InputError
from unispace.training.contract import Diverged, Weights

_INFERENCE_BATCH = 500


def prepare_device(name: str, threads: int) -> str:
    """Pick `cpu` or `cuda` (`auto` takes a GPU where there is one), and make its results repeatable."""
    torch.set_num_threads(threads)
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError(f"this job asks for a GPU, but torch sees no GPU on {platform.node()}")
    if name == "cpu" or not torch.cuda.is_available():
        return "cpu"
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    return "cuda"


@contextmanager
def subnormals_flushed() -> Iterator[None]:
    """Saturated units otherwise slow some processors a hundredfold. The mode alters all of a thread's arithmetic."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def adam(network: nn.Module, learning_rate: float, weight_decay: float = 0.0) -> torch.optim.Adam:
    """torch's Adam in its fused form, which is the fastest."""
    return torch.optim.Adam(network.parameters(), learning_rate, weight_decay=weight_decay, fused=True)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> Tensor:
    """Take one step down the loss, and return it unread, as reading would wait for a GPU. See `mean_loss`."""
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    optimiser.step()
    return loss.detach()


def mean_loss(losses: list[Tensor], phase: str) -> float:
    """Of an epoch's steps. Raises `Diverged` if one was not finite."""
    mean = torch.stack(losses).double().mean()
    require_finite(mean, f"the loss in {phase}")
    return mean.item()


def take_step(optimiser: torch.optim.Optimizer, loss: Tensor, phase: str) -> float:
    """Take one step down the loss, and return its value before the step."""
    require_finite(loss, f"the loss in {phase}")
    return descend(optimiser, loss).item()


def shuffled_batches(n: int, size: int, drop_short: bool = False) -> list[Tensor]:
    """Row numbers for one epoch. A short batch is never dropped if it is the only one."""
    batches = list(torch.split(torch.randperm(n), size))
    if drop_short and len(batches) > 1 and len(batches[-1]) < size:
        batches.pop()
    return batches


@torch.no_grad()
def apply_in_batches(function: Callable[[Tensor], Tensor], data: Tensor, size: int = _INFERENCE_BATCH) -> Tensor:
    """`function` of all rows, without gradients and in bounded memory."""
    return torch.cat([function(batch) for batch in torch.split(data, size)])


def channels_last(images: Tensor) -> Tensor:
    """Convolutions, pooling and batch normalisation are faster on a CPU in this layout.

    `contiguous` would leave images of one channel as they are.
    """
    return torch.empty_like(images, memory_format=torch.channels_last).copy_(images)


def require_finite(values: Tensor, what: str) -> None:
    """Raise `Diverged` on NaN or infinity."""
    if not bool(torch.isfinite(values).all()):
        raise Diverged(f"{what} became NaN or infinite")


def weights_of(network: nn.Module) -> Weights:
    """A network's state as plain arrays, by torch's names."""
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Weights) -> None:
    """The reverse of `weights_of`. Arrays that are no part of the network are passed over."""
    network.load_state_dict({name: torch.from_numpy(weights[name]) for name in network.state_dict()})


def perceptron(sizes: Sequence[int]) -> nn.Sequential:
    """ReLU between the layers, and none after the last."""
    layers: list[nn.Module] = []
    for n_inputs, n_outputs in pairwise(sizes):
        layers += [nn.Linear(n_inputs, n_outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


class Autoencoder(nn.Module):
    """An encoder with layers of these widths, the last being the code, and a mirrored decoder."""

    def __init__(self, n_features: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.encoder = perceptron([n_features, *widths])
        self.decoder = perceptron([*reversed(widths), n_features])

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The codes, and the error of reconstructing the rows from them."""
        codes = self.encoder(rows)
        return codes, nn.functional.mse_loss(self.decoder(codes), rows)


def epochs_for(steps: int, n_samples: int, batch_size: int, at_least: int = 1) -> int:
    """The number of epochs that make so many steps. A fixed number would leave a small table untrained."""
    steps_an_epoch = math.ceil(n_samples / batch_size)
    return max(math.ceil(steps / steps_an_epoch), at_least)


def sharpen(probabilities: Tensor) -> Tensor:
    """The targets of DEC and DEPICT: proportional to p_ik^2 / sum_j p_jk, each row summing to 1."""
    weights = probabilities.square() / probabilities.sum(dim=0).clamp_min(1e-30)
    return weights / weights.sum(dim=1, keepdim=True)
