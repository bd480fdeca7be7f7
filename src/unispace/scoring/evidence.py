"""What the approaches may look at. True labels are not part of it."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from unispace.base.arrays import Array
from unispace.base.workers import Workers
from unispace.runs.run import Run
from unispace.scoring.geometry import Geometry
from unispace.scoring.indices import Scores
from unispace.space.builder import SpaceBuilder, UnifiedSpace
from unispace.space.settings import SpaceSettings


class Evidence:
    """The usable runs of a sweep, and the costly things that several approaches derive from them."""

    def __init__(self, runs: Sequence[Run], raw: Array | None, settings: SpaceSettings, workers: Workers) -> None:
        self.raw, self.settings, self.workers = raw, settings, workers
        self.notes: list[str] = []
        # Noise is scored as one more cluster, so that a run gains nothing by discarding hard samples.
        self.partitions = [np.unique(run.labels, return_inverse=True)[1] for run in runs]
        self.builder = SpaceBuilder([run.embedding for run in runs], workers, self.note)
        self.cross_scores: Scores = {}
        """Index name: distinct spaces x partitions, once an approach has needed them all."""

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    @cached_property
    def unified(self) -> UnifiedSpace:
        return self.builder.build(self.settings)

    def scores_in(self, points: Array, indices: Iterable[str], stage: str = "") -> Scores:
        return Geometry(points, self.partitions, self.workers, stage).scores(indices)
