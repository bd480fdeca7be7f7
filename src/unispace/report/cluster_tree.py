"""A tree of how clusters split as their number grows, after clustree (Zappia and Oshlack, 2018)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import NOISE, in_memory
from unispace.report.colourings import by_run
from unispace.report.differences import overlaps
from unispace.report.palette import GREY
from unispace.report.sample_tables import cluster_name
from unispace.runs.run import Run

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
    levels = []
    for position, run in enumerate(shown):
        incoming = _links(links[position - 1], orders[position - 1], orders[position]) if position else []
        nodes = _nodes(run, orders[position], best)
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
    return cells[cells[["of_first", "of_second"]].max(axis=1) >= _SMALLEST_SHARE]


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
    positions = cells[other].map({cluster: position for position, cluster in enumerate(neighbours)})
    weights = cells["size"].astype(float).where(positions.notna()) ** 2
    means = (positions * weights).groupby(cells[side]).sum() / weights.groupby(cells[side]).sum()
    return [int(cluster) for cluster in means.reindex(clusters).sort_values(kind="stable").index]


def _nodes(run: Run, order: list[int], best: Run) -> list[Node]:
    colouring = by_run(best, best)
    palette = dict(zip(colouring.names, colouring.colours, strict=True))
    cells = overlaps(run.labels, best.labels)
    matches = cells.drop_duplicates("first").set_index("first")["second"]
    sizes = cells.groupby("first")["size"].sum()
    nodes = []
    for position, cluster in enumerate(order):
        colour = GREY if cluster == NOISE else palette[cluster_name(best, matches[cluster])]
        nodes.append(Node(cluster_name(run, cluster), int(sizes[cluster]), colour, (position + 0.5) / len(order)))
    return nodes


def _links(cells: pd.DataFrame, sources: list[int], targets: list[int]) -> list[Link]:
    drawn = cells[cells["first"].isin(sources) & cells["second"].isin(targets)]
    return [
        Link(sources.index(cell["first"]), targets.index(cell["second"]), cell["size"], round(cell["of_second"], 3))
        for cell in drawn.to_dict("records")
    ]
