"""What a caller asks of a ranking: approaches and indices, built in or given as a function or `module:function`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

import numpy as np

from unispace.base.arrays import Array
from unispace.base.errors import InputError, require_choice
from unispace.metrics.indices import INDICES, PAPER_INDICES, Index, index_of
from unispace.selection.approaches import APPROACHES, DEFAULT_APPROACH, Approach

IndexFunction = Callable[[Array, Array], float]
"""From points of shape (n_samples, width) and one partition's labels to its score."""
ApproachFunction = Callable[[list[Array], list[Array]], Any]
"""From every run's embedding and every run's labels to a score for each run."""
DEFAULT_INDEX = "silhouette"
GivenApproach = str | Approach | ApproachFunction
GivenIndex = str | Index | IndexFunction


def _is_plug_in(given: object) -> bool:
    return callable(given) or (isinstance(given, str) and ":" in given)


def as_approach(given: GivenApproach) -> Approach:
    """From a built-in name, a function, or `module:function`."""
    if isinstance(given, Approach):
        return given
    if _is_plug_in(given):
        return _plug_in_approach(given)
    require_choice("the approach", given, ["auto", *APPROACHES])
    if not is_installed(str(given)):
        raise InputError("the approach 'ace' needs the package diptest. Install unispace with the extra: '.[ace]'.")
    return APPROACHES[DEFAULT_APPROACH if given == "auto" else str(given)]


def is_installed(approach: str) -> bool:
    return approach != "ace" or find_spec("diptest") is not None


def as_index(given: GivenIndex) -> Index:
    """From a built-in name, a function, or `module:function`."""
    if isinstance(given, Index):
        return given
    if _is_plug_in(given):
        return _plug_in_index(given)
    require_choice("the index", given, INDICES)
    return INDICES[str(given)]


def resolve_scorer(approach: GivenApproach, index: GivenIndex | None) -> tuple[Approach, Index]:
    """The approach and index that choose. "auto" is the default approach, or "unified" if an index is given."""
    if approach == "auto" and index is not None:
        approach = "unified"
    return as_approach(approach), as_index(DEFAULT_INDEX if index is None else index)


@dataclass(frozen=True)
class Request:
    approach: GivenApproach
    """The one that chooses."""
    index: GivenIndex
    others: Collection[GivenApproach]
    """Approaches to score as well."""
    assess: bool
    """Whether to find the rank intervals and the verdict."""
    indices: Sequence[GivenIndex] = PAPER_INDICES
    """Indices to score as well."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """Each run's setting, where runs repeat one with other seeds. Settings then rank by their mean score."""
    layout: bool = False
    """Whether a picture needs a quick layout, because no approach builds the unified space."""

    def all_approaches(self) -> dict[str, Approach]:
        """By name: the built-in ones in the table's order, then plug-ins."""
        wanted = {approach.name: approach for approach in map(as_approach, [self.approach, *self.others])}
        return {name: wanted[name] for name in [*APPROACHES, *wanted] if name in wanted}

    def all_indices(self) -> dict[str, Index]:
        """By name, the one that chooses first."""
        return {index.name: index for index in map(as_index, [self.index, *self.indices])}


def _imported(spec: str, kind: str) -> Callable[..., Any]:
    try:
        function = resolve_name(spec)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"the {kind} {spec!r} cannot be imported: {error}. Its module must be installed, or in a folder that "
            "PYTHONPATH names. Name it without .py."
        ) from error
    if not callable(function):
        raise InputError(f"the {kind} {spec!r} is not a function")
    return function  # type: ignore[no-any-return]


def _function_and_name(given: str | Callable[..., Any], kind: str) -> tuple[Callable[..., Any], str]:
    """The name always holds a colon, so that it cannot be taken for a built-in one."""
    if isinstance(given, str):
        return _imported(given, kind), given
    named = given if hasattr(given, "__name__") else type(given)
    return given, f"{named.__module__}:{named.__name__}"


def _title(function: Callable[..., Any], name: str) -> str:
    """Its attribute `title`, or else its name in words, unless a built-in one goes by those."""
    if isinstance(title := getattr(function, "title", None), str):
        return title
    words = name.rpartition(":")[2].replace("_", " ").strip()
    words = words[:1].upper() + words[1:]
    taken = {"", *(index.title for index in INDICES.values()), *(each.title for each in APPROACHES.values())}
    return name if words in taken else words


def _as_scores(returned: Any, shape: tuple[int, ...], name: str) -> Array:
    wanted = f"one number for each of the {shape[0]} runs" if shape else "one number"
    try:
        scores = np.asarray(returned, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must return {wanted}; got {type(returned).__name__}") from error
    if scores.shape != shape:
        raise InputError(f"{name} must return {wanted}; got shape {scores.shape}")
    if np.isnan(scores).any():
        raise InputError(f"{name} must return {wanted}; got NaN or None")
    return scores


def _index_value(function: IndexFunction, name: str, points: Array, labels: Array) -> float:
    return float(_as_scores(function(points, labels), (), name))


def _approach_scores(function: ApproachFunction, name: str, embeddings: list[Array], partitions: list[Array]) -> Array:
    returned = function([each.copy() for each in embeddings], [each.copy() for each in partitions])
    return _as_scores(returned, (len(partitions),), name)


def _plug_in_index(given: str | IndexFunction) -> Index:
    """Higher is better, unless the function has the attribute `higher_is_better = False`."""
    function, name = _function_and_name(given, "index")
    checked = partial(_index_value, function, name)
    index = index_of(checked, name, higher_is_better=getattr(function, "higher_is_better", True))
    return replace(index, title=_title(function, name))


def _plug_in_approach(given: str | ApproachFunction) -> Approach:
    """Higher is better."""
    function, name = _function_and_name(given, "approach")
    phrase = "the function " + name.replace("{", "(").replace("}", ")")
    checked = partial(_approach_scores, function, name)
    return Approach(name, _title(function, name), phrase, scores_a_sample=False, function=checked)
