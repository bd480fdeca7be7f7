"""Every partition, scored in the unified space."""

from collections.abc import Sequence

from unispace.scoring.evidence import Evidence
from unispace.scoring.indices import Scores


def score(evidence: Evidence, indices: Sequence[str]) -> Scores:
    return evidence.scores_in(evidence.unified.layout.points, indices, "Scores")
