"""The answer in plain words: which run and why, how many clusters, how sure, and what to doubt."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import NOISE, UNLABELLED
from unispace.report.comparison import (
    LOWER_IS_BETTER,
    Differences,
    ScorerRanking,
    chosen_scorer,
    differences,
    part_title,
)
from unispace.report.sample_tables import cluster_name, cluster_table, ranked_rows, ranked_runs
from unispace.report.wording import counted, listed, number, percent, reading_order
from unispace.runs.run import Run
from unispace.selection.clusters import SHAKY_BELOW
from unispace.selection.known import N_QUESTIONS
from unispace.selection.result import Ranking
from unispace.selection.tables import judging_truth
from unispace.selection.verdict import DOUBTFUL, SOUND, UNSOUND

UNSURE_BELOW = 0.5
"""The confidence under which a sample is counted as unsure."""
_RUNS_NAMED = 3
_SETTLED_ACCURACY = 0.93
_SETTLED_UNKNOWN = 0.01
_CHANGES_NAMED = 4
_TIED_WITHIN = 1e-8
VERDICT_MEANINGS = {
    SOUND: "The runs agree on distinct clusters, so they are a good basis for this choice.",
    DOUBTFUL: "Check the clusters by other means before you rely on this choice.",
    UNSOUND: "These runs give no basis for a choice, so do not rely on this ranking.",
}


class Answer(NamedTuple):
    """Plain text for the terminal, the pages and summary.json."""

    best: str
    choice: str
    """Which run."""
    clusters: str
    """How many clusters."""
    sureness: str
    """How clear the winner's lead is."""
    verdict: str | None
    verdict_meaning: str
    support: list[str]
    """The reasons for a sound verdict. Those for any other open the doubts."""
    doubts: list[str]
    consensus: str = ""
    """Whether to use the consensus in place of the winner's clusters."""
    labels: Sequence[str] = ()
    """What the known labels changed and tell."""


def plain_answer(ranked: Ranking) -> Answer:
    is_sound = ranked.verdict == SOUND
    return Answer(
        best=ranked.best,
        choice=choice_sentence(chosen_scorer(ranked)),
        clusters=clusters_sentence(ranked),
        sureness=_sureness(ranked),
        verdict=ranked.verdict,
        verdict_meaning=VERDICT_MEANINGS[ranked.verdict] if ranked.verdict else "",
        support=ranked.reasons if is_sound else [],
        doubts=[*([] if is_sound else ranked.reasons), *ranked.n_clusters_notes, *shaky_parts(ranked)],
        consensus=_consensus_sentence(ranked),
        labels=list(_label_sentences(ranked)),
    )


def choice_sentence(scorer: ScorerRanking) -> str:
    winner = scorer.table.iloc[0]
    among = f"of {counted(len(scorer.table), 'run')}"
    place = f"ranks first {among}" if winner["rank"] == 1 else f"is the best run of the best setting, out {among}"
    ties = f" It ties with {listed(scorer.tied)}." if scorer.tied else ""
    return f"{scorer.winner} {place}, with {counted(int(winner['n_clusters']), 'cluster')}.{ties}"


def clusters_sentence(ranked: Ranking) -> str:
    counts = ranked_rows(ranked)["n_clusters"]
    low, high = ranked.n_clusters_range
    sentence = f"The data suggest {ranked.n_clusters} clusters"
    sentence += f", and {low} to {high} are plausible." if low < high else "."
    own = counts.iloc[0]
    if counts.nunique() == 1:
        sentence += f" Every run has {own}."
    elif own != ranked.n_clusters:
        sentence += f" The best run has {own}."
    if not low <= own <= high:
        sentence += f" Use the {ranked.n_clusters} of the consensus, unless you know that there are {own}."
    return sentence


def _consensus_sentence(ranked: Ranking) -> str:
    if ranked.learnt and ranked.learnt.classes.accuracy:
        return "For final labels, prefer the classes, which follow your labels and are usually the most accurate."
    labels = ranked.best_run.labels
    moved = (ranked.summary.matches[ranked.summary.consensus] != labels) | (labels == NOISE)
    if not moved.any():
        return "The consensus of all runs has the same clusters as the best run."
    return (
        "For final labels, prefer the consensus of all runs, which is usually more accurate than the best run. "
        f"It has {counted(ranked.n_clusters, 'cluster')}, and differs on {percent(moved.mean())} of the samples."
    )


