"""Each partition's mean score over every run's embedding."""

from collections.abc import Sequence

import numpy as np

from unispace.scoring.evidence import Evidence
from unispace.scoring.indices import Scores


def score(evidence: Evidence, indices: Sequence[str]) -> Scores:
    spaces = evidence.builder.spaces
    by_space = []
    for space in spaces:
        by_space.append(evidence.scores_in(space, indices))
        evidence.workers.progress("All spaces", len(by_space), len(spaces))
    evidence.cross_scores |= {index: np.stack([scores[index] for scores in by_space]) for index in indices}
    runs_per_space = np.bincount(evidence.builder.positions)
    return {index: np.average(evidence.cross_scores[index], axis=0, weights=runs_per_space) for index in indices}
