"""SGD and Adam through torch's functional interface.

Building a `torch.optim.Optimizer` imports torch's compiler, which takes longer than a small run trains.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.sgd import sgd


def _gradients(loss: Tensor, parameters: list[Tensor]) -> list[Tensor]:
    gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
    return [gradient.contiguous() for gradient in gradients]  # fused updates assume the parameter's layout


class DampedMomentum:
    """SGD as in Torch7, which dampens by the momentum. Undamped steps are ten times as long."""

    def __init__(self, network: nn.Module, momentum: float, weight_decay: float) -> None:
        self._parameters: list[Tensor] = list(network.parameters())
        self._velocities: list[Tensor | None] = [None] * len(self._parameters)
        self._momentum, self._weight_decay = momentum, weight_decay

    def step(self, loss: Tensor, learning_rate: float) -> None:
        gradients = _gradients(loss, self._parameters)
        with torch.no_grad():
            sgd(
                self._parameters,
                gradients,
                self._velocities,
                weight_decay=self._weight_decay,
                momentum=self._momentum,
                lr=learning_rate,
                dampening=self._momentum,
                nesterov=False,
                maximize=False,
            )

    def state_dict(self) -> dict[str, Any]:
        return {"velocities": self._velocities}

    def load_state_dict(self, state_dict: dict[str, Any], /) -> None:
        device = self._parameters[0].device
        self._velocities = [None if saved is None else saved.to(device) for saved in state_dict["velocities"]]


class Adam:
    def __init__(self, network: nn.Module, weight_decay: float = 0.0) -> None:
        self._weight_decay = weight_decay
        self._parameters: list[Tensor] = list(network.parameters())
        self._means = [torch.zeros_like(parameter) for parameter in self._parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in self._parameters]
        self._steps = [parameter.new_zeros(()) for parameter in self._parameters]

    def step(self, loss: Tensor, learning_rate: float) -> None:
        gradients = _gradients(loss, self._parameters)
        with torch.no_grad():
            adam(
                self._parameters,
                gradients,
                self._means,
                self._squares,
                [],
                self._steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=learning_rate,
                weight_decay=self._weight_decay,
                eps=1e-8,
                maximize=False,
            )

    def state_dict(self) -> dict[str, Any]:
        return {"moments": [*self._means, *self._squares, *self._steps]}

    def load_state_dict(self, state_dict: dict[str, Any], /) -> None:
        for own, saved in zip(self.state_dict()["moments"], state_dict["moments"], strict=True):
            own.copy_(saved)
