"""The differentiable alignment module."""

from typing import Any

import torch
from torch import Tensor

from unispace.training.pvc.projection import Schedule, gradient_of_distances, relax


class _Relaxation(torch.autograd.Function):
    """Always on the CPU, where one kernel replaces the thousands of small operations of the unrolled steps."""

    @staticmethod
    def forward(ctx: Any, distances: Tensor, schedule: Schedule) -> Tensor:
        values = distances.detach().cpu().numpy()
        trace = relax(values, schedule)
        ctx.kept = values, schedule, trace
        return torch.from_numpy(trace.plan).to(distances.device)

    @staticmethod
    def backward(ctx: Any, *of_plan: Tensor) -> tuple[Tensor, None]:
        values, schedule, trace = ctx.kept
        gradient = gradient_of_distances(values, schedule, trace, of_plan[0].cpu().numpy())
        return torch.from_numpy(gradient).to(of_plan[0].device), None


def align(first: Tensor, second: Tensor, schedule: Schedule) -> Tensor:
    """A soft permutation P, such that row i of P @ second goes with row i of first."""
    distances = first.square().sum(dim=1, keepdim=True) + second.square().sum(dim=1) - 2 * first @ second.T
    plan: Tensor = _Relaxation.apply(distances, schedule)  # type: ignore[no-untyped-call]
    return plan
