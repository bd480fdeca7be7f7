"""Two views of the same things, of which only some rows are known to correspond."""

from typing import NamedTuple

import numpy as np

from unispace.base.arrays import Array


class Views(NamedTuple):
    first: Array
    second: Array
    pairs: Array
    """The known pairs, one a row: a row of view 1 and a row of view 2."""


def unit_features(rows: Array) -> Array:
    """Each feature stretched to [0, 1]. A constant one becomes 0."""
    values = rows.astype(np.float64)
    ranges = np.ptp(values, axis=0)
    scaled: Array = (values - values.min(axis=0)) / np.where(ranges > 0, ranges, 1)
    return scaled


def hiding_order(n: int, seed: int) -> Array:
    """Row j of a shuffled view 2 belongs to row `order[j]` of view 1. Only judges of an outcome may use this."""
    return np.random.default_rng([seed, 2]).permutation(n)


def hide_pairs(first: Array, second: Array, aligned_share: float, seed: int) -> Views:
    """Shuffle view 2, and keep a random share of the pairs known, so that the result is like real unaligned data."""
    order = hiding_order(len(first), seed)
    n_known = int(aligned_share * len(first))
    known = np.sort(np.random.default_rng([seed, 1]).permutation(len(first))[:n_known])
    partners = np.argsort(order)[known]
    return Views(first, second[order], np.column_stack([known, partners]))


def row_names(n: int, ids: Array | None) -> list[str]:
    """A view's rows go by their ids, or else by their numbers from 0."""
    return [str(name) for name in (range(n) if ids is None else ids)]
