"""The ranking by each approach and index that was scored, whether or not it made the choice."""

from dataclasses import dataclass

import pandas as pd

from unispace.metrics.indices import NO_INDEX, Index
from unispace.report.sample_tables import ranked_rows
from unispace.selection.approaches import Approach, scorer_title
from unispace.selection.result import Ranking
from unispace.selection.tables import ranks


@dataclass(frozen=True, eq=False)
class ScorerRanking:
    approach: Approach
    index: Index | None
    table: pd.DataFrame
    """`score`, `rank` and `n_clusters` by run, with the winner first."""
    is_chosen: bool

    @property
    def title(self) -> str:
        return scorer_title(self.approach, self.index)

    @property
    def higher_is_better(self) -> bool:
        return self.index is None or self.index.higher_is_better

    @property
    def direction(self) -> str:
        return f"{'higher' if self.higher_is_better else 'lower'} is better"

    @property
    def winner(self) -> str:
        return str(self.table.index[0])

    @property
    def tied(self) -> list[str]:
        """The other runs that share the winner's rank."""
        rank = self.table["rank"]
        return [str(run) for run in rank.index[rank == rank.iloc[0]][1:]]

    @property
    def merit(self) -> pd.Series:
        """The scores, turned so that higher is better."""
        return self.table["score"] if self.higher_is_better else -self.table["score"]


def chosen_scorer(ranked: Ranking) -> ScorerRanking:
    table = ranked_rows(ranked).set_index("run")[["score", "rank", "n_clusters"]]
    approach = ranked.approaches[ranked.settings["approach"]]
    return ScorerRanking(approach, ranked.indices.get(ranked.settings["index"]), table, is_chosen=True)


def all_scorers(ranked: Ranking) -> list[ScorerRanking]:
    """The chosen one comes first."""
    chosen = chosen_scorer(ranked)
    scorers = [chosen]
    for (approach_name, index_name), rows in ranked.scores.groupby(["approach", "index"], sort=False):
        approach = ranked.approaches[approach_name]
        index = ranked.indices.get(index_name)
        if (approach, index) != (chosen.approach, chosen.index):
            table = rows.set_index("run")[["score"]].join(chosen.table["n_clusters"])
            table["rank"] = ranks(table["score"].to_numpy(), index or NO_INDEX)
            scorers.append(ScorerRanking(approach, index, table.sort_values("rank", kind="stable"), is_chosen=False))
    return scorers
