"""The table of approaches: where a partition is scored, in words. It loads without their code, for `--help`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from unispace.metrics.indices import NO_INDEX, Index, as_index

if TYPE_CHECKING:
    from unispace.base.arrays import Array

COMBINED_PERPLEXITY = 20.0


@dataclass(frozen=True, eq=False)
class Approach:
    """A way of scoring partitions, and the words for it."""

    name: str
    """Its key in options, tables and files."""
    title: str
    phrase: str
    """Completes "Each partition was scored by ...". It holds `{index}` if the approach uses one."""
    method: str = ""
    """Further sentences for a Methods paragraph."""
    parts: Mapping[str, str] = field(default_factory=dict)
    """The columns of the ranking that the score is made of, and what each means."""
    averages_distances: bool = False
    """It averages distances within the runs' embeddings, so that one far sample can decide it."""
    scores_a_sample: bool = True
    """Its time grows with the square of the samples, so it scores a sample of a very large sweep."""
    uses_neighbours: bool = False
    """It fuses the embeddings' neighbour graphs."""
    uses_references: bool = False
    """It scores against the reference partitions, which heed batches, groups and known labels."""
    function: Callable[[list[Array], list[Array]], Array] | None = None
    """For a user's own: from the runs' embeddings and labels to their scores."""

    @property
    def uses_index(self) -> bool:
        return "{index}" in self.phrase


_BUILT_IN = (
    Approach("raw", "Raw space", "its {index} in the input data"),
    Approach("coupled", "Coupled space", "its {index} in its own run's embedding", averages_distances=True),
    Approach(
        "all",
        "All spaces",
        "its {index} averaged over the embeddings of all runs",
        averages_distances=True,
    ),
    Approach("unified", "Unified space", "its {index} in the unified space", uses_neighbours=True),
    Approach(
        "ace",
        "ACE",
        "its {index} averaged over the embeddings that ACE (Wang and Ye, 2024) selects",
        averages_distances=True,
    ),
    Approach("anmi", "ANMI", "its mean normalised mutual information to the others", scores_a_sample=False),
    Approach(
        "combined",
        "Combined score",
        "its modularity on the fused neighbour graph with squared edge weights, times the square root of its mean "
        "normalised mutual information to all partitions",
        method="Near-copies of a run shared one vote.",
        parts={
            "modularity": "how well the clusters keep the strong links of the fused graph inside them",
            "agreement": "how well the clusters agree with those of all runs",
        },
        uses_neighbours=True,
    ),
    Approach(
        "concordance",
        "Concordance",
        "its agreement with reference partitions, which cluster the neighbour graph that the runs share",
        method="Each embedding was weighted by how often the other runs kept its neighbours together. Each link of the "
        "fused graph was cubed, and multiplied by the square of the share of the runs that kept its ends in one "
        "cluster. The references were Leiden partitions of that graph (Traag et al., 2019) at a range of resolutions, "
        "weighted by their agreement with the runs. Agreement was the mean of NMI and ARI, averaged over them.",
        parts={
            "agreement": "how well the clusters agree with the reference partitions",
            "embedding_quality": "how often neighbours in the embedding share a reference cluster; it breaks ties",
            "batch_dependence": "how far the clusters merely repeat the batches; lower is better",
        },
        scores_a_sample=False,
        uses_neighbours=True,
        uses_references=True,
    ),
)
APPROACHES = {approach.name: approach for approach in _BUILT_IN}
PAPER_APPROACHES = ("raw", "coupled", "all", "unified")
DEFAULT_APPROACH = "concordance"


def _as_object(approach: str | Approach) -> Approach:
    return approach if isinstance(approach, Approach) else APPROACHES[approach]


def index_for(approach: str | Approach, index: str) -> str:
    """The name under which an approach files its scores when this index is asked for."""
    return index if _as_object(approach).uses_index else NO_INDEX


def scorer_title(approach: str | Approach, index: str | Index | None) -> str:
    """Such as "Unified space, Silhouette"."""
    title = _as_object(approach).title
    return f"{title}, {as_index(index).title}" if index else title
