"""Every partition, scored in the input data."""

from collections.abc import Sequence

from unispace.scoring.evidence import Evidence
from unispace.scoring.indices import Scores


def score(evidence: Evidence, indices: Sequence[str]) -> Scores:
    assert evidence.raw is not None
    return evidence.scores_in(evidence.raw, indices, "Raw space", evidence.settings.metric)
