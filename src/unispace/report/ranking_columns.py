"""The columns of the ranking table, as the page, the notebook and the terminal show them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from unispace.report.sample_tables import ranked_rows
from unispace.report.scorers import chosen_scorer
from unispace.report.wording import number, percent, reading_order
from unispace.selection.approaches import APPROACHES, DEFAULT_APPROACH
from unispace.selection.result import Ranking

LOWER_IS_BETTER = {"batch_dependence"}
"""Among the parts of a score."""


class Column(NamedTuple):
    key: str
    title: str
    cells: list[str]
    """One for each ranked run, best first."""
    order: list[int | None]
    """Each cell's place in ascending order. None for an empty one."""
    meaning: str
    descending: bool = False
    """Whether the largest values are the ones to show first."""
    is_text: bool = False
    follows_scorer: bool = False
    """Whether it holds only for the approach that made the choice."""


def places(values: pd.Series) -> list[int | None]:
    """Each value's place in ascending order. Equal values share one."""
    distinct = values.dropna().unique().tolist()
    distinct.sort(key=None if pd.api.types.is_numeric_dtype(values) else reading_order)
    positions = {value: position for position, value in enumerate(distinct)}
    return [None if pd.isna(value) else positions[value] for value in values]


def part_title(column: str) -> str:
    """What a part of a score is called in a sentence."""
    return column.replace("_", " ")


def score_text(score: float) -> str:
    return number(score, 4)


def ranking_columns(ranked: Ranking) -> list[Column]:
    """Those that have something to show."""
    rows = ranked_rows(ranked)
    scorer = chosen_scorer(ranked)
    columns = []

    def add(
        key: str,
        title: str,
        write: Callable[[Any], str] = number,
        meaning: str = "",
        descending: bool = True,
        follows_scorer: bool = False,
    ) -> None:
        if key in rows and rows[key].notna().any():
            cells = ["" if pd.isna(value) else write(value) for value in rows[key]]
            is_text = not pd.api.types.is_numeric_dtype(rows[key])
            columns.append(Column(key, title, cells, places(rows[key]), meaning, descending, is_text, follows_scorer))

    add("rank", "Rank", str, descending=False)
    add("run", "Run", str, descending=False)
    add("score", "Score", score_text, descending=scorer.higher_is_better)
    add("n_clusters", "Clusters", str, descending=False)
    if rows["rank_low"].notna().all():
        spans = [f"{low}-{high}" for low, high in zip(rows["rank_low"], rows["rank_high"], strict=True)]
        order = places(rows["rank_low"] + rows["rank_high"])
        columns.append(Column("ranks", "Ranks", spans, order, "its ranks in 90% of simulations", follows_scorer=True))
    add("win_share", "Wins", percent, "the share of simulations in which it comes first", follows_scorer=True)
    # The default approach's measures of a run are in the table whichever approach chooses.
    measures = {**APPROACHES[DEFAULT_APPROACH].parts, **scorer.approach.parts}
    for key, meaning in measures.items():
        add(key, part_title(key).capitalize(), meaning=meaning, descending=key not in LOWER_IS_BETTER)
    add("group", "Group", str, descending=False)
    if rows["noise_share"].max() > 0:
        add("noise_share", "Noise", "{:.1%}".format, "the share of samples in no cluster", descending=False)
    for measure in ("nmi", "acc", "ari"):
        add(measure, measure.upper())
    return columns
