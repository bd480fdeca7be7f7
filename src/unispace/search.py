"""`ClusterSearch`: fit scikit-learn clusterers over a grid of parameters, and let `rank` choose among them."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.decomposition import TruncatedSVD
from sklearn.model_selection import ParameterGrid
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from unispace.api import rank
from unispace.base.arrays import Array
from unispace.base.errors import InputError, UnispaceWarning

_VOTERS = 15
_WIDEST_SPARSE_INPUT = 100


@dataclass
class _Candidate:
    """One point of one estimator's grid, and how far its fit has come."""

    group: int
    """Its estimator's position."""
    params: dict[str, Any]
    estimator: Any
    name: str = ""
    fitted: list[Any] = field(default_factory=list)
    """Its steps so far."""
    data: Any = None
    """The input of the next step, and in the end of the last."""
    labels: Array | None = None
    error: Exception | None = None

    @property
    def steps(self) -> list[Any]:
        return [step for _, step in self.estimator.steps] if isinstance(self.estimator, Pipeline) else [self.estimator]

    @property
    def is_open(self) -> bool:
        return self.labels is None and self.error is None


class ClusterSearch(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """`GridSearchCV` without labels: fit every point of a grid, and keep the one that `rank` puts first.

    A run's embedding is the input of its last step; a sparse one of over 100 columns is reduced to 100 by a truncated
    SVD for the ranking. Steps that grid points share are fitted once. A fit that fails is listed and left out.

    Parameters
    ----------
    estimator : estimator, or list of them
        A clusterer, a mixture, or a `Pipeline` that ends in one. Those of a list get equal votes in the ranking.
    param_grid : dict, or list of dicts, optional
        As for `GridSearchCV`. For a list of estimators, a list holds the grid of each, and a dict serves them all.
    n_jobs : int, optional
        How many fits run at once, by default one, and the threads of the ranking, by default all. -1 takes all cores.
    random_state : int
        The seed of the ranking, and of every step whose own `random_state` is None.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        The winner's clusters.
    best_params_ : dict
        The winner's point of the grid.
    best_estimator_ : estimator
        The winner, as it was fitted.
    results_ : DataFrame
        The ranking's table, best first, with a column `param_NAME` for each parameter. A fit that raised an error has
        the `status` "failed", and the error as its `reason`.
    ranking_ : Ranking
        With the verdict, the consensus and the figures.

    Examples
    --------
    >>> pipeline = make_pipeline(PCA(), KMeans())  # doctest: +SKIP
    >>> grid = {"pca__n_components": [5, 20], "kmeans__n_clusters": range(5, 16)}
    >>> ClusterSearch(pipeline, grid).fit(X).best_params_  # doctest: +SKIP
    """

    def __init__(
        self, estimator: Any, param_grid: Any = None, *, n_jobs: int | None = None, random_state: int = 0
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, known: Any = None) -> Self:
        """Fit all grid points, and rank them.

        Parameters
        ----------
        X : whatever the estimators take
            The index of a DataFrame or Series names the samples, if it has no repeats.
        y : ignored
            No step and no score sees it.
        known : optional
            The classes of some samples, as for `rank`.
        """
        candidates = _candidates(self.estimator, self.param_grid, self.random_state)
        _fit_shared_steps_once(candidates, X, self.n_jobs)
        finished = _without_failures(candidates)
        validate_data(self, X, skip_check_array=True)
        groups = {each.name: each.group for each in finished}
        self.ranking_ = rank(
            _runs(finished, X, self.random_state),
            groups=groups if len(set(groups.values())) > 1 else None,
            known=known,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )
        best = next(each for each in finished if each.name == self.ranking_.best)
        self.labels_ = best.labels
        self.best_params_ = best.params
        self.best_estimator_ = _fitted_estimator(best)
        self.results_ = _results(self.ranking_.table, candidates)
        self._voters = None
        if not hasattr(best.fitted[-1], "predict"):
            n_voters = min(_VOTERS, len(self.ranking_.labels))
            self._voters = KNeighborsClassifier(n_voters, weights="distance").fit(best.data, best.labels)
        return self

    def predict(self, X: Any) -> Array:
        """The clusters of new samples.

        If the winner cannot predict, as HDBSCAN cannot, each sample gets the vote of its 15 nearest training samples
        in the winner's embedding, weighted by inverse distance. That may be noise, -1.
        """
        check_is_fitted(self)
        winner = self.best_estimator_
        if self._voters is None:
            return np.asarray(winner.predict(X))
        if isinstance(winner, Pipeline):
            for _, step in winner.steps[:-1]:
                X = X if _is_skipped(step) else step.transform(X)
        return np.asarray(self._voters.predict(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = [get_tags(estimator).input_tags for estimator in _listed(self.estimator)]
        tags.input_tags.sparse = all(each.sparse for each in inputs)
        tags.input_tags.allow_nan = all(each.allow_nan for each in inputs)
        return tags


def _listed(estimator: Any) -> list[Any]:
    return list(estimator) if isinstance(estimator, list | tuple) else [estimator]


def _is_skipped(step: Any) -> bool:
    return step is None or step == "passthrough"


def _candidates(estimator: Any, param_grid: Any, seed: int) -> list[_Candidate]:
    """Every grid point, unfitted and under a name of its own."""
    estimators = _listed(estimator)
    grids = [param_grid] * len(estimators)
    if isinstance(estimator, list | tuple) and not isinstance(param_grid, Mapping | None):
        grids = list(param_grid)
    if len(grids) != len(estimators):
        raise InputError(f"param_grid must hold a grid for each of the {len(estimators)} estimators; got {len(grids)}")
    candidates = []
    for group, (template, grid) in enumerate(zip(estimators, grids, strict=True)):
        for params in ParameterGrid(grid or {}):
            model = clone(template).set_params(**clone(params, safe=False))
            seeds = [key for key, value in model.get_params().items() if key.endswith("random_state") and value is None]
            candidates.append(_Candidate(group, params, model.set_params(**dict.fromkeys(seeds, seed))))
    if len(candidates) < 2:
        raise InputError(f"a search needs at least two grid points or estimators; got {len(candidates)}")
    uses = Counter[str]()
    for each in candidates:
        last_step = type(each.steps[-1]).__name__
        if not hasattr(each.steps[-1], "fit_predict"):
            raise InputError(f"{last_step} has no fit_predict; an estimator or its last step must cluster")
        settings = [f"{key}={' '.join(str(value).split())}" for key, value in each.params.items()]
        name = ", ".join(settings if settings and len(estimators) == 1 else [last_step, *settings])
        uses[name] += 1
        each.name = name if uses[name] == 1 else f"{name} ({uses[name]})"
    return candidates


def _fit_step(step: Any, data: Any, is_last: bool) -> tuple[Any, Any] | Exception:
    """The fitted step and its output, or what it raised."""
    if _is_skipped(step):
        return step, data
    try:
        return step, np.asarray(step.fit_predict(data)) if is_last else step.fit_transform(data)
    except Exception as error:  # an estimator may raise anything, and the other grid points are still of use
        return error


def _fit_shared_steps_once(candidates: list[_Candidate], X: Any, n_jobs: int | None) -> None:
    """Fit all first steps, then all second steps, and so on. Equal steps on the same input are one fit."""
    for each in candidates:
        each.data = X
    with Parallel(n_jobs) as parallel:
        while unfinished := [each for each in candidates if each.is_open]:
            depth = len(unfinished[0].fitted)
            sharing: dict[tuple[int, str, bool], list[_Candidate]] = {}
            for each in unfinished:
                # Wrapped, so that a step that holds a lambda can be hashed too.
                settings = joblib.hash(joblib.wrap_non_picklable_objects(each.steps[depth]))
                sharing.setdefault((id(each.data), settings, depth == len(each.steps) - 1), []).append(each)
            outcomes = parallel(
                delayed(_fit_step)(first.steps[depth], first.data, is_last)
                for (_, _, is_last), (first, *_) in sharing.items()
            )
            for ((_, _, is_last), sharers), outcome in zip(sharing.items(), outcomes, strict=True):
                for each in sharers:
                    if isinstance(outcome, Exception):
                        each.error = outcome
                        continue
                    step, output = outcome
                    each.fitted.append(step)
                    each.data, each.labels = (each.data, output) if is_last else (output, None)


def _without_failures(candidates: list[_Candidate]) -> list[_Candidate]:
    """The finished fits. If too few are left to choose among, the first error is raised as it was."""
    finished = [each for each in candidates if each.error is None]
    if errors := [(each.name, each.error) for each in candidates if each.error is not None]:
        name, error = errors[0]
        summary = f"{len(errors)} of {len(candidates)} fits failed, first {name}"
        if len(finished) < 2:
            error.add_note(f"{summary}.")
            raise error
        warnings.warn(f"{summary}: {error} `results_` lists them.", UnispaceWarning, stacklevel=3)
    return finished


def _embedding(data: Any, seed: int) -> Array:
    if not sparse.issparse(data):
        rows = np.asarray(data)
        return rows.astype(float) if rows.dtype == object else rows
    if data.shape[1] <= _WIDEST_SPARSE_INPUT:
        return np.asarray(data.toarray())
    return np.asarray(TruncatedSVD(_WIDEST_SPARSE_INPUT, random_state=seed).fit_transform(data))


def _runs(finished: list[_Candidate], X: Any, seed: int) -> dict[str, tuple[Array, pd.Series | Array | None]]:
    """As `rank` takes them. Grid points that share their last step's input share one array."""
    inputs = {id(each.data): each.data for each in finished}
    embeddings = {key: _embedding(data, seed) for key, data in inputs.items()}
    has_ids = isinstance(X, pd.DataFrame | pd.Series) and X.index.is_unique
    return {
        each.name: (embeddings[id(each.data)], pd.Series(each.labels, X.index) if has_ids else each.labels)
        for each in finished
    }


def _fitted_estimator(candidate: _Candidate) -> Any:
    if not isinstance(candidate.estimator, Pipeline):
        return candidate.fitted[0]
    names = [name for name, _ in candidate.estimator.steps]
    return candidate.estimator.set_params(steps=list(zip(names, candidate.fitted, strict=True)))


def _results(table: pd.DataFrame, candidates: list[_Candidate]) -> pd.DataFrame:
    failed = [
        {"run": each.name, "status": "failed", "reason": f"{type(each.error).__name__}: {each.error}"}
        for each in candidates
        if each.error is not None
    ]
    if failed:
        table = pd.concat([table, pd.DataFrame(failed)], ignore_index=True)
    params = [{"run": each.name} | {f"param_{key}": value for key, value in each.params.items()} for each in candidates]
    return table.merge(pd.DataFrame(params), on="run", how="left")
