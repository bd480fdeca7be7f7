"""The approaches: where, and how, a partition is scored. The table loads without numba."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from unispace.scoring.evidence import Evidence
    from unispace.scoring.indices import Scores


class Approach(NamedTuple):
    title: str
    module: str
    """In this package, with `score(evidence, indices) -> Scores`."""


APPROACHES = {
    "raw": Approach("Raw space", "raw"),
    "coupled": Approach("Coupled space", "coupled"),
    "all": Approach("All spaces", "all_spaces"),
    "unified": Approach("Unified space", "unified"),
}
PAPER_APPROACHES = ("raw", "coupled", "all", "unified")
BEST_APPROACH = "unified"


def score_approaches(evidence: Evidence, approaches: Collection[str], indices: Sequence[str]) -> dict[str, Scores]:
    wanted = [name for name in APPROACHES if name in approaches]
    # Backwards, because all spaces leaves the coupled scores behind.
    scores = {
        name: import_module(f"{__name__}.{APPROACHES[name].module}").score(evidence, indices)
        for name in reversed(wanted)
    }
    return {name: scores[name] for name in wanted}
