"""The settings of the unified space, checked once."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Final, Literal, cast, get_args

import numpy as np

from unispace.base.errors import InputError, require_choice
from unispace.base.limits import MIN_LANDMARKS

FusionMethod = Literal["auto", "exact"]
GradientKind = Literal["true", "sklearn"]
Metric = Literal["euclidean", "cosine"]
MAX_DIMENSION = 128
ALL_SAMPLES: Final = "all"
# Beyond these, 1 + d^2 / v rounds to one of its two terms in float32, and t-SNE's kernel loses its shape.
_FEWEST_DEGREES, _MOST_DEGREES = 1e-6, 1e6


@dataclass(frozen=True)
class SpaceSettings:
    """How a unified space is built. `UnifiedEmbedding` and `rank` describe each setting."""

    perplexity: float = 30.0
    dimension: int = 2
    method: str = "auto"
    gradient: str = "true"
    degrees_of_freedom: float | None = None
    seed: int = 0
    metric: str = "euclidean"
    landmarks: int | Literal["all"] | None = None

    def __post_init__(self) -> None:
        if not _is_number(self.perplexity) or self.perplexity < 1:
            raise InputError(f"the perplexity must be a number of at least 1; got {self.perplexity!r}")
        if not _is_whole(self.dimension) or not 1 <= self.dimension <= MAX_DIMENSION:
            raise InputError(f"the dimension must be a whole number from 1 to {MAX_DIMENSION}; got {self.dimension!r}")
        freedom = self.degrees_of_freedom
        if freedom is not None and not (_is_number(freedom) and _FEWEST_DEGREES <= freedom <= _MOST_DEGREES):
            raise InputError(
                f"the degrees of freedom must be a positive number, from {_FEWEST_DEGREES:g} to {_MOST_DEGREES:g}; "
                f"got {freedom!r}"
            )
        if not _is_whole(self.seed) or not 0 <= self.seed < 2**32:
            raise InputError(f"the seed must be a whole number from 0 to {2**32 - 1}; got {self.seed!r}")
        is_count = _is_whole(self.landmarks) and cast(int, self.landmarks) >= MIN_LANDMARKS
        is_all = isinstance(self.landmarks, str) and self.landmarks == ALL_SAMPLES
        if not (self.landmarks is None or is_count or is_all):
            raise InputError(
                f"the landmarks must be {ALL_SAMPLES!r} or a whole number of at least {MIN_LANDMARKS}; "
                f"got {self.landmarks!r}"
            )
        require_choice("the method", self.method, get_args(FusionMethod))
        require_choice("the gradient", self.gradient, get_args(GradientKind))
        require_choice("the metric", self.metric, get_args(Metric))

    @property
    def freedom(self) -> float:
        """Degrees of freedom of t-SNE's Student kernel, by default as in scikit-learn."""
        return float(self.degrees_of_freedom or max(self.dimension - 1, 1))


def _is_number(value: Any) -> bool:
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    return is_real and bool(abs(value) < math.inf)  # math.isfinite would overflow on a huge whole number


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def as_seed(random_state: Any) -> Any:
    """A whole number stands for itself. scikit-learn's other forms give one, so that it can be recorded."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**32))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**32, dtype=np.int64))
    return int(random_state) if _is_whole(random_state) else random_state
