"""Training steps that a GPU replays as one recording, a CUDA graph.

These networks are so small that a GPU spends most of a step waiting for Python to launch its next kernel.
"""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor

from unispace.training.networks import descend

ResultT = TypeVar("ResultT")


def replayed(function: Callable[..., ResultT], device: torch.device) -> Callable[..., ResultT]:
    """`function` of tensors, which are first moved to `device`. The next call may overwrite its result.

    For each set of shapes, the first call runs as usual and the second is recorded. So `function` must never
    branch on a tensor's values, and what it reads beside its arguments may change only in place.
    """
    if device.type != "cuda":
        return function
    arguments_by_shapes: dict[tuple[torch.Size, ...], list[Tensor]] = {}
    recordings: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, ResultT]] = {}

    def call(*tensors: Tensor) -> ResultT:
        shapes = tuple(tensor.shape for tensor in tensors)
        if shapes not in arguments_by_shapes:
            arguments_by_shapes[shapes] = [tensor.to(device, copy=True) for tensor in tensors]
            return function(*arguments_by_shapes[shapes])
        arguments = arguments_by_shapes[shapes]
        for argument, tensor in zip(arguments, tensors, strict=True):
            argument.copy_(tensor.pin_memory() if tensor.is_cpu else tensor, non_blocking=True)
        if shapes not in recordings:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                recordings[shapes] = graph, function(*arguments)
        graph, result = recordings[shapes]
        graph.replay()
        return result

    return call


def descent(optimiser: torch.optim.Optimizer, loss: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """A function that takes one step down `loss` of its arguments, as `descend` does."""
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    if not parameters[0].is_cuda:
        return lambda *tensors: descend(optimiser, loss(*tensors))

    def differentiate(*tensors: Tensor) -> tuple[Tensor, list[Tensor | None]]:
        optimiser.zero_grad()
        value = loss(*tensors)
        value.backward()  # type: ignore[no-untyped-call]
        return value.detach(), [parameter.grad for parameter in parameters]

    value_and_gradients = replayed(differentiate, parameters[0].device)

    def step(*tensors: Tensor) -> Tensor:
        value, gradients = value_and_gradients(*tensors)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient  # each recording has its own
        optimiser.step()
        return value.clone()

    return step
