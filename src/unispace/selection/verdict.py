"""Can the choice be trusted? A few checks that need no true labels, and notes on what may mislead."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import Array, in_memory, renumbered, rows_of
from unispace.base.errors import first_few
from unispace.base.limits import MIN_JUDGED_SAMPLES, VERDICT_SAMPLES
from unispace.base.workers import Workers
from unispace.embedding.distances import far_rows, in_metric, standardise
from unispace.metrics.separation import excess_gap_depth
from unispace.runs.run import Run, Status
from unispace.selection.clusters import grid_of, middle_counts
from unispace.selection.concordance import Concordance, References
from unispace.selection.ensemble import Ensemble, first_copies
from unispace.selection.known import Classes
from unispace.selection.sampling import sample_rows, weightiest

SOUND = "sound"
DOUBTFUL = "doubtful"
UNSOUND = "unsound"
LEVELS = (SOUND, DOUBTFUL, UNSOUND)

# For each check, the value from which it is sound, and that from which it is doubtful.
_USABLE_SHARE = (2 / 3, 1 / 2)
_CONFIRMATION = (0.4, 0.15)
_AGREEMENT = (0.5, 0.2)
_FOUND_OF_ASKED = (0.6, 0.3)
_GAP_DEPTH = (0.2, -np.inf)
_FEWEST_RUNS = 3
_FEWEST_LABELS = 15
_PREDICTED_SHARE = 0.5
_FAR_BEHIND = 0.1
_FOLLOWS_BATCH = 0.25
_NOISE_BELOW = 0.05
_ONE_BATCH = 0.9
_WORTH_A_NOTE = 0.05
_FEWEST_EXPECTED = 5


class Check(NamedTuple):
    level: str
    reason: str
    """What it means, the figure, and what to do."""


def verdict_of(checks: Sequence[Check]) -> tuple[str, list[str]]:
    """The lowest level of any check, and what lowered it, the gravest first; for a sound one, what supports it."""
    ordered = sorted(checks, key=lambda check: -LEVELS.index(check.level))
    level = ordered[0].level
    return level, [check.reason for check in ordered if (check.level == SOUND) == (level == SOUND)]


def _level(value: float, thresholds: tuple[float, float]) -> str:
    return LEVELS[sum(value < threshold for threshold in thresholds)]


def _figure(measure: str, value: float, thresholds: tuple[float, float]) -> str:
    shown = np.floor(value * 100) / 100  # rounding up could reach the threshold that it missed
    return f"({measure} {shown:z.2f}; it should be at least {thresholds[0]:g})"


def evidence_checks(ensemble: Ensemble, runs: Sequence[Run]) -> Iterator[Check]:
    """Whether there are enough runs and samples, and whether training worked. `runs` include the failed ones."""
    n_usable, n_runs = len(ensemble.names), len(runs)
    level = _level(n_usable / n_runs, _USABLE_SHARE)
    advice = "" if level == SOUND else " Find out why the others failed."
    yield Check(level, f"{n_usable} of {n_runs} runs could be scored.{advice}")
    # Runs that collapsed agree with each other, and so pass every other check. A setting `k` may count neighbours.
    asked = [run for run in runs if run.status is Status.OK and not {"k", "K"} & set(run.hyperparameters)]
    shares = [(run.n_clusters or 0) / run.requested_clusters for run in asked if run.requested_clusters]
    if shares and (level := _level(share := float(np.median(shares)), _FOUND_OF_ASKED)) != SOUND:
        yield Check(level, f"Most runs found far fewer clusters than they were asked for (typically {share:.0%}).")
    if len(set(first_copies(ensemble.embedding_of, ensemble.partitions))) < _FEWEST_RUNS:
        reason = "so a mistake in one cannot be seen from the others. Add runs."
        yield Check(DOUBTFUL, f"There are fewer than {_FEWEST_RUNS} different runs, {reason}")
    if ensemble.n_samples < MIN_JUDGED_SAMPLES:
        yield Check(DOUBTFUL, f"There are fewer than {MIN_JUDGED_SAMPLES} samples, which is too few to judge clusters.")


def structure_checks(ensemble: Ensemble, references: References, metric: str) -> Iterator[Check]:
    """Whether the runs see the same clusters, and not just cuts through one cloud."""
    runs = np.flatnonzero(ensemble.has_embedding)
    weights = references.run_weights[runs]
    confirmed = float(weights @ references.confirmation[runs])
    level = _level(confirmed, _CONFIRMATION)
    figure = _figure("confirmation", confirmed, _CONFIRMATION)
    if level == SOUND:
        yield Check(level, f"The runs keep each other's neighbours together {figure}.")
    else:
        advice = "Try other embeddings, or label some samples."
        yield Check(level, f"The runs disagree on which samples belong together {figure}. {advice}")

    rows = sample_rows(ensemble.n_samples, VERDICT_SAMPLES, seed=0)
    originals = first_copies(ensemble.embedding_of, ensemble.partitions)[runs]
    summed = np.bincount(originals, weights)
    judged = [
        (
            standardise(in_metric(rows_of(ensemble.embeddings[ensemble.embedding_of[run]], rows), metric)),
            renumbered(ensemble.partitions[run][rows]),
        )
        for run in weightiest(summed)
        if summed[run]
    ]
    depth = excess_gap_depth(judged, np.random.default_rng(0))
    level = _level(depth, _GAP_DEPTH)
    figure = _figure("gap depth", depth, _GAP_DEPTH)
    if level == SOUND:
        yield Check(level, f"There are real gaps between clusters {figure}.")
    else:
        yield Check(level, f"There are hardly any gaps between clusters {figure}. The runs may only cut up one cloud.")


def choice_checks(ensemble: Ensemble, references: References, found: Concordance, chosen: int) -> Iterator[Check]:
    """Whether the choice is good, and whether another run, more clusters or batch correction would do better."""
    level = _level(found.agreement[chosen], _AGREEMENT)
    figure = _figure("agreement", found.agreement[chosen], _AGREEMENT)
    if level == SOUND:
        yield Check(level, f"The chosen run matches the clusters that all runs support {figure}.")
    else:
        advice = "Use the consensus, or try other methods."
        yield Check(level, f"The chosen run only loosely matches the clusters that all runs support {figure}. {advice}")
    best = int(found.scores.argmax())
    if (gap := found.scores[best] - found.scores[chosen]) > _FAR_BEHIND:
        reason = f"The chosen run's concordance is {gap:.2f} below that of {ensemble.names[best]}. Compare the two."
        yield Check(DOUBTFUL, reason)
    most = grid_of(ensemble)[1]
    if (fewest_seen := middle_counts(references.counts, references.weights)[0]) >= 2 * most:
        reason = f"No run has more than {most} clusters, but the embeddings show at least {fewest_seen}."
        yield Check(DOUBTFUL, reason)
    mixing = references.batch_mixing[references.embedding_quality >= _NOISE_BELOW].max(initial=0)
    if ensemble.batch is not None and mixing < _FOLLOWS_BATCH:
        cause = f"no embedding mixes the batches (the best has a mixing of {mixing:.2f}, on a scale from 0 to 1)"
    elif (dependence := found.batch_dependence[chosen]) > _FOLLOWS_BATCH:
        cause = f"the chosen run's clusters largely repeat the batches ({dependence:.0%} of their information)"
    else:
        return
    advice = "Add runs with batch correction, unless the batches really hold different kinds of samples."
    yield Check(DOUBTFUL, f"Batch and biology cannot be separated: {cause}. {advice}")


def label_checks(classes: Classes) -> Iterator[Check]:
    """Whether the known labels follow the embeddings at all."""
    if classes.n_checked >= _FEWEST_LABELS:
        figure = f"{classes.n_confirmed} of {classes.n_checked} can be predicted from the others"
        if classes.n_confirmed >= _PREDICTED_SHARE * classes.n_checked:
            yield Check(SOUND, f"The known labels follow the embeddings: {figure}.")
        else:
            advice = "Check them, label more samples, or try other embeddings."
            yield Check(DOUBTFUL, f"The known labels hardly follow the embeddings: only {figure}. {advice}")


FAR_SAMPLES_DECIDE = Check(
    DOUBTFUL, "A few samples lie so far out that they decide this approach's scores. Use the default approach."
)


def far_samples(ensemble: Ensemble, workers: Workers) -> dict[str, int]:
    """By the run's name, the first row that lies absurdly far from the rest, for the runs that have one."""

    def far_in(embedding: Array) -> Array:
        with in_memory(embedding):
            return far_rows(embedding)

    by_embedding = [*workers.map(far_in, ensemble.embeddings), np.empty(0)]  # the last is for NO_EMBEDDING
    by_run = zip(ensemble.names, ensemble.embedding_of, strict=True)
    return {name: int(by_embedding[at][0]) for name, at in by_run if len(by_embedding[at])}


