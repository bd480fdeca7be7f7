"""The approaches: where, and how, a partition is scored. The table loads without their code."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from unispace.scoring.indices import INDICES, NO_INDEX

if TYPE_CHECKING:
    from unispace.scoring.evidence import Evidence
    from unispace.scoring.indices import Scores


class Approach(NamedTuple):
    title: str
    module: str
    """In this package, with `score(evidence, indices)`, and `replicates` if subsets of the samples will not do."""
    uses_index: bool = True

    def load(self) -> ModuleType:
        return import_module(f"{__name__}.{self.module}")


APPROACHES = {
    "raw": Approach("Raw space", "raw"),
    "coupled": Approach("Coupled space", "coupled"),
    "all": Approach("All spaces", "all_spaces"),
    "unified": Approach("Unified space", "unified"),
    "ace": Approach("ACE", "ace"),
    "anmi": Approach("ANMI", "anmi", uses_index=False),
    "combined": Approach("Combined score", "combined", uses_index=False),
}
PAPER_APPROACHES = ("raw", "coupled", "all", "unified")
BEST_APPROACH = "combined"


def index_for(approach: str, index: str) -> str:
    return index if APPROACHES[approach].uses_index else NO_INDEX


def scorer_title(approach: str, index: str | None) -> str:
    return APPROACHES[approach].title + (f", {INDICES[index].title}" if index else "")


def score_approaches(evidence: Evidence, approaches: Collection[str], indices: Sequence[str]) -> dict[str, Scores]:
    wanted = [name for name in APPROACHES if name in approaches]
    # Backwards, because all spaces leaves the coupled scores behind.
    scores = {name: APPROACHES[name].load().score(evidence, indices) for name in reversed(wanted)}
    return {name: scores[name] for name in wanted}
