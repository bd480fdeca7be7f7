"""Can the choice be trusted? Signs that can be measured without labels (docs/choosing.md)."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from unispace.embedding.distances import directions, standardise
from unispace.metrics.agreement import ari, batch_dependence, first_equal_partitions
from unispace.metrics.separation import excess_gap_depth
from unispace.runs.run import Run
from unispace.selection.approaches import Approach, concordance
from unispace.selection.consensus import consensus_partition
from unispace.selection.context import GRAPH_PERPLEXITY, ScoringContext
from unispace.selection.diagnostics import (
    FEWEST_SAMPLES,
    NOISE_BELOW,
    batch_dependences,
    batch_mixings,
    embedding_qualities,
    far_samples,
)
from unispace.selection.graph import AgreedGraph
from unispace.selection.n_clusters import above_grid
from unispace.selection.outvoted import outvoted_majority
from unispace.selection.references import grid_of, references

SOUND = "sound"
DOUBTFUL = "doubtful"
UNSOUND = "unsound"
LEVELS = (SOUND, DOUBTFUL, UNSOUND)

_FEWEST_RUNS = 3
_SAMPLES_JUDGED = 2500
_SAMPLES_JUDGED_PER_CLUSTER = 100
_PAIRS_JUDGED = 100
_RUNS_JUDGED = 10
# For each sign, the value from which it is sound, and that from which it is doubtful.
_USABLE_SHARE = (2 / 3, 1 / 2)
_NEIGHBOURHOOD_AGREEMENT = (0.05, 0.02)
_PARTITION_AGREEMENT = (0.1, 0.02)
_GAP_DEPTH = (0.2, -np.inf)
_REFERENCE_AGREEMENT = (0.65, 0.25)
_FOUND_OF_ASKED = (0.6, 0.3)
_LARGEST_EXPECTED_LOSS = 0.02
_FAR_ABOVE_GRID = 2.0
_ALMOST_SURELY = 0.9
_POOR_MIXING = 0.25
_FOLLOWS_BATCH = 0.25


class Sign(NamedTuple):
    name: str
    value: float
    level: str
    reason: str
    """What it means, and then the figure."""


class Verdict(NamedTuple):
    level: str
    signs: list[Sign]

    @property
    def sees_clusters(self) -> bool:
        """False if the runs may be cutting up noise."""
        return all(sign.level == SOUND for sign in self.signs if sign.name in ("gap_depth", "neighbourhood_agreement"))

    @property
    def reasons(self) -> list[str]:
        """What lowered the verdict, the gravest first; for a sound one, what supports it."""
        telling = [sign for sign in self.signs if (sign.level == SOUND) == (self.level == SOUND)]
        return [sign.reason for sign in sorted(telling, key=lambda sign: -LEVELS.index(sign.level))]


def _level(value: float, thresholds: tuple[float, float]) -> str:
    sound, doubtful = thresholds
    if value >= sound:
        return SOUND
    return DOUBTFUL if value >= doubtful else UNSOUND


def _graded(name: str, value: float, thresholds: tuple[float, float], good: str, bad: str, measure: str) -> Sign:
    """A sign on a scale from 0, for chance, to 1."""
    level = _level(value, thresholds)
    meaning = good if level == SOUND else bad
    shown = np.floor(value * 100) / 100  # rounding up could reach the threshold that it missed
    return Sign(name, value, level, f"{meaning} ({measure} {shown:z.2f}; it should be at least {thresholds[0]:g}).")


def _neighbourhood_overlap(graph: AgreedGraph, n_judged: int, random: np.random.Generator) -> float:
    """The median cosine of two embeddings' similarity matrices, rescaled so that shuffled rows would give 0."""
    fusion = graph.fusion
    n = min(graph.sample.n_samples, n_judged)
    if n < graph.sample.n_samples:  # neighbourhoods overlap less as samples get denser
        rows = np.sort(random.choice(graph.sample.n_samples, n, replace=False))
        fusion = graph.sample.restricted_to(rows).builder.consensus(GRAPH_PERPLEXITY)
    norms = np.sqrt(fusion.gram.diagonal())
    shuffled = n / (n - 1) / np.outer(norms, norms)  # the exact mean over all permutations
    rescaled = (fusion.likeness - shuffled) / (1 - shuffled)
    pairs = rescaled[np.triu_indices(len(norms), 1)]
    return float(np.median(pairs)) if len(pairs) else 1.0


