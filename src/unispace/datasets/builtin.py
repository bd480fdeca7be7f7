"""The data sets that need no file from the user."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from unispace.base.arrays import Array


class Builtin(NamedTuple):
    title: str
    n_classes: int
    load: Callable[[], tuple[Array, Array]]
    """Gives the images, as (n, channels, height, width) in [0, 1], and their classes."""


def _digits() -> tuple[Array, Array]:
    from sklearn.datasets import load_digits

    digits = load_digits()
    return (digits.images[:, None] / 16).astype(np.float32), digits.target


BUILTIN = {"digits": Builtin("Digits", 10, _digits)}
