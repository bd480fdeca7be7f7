"""The PVC supplement's trial of the alignment module against the Hungarian method."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.datasets.samples import Samples
from unispace.runs.run import Run
from unispace.training.pvc.projection import Schedule, relax
from unispace.training.pvc.settings import PvcSettings

_TIMINGS = 3


class Matching(NamedTuple):
    """What one way of aligning made of a trial."""

    plan: Array
    """Rows and columns are both in the order of the trial's rows."""
    errors: int
    seconds: float


def _cheapest_permutation(costs: Array) -> Array:
    _, partners = linear_sum_assignment(costs)
    return np.asarray(np.eye(len(costs))[partners])


class Trial:
    """Some unaligned rows of view 1, sorted by class, and their true partners in view 2."""

    def __init__(self, samples: Samples, classes: Array, order: Array, n_rows: int, seed: int) -> None:
        assert samples.pairs is not None
        unaligned = np.setdiff1d(range(len(classes)), samples.pairs[:, 0])
        if len(unaligned) < 2:
            raise InputError("pvc_supplement.alignment_dataset: has no unaligned rows to match")
        random = np.random.default_rng(seed)
        rows = random.permutation(unaligned)[:n_rows]
        self._samples = samples
        self._rows = rows[np.argsort(classes[rows], kind="stable")]
        self._partners = np.argsort(order)[self._rows]
        self.classes = classes[self._rows]
        self._shuffle = random.permutation(len(rows))  # or a tie would be broken towards the right answer

    @property
    def chance_errors(self) -> float:
        """How many rows a random matching gives a partner of another class."""
        return float((self.classes[:, None] != self.classes).mean() * len(self.classes))

    def hungarian(self) -> Matching:
        """Match the principal components of the two raw views."""
        views = (self._samples.data, np.asarray(self._samples.second_view))
        n_components = min(len(self._samples.data), *(view.shape[1] for view in views))
        pca = PCA(n_components, svd_solver="full")
        first, second = map(pca.fit_transform, views)
        return self._match(first, second, _cheapest_permutation)

    def module(self, run: Run) -> Matching:
        """Match a PVC run's codes, by its alignment module."""
        schedule = Schedule.of(PvcSettings(**run.hyperparameters))
        codes = run.extras["first_codes"], run.extras["second_codes"]
        return self._match(*codes, lambda costs: relax(costs, schedule).plan)

    def hungarian_on_codes(self, run: Run) -> Matching:
        """Solve exactly the problem that the module relaxes. Errors that remain are the codes' fault."""
        return self._match(run.extras["first_codes"], run.extras["second_codes"], _cheapest_permutation)

    def _match(self, first: Array, second: Array, solve: Callable[[Array], Array]) -> Matching:
        costs = cdist(first[self._rows], second[self._partners[self._shuffle]], "sqeuclidean").astype(np.float32)
        times = []
        for _ in range(_TIMINGS):  # the first call compiles
            started = time.perf_counter()
            plan = solve(costs)
            times.append(time.perf_counter() - started)
        matched_rows = self._shuffle[plan.argmax(axis=1)]
        errors = int((self.classes[matched_rows] != self.classes).sum())
        return Matching(plan[:, np.argsort(self._shuffle)], errors, min(times))
