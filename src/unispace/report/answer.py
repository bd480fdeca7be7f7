"""The answer in plain words: which run, how many clusters, how sure, and what to doubt."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import UNLABELLED
from unispace.report.sample_tables import cluster_table, ranked_rows
from unispace.report.scorers import ScorerRanking, chosen_scorer
from unispace.report.wording import counted, listed, percent
from unispace.selection.confidence import SHAKY_BELOW
from unispace.selection.result import Ranking
from unispace.selection.verdict import DOUBTFUL, SOUND, UNSOUND

UNSURE_BELOW = 0.5
"""The confidence under which a sample is counted as unsure."""
_RUNS_NAMED = 3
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
    if counts.nunique() == 1:
        return f"{sentence} Every run has {counts.iloc[0]}."
    return sentence if counts.iloc[0] == ranked.n_clusters else f"{sentence} The best run has {counts.iloc[0]}."


def _sureness(ranked: Ranking) -> str:
    rows = ranked_rows(ranked)
    if len(rows) < 2:
        return "There is no other run to compare it with."
    if pd.isna(rows["win_share"].iloc[0]):
        return "The certainty of its lead was not measured."
    wins = f"It comes first in {percent(rows['win_share'].iloc[0])} of simulations."
    close = ranked.close_to_best
    if not close:
        return f"{wins} No other run comes close."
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
    if n_unsure := int(np.count_nonzero(ranked.confidence < UNSURE_BELOW)):
        samples = f"{counted(n_unsure, 'sample')} ({percent(n_unsure / len(ranked.confidence))})"
        yield f"{samples} may be in the wrong cluster, with a confidence below {UNSURE_BELOW}."


def n_labelled(ranked: Ranking) -> int | None:
    """The samples that have a true label. None without true labels."""
    truth = ranked.sweep.truth
    return None if truth is None else int(np.count_nonzero(truth != UNLABELLED))
