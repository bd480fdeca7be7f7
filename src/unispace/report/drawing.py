"""What the page and the figures both draw, as plain data: colours, points on a plane, and the tree of clusters."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import NOISE, Array, in_memory
from unispace.base.errors import InputError, first_few
from unispace.report.comparison import Setting, chosen_scorer, overlaps, varied_settings
from unispace.report.sample_tables import cluster_name, ranked_rows, sample_ids, user_columns
from unispace.report.wording import reading_order, short_names
from unispace.runs.run import Run
from unispace.runs.sweep import in_row_order
from unispace.selection import sampling
from unispace.selection.result import Ranking

GREY = "#b4b9bf"
"""For noise, missing values and whatever is not in focus."""
BLUE = "#0072b2"
VERMILION = "#d55e00"

# The first six are Okabe and Ito's. Each later one is the colour of middling lightness that lies farthest from all
# before it, under normal vision and simulated protanopia, deuteranopia and tritanopia.
CLUSTER_COLOURS = (
    *(BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", VERMILION),
    *("#774422", "#eecc88", "#990066", "#8877ee", "#779955", "#1144aa", "#66eebb"),
    *("#aadd55", "#773388", "#ee7788", "#aaaa44", "#aa5522", "#99ddee", "#cc0055"),
    *("#006644", "#886699", "#ffaa99", "#7799ee", "#aaccff", "#ee77cc", "#77cc66", "#995577", "#aa66cc", "#992200"),
)
VIRIDIS = ("#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#fde725")
"""Even steps along matplotlib's colour map, for the pages."""


def cluster_colours(numbers: Iterable[int]) -> list[str]:
    """Grey for 0, and a colour for each number from 1. Past thirty they repeat, so name the clusters in the plot."""
    return [CLUSTER_COLOURS[(number - 1) % len(CLUSTER_COLOURS)] if number else GREY for number in numbers]


MOST_POINTS = 20_000
"""More only paint over each other."""
_COMPACT_WITHIN = 0.032
_CLEARANCE = 0.02


def to_plane(points: Array) -> Array:
    """Two principal components of a wider space. A line is spread out at random, so its points show."""
    centred = np.asarray(points - points.mean(axis=0))
    if points.shape[1] == 1:
        heights = np.random.default_rng(0).uniform(-0.1, 0.1, len(points)) * np.ptp(points)
        return np.column_stack([centred[:, 0], heights])
    if points.shape[1] == 2:
        return centred
    _, axes = np.linalg.eigh(centred.T @ centred)
    return np.asarray(centred @ axes[:, [-1, -2]])


def to_unit_square(plane: Array) -> Array:
    """Centred in the unit square, with both axes on one scale."""
    middle = (plane.min(axis=0) + plane.max(axis=0)) / 2
    extent = np.ptp(plane, axis=0).max() or 1
    return np.asarray((plane - middle) / extent + 0.5)


def plane_caveat(dimension: int) -> str:
    """What a reader must know of the drawing of a space that is not a plane."""
    if dimension == 1:
        return "The space is a line; heights are random."
    return f"The first two principal components of {dimension} dimensions." if dimension > 2 else ""


def sample_rows(partitions: Sequence[Array], limit: int) -> Array:
    """The rows to draw, in a random order, with a few from every cluster."""
    return sampling.sample_rows(len(partitions[0]), limit, 0, partitions)


def matching_colours(labels: Array, model: Array) -> dict[int, int]:
    """Each cluster's colour number: from 1, and 0 for noise. If free, that of its match in `model`."""
    colours = {NOISE: 0}
    taken = {0}
    cells = overlaps(labels, model)
    for cluster, match in zip(cells["first"].tolist(), cells["second"].tolist(), strict=True):
        if cluster not in colours and match + 1 not in taken:
            colours[cluster] = match + 1
            taken.add(match + 1)
    spare = (colour for colour in count(1) if colour not in taken)
    for cluster in np.unique(cells["first"]).tolist():
        if cluster not in colours:
            colours[cluster] = next(spare)
    return colours


def label_places(plane: Array, codes: Array, limit: int = 100) -> dict[int, tuple[float, float]]:
    """Where to write the names of the largest groups, largest first, on a plane in the unit square.

    A name stands at the member nearest to the group's median, or above a group that it would hide.
    """
    groups = pd.Series(codes).groupby(codes).indices
    places = {}
    for code in sorted(groups, key=lambda code: -len(groups[code]))[:limit]:
        members = plane[groups[code]]
        distances = np.abs(members - np.median(members, axis=0)).sum(axis=1)
        x, y = members[distances.argmin()]
        if np.median(distances) < _COMPACT_WITHIN:
            y = members[distances < 1.5 * _COMPACT_WITHIN, 1].max() + _CLEARANCE
        places[int(code)] = (float(x), float(y))
    return places


