"""Why the best run won, and what separates it from other runs, in words."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from unispace.report.differences import Differences, differences
from unispace.report.ranking_columns import LOWER_IS_BETTER, part_title
from unispace.report.sample_tables import cluster_name, ranked_rows, ranked_runs
from unispace.report.scorers import chosen_scorer
from unispace.report.wording import counted, listed, number, percent, reading_order
from unispace.runs.run import Run
from unispace.selection.result import Ranking

_CHANGES_NAMED = 4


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
    if best["score"] == second["score"]:
        yield f"{best['run']} and the runner-up, {second['run']}, both score {number(best['score'], 4)}."
        yield _tie_break(best, second)
        return
    own, other = _told_apart(best["score"], second["score"])
    yield f"{best['run']} scores {own}, against {other} for the runner-up, {second['run']}."
    if best["rank"] > second["rank"]:
        yield "It was chosen because its setting scores best over all repetitions."
    yield from _parts(chosen_scorer(ranked).approach.parts, best, second)


def _parts(parts: Iterable[str], best: pd.Series, second: pd.Series) -> Iterator[str]:
    """The parts of the score in which the winner is better, worse and equal."""
    by_standing: dict[str, list[str]] = {"It has the better": [], "It has the worse": [], "They have the same": []}
    better, worse, equal = by_standing.values()
    for part in parts:
        if pd.isna(best.get(part)):
            continue
        own, other = _told_apart(best[part], second[part])
        if own == other:
            equal.append(part_title(part))
        else:
            is_better = (best[part] > second[part]) != (part in LOWER_IS_BETTER)
            (better if is_better else worse).append(f"{part_title(part)} ({own} against {other})")
    yield from (f"{standing} {listed(names)}." for standing, names in by_standing.items() if names)


def _tie_break(best: pd.Series, second: pd.Series) -> str:
    if best.get("embedding_quality", 0) > second.get("embedding_quality", 0):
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
