"""The convolutions and linear layers of JULE and DEPICT, tuned for one core. They equal torch's own but for rounding.

Maps have torch's shape, (images, channels, height, width). In memory the tuned ones are (height, width, images,
channels), so that one position of a whole batch is a matrix.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unispace.training.images.winograd import Matrices, convolved, gradients, transforms
from unispace.training.networks import channels_last

# With fewer, the transforms cost as much as they save.
_FEWEST_CHANNELS = 32
_FEWEST_IMAGES = 32
# Larger maps, once transformed, no longer fit the cache.
_MOST_POSITIONS = 20 * 20
_COLOURS = 3


def _on_one_core(values: Tensor) -> bool:
    return values.is_cpu and torch.get_num_threads() == 1


def is_tuned(maps: Tensor, channels: int) -> bool:
    """Whether our kernels serve this batch in a layer of this width. They use one thread, and never a GPU."""
    return _on_one_core(maps) and channels >= _FEWEST_CHANNELS and len(maps) >= _FEWEST_IMAGES


@np.errstate(over="ignore", invalid="ignore")  # the trainers report divergence themselves
def _product(left: Tensor, right: Tensor) -> Tensor:
    return torch.from_numpy(left.numpy() @ right.numpy())


class _Linear(torch.autograd.Function):
    """By numpy's BLAS. torch's leaves AVX-512 unused on AMD's processors, and takes twice as long there."""

    @staticmethod
    def forward(context: Any, rows: Tensor, weights: Tensor) -> Tensor:
        context.save_for_backward(rows, weights)
        return _product(rows, weights.T)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
        rows, weights = context.saved_tensors
        return _product(gradient, weights) if context.needs_input_grad[0] else None, _product(gradient.T, rows)


def linear(rows: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    """`functional.linear`, for a matrix of rows."""
    if not _on_one_core(rows):
        return functional.linear(rows, weights, bias)
    product: Tensor = _Linear.apply(rows, weights)  # type: ignore[no-untyped-call]
    return product if bias is None else product.add_(bias)


class _Winograd(torch.autograd.Function):
    """Convolves a contiguous grid with contiguous weights."""

    @staticmethod
    def forward(context: Any, grid: Tensor, weights: Tensor, matrices: tuple[Matrices, Matrices, Matrices]) -> Tensor:
        context.save_for_backward(grid, weights)
        context.matrices = matrices
        return torch.from_numpy(convolved(grid.numpy(), weights.numpy(), *matrices))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        grid, weights = context.saved_tensors
        of_grid, of_weights = gradients(grid.numpy(), weights.numpy(), gradient.contiguous().numpy(), *context.matrices)
        return torch.from_numpy(of_grid), torch.from_numpy(of_weights), None


def _swap_layout(maps: Tensor) -> Tensor:
    """Between (images, channels, height, width) and (height, width, images, channels), without a copy."""
    return maps.permute(2, 3, 0, 1)


def _by_winograd(layer: nn.Conv2d | nn.ConvTranspose2d, maps: Tensor, size: tuple[int, ...]) -> Tensor:
    """`size` is of the convolution's input, and so of a transposed one's output."""
    axes = map(transforms, size, layer.kernel_size, layer.stride, layer.padding)
    inputs, taps, outputs = zip(*axes, strict=True)
    if layer.transposed:
        inputs, outputs = outputs, inputs
    from_to = layer.weight if layer.transposed else layer.weight.transpose(0, 1)
    winograd: Callable[..., Tensor] = _Winograd.apply
    grid = winograd(_swap_layout(maps).contiguous(), _swap_layout(from_to).contiguous(), (inputs, taps, outputs))
    return _swap_layout(grid if layer.bias is None else grid.add_(layer.bias))


@cache
def _patch_pixels(shape: tuple[int, ...], side: int, stride: int) -> Tensor:
    """Which pixels of such an image are in each patch, as (colours, side, side, rows, columns) of pixel numbers."""
    numbers = torch.arange(math.prod(shape)).view(shape)
    return numbers.unfold(1, side, stride).unfold(2, side, stride).permute(0, 3, 4, 1, 2).contiguous()


def _by_patches(layer: nn.Conv2d, images: Tensor) -> Tensor:
    """One product of the weights with all the patches, which suits few input channels."""
    pixels = functional.pad(images, [int(layer.padding[0])] * 4).movedim(0, 3)
    numbers = _patch_pixels(pixels.shape[:3], layer.kernel_size[0], layer.stride[0])
    weights = layer.weight.flatten(1)
    patches = pixels.flatten(0, 2).contiguous().index_select(0, numbers.flatten()).view(weights.shape[1], -1)
    if layer.bias is not None:  # as one more weight, it needs no passes of its own over the maps
        weights = torch.column_stack([weights, layer.bias])
        patches = functional.pad(patches, (0, 0, 0, 1), value=1)
    return _swap_layout(linear(patches.T, weights).view(*numbers.shape[3:], len(images), -1))


def convolve(layer: nn.Conv2d, maps: Tensor) -> Tensor:
    """`layer(maps)`, for a square kernel."""
    height, width = maps.shape[2:]
    reads_pixels = layer.in_channels <= _COLOURS
    positions = height * width / layer.stride[0] ** 2 if reads_pixels else height * width  # of the largest deep map
    if not is_tuned(maps, layer.out_channels) or positions > _MOST_POSITIONS:
        return layer.forward(channels_last(maps))
    if reads_pixels:
        return _by_patches(layer, maps)
    return _by_winograd(layer, maps, (height, width))


def _by_folding(layer: nn.ConvTranspose2d, maps: Tensor, size: tuple[int, ...]) -> Tensor:
    """A product and a fold. Onto few channels, torch's own transposed convolution takes twice as long on a CPU."""
    assert layer.bias is not None
    weights = layer.weight.flatten(1)
    grid = _swap_layout(maps)
    if grid.is_contiguous():
        padding = int(layer.padding[0])
        shape = (layer.out_channels, size[0] + 2 * padding, size[1] + 2 * padding)
        numbers = _patch_pixels(shape, layer.kernel_size[0], layer.stride[0]).flatten().to(maps.device)
        patches = linear(weights.T, grid.flatten(0, 2)).view(len(numbers), -1)
        padded = patches.new_zeros(math.prod(shape), len(maps)).index_add_(0, numbers, patches)
        pixels = functional.pad(padded.T.view(-1, *shape), [-padding] * 4)
    else:
        patches = (maps.movedim(1, 3).flatten(1, 2) @ weights).mT
        pixels = functional.fold(patches, size, layer.kernel_size, padding=layer.padding, stride=layer.stride)  # type: ignore[arg-type]
    return pixels + layer.bias[:, None, None]


def convolve_transposed(layer: nn.ConvTranspose2d, maps: Tensor, size: tuple[int, ...]) -> Tensor:
    """`layer(maps, output_size=size)`."""
    if layer.out_channels <= _COLOURS:
        return _by_folding(layer, maps, size)
    if not is_tuned(maps, layer.out_channels) or size[0] * size[1] > _MOST_POSITIONS:
        return layer.forward(maps, output_size=list(size))
    return _by_winograd(layer, maps, size)
