"""Preparing a unified space for drawing: a plane, a bounded number of points, matching colours and label places."""

from collections.abc import Sequence
from itertools import count

import numpy as np
import pandas as pd

from unispace.base.arrays import NOISE, Array, turns_to_be_sampled
from unispace.report.differences import overlaps

MOST_POINTS = 20_000
"""More only paint over each other."""
_SHOWN_PER_CLUSTER = 5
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
    """At most `limit` rows in a random order, with a few from every cluster where the limit allows."""
    order = np.random.default_rng(0).permutation(len(partitions[0]))
    if len(order) <= limit:
        return order
    needed_first = np.argsort(turns_to_be_sampled(partitions, order, _SHOWN_PER_CLUSTER), kind="stable")
    return order[np.sort(needed_first[:limit])]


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
