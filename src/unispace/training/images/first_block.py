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
_NO_CORNER = 4  # where the ReLU lets nothing through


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
def _filter_row(lines: Array, top: int, n_images: int, taps: Array, out: Array) -> None:
    """One row of one filter's responses, for all images. Each of `lines` is a row of pixels of all images."""
    out[:] = 0
    for y in range(SIDE):
        line = lines[top + y]
        a, b, c, d, e = line, line[n_images:], line[2 * n_images :], line[3 * n_images :], line[4 * n_images :]
        wa, wb, wc, wd, we = taps[y, 0], taps[y, 1], taps[y, 2], taps[y, 3], taps[y, 4]
        for i in range(len(out)):
            out[i] += wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i] + we * e[i]


@kernel
def _forward(pixels: Array, filters: Array, shifts: Array, maps: Array, corners: Array) -> None:
    """Fills `maps`, (height, width, channels, images), and notes which corner of each 2 x 2 square was the largest."""
    height, width, n_images = pixels.shape
    rows, columns = height - SIDE + 1, width - SIDE + 1
    lines = pixels.reshape(height, width * n_images)
    upper = np.empty(columns * n_images, np.float32)
    lower = np.empty(columns * n_images, np.float32)
    for y in range(maps.shape[0]):
        for channel in range(len(filters)):
            _filter_row(lines, 2 * y, n_images, filters[channel], upper)
            _filter_row(lines, min(2 * y + 1, rows - 1), n_images, filters[channel], lower)
            shift = shifts[channel]
            for x in range(maps.shape[1]):
                left, right = 2 * x * n_images, min(2 * x + 1, columns - 1) * n_images
                a, b, c, d = upper[left:], upper[right:], lower[left:], lower[right:]
                out, corner = maps[y, x, channel], corners[y, x, channel]
                for i in range(n_images):
                    above, below = max(a[i], b[i]), max(c[i], d[i])
                    winner = np.int32(2 + (d[i] > c[i])) if below > above else np.int32(b[i] > a[i])
                    value = max(above, below) + shift
                    corner[i] = winner if value > 0 else np.int32(_NO_CORNER)
                    out[i] = np.float32(0) if value < 0 else value


@helper
def _add_filter_gradient(lines: Array, top: int, n_images: int, of_row: Array, of_taps: Array) -> None:
    """The backward pass of `_filter_row`."""
    for y in range(SIDE):
        line = lines[top + y]
        a, b, c, d, e = line, line[n_images:], line[2 * n_images :], line[3 * n_images :], line[4 * n_images :]
        of_a = of_b = of_c = of_d = of_e = np.float32(0)
        for i in range(len(of_row)):
            of_a += of_row[i] * a[i]
            of_b += of_row[i] * b[i]
            of_c += of_row[i] * c[i]
            of_d += of_row[i] * d[i]
            of_e += of_row[i] * e[i]
        for x, total in enumerate((of_a, of_b, of_c, of_d, of_e)):
            of_taps[y, x] += total


@kernel
def _backward(pixels: Array, corners: Array, gradient: Array, of_filters: Array, of_shifts: Array) -> None:
    """Pass the gradient of each pooled value to the corner that won, and from there to the filter."""
    height, width, n_images = pixels.shape
    rows, columns = height - SIDE + 1, width - SIDE + 1
    lines = pixels.reshape(height, width * n_images)
    length = columns * n_images
    upper = np.empty(length + n_images, np.float32)  # with room for the half of a square beyond the edge
    lower = np.empty(length + n_images, np.float32)
    for y in range(corners.shape[0]):
        for channel in range(len(of_filters)):
            total = np.float32(0)
            for x in range(corners.shape[1]):
                passed, winners = gradient[y, x, channel], corners[y, x, channel]
                left, right = 2 * x * n_images, (2 * x + 1) * n_images
                for corner, out in enumerate((upper[left:], upper[right:], lower[left:], lower[right:])):
                    for i in range(n_images):
                        value = passed[i] * np.float32(winners[i] == np.uint8(corner))
                        out[i] = value
                        total += value
            of_shifts[channel] += total
            _add_filter_gradient(lines, 2 * y, n_images, upper[:length], of_filters[channel])
            _add_filter_gradient(lines, min(2 * y + 1, rows - 1), n_images, lower[:length], of_filters[channel])


class _FilterAndPool(torch.autograd.Function):
    """The ReLU of the pooled and shifted responses, as (height, width, channels, images)."""

    @staticmethod
    def forward(context: Any, pixels: Tensor, filters: Tensor, shifts: Tensor) -> Tensor:
        height, width, n_images = pixels.shape
        maps = pixels.new_empty((height - SIDE) // 2 + 1, (width - SIDE) // 2 + 1, len(filters), n_images)
        corners = torch.empty_like(maps, dtype=torch.uint8)
        _forward(*(values.detach().numpy() for values in (pixels, filters, shifts, maps, corners)))
        context.save_for_backward(pixels, corners)
        return maps

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        pixels, corners = context.saved_tensors
        n_channels = gradient.shape[2]
        of_filters, of_shifts = gradient.new_zeros(n_channels, SIDE, SIDE), gradient.new_zeros(n_channels)
        _backward(*(values.numpy() for values in (pixels, corners, gradient.contiguous(), of_filters, of_shifts)))
        return None, of_filters, of_shifts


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
    scaled_filters = filters * scale[:, None, None]
    shifts = norm.bias - mean * scale
    grid: Tensor = _FilterAndPool.apply(pixels, scaled_filters, shifts)  # type: ignore[no-untyped-call]
    return grid.permute(3, 2, 0, 1)
