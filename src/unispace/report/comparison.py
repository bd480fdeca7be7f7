"""How the runs compare: under each scorer, in the table's columns, against their settings, and cluster by cluster."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import NOISE, Array
from unispace.metrics.agreement import EXTERNAL_MEASURES
from unispace.metrics.indices import NO_INDEX, Index
from unispace.report.sample_tables import ranked_rows, ranked_runs
from unispace.report.wording import number, percent, reading_order
from unispace.selection.approaches import APPROACHES, DEFAULT_APPROACH, Approach, scorer_title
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
    for measure in EXTERNAL_MEASURES:
        add(measure, measure.upper())
    return columns


_CLUSTERS_FOUND = "clusters found"
_LOGARITHMIC_FROM = 30
_FEWEST_TO_JUDGE = 6
_MATTERS_FROM = 0.25


class Setting(NamedTuple):
    name: str
    values: list[float | None]
    """One for each ranked run, best first. For text, the position in `categories`. None where a run lacks it."""
    categories: list[str]
    """Empty for numbers."""
    is_logarithmic: bool


def varied_settings(ranked: Ranking) -> list[Setting]:
    """The number of clusters found, the hyperparameters and the group. One that only repeats the first is left out."""
    runs = ranked_runs(ranked)
    found = [run.n_clusters for run in runs]
    columns: list[tuple[str, list[Any]]] = [(_CLUSTERS_FOUND, found)]
    for key in dict.fromkeys(key for run in runs for key in run.hyperparameters):
        values = [run.hyperparameters.get(key) for run in runs]
        if values != found and key != "run":  # names such as run07 only count the runs
            columns.append((str(key), values))
    columns.append(("group", [run.group for run in runs]))
    settings = [_setting(name, values) for name, values in columns]
    return [setting for setting in settings if len(set(setting.values) - {None}) > 1]


def _setting(name: str, values: list[Any]) -> Setting:
    values = [None if pd.isna(value) is True else value for value in values]
    given = [value for value in values if value is not None]
    if given and all(map(_is_number, given)):
        is_logarithmic = min(given) > 0 and max(given) / min(given) >= _LOGARITHMIC_FROM
        return Setting(name, [None if value is None else float(value) for value in values], [], bool(is_logarithmic))
    categories = sorted(dict.fromkeys(map(str, given)), key=reading_order)
    positions: list[float | None] = [None if value is None else categories.index(str(value)) for value in values]
    return Setting(name, positions, categories, is_logarithmic=False)


def setting_that_matters(ranked: Ranking, scorer: ScorerRanking) -> str:
    """A sentence on the setting whose values account for most of the differences between the runs' ranks."""
    merit = scorer.merit.loc[ranked_rows(ranked)["run"]].rank().to_numpy()
    settings = varied_settings(ranked)
    asked = [run.requested_clusters for run in ranked_runs(ranked)]
    if len(settings) > 1 and settings[0].name == _CLUSTERS_FOUND and settings[0].values != asked:
        settings = settings[1:]  # it is then an outcome of the other settings
    fits = [(*_explained(setting, merit), setting) for setting in settings]
    if not fits or len(merit) < _FEWEST_TO_JUDGE:
        return ""
    share, best_values, setting = max(fits, key=lambda fit: fit[0])
    if share < _MATTERS_FROM:
        return "No single setting accounts for much of the order of the runs."
    name = "the number of clusters" if setting.name == _CLUSTERS_FOUND else setting.name
    ends = [setting.categories[int(value)] if setting.categories else f"{value:g}" for value in best_values]
    return (
        f"The setting that matters most is {name}: it accounts for {percent(share)} of the variation in rank, "
        f"and runs with {' to '.join(dict.fromkeys(ends))} do best on average."
    )


