"""The convolutions of JULE and DEPICT, tuned for one core. They equal torch's own but for rounding.

Maps have torch's shape, (images, channels, height, width). In memory the tuned ones are (height, width, images,
channels), so that one position of a whole batch is a matrix.
"""

from collections.abc import Callable
from typing import Any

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


def is_tuned(maps: Tensor, channels: int) -> bool:
    """Whether our kernels serve this batch in a layer of this width. They use one thread, and never a GPU."""
    on_one_core = maps.is_cpu and torch.get_num_threads() == 1
    return on_one_core and channels >= _FEWEST_CHANNELS and len(maps) >= _FEWEST_IMAGES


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


def _by_patches(layer: nn.Conv2d, images: Tensor) -> Tensor:
    """One product of the weights with all the patches, which suits few input channels."""
    padding, side, stride = int(layer.padding[0]), layer.kernel_size[0], layer.stride[0]
    pixels = functional.pad(images, [padding] * 4).movedim(0, 3).contiguous()
    windows = pixels.unfold(1, side, stride).unfold(2, side, stride)
    patches = windows.permute(0, 4, 5, 1, 2, 3).reshape(layer.weight[0].numel(), -1)
    grid = functional.linear(patches.T, layer.weight.flatten(1), layer.bias)
    return _swap_layout(grid.view(*windows.shape[1:4], -1))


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
        patches = (grid.flatten(0, 1) @ weights).permute(1, 2, 0)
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
