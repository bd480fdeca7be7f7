"""Each partition, scored in its own run's embedding."""

from collections.abc import Sequence

import numpy as np

from unispace.scoring.evidence import Evidence
from unispace.scoring.geometry import Geometry
from unispace.scoring.indices import Scores


def score(evidence: Evidence, indices: Sequence[str]) -> Scores:
    spaces, positions = evidence.builder.spaces, evidence.builder.positions
    if all(index in evidence.cross_scores for index in indices):
        return {index: evidence.cross_scores[index][positions, np.arange(len(positions))] for index in indices}
    scores = {index: np.empty(len(positions)) for index in indices}
    for position, space in enumerate(spaces):
        runs = np.flatnonzero(positions == position)
        geometry = Geometry(
            space, [evidence.partitions[run] for run in runs], evidence.workers, metric=evidence.settings.metric
        )
        for index, values in geometry.scores(indices).items():
            scores[index][runs] = values
        evidence.workers.progress("Coupled spaces", position + 1, len(spaces))
    return scores