def _explained(setting: Setting, merit: Array) -> tuple[float, tuple[float, float]]:
    """The adjusted share of variance between the setting's values, and the best value's or range's two ends.

    Numbers that hardly repeat are grouped into ranges.
    """
    runs = pd.DataFrame({"value": np.array(setting.values, float), "merit": merit}).dropna()
    levels = runs["value"]
    if not setting.categories and levels.nunique() > len(runs) / 2:
        levels = np.ceil(levels.rank(method="dense", pct=True) * min(len(runs) // 2, 5))
    groups = runs.groupby(levels)
    within = ((runs["merit"] - groups["merit"].transform("mean")) ** 2).sum()
    freedom = len(runs) - groups.ngroups
    share = 1 - within / freedom / runs["merit"].var() if freedom and runs["merit"].var() else 0.0
    best = groups["value"].get_group(groups["merit"].mean().idxmax())
    return float(share), (best.min(), best.max())


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


class Split(NamedTuple):
    cluster: int
    """Of the first partition."""
    sizes: list[int]
    """How many of its samples each piece takes, largest first."""


class Move(NamedTuple):
    """Samples that leave one of the first partition's clusters for the counterpart of another."""

    source: int
    target: int
    size: int


class Differences(NamedTuple):
    """What the second partition does to the first. Clusters are always those of the first."""

    splits: list[Split]
    """Largest first."""
    merges: list[list[int]]
    """Each a list of clusters that become one. Largest first."""
    n_moved: int
    """Samples that change cluster in a way that no split or merge explains."""
    largest_move: Move | None
    """None if no moved sample ends in a cluster that has a counterpart in the first partition."""
    n_to_noise: int
    n_from_noise: int

    @property
    def are_none(self) -> bool:
        return not (self.splits or self.merges or self.n_moved or self.n_to_noise or self.n_from_noise)


def overlaps(first: Array, second: Array) -> pd.DataFrame:
    """The filled cells of two partitions' contingency table, largest first.

    Parameters
    ----------
    first, second : arrays of shape (n_samples,)
        Cluster numbers from 0, and NOISE.

    Returns
    -------
    DataFrame
        `first` and `second` name a pair of clusters, `size` counts the samples in both, and `of_first` and
        `of_second` give that count as a share of each cluster.
    """
    width = int(second.max(initial=0)) - NOISE + 1
    cells, sizes = np.unique((first.astype(np.int64) - NOISE) * width + second - NOISE, return_counts=True)
    largest_first = np.argsort(-sizes, kind="stable")
    sizes = sizes[largest_first]
    rows, columns = np.divmod(cells[largest_first], width)
    return pd.DataFrame(
        {
            "first": rows + NOISE,
            "second": columns + NOISE,
            "size": sizes,
            "of_first": sizes / np.bincount(rows, sizes)[rows],
            "of_second": sizes / np.bincount(columns, sizes)[columns],
        }
    )


def differences(first: Array, second: Array) -> Differences:
    """Describe the second partition as changes to the first.

    A cluster lies in the other partition's cluster that holds more than half of its samples. A cluster in which
    several lie is split, and several that lie in one are merged. Samples in any other overlap have moved.

    Parameters
    ----------
    first, second : arrays of shape (n_samples,)
        Cluster numbers from 0, and NOISE.

    Examples
    --------
    >>> differences(np.array([0, 0, 0, 1, 2]), np.array([0, 0, 1, 2, 2]))[:2]
    ([Split(cluster=0, sizes=[2, 1])], [[1, 2]])
    """
    is_noise_first = first == NOISE
    is_noise_second = second == NOISE
    clustered = ~is_noise_first & ~is_noise_second
    pieces: dict[int, list[int]] = defaultdict(list)
    members: dict[int, list[int]] = defaultdict(list)
    counterparts: dict[int, int] = {}
    moved = []
    cells = overlaps(first[clustered], second[clustered])
    for own, other, size, of_own, of_other in cells.itertuples(index=False, name=None):
        if of_other > 0.5:
            pieces[own].append(size)
        if of_own > 0.5:
            members[other].append(own)
        if max(of_own, of_other) > 0.5:
            counterparts.setdefault(other, own)
        else:
            moved.append((own, other, size))
    moves = (Move(own, counterparts[other], size) for own, other, size in moved if other in counterparts)
    return Differences(
        splits=[Split(cluster, sizes) for cluster, sizes in pieces.items() if len(sizes) > 1],
        merges=[clusters for clusters in members.values() if len(clusters) > 1],
        n_moved=sum(size for _, _, size in moved),
        largest_move=next(moves, None),
        n_to_noise=int(np.count_nonzero(is_noise_second & ~is_noise_first)),
        n_from_noise=int(np.count_nonzero(is_noise_first & ~is_noise_second)),
    )