_FOLLOWS_FROM = 0.6
_MOST_CATEGORIES = 250
_MOST_TOLD_BY_COLOUR = 20


class Categories(NamedTuple):
    title: str
    codes: Array
    """Each sample's position in `names` and `colours`."""
    names: list[str]
    colours: list[str]
    is_partition: bool

    @property
    def needs_labels(self) -> bool:
        """Whether to write the names on the plot: clusters lie together, and many colours look alike."""
        return self.is_partition or len(self.names) > _MOST_TOLD_BY_COLOUR


class Quantity(NamedTuple):
    title: str
    values: Array
    """NaN where a sample has none."""
    low: float
    high: float


Colouring = Categories | Quantity


def by_run(run: Run, best: Run, noise: str = "noise") -> Categories:
    """A cluster takes the colour of the best run's cluster that is most like it."""
    return _categories(run.name, *_in_reading_order(run), best, noise, is_partition=True)


def by_column(title: str, column: pd.Series, best: Run, missing: str = "no value") -> Colouring:
    """Numbers get a colour scale. Categoricals, text and flags get a colour for each value."""
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float, na_value=np.nan)
        finite = values[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if len(finite) else (0, 1)
        return Quantity(title, np.where(np.isfinite(values), values, np.nan), float(low), float(high))
    counts = column.value_counts().loc[lambda count: count > 0]
    kept = sorted(counts.index[:_MOST_CATEGORIES], key=lambda value: reading_order(str(value)))
    codes = pd.Index(kept, dtype=object).get_indexer(column.astype(object))
    rest = "other" if len(counts) > len(kept) else missing
    return _categories(title, codes, [str(value) for value in kept], best, rest, is_partition=False)


def _class_colourings(ranked: Ranking) -> list[Colouring]:
    """Empty without known labels."""
    if ranked.classes is None or ranked.class_confidence is None:
        return []
    classes = by_column("class", ranked.classes, ranked.best_run, missing="unknown")
    return [classes, Quantity("class_confidence", ranked.class_confidence, 0, 1)]


def other_colourings(ranked: Ranking) -> list[Colouring]:
    """The confidence, the consensus, the classes with their confidence, and the user's columns."""
    best = ranked.best_run
    own: list[Colouring] = [Quantity("confidence", ranked.confidence, 0, 1), by_run(ranked.consensus_run, best)]
    columns = [by_column(str(name), column, best) for name, column in user_columns(ranked).items()]
    return [*own, *_class_colourings(ranked), *columns]


def main_colourings(ranked: Ranking) -> list[Colouring]:
    """What one figure has room for: the best run, the confidence, and a second row of classes or the user's columns."""
    best = ranked.best_run
    confidence, consensus, *others = other_colourings(ranked)
    second_row = [*others, consensus][:2] if others else []
    return [by_run(best, best), confidence, *second_row]


def find_colouring(ranked: Ranking, wanted: object) -> Colouring:
    """By its name, or from one value per sample."""
    best = ranked.best_run
    if not isinstance(wanted, str):
        column = _per_sample(ranked, wanted)
        return by_column("" if column.name is None else str(column.name), column, best)
    for run in ranked.sweep.usable:
        if run.name == wanted:
            return by_run(run, best)
    if wanted in ranked.sweep.covariates:
        return by_column(wanted, ranked.sweep.covariates[wanted], best)
    others = other_colourings(ranked)
    for colouring in others:
        if colouring.title == wanted:
            return colouring
    names = [*(colouring.title for colouring in others), *(run.name for run in ranked.sweep.usable)]
    raise InputError(f"cannot colour by {wanted!r}; give one value per sample, or one of {first_few(names, 12)}")


def _per_sample(ranked: Ranking, values: Any) -> pd.Series:
    """A Series follows the samples' ids where both have some. Anything else is taken in its order."""
    ids = sample_ids(ranked)
    if isinstance(values, pd.Series) and ranked.ids is not None and not isinstance(values.index, pd.RangeIndex):
        values = values.set_axis(values.index.astype(str))
        if not values.index.is_unique or not ids.isin(values.index).any():
            raise InputError(
                f"the values to colour by must be indexed by the samples' ids, such as {first_few(ids, 3)}"
            )
        return values.reindex(ids)
    if np.shape(values) != (len(ids),):
        raise InputError(f"colouring needs one value for each of the {len(ids):,} samples")
    return in_row_order(pd.Series(values), "the values to colour by")


def _in_reading_order(run: Run) -> tuple[Array, list[str]]:
    """The run's labels, renumbered in the order of the clusters' names, and those names."""
    clusters = np.unique(run.labels[run.labels != NOISE]).tolist()
    clusters.sort(key=lambda cluster: reading_order(cluster_name(run, cluster)))
    return pd.Index(clusters).get_indexer(run.labels), [cluster_name(run, cluster) for cluster in clusters]


def _follows(codes: Array, model: Array) -> bool:
    """Whether the model's clusters mostly tell the codes. A column that cuts across them keeps the first colours."""
    cells = overlaps(codes, model)
    cells = cells[cells["first"] != NOISE]
    return bool(cells.drop_duplicates("second")["size"].sum() > _FOLLOWS_FROM * cells["size"].sum())


def _categories(title: str, codes: Array, names: list[str], best: Run, rest: str, is_partition: bool) -> Categories:
    """The samples whose code is -1 come last, in grey, under the name `rest`."""
    model = _in_reading_order(best)[0]
    numbers = list(range(1, len(names) + 1))
    if is_partition or _follows(codes, model):
        matches = matching_colours(codes, model)
        numbers = [matches[code] for code in range(len(names))]
    if (codes == NOISE).any():
        codes = np.where(codes == NOISE, len(names), codes)
        names = [*names, rest]
        numbers.append(0)
    return Categories(title, codes, names, cluster_colours(numbers), is_partition)


_MOST_LEVELS = 8
_MOST_EQUAL_LEVELS = 4
_MOST_NODES = 100
_GROWTH = 1.2
"""Below this ratio, the numbers of clusters differ by accident rather than by design."""
_SMALLEST_SHARE = 0.1


class Node(NamedTuple):
    name: str
    size: int
    colour: str
    """That of the best run's cluster with which it shares most samples."""
    place: float
    """Within its level, from 0 to 1."""
    label: str
    """The name, shortened."""


class Link(NamedTuple):
    """Samples that a node shares with one in the level before. Nodes are given by their positions in the levels."""

    source: int
    target: int
    size: int
    share: float
    """Of the target."""


class Level(NamedTuple):
    run: str
    n_clusters: int
    is_best: bool
    nodes: list[Node]
    links: list[Link]


class ClusterTree(NamedTuple):
    levels: list[Level]
    caption: str


def cluster_tree(runs: Sequence[Run], shown: Sequence[Run] | None = None) -> ClusterTree:
    """One level for each of a few runs. `runs` are all ranked runs, best first; `shown` overrules the choice."""
    best = runs[0]
    caption = ""
    if shown is None:
        shown, caption = _choose_levels(runs)
    if any((run.n_clusters or 0) > _MOST_NODES for run in shown):
        caption += f" Only a run's {_MOST_NODES} largest clusters are drawn."
    links = [_strong_overlaps(coarse, fine) for coarse, fine in pairwise(shown)]
    orders = _untangled([_largest_clusters(run) for run in shown], links)
    colouring = by_run(best, best)
    palette = dict(zip(colouring.names, colouring.colours, strict=True))
    levels = []
    for position, run in enumerate(shown):
        incoming = _links(links[position - 1], orders[position - 1], orders[position]) if position else []
        nodes = _nodes(run, orders[position], best, palette)
        levels.append(Level(run.name, run.n_clusters or 0, run is best, nodes, incoming))
    return ClusterTree(levels, caption.strip())


def _choose_levels(runs: Sequence[Run]) -> tuple[list[Run], str]:
    """The best run for each number of clusters, from the winner's own embedding where that has enough of them."""
    best = runs[0]
    siblings = _best_per_count([run for run in runs if _share_embedding(run, best)])
    if len(siblings) > 2:
        return _thinned(siblings, best), "Each column is a run in the best run's embedding."
    candidates = _best_per_count(runs)
    if (candidates[-1].n_clusters or 0) >= _GROWTH * (candidates[0].n_clusters or 0):
        return _thinned(candidates, best), "Each column is the best run with that number of clusters."
    caption = "The number of clusters hardly varies, so the columns are the best runs in their order."
    return list(runs[:_MOST_EQUAL_LEVELS]), caption


def _share_embedding(run: Run, other: Run) -> bool:
    if not run.embedding.size:
        return False
    with in_memory(run.embedding), in_memory(other.embedding):
        first_rows_match = np.array_equal(run.embedding[:1], other.embedding[:1])  # spares reading the others
        return first_rows_match and np.array_equal(run.embedding, other.embedding)


def _best_per_count(runs: Sequence[Run]) -> list[Run]:
    by_count = {run.n_clusters or 0: run for run in reversed(runs)}
    return [by_count[count] for count in sorted(by_count)]


def _thinned(runs: list[Run], best: Run) -> list[Run]:
    """Evenly spread, with the best run in the place of its nearest."""
    kept = np.unique(np.linspace(0, len(runs) - 1, _MOST_LEVELS).round().astype(int))
    position = runs.index(best)
    kept[np.abs(kept - position).argmin()] = position
    return [runs[index] for index in kept]


def _largest_clusters(run: Run) -> list[int]:
    clusters, sizes = np.unique(run.labels, return_counts=True)
    return [int(cluster) for cluster in clusters[np.argsort(-sizes, kind="stable")[:_MOST_NODES]]]


def _strong_overlaps(coarse: Run, fine: Run) -> pd.DataFrame:
    """Those that make up a tenth of either cluster."""
    cells = overlaps(coarse.labels, fine.labels)
    return cells[np.maximum(cells["of_first"], cells["of_second"]) >= _SMALLEST_SHARE]


def _untangled(orders: list[list[int]], links: list[pd.DataFrame]) -> list[list[int]]:
    """Sort each level by where its samples lie in the next one, back and forth, so that few links cross."""
    for _ in range(2):
        for level, cells in reversed(list(enumerate(links))):
            orders[level] = _following(orders[level], orders[level + 1], cells, "first", "second")
        for level, cells in enumerate(links):
            orders[level + 1] = _following(orders[level + 1], orders[level], cells, "second", "first")
    return orders


def _following(clusters: list[int], neighbours: list[int], cells: pd.DataFrame, side: str, other: str) -> list[int]:
    """`clusters` in the order of their neighbours' mean position. Squared sizes let the main link decide."""
    positions = {cluster: position for position, cluster in enumerate(neighbours)}
    sums, weights = Counter[int](), Counter[int]()
    for own, neighbour, size in zip(*(cells[key].tolist() for key in (side, other, "size")), strict=True):
        if neighbour in positions:
            sums[own] += size**2 * positions[neighbour]
            weights[own] += size**2
    return sorted(clusters, key=lambda cluster: sums[cluster] / weights[cluster] if weights[cluster] else math.inf)


def _nodes(run: Run, order: list[int], best: Run, palette: dict[str, str]) -> list[Node]:
    cells = overlaps(run.labels, best.labels)
    matches = dict(zip(cells["first"].tolist()[::-1], cells["second"].tolist()[::-1], strict=True))  # the largest stays
    sizes = np.bincount(run.labels - NOISE)
    names = [cluster_name(run, cluster) for cluster in order]
    nodes = []
    for position, (cluster, name, label) in enumerate(zip(order, names, short_names(names, 12), strict=True)):
        colour = GREY if cluster == NOISE else palette[cluster_name(best, matches[cluster])]
        nodes.append(Node(name, int(sizes[cluster - NOISE]), colour, (position + 0.5) / len(order), label))
    return nodes


def _links(cells: pd.DataFrame, sources: list[int], targets: list[int]) -> list[Link]:
    drawn = cells[cells["first"].isin(sources) & cells["second"].isin(targets)]
    return [
        Link(sources.index(cell["first"]), targets.index(cell["second"]), cell["size"], round(cell["of_second"], 3))
        for cell in drawn.to_dict("records")
    ]


class ScoreChart(NamedTuple):
    title: str
    rows: pd.DataFrame
    """run, score, score_low, score_high and kind, best first."""
    settings: list[Setting]


def score_chart(ranked: Ranking) -> ScoreChart:
    rows = ranked_rows(ranked).reindex(columns=["run", "score", "score_low", "score_high"])
    is_kind = [rows["run"] == ranked.best, rows["run"].isin(ranked.close_to_best)]
    rows["kind"] = np.select(is_kind, ["best run", "may be as good"], "other runs")
    scorer = chosen_scorer(ranked)
    return ScoreChart(f"{scorer.title} ({scorer.direction})", rows, varied_settings(ranked))