def _label_sentences(ranked: Ranking) -> Iterator[str]:
    known, names = ranked.sweep.known, ranked.sweep.known_names
    if not ranked.learnt or known is None or names is None:
        return
    classes, before, _ = ranked.learnt
    n_known = int(np.count_nonzero(known != UNLABELLED))
    given = f"{counted(n_known, 'known label')} of {len(names)} {'class' if len(names) == 1 else 'classes'}"
    winner = min(before, key=before.__getitem__)
    if winner == ranked.best:
        yield f"With {given}, the choice stays the same."
    else:
        was = f"{winner} would win, and {ranked.best} have rank {before[ranked.best]}"
        yield f"With {given}, the choice changes: without them, {was}."
    if classes.accuracy:
        estimate, low, high = (f"{share:.0%}" for share in classes.accuracy)
        yield (
            f"About {estimate} of the classes given to the other samples are right (90% interval: {low} to {high}), "
            "if the labelled samples were asked for or drawn at random."
        )
    if unknown := np.mean(classes.labels == UNLABELLED):
        samples = f"{counted(round(unknown * len(known)), 'sample')} ({percent(unknown)})"
        yield f"No label reaches {samples}, so their class is left empty."
    if classes.suspects:
        ids = ranked.labels.index
        found = [f"{ids[row]} ({names[known[row]]} among {names[other]})" for row, other in classes.suspects.items()]
        yield f"Check the {'labels' if len(found) > 1 else 'label'} of {listed(found)}."
    if n_known == len(known):
        return
    is_settled = classes.accuracy and classes.accuracy[0] >= _SETTLED_ACCURACY and unknown < _SETTLED_UNKNOWN
    if is_settled:
        yield "More labels would change little."
    elif n_known < 2 * N_QUESTIONS or unknown >= _SETTLED_UNKNOWN:
        yield "More labels would help."
    else:
        yield "More labels would improve the classes, but hardly the choice."


def _sureness(ranked: Ranking) -> str:
    rows = ranked_rows(ranked)
    if len(rows) < 2:
        return "There is no other run to compare it with."
    if pd.isna(rows["win_share"].iloc[0]):
        return "The certainty of its lead was not measured."
    wins = f"It comes first in {percent(rows['win_share'].iloc[0])} of simulations."
    close = ranked.close_to_best
    if not close:
        return f"{wins} No other run is likely to be as good."
    return f"{wins} {counted(len(close), 'other run')} may be as good: {listed(close, _RUNS_NAMED)}."


def shaky_parts(ranked: Ranking) -> Iterator[str]:
    """The best run's clusters and samples that deserve least trust."""
    clusters = cluster_table(ranked)
    shaky = clusters[clusters["stability"] < SHAKY_BELOW].sort_values("stability", kind="stable")
    if len(shaky):
        names = shaky["cluster"].tolist()
        sentence = f"Cluster {names[0]} is unstable: it changes when the samples are clustered again."
        if len(names) > 1:
            sentence = f"Clusters {listed(names)} are unstable: they change when the samples are clustered again."
        if pd.notna(partner := shaky["confused_with"].iloc[0]):
            sentence += f" Cluster {names[0]} is most often confused with cluster {partner}."
        yield sentence
    is_disputed = (ranked.confidence < UNSURE_BELOW) & (ranked.best_run.labels != NOISE)
    if is_disputed.any():
        samples = f"{counted(int(is_disputed.sum()), 'sample')} ({percent(is_disputed.mean())})"
        yield (
            f"The runs disagree most on {samples}, which have a confidence below {UNSURE_BELOW}. "
            "That is no error rate: mistakes that the runs share do not show."
        )


def n_labelled(ranked: Ranking) -> int | None:
    """The samples by whose true labels the runs are judged. None without true labels."""
    sweep = ranked.sweep
    return None if sweep.truth is None else int(np.count_nonzero(judging_truth(sweep) != UNLABELLED))


def why_it_won(ranked: Ranking) -> list[str]:
    """Short paragraphs: the winner's lead and its parts, then how the runner-up's clusters differ."""
    runs = ranked_runs(ranked)
    if len(runs) < 2:
        return [f"{ranked.best} is the only run that could be scored."]
    rows = ranked_rows(ranked)
    best, runner_up, *others = runs
    paragraphs = [" ".join(_lead(ranked, rows.iloc[0], rows.iloc[1])), compare_runs(best, runner_up)]
    if np.array_equal(best.labels, runner_up.labels):
        different = next((run for run in others if not np.array_equal(best.labels, run.labels)), None)
        if different is not None:
            paragraphs.append(f"The next partition is that of {different.name}. {compare_runs(best, different)}")
    return paragraphs


