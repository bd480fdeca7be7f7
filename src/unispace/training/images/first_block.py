"""JULE's first convolution, batch normalisation, pooling and ReLU as one step, for grey images on one core.

As layers, they would write the unpooled maps to memory several times over. Here those never leave the cache: the mean
and variance of a filter's response follow from those of the patches, so normalising only rescales the filter.
Pixels are laid out as (height, width, images).
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unispace.base.arrays import Array
from unispace.base.compiled import helper, kernel

SIDE = 5
"""Of the filters."""
_TAPS = SIDE * SIDE
_CORNERS = 4
_NO_CORNER = _CORNERS  # where the ReLU lets nothing through


@kernel
def _patch_moments(pixels: Array, means: Array, products: Array) -> None:
    """The means over all patches of each pixel, and of each product of two. Pairs at one offset share their sums."""
    height, width, n_images = pixels.shape
    rows, columns = height - SIDE + 1, width - SIDE + 1
    count = rows * columns * n_images
    sums = np.zeros((height, width))
    for y in range(height):
        for x in range(width):
            sums[y, x] = pixels[y, x].sum()
    for tap in range(_TAPS):
        means[tap] = _window_sum(sums, tap // SIDE, tap % SIDE, rows, columns) / count
    for down in range(SIDE):
        for right in range(1 - SIDE if down else 0, SIDE):
            for y in range(height - down):
                for x in range(max(0, -right), min(width, width - right)):
                    total = 0.0
                    for image in range(n_images):
                        total += pixels[y, x, image] * pixels[y + down, np.uintp(x + right), image]
                    sums[y, x] = total
            for y in range(SIDE - down):
                for x in range(max(0, -right), min(SIDE, SIDE - right)):
                    tap, other = y * SIDE + x, (y + down) * SIDE + x + right
                    products[tap, other] = products[other, tap] = _window_sum(sums, y, x, rows, columns) / count


@helper
def _window_sum(values: Array, top: int, left: int, rows: int, columns: int) -> float:
    total = 0.0
    for y in range(top, top + rows):
        row = values[y, left : left + columns]
        for x in range(columns):
            total += row[x]
    return total


@helper
def _fill_patches(pixels: Array, y: int, x: int, patches: Array) -> None:
    """The patches of one 2 x 2 square, as (taps, corners, images). One that would cross the edge repeats another."""
    height, width, n_images = pixels.shape
    for corner in range(_CORNERS):
        top, left = min(2 * y + corner // 2, height - SIDE), min(2 * x + corner % 2, width - SIDE)
        for tap in range(_TAPS):
            source, target = pixels[top + tap // SIDE, left + tap % SIDE], patches[tap, corner]
            for image in range(n_images):
                target[image] = source[image]


@kernel
def _forward(pixels: Array, filters: Array, maps: Array, corners: Array) -> None:
    """Fills `maps`, and notes which corner of each 2 x 2 square was the largest."""
    n_images, n_channels = maps.shape[2:]
    patches = np.ones((len(filters), _CORNERS, n_images), np.float32)
    responses = np.empty((_CORNERS, n_images * n_channels), np.float32)
    a, b, c, d = responses[0], responses[1], responses[2], responses[3]
    for y, x in np.ndindex(maps.shape[:2]):
        _fill_patches(pixels, y, x, patches)
        np.dot(patches.reshape(len(filters), -1).T, filters, responses.reshape(-1, n_channels))
        out, corner = maps[y, x].ravel(), corners[y, x].ravel()
        for i in range(len(out)):
            above, below = max(a[i], b[i]), max(c[i], d[i])
            winner = np.int32(2 + (d[i] > c[i])) if below > above else np.int32(b[i] > a[i])
            value = max(above, below)
            corner[i] = winner if value > 0 else np.int32(_NO_CORNER)
            out[i] = np.float32(0) if value < 0 else value


@kernel
def _backward(pixels: Array, corners: Array, gradient: Array, of_filters: Array) -> None:
    """Pass the gradient of each pooled value to the corner that won, and from there to the filter."""
    n_images, n_channels = corners.shape[2:]
    patches = np.ones((len(of_filters), _CORNERS, n_images), np.float32)
    of_responses = np.empty((_CORNERS, n_images * n_channels), np.float32)
    for y, x in np.ndindex(corners.shape[:2]):
        _fill_patches(pixels, y, x, patches)
        passed, winners = gradient[y, x].ravel(), corners[y, x].ravel()
        for corner in range(_CORNERS):
            out = of_responses[corner]
            for i in range(len(out)):
                out[i] = passed[i] * np.float32(winners[i] == np.uint8(corner))
        of_filters += patches.reshape(len(of_filters), -1) @ of_responses.reshape(-1, n_channels)


class _FilterAndPool(torch.autograd.Function):
    """The ReLU of the pooled responses, as (height, width, images, channels). The last row of `filters` shifts them."""

    @staticmethod
    def forward(context: Any, pixels: Tensor, filters: Tensor) -> Tensor:
        height, width, n_images = pixels.shape
        maps = pixels.new_empty((height - SIDE) // 2 + 1, (width - SIDE) // 2 + 1, n_images, filters.shape[1])
        corners = torch.empty_like(maps, dtype=torch.uint8)
        _forward(*(values.detach().numpy() for values in (pixels, filters, maps, corners)))
        context.save_for_backward(pixels, corners)
        return maps

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        pixels, corners = context.saved_tensors
        of_filters = gradient.new_zeros(_TAPS + 1, gradient.shape[3])
        _backward(*(values.numpy() for values in (pixels, corners, gradient.contiguous(), of_filters)))
        return None, of_filters


def _batch_statistics(pixels: Tensor, filters: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and variance of each filter's responses. An edge filter's is a small difference, hence float64."""
    means = torch.empty(_TAPS, dtype=torch.float64)
    products = torch.empty(_TAPS, _TAPS, dtype=torch.float64)
    _patch_moments(pixels.double().numpy(), means.numpy(), products.numpy())
    covariance = products - means.outer(means)
    rows = filters.flatten(1).double()
    return (rows @ means).float(), (rows @ covariance * rows).sum(dim=1).float()


@torch.no_grad()
def _track(norm: Any, mean: Tensor, variance: Tensor, count: int) -> None:
    """Update the running statistics, as the layer itself would."""
    norm.running_mean.lerp_(mean, norm.momentum)
    norm.running_var.lerp_(variance * (count / (count - 1)), norm.momentum)
    norm.num_batches_tracked += 1


def first_block(images: Tensor, convolution: nn.Conv2d, norm: nn.BatchNorm2d) -> Tensor:
    """What the two layers give in training, followed by 2 x 2 pooling that rounds up and a ReLU."""
    pixels = functional.pad(images[:, 0], [int(convolution.padding[0])] * 4).movedim(0, 2).contiguous()
    filters = convolution.weight[:, 0]
    mean, variance = _batch_statistics(pixels, filters)
    _track(norm, mean, variance, count=pixels[SIDE - 1 :, SIDE - 1 :].numel())
    scale = norm.weight * (variance + norm.eps).rsqrt()
    normalised = torch.vstack([filters.flatten(1).T * scale, norm.bias - mean * scale])
    grid: Tensor = _FilterAndPool.apply(pixels, normalised)  # type: ignore[no-untyped-call]
    return grid.permute(2, 3, 0, 1)