def _neighbourhood_sign(graph: AgreedGraph, random: np.random.Generator) -> Sign:
    overlap = _neighbourhood_overlap(graph, _SAMPLES_JUDGED, random)
    n_sparse = _SAMPLES_JUDGED_PER_CLUSTER * int(graph.sample.median_n_clusters)
    if _level(overlap, _NEIGHBOURHOOD_AGREEMENT) != SOUND and n_sparse < min(graph.sample.n_samples, _SAMPLES_JUDGED):
        # Embeddings may agree on a few large clusters and on nothing within them. Only a sparser sample shows that.
        overlap = _neighbourhood_overlap(graph, n_sparse, np.random.default_rng(0))
    return _graded(
        "neighbourhood_agreement",
        overlap,
        _NEIGHBOURHOOD_AGREEMENT,
        good="The embeddings put the same samples near each other",
        bad="The embeddings hardly agree on which samples are near each other",
        measure="their neighbourhoods overlap by",
    )


def _partition_sign(sample: ScoringContext, random: np.random.Generator) -> Sign:
    partitions = sample.partitions
    pairs = random.permutation(list(combinations(range(len(partitions)), 2)))[:_PAIRS_JUDGED]
    return _graded(
        "partition_agreement",
        float(np.median([ari(partitions[first], partitions[second]) for first, second in pairs])),
        _PARTITION_AGREEMENT,
        good="The runs find similar clusters",
        bad="Most runs find clusters that have little in common",
        measure="median ARI",
    )


def _gap_sign(graph: AgreedGraph, random: np.random.Generator) -> Sign:
    sample = graph.sample
    prepare = directions if sample.settings.metric == "cosine" else standardise
    judged = np.argsort(-graph.voices, kind="stable")[:_RUNS_JUDGED]
    runs = [(prepare(sample.runs[run].embedding), sample.partitions[run]) for run in judged]
    return _graded(
        "gap_depth",
        excess_gap_depth(runs, random),
        _GAP_DEPTH,
        good="There are real gaps between clusters",
        bad="There are hardly any gaps between clusters, so the runs may only be cutting one cloud into pieces",
        measure="gap depth",
    )


def _choice_signs(context: ScoringContext, chosen: int) -> Iterator[Sign]:
    yield _graded(
        "reference_agreement",
        float(concordance.columns(context)["agreement"][chosen]),
        _REFERENCE_AGREEMENT,
        good="The chosen run matches the clusters that all runs support",
        bad="The chosen run only loosely matches the clusters that all runs support",
        measure="agreement",
    )
    loss = concordance.expected_loss(context, chosen)
    is_small = loss <= _LARGEST_EXPECTED_LOSS
    meaning = "The chosen run is probably near the best" if is_small else "The chosen run may well not be the best"
    shown = np.ceil(loss * 1000) / 1000
    figure = f"in simulations its concordance trails the best by {shown:.3f} on average"
    figure += f"; that should be at most {_LARGEST_EXPECTED_LOSS:g}"
    yield Sign("expected_loss", loss, SOUND if is_small else DOUBTFUL, f"{meaning} ({figure}).")
    quality = context.once(embedding_qualities)[chosen]
    if quality < NOISE_BELOW:
        yield Sign("embedding_quality", quality, DOUBTFUL, "The chosen run's embedding looks like noise.")


def _asked_for_sign(runs: Sequence[Run]) -> Iterator[Sign]:
    """A setting called `k` may be the number of neighbours, and surely is beside a resolution."""
    keys = {str(key).lower() for run in runs for key in run.hyperparameters}
    is_guess = "k" in keys
    shares = [(run.n_clusters or 0) / run.requested_clusters for run in runs if run.requested_clusters]
    if not shares or (is_guess and any(key.startswith("res") for key in keys)):
        return
    share = float(np.median(shares))
    if (level := _level(share, _FOUND_OF_ASKED)) != SOUND:
        proviso = ", if `k` in their names or settings is the number of clusters" if is_guess else ""
        reason = (
            f"Most runs found far fewer clusters than they were asked for (typically {share:.0%} as many){proviso}."
        )
        yield Sign("found_of_asked", share, DOUBTFUL if is_guess else level, reason)


