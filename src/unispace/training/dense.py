"""Fully connected networks, and the scaling of the views that they read."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from unispace.base.arrays import Array


def perceptron(sizes: Sequence[int]) -> nn.Sequential:
    """ReLU between the layers, and none after the last."""
    layers = [module for pair in pairwise(sizes) for module in (nn.Linear(*pair), nn.ReLU(inplace=True))]
    return nn.Sequential(*layers[:-1])


class Autoencoder(nn.Module):
    def __init__(self, n_features: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.encoder = perceptron([n_features, *widths])
        self.decoder = perceptron([*reversed(widths), n_features])

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The codes, and the error of reconstructing the rows from them."""
        codes = self.encoder(rows)
        return codes, nn.functional.mse_loss(self.decoder(codes), rows)


def scaled_view(view: Array, device: torch.device) -> Tensor:
    """To [0, 1], by one minimum and maximum for all features."""
    values = view.astype(np.float64)
    return torch.from_numpy((values - values.min()) / (np.ptp(values) or 1)).float().to(device)
