"""How sure a ranking is: replicates of the scores, and each run's range of ranks and share of wins over them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from unispace.base.arrays import Array
from unispace.base.limits import SUBSET_SAMPLES
from unispace.base.workers import Workers
from unispace.embedding.settings import SpaceSettings
from unispace.embedding.space import UnifiedSpace
from unispace.embedding.tsne import run_tsne
from unispace.metrics.indices import Index
from unispace.selection.approaches import Approach, index_for
from unispace.selection.concordance import Concordance
from unispace.selection.ensemble import Ensemble, restricted
from unispace.selection.sampling import sample_rows
from unispace.selection.scorers import Combined, combined_score, in_space, scores_without_graph
from unispace.selection.tables import ranks

_TAIL = 0.05
_SIMULATIONS = 1000
# Calibrated on labelled sweeps, so that the truly best run is usually among those close to the winner: the share of a
# reference's own view that a simulation takes, and the standard deviation of the error that no reference shows.
_REFERENCE_SPREAD = 0.3
UNSEEN_ERROR = 0.02
_BOOTSTRAP_DRAWS = 400
_BOOTSTRAP_GROUPS = 200
_LAYOUTS = 4
_SUBSETS_PER_LAYOUT = 10
_SUBSETS = 20
COLUMNS = {
    "rank_low": "Int64",
    "rank_high": "Int64",
    "win_share": float,
    "close_to_best": "boolean",
    "score_low": float,
    "score_high": float,
}


def concordance_replicates(found: Concordance, weights: Array, seed: int, error: float = UNSEEN_ERROR) -> Array:
    """The scores as the true classes might give them: each leans to one reference, and adds an error of its own."""
    random = np.random.default_rng(seed)
    drawn = found.by_reference.T[random.choice(len(weights), _SIMULATIONS, p=weights)]
    # Equal partitions share their error, and the runs' names change none.
    distinct, positions = np.unique(found.agreement, return_inverse=True)
    errors = random.normal(scale=error, size=(_SIMULATIONS, len(distinct)))[:, positions]
    agreement = found.agreement + _REFERENCE_SPREAD * (drawn - found.agreement) + errors
    return np.asarray(agreement * (1 - found.batch_dependence))


def combined_replicates(terms: Combined, seed: int) -> Array:
    """A Bayesian bootstrap: of the samples in the modularity, and of the other runs in the agreement."""
    random = np.random.default_rng(seed)
    groups = random.permutation(len(terms.shares)) % _BOOTSTRAP_GROUPS
    grouped_terms = np.stack([np.bincount(groups, row) for row in terms.modularity_terms])
    grouped_shares = np.bincount(groups, terms.shares)

    def replicate() -> Array:
        sample_weights = random.exponential(size=len(grouped_shares))
        modularity = (grouped_terms * sample_weights).sum(axis=1) / (grouped_shares @ sample_weights)
        run_weights = np.where(terms.nmi == 1, 1, random.exponential(size=len(terms.votes)))
        return combined_score(modularity, terms.nmi, terms.votes * run_weights)

    return np.stack([replicate() for _ in range(_BOOTSTRAP_DRAWS)])


def unified_replicates(
    ensemble: Ensemble, space: UnifiedSpace, index: Index, settings: SpaceSettings, workers: Workers
) -> Array:
    """Over t-SNE's seeds, and over subsets of the samples for each."""
    replicates = []
    seeds = np.random.default_rng(settings.seed).integers(2**32, size=_LAYOUTS - 1).tolist()
    others = [run_tsne(space.affinities, replace(settings, seed=seed), workers).points for seed in seeds]
    for seed, points in zip([settings.seed, *seeds], [space.points, *others], strict=True):
        scores = in_space(points, ensemble.partitions, [index], workers)[index.name]
        subsets = _subsets(ensemble._replace(embeddings=[points]), _SUBSETS_PER_LAYOUT, seed, workers)
        found = [in_space(each.embeddings[0], each.partitions, [index], workers)[index.name] for each in subsets]
        replicates.append(_around(scores, found, ensemble.n_samples))
    return np.vstack(replicates)


def subset_replicates(
    ensemble: Ensemble, scores: Array, approach: Approach, index: Index, settings: SpaceSettings, workers: Workers
) -> Array:
    """For the other approaches: how the scores vary between random subsets of the samples."""
    found = [
        scores_without_graph([approach], subset, [index], settings.metric, workers)[approach.name]
        for subset in _subsets(ensemble, _SUBSETS, settings.seed, workers)
    ]
    return _around(scores, [each[index_for(approach, index.name)] for each in found], ensemble.n_samples)


def _subset_size(n_samples: int) -> int:
    return min(n_samples // 2, SUBSET_SAMPLES)


def _subsets(ensemble: Ensemble, count: int, seed: int, workers: Workers) -> Iterator[Ensemble]:
    """Up to `count`: those in which every run can still be scored."""
    size = _subset_size(ensemble.n_samples)
    for done in range(count):
        rows = np.sort(sample_rows(ensemble.n_samples, size, seed * count + done))
        if all(1 < len(np.unique(labels[rows])) < size for labels in ensemble.partitions):
            yield restricted(ensemble, rows)
        workers.progress("Resampling", done + 1, count)


def _around(scores: Array, in_subsets: list[Array], n_samples: int) -> Array:
    if len(in_subsets) < 2:
        return np.empty((0, len(scores)))
    with np.errstate(invalid="ignore"):  # an infinite score stays as it is
        deviations = np.nan_to_num(in_subsets - np.mean(in_subsets, axis=0), posinf=0, neginf=0)
    # Subsets of m out of n vary by (n - m) / m times as much as fresh samples of n would.
    size = _subset_size(n_samples)
    return np.asarray(scores + np.sqrt(size / (n_samples - size)) * deviations)


def summarise(
    scores: Array, replicates: Array, index: str | Index, settings: Sequence[str] | None = None
) -> pd.DataFrame:
    """Intervals hold 90% of the replicates. A run is close to the best if it matches it in 5% of them.

    Without replicates, the columns are empty.
    """
    if not len(replicates):
        return pd.DataFrame(index=range(len(scores)), columns=list(COLUMNS)).astype(COLUMNS)
    actual = ranks(scores, index, settings)
    replicate_ranks = ranks(replicates, index, settings)
    rank_low, rank_high = np.quantile(replicate_ranks, [_TAIL, 1 - _TAIL], axis=0, method="nearest")
    score_low, score_high = np.quantile(replicates, [_TAIL, 1 - _TAIL], axis=0, method="nearest")
    wins = replicate_ranks == 1
    matches_winner = replicate_ranks <= replicate_ranks[:, [actual.argmin()]]
    columns = {
        "rank_low": np.minimum(rank_low, actual),
        "rank_high": np.maximum(rank_high, actual),
        "win_share": (wins / wins.sum(axis=1, keepdims=True)).mean(axis=0),
        "close_to_best": (matches_winner.mean(axis=0) >= _TAIL) | (actual == 1),
        "score_low": np.minimum(score_low, scores),
        "score_high": np.maximum(score_high, scores),
    }
    return pd.DataFrame(columns).astype(COLUMNS)
