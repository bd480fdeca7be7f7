"""Every partition, scored in the unified space."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unispace.base.arrays import Array
from unispace.scoring.evidence import Evidence
from unispace.scoring.indices import Scores
from unispace.scoring.subsampling import subsampled

_LAYOUTS = 4
_SUBSETS_PER_LAYOUT = 10


def score(evidence: Evidence, indices: Sequence[str]) -> Scores:
    return evidence.scores_in(evidence.unified.layout.points, indices, "Scores")


def replicates(evidence: Evidence, index: str, count: int, random: np.random.Generator) -> Array:
    """Over layout seeds, and over subsets of the samples in each layout. Layouts cost too much to give `count`."""

    def in_layout(points: Array) -> Array:
        def score_subset(subset: Evidence, rows: Array) -> Array:
            return subset.scores_in(points[rows], [index])[index]

        return subsampled(
            evidence, evidence.scores_in(points, [index])[index], score_subset, _SUBSETS_PER_LAYOUT, random
        )

    seeds = random.integers(2**32, size=_LAYOUTS - 1).tolist()
    others = (evidence.builder.build(replace(evidence.settings, seed=seed)) for seed in seeds)
    return np.vstack([in_layout(space.layout.points) for space in (evidence.unified, *others)])