def far_sample_notes(far: Mapping[str, int]) -> Iterator[str]:
    if far:
        yield (
            f"In the embeddings of {first_few(far, 3)}, a few samples lie over 1,000 times as far out as the rest "
            f"(first in row {min(far.values()) + 1}). Check them. They hardly affect scores that rest on neighbours."
        )


def noise_notes(ensemble: Ensemble, references: References) -> Iterator[str]:
    noisy = [ensemble.names[run] for run in np.flatnonzero(references.embedding_quality < _NOISE_BELOW)]
    if noisy and references.landmarks.n_distinct >= MIN_JUDGED_SAMPLES:
        yield (
            f"The embedding looks like noise in {len(noisy)} of the runs ({first_few(noisy)}): its neighbours "
            "share a cluster hardly more often than by chance. Check that its rows are in the right order."
        )


def batch_notes(consensus: Array, batch: Array) -> Iterator[str]:
    """Clusters that only one batch has: nothing in the data tells whether they are real."""
    counts = pd.crosstab(consensus, batch)
    batch_shares = counts.sum() / len(batch)
    sizes = counts.sum(axis=1)
    is_confined = counts.div(sizes, axis=0) > batch_shares + _ONE_BATCH * (1 - batch_shares)
    is_confined &= np.outer(sizes, 1 - batch_shares) >= _FEWEST_EXPECTED  # else it may lack the others by chance
    confined = sizes[is_confined.any(axis=1)]
    if confined.sum() > _WORTH_A_NOTE * len(batch):
        yield (
            f"Batch and biology cannot be separated in {len(confined)} of the {len(sizes)} consensus clusters, with "
            f"{confined.sum() / len(batch):.0%} of the samples: each lies almost wholly in one batch."
        )
