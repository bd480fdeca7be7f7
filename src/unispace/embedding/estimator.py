"""The unified space as a scikit-learn estimator."""

import warnings
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from unispace.base.arrays import Array
from unispace.base.errors import InputError, UnispaceWarning
from unispace.base.workers import Workers
from unispace.embedding.settings import SpaceSettings, as_seed
from unispace.embedding.space import distinct_embeddings, shared_embeddings, split_among_copies, unified_space
from unispace.io.values import as_embedding
from unispace.runs.alignment import align
from unispace.runs.run import embedding_fault


class UnifiedEmbedding(BaseEstimator):  # type: ignore[misc]
    """Fuse several embeddings of the same samples into one low-dimensional space.

    Parameters
    ----------
    n_components : int, from 1 to 128
        Dimension of the unified space.
    perplexity : float
        Effective number of neighbours. It is lowered, with a warning, for very few samples.
    method : "auto" or "exact"
        "exact" uses all pairs in float64, as the paper does. "auto" keeps each sample's nearest neighbours.
    random_state : int, numpy.random.RandomState or None
        Seeds the start of t-SNE.
    gradient : "true" or "sklearn"
        Above one degree of freedom, scikit-learn's exact t-SNE does not follow the derivative of its
        loss. "sklearn" uses its gradient, as the paper's authors did, and "true" uses the derivative.
    degrees_of_freedom : float or None
        The degrees of freedom of t-SNE's kernel, from 1e-6 to 1e6; by default max(n_components - 1, 1).
    metric : "euclidean" or "cosine"
        The distance within each of the given embeddings.
    n_jobs : int or None
        The number of threads; by default all cores. The result does not depend on it.

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components)
        The samples' positions in the unified space.
    weights_ : array of shape (n_embeddings,)
        Fusion weights in the order of the input, summing to 1.
    affinities_ : sparse array of shape (n_samples, n_samples), dense with method="exact"
        The symmetric fused similarities, summing to 1.
    kl_divergence_ : float
        The final loss of t-SNE.
    perplexity_ : float
        The perplexity that was used.

    Examples
    --------
    >>> import numpy as np
    >>> from unispace import UnifiedEmbedding
    >>> random = np.random.default_rng(0)
    >>> data = random.normal(size=(100, 6))
    >>> embeddings = [data @ random.normal(size=(6, width)) for width in (3, 4, 5)]
    >>> UnifiedEmbedding(perplexity=10).fit_transform(embeddings).shape
    (100, 2)
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        perplexity: float = 30.0,
        method: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
        gradient: str = "true",
        degrees_of_freedom: float | None = None,
        metric: str = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.perplexity = perplexity
        self.method = method
        self.random_state = random_state
        self.gradient = gradient
        self.degrees_of_freedom = degrees_of_freedom
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[Any], y: None = None) -> Self:
        """Fuse the embeddings, and find the unified space.

        Parameters
        ----------
        X : list of arrays, DataFrames or tensors, each of shape (n_samples, width)
            The widths may differ. One that is constant or not finite is left out, with a warning.
        y : None
            Ignored, as in scikit-learn's other unsupervised estimators.

        Returns
        -------
        self
        """
        seed = as_seed(self.random_state)
        settings = SpaceSettings(
            self.perplexity, self.n_components, self.method, self.gradient, self.degrees_of_freedom, seed, self.metric
        )
        embeddings = _checked_embeddings(X)
        usable = []
        for position, embedding in enumerate(embeddings):
            fault = embedding_fault(embedding)
            if fault:
                _warn(f"Embedding {position} is left out of the fusion: {fault[1]}.")
            else:
                usable.append(position)
        if not usable:
            raise InputError("no embedding can be fused: each is constant, or has NaN or infinity")
        with Workers(self.n_jobs) as workers:
            distinct, positions = distinct_embeddings([embeddings[position] for position in usable], workers)
            space = unified_space(distinct, settings, workers)
        for note in (*shared_embeddings(len(usable), len(distinct)), *space.notes):
            _warn(note)
        self.embedding_ = space.points
        self.weights_ = np.zeros(len(embeddings))
        self.weights_[usable] = split_among_copies(space.weights, positions)
        self.affinities_ = space.affinities.astype(np.float64, copy=False)
        self.affinities_ /= self.affinities_.sum()
        self.kl_divergence_ = space.kl_divergence
        self.perplexity_ = space.perplexity
        return self

    def fit_transform(self, X: Iterable[Any], y: None = None) -> Array:
        """As `fit`, but return the unified space: an array of shape (n_samples, n_components)."""
        return self.fit(X).embedding_


def _warn(message: str) -> None:
    warnings.warn(message, UnispaceWarning, stacklevel=2)


def _checked_embeddings(given: Iterable[Any]) -> list[Array]:
    """As arrays whose rows are the same samples, matched by id where all have ids."""
    if getattr(given, "ndim", None) == 2 or isinstance(given, dict | str) or not isinstance(given, Iterable):
        raise InputError("expected a list of embeddings, such as [z1, z2, z3]")
    tables = [as_embedding(item, f"embedding {position}") for position, item in enumerate(given)]
    if not tables:
        raise InputError("expected at least one embedding; got none")
    return [rows.values[kept] for rows, kept in zip(tables, align(tables).positions, strict=True)]
