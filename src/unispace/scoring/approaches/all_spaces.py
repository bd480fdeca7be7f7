"""Each partition's mean score over every run's embedding."""

from collections.abc import Sequence

import numpy as np

from unispace.scoring.evidence import Evidence
from unispace.scoring.indices import Scores


def score(evidence: Evidence, indices: Sequence[str]) -> Scores:
    runs_per_space = np.bincount(evidence.builder.positions)
    by_index = evidence.in_every_space(indices)
    return {index: np.average(by_space, axis=0, weights=runs_per_space) for index, by_space in by_index.items()}