def _lead(ranked: Ranking, best: pd.Series, second: pd.Series) -> Iterator[str]:
    if math.isclose(best["score"], second["score"], rel_tol=_TIED_WITHIN):
        yield f"{best['run']} and the runner-up, {second['run']}, both score {number(best['score'], 4)}."
        yield _tie_break(best, second)
        return
    own, other = _told_apart(best["score"], second["score"])
    yield f"{best['run']} scores {own}, against {other} for the runner-up, {second['run']}."
    if best["rank"] > second["rank"]:
        yield "It was chosen because its setting scores best over all repetitions."
    parts = [part for part in chosen_scorer(ranked).approach.parts if part in best and part != "embedding_quality"]
    if len(parts) > 1:
        yield from _parts(parts, best, second)


def _parts(parts: Iterable[str], best: pd.Series, second: pd.Series) -> Iterator[str]:
    """The parts of the score in which the winner is better, worse and equal."""
    by_standing: dict[str, list[str]] = {"It has the better": [], "It has the worse": [], "They have the same": []}
    better, worse, equal = by_standing.values()
    for part in parts:
        own, other = _told_apart(best[part], second[part])
        if own == other:
            equal.append(part_title(part))
        else:
            is_better = (best[part] > second[part]) != (part in LOWER_IS_BETTER)
            (better if is_better else worse).append(f"{part_title(part)} ({own} against {other})")
    yield from (f"{standing} {listed(names)}." for standing, names in by_standing.items() if names)


def _tie_break(best: pd.Series, second: pd.Series) -> str:
    if best["score"] > second["score"] and "embedding_quality" in best:
        if pd.isna(second["embedding_quality"]):
            return "The one that has an embedding wins."
        own, other = _told_apart(best["embedding_quality"], second["embedding_quality"])
        return f"The better embedding decides: its quality is {own}, against {other}."
    return "The one whose name comes first wins."


def _told_apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers, with as many decimals as it takes to see that they differ."""
    digits = next((digits for digits in range(3, 7) if number(first, digits) != number(second, digits)), 6)
    return number(first, digits), number(second, digits)


def compare_runs(first: Run, second: Run) -> str:
    """What the second run does to the first one's clusters, under the first one's names."""
    found = differences(first.labels, second.labels)
    if found.are_none:
        return f"{second.name} has the same clusters as {first.name}."
    changes = [*_splits(first, found), *_merges(first, found)]
    moves = list(_moves(first, found))
    if not changes:
        changes = [moves.pop(0)]
    opening = f"Compared with {first.name}, {second.name} {changes[0]}."
    return " ".join([opening, *(f"It {change}." for change in [*changes[1:], *moves])])


def _splits(run: Run, found: Differences) -> Iterator[str]:
    splits = [
        f"{cluster_name(run, split.cluster)} (into {listed([f'{size:,}' for size in split.sizes], 4)} samples)"
        for split in found.splits
    ]
    if splits:
        yield f"splits cluster{'s' if len(splits) > 1 else ''} {listed(splits, _CHANGES_NAMED)}"


def _merges(run: Run, found: Differences) -> Iterator[str]:
    merges = []
    for clusters in found.merges[:_CHANGES_NAMED]:
        first, *others = sorted((cluster_name(run, cluster) for cluster in clusters), key=reading_order)
        merges.append(f"cluster {first} with {listed(others)}")
    if (n_unnamed := len(found.merges) - len(merges)) > 0:
        merges.append(f"{counted(n_unnamed, 'more group')} of clusters")
    if merges:
        yield f"merges {', and '.join(merges)}"


def _moves(run: Run, found: Differences) -> Iterator[str]:
    if found.n_moved:
        moved = f"moves {counted(found.n_moved, 'sample')} ({percent(found.n_moved / len(run.labels))})"
        move = found.largest_move
        if move is None:
            yield f"{moved} to new clusters"
        else:
            route = f"from cluster {cluster_name(run, move.source)} to cluster {cluster_name(run, move.target)}"
            yield f"{moved} {route}" if move.size == found.n_moved else f"{moved}, {move.size:,} of them {route}"
    if found.n_to_noise:
        yield f"calls {counted(found.n_to_noise, 'clustered sample')} noise"
    if found.n_from_noise:
        yield f"puts {counted(found.n_from_noise, 'sample')} of the noise in clusters"
