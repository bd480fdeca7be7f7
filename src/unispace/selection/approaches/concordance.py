"""Concordance, the default: how well a partition agrees with the reference partitions (docs/choosing.md).

The published figures of its quality hold for these constants, and for those of the graph and the references.
"""

from collections.abc import Sequence

import numpy as np

from unispace.base.arrays import Array
from unispace.metrics.agreement import agreement_within_batches, first_equal_partitions
from unispace.metrics.indices import NO_INDEX, Index, Scores
from unispace.selection.context import ScoringContext
from unispace.selection.diagnostics import batch_dependences, embedding_qualities
from unispace.selection.references import batch_or_one, references
from unispace.selection.scorer import Scorer
from unispace.selection.subsampling import subsampled

# NMI alone favours too many clusters.
_NMI_SHARE = 0.85
_QUALITY_POWER = 0.2
_LOWEST_QUALITY = 1e-3
_REPLICATES = 1000
# Calibrated on labelled sweeps: how much of the references' disagreement, and how much further error, it takes for
# the truly best run to be among those close to the winner.
_REFERENCE_SPREAD = 0.25
_SHARED_ERROR = 0.055
_OWN_ERROR = 0.03
_ERROR_POWER = 0.25
_LANDMARK_SUBSETS = 6


def _agreement_with_each_reference(context: ScoringContext) -> Array:
    """Of shape (n_runs, n_references)."""
    partitions = context.once(references).partitions
    found = agreement_within_batches(context.partitions, partitions, batch_or_one(context))
    return np.asarray(_NMI_SHARE * found.nmi + (1 - _NMI_SHARE) * found.ari.clip(0))


def _discounts(context: ScoringContext) -> Array:
    """For each run, a factor of at most 1 for a poor embedding and for following the batch."""
    factors = np.maximum(context.once(embedding_qualities), _LOWEST_QUALITY) ** _QUALITY_POWER
    if context.batch is not None:
        factors = factors * (1 - context.once(batch_dependences))
    return np.asarray(factors)


def columns(context: ScoringContext) -> dict[str, Array]:
    return {
        "weight": context.once(references).graph.voices,
        "agreement": context.once(_agreement_with_each_reference).mean(axis=1),
    }


def score(context: ScoringContext, indices: Sequence[Index]) -> Scores:
    return {NO_INDEX: columns(context)["agreement"] * _discounts(context)}


def _unseen_errors(nmi: Array, random: np.random.Generator) -> Array:
    """Of shape (_REPLICATES, n_runs): an error that similar partitions share, and one of each partition's own."""
    values, vectors = np.linalg.eigh(nmi)
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    shared = random.normal(size=(_REPLICATES, len(nmi))) @ root
    shared -= shared.mean(axis=1, keepdims=True)  # what all runs share changes no rank
    own = random.normal(size=shared.shape)
    return np.asarray((_SHARED_ERROR * shared + _OWN_ERROR * own)[:, first_equal_partitions(nmi)])


def _sampling_errors(context: ScoringContext, random: np.random.Generator) -> Array:
    """Of shape (_REPLICATES, n_runs): how the scores might move with another draw of the landmarks.

    The whole score is found again on a few subsets of the landmarks, and their differences are mixed at random.
    """
    sample = context.once(references).graph.sample
    unmoved = np.zeros(len(context.runs))
    if sample is context:
        return unmoved
    errors = subsampled(sample, unmoved, lambda subset, _: score(subset, [])[NO_INDEX], _LANDMARK_SUBSETS, random)
    if not len(errors):
        context.note("The landmarks are too few to resample, so the intervals leave out their sampling error.")
        return unmoved
    return np.asarray(random.normal(size=(_REPLICATES, len(errors))) @ errors / np.sqrt(len(errors) - 1))


def _replicates(context: ScoringContext) -> Array:
    """The scores as the true classes might give them.

    Each replicate leans towards one reference, and adds an error that no reference shows. That error is larger the
    less even the best run agrees with the references. A sweep with landmarks adds their sampling error.
    """
    by_reference = context.once(_agreement_with_each_reference).T
    mean = by_reference.mean(axis=0)
    drawn = by_reference[np.arange(_REPLICATES) % len(by_reference)]
    order = np.argsort(-mean, kind="stable")  # not the order of the names, which should change nothing
    errors = np.empty_like(drawn)
    random = np.random.default_rng(context.settings.seed)
    errors[:, order] = _unseen_errors(context.partition_nmi[np.ix_(order, order)], random)
    error_size = max(1 - mean.max(), 0) ** _ERROR_POWER
    agreement = mean + _REFERENCE_SPREAD * (drawn - mean) + error_size * errors
    return np.asarray(agreement * _discounts(context) + _sampling_errors(context, random))


def expected_loss(context: ScoringContext, chosen: int) -> float:
    """How far the run at this position falls below the best one, on average over the replicates."""
    values = context.once(_replicates)
    return float(np.mean(values.max(axis=1) - values[:, chosen]))


CONCORDANCE = Scorer(score, lambda context, index, random: context.once(_replicates), columns, bounds=(0, 1))