def _too_few_clusters_signs(context: ScoringContext) -> Iterator[Sign]:
    """Runs that collapsed agree with each other, and so pass every other test."""
    yield from _asked_for_sign(context.runs)
    above = above_grid(context, _FAR_ABOVE_GRID)
    if above.probability > _ALMOST_SURELY:
        most = grid_of(context)[1]
        reason = f"No run has more than {most} clusters, but the embeddings show about {above.n_clusters}."
        yield Sign("above_grid", above.probability, DOUBTFUL, reason)


def _batch_signs(context: ScoringContext, chosen: int) -> Iterator[Sign]:
    assert context.batch is not None
    informative = context.once(embedding_qualities) >= NOISE_BELOW
    mixing = float(context.once(batch_mixings)[informative].max(initial=0))
    shared = batch_dependence(context.once(consensus_partition), context.batch)
    own = float(context.once(batch_dependences)[chosen])
    if mixing < _POOR_MIXING:
        reason = (
            f"Batch and biology cannot be separated: no embedding mixes the batches "
            f"(the best has a mixing of {mixing:.2f}, on a scale from 0 to 1). "
            "Add runs with batch correction, unless the batches really hold different kinds of samples."
        )
        yield Sign("batch_mixing", mixing, DOUBTFUL, reason)
    elif shared > _FOLLOWS_BATCH:
        reason = (
            "Batch and biology cannot be separated: the consensus clusters largely repeat the batches "
            f"({shared:.0%} of their information), even where the embeddings mix the batches best."
        )
        yield Sign("consensus_batch_dependence", shared, DOUBTFUL, reason)
    if own > _FOLLOWS_BATCH:
        reason = f"The chosen run's clusters largely repeat the batches ({own:.0%} of their information)."
        yield Sign("batch_dependence", own, DOUBTFUL, reason)


def _measured_signs(context: ScoringContext, chosen: int) -> Iterator[Sign]:
    graph = context.once(references).graph
    random = np.random.default_rng(0)
    if len(graph.sample.builder.embeddings) > 1:
        yield _neighbourhood_sign(graph, random)
    yield _partition_sign(graph.sample, random)
    yield _gap_sign(graph, random)
    yield from _choice_signs(context, chosen)
    yield from _too_few_clusters_signs(context)
    if context.batch is not None:
        yield from _batch_signs(context, chosen)


def judge(context: ScoringContext, n_runs: int, approach: Approach, chosen: int) -> Verdict:
    """The lowest level of any sign.

    Parameters
    ----------
    context : ScoringContext
    n_runs : int
        With the runs that could not be scored.
    approach : Approach
        The one that chose.
    chosen : int
        The winner's position among the context's runs.
    """
    n_usable = len(context.runs)
    share = n_usable / n_runs
    signs = [Sign("usable_share", share, _level(share, _USABLE_SHARE), f"{n_usable} of {n_runs} runs could be scored.")]
    n_different = len(set(zip(context.builder.positions, first_equal_partitions(context.partition_nmi), strict=True)))
    if n_different < _FEWEST_RUNS:
        reason = (
            f"There are fewer than {_FEWEST_RUNS} different runs, so a mistake in one cannot be seen from the others."
        )
        signs.append(Sign("different_runs", n_different, DOUBTFUL, reason))
    if context.n_samples < FEWEST_SAMPLES:
        reason = f"There are fewer than {FEWEST_SAMPLES} samples, which is too few to judge the clusters."
        signs.append(Sign("samples", context.n_samples, DOUBTFUL, reason))
    elif n_usable > 1:
        signs += _measured_signs(context, chosen)
        if approach.uses_references and (majority := outvoted_majority(context, chosen)):
            signs.append(Sign("outvoted_majority", majority.weight, DOUBTFUL, majority.reason))
    if approach.averages_distances and (far := context.once(far_samples)):
        reason = "A few samples lie so far out that they decide this approach's scores. Use the default approach."
        signs.append(Sign("far_samples", len(far), DOUBTFUL, reason))
    return Verdict(max((sign.level for sign in signs), key=LEVELS.index), signs)
