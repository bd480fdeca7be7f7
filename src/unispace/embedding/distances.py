"""Squared Euclidean distances, a tile at a time, at the speed of a float32 matrix product."""

import numpy as np

from unispace.base.arrays import Array
from unispace.base.compiled import kernel

# |x|^2 + |y|^2 - 2 x.y loses its digits when the result is below this share of |x|^2.
_CANCELLATION = 1e-3
_ROWS_FOR_CENTRE = 101
# float32 keeps enough digits of the differences while the centre is at most this many spreads from zero.
_LARGEST_OFFSET = 16

# A row is measured against the distance from the centre within which this share of the rows lies.
_BULK = 0.9
_FAR = 1e3
# float32 holds the squared distances within the bulk only while no row is more than about 2^44 times as far out.
_TOO_FAR, _ROOM_FOR_TOO_FAR = 2.0**36, 2.0**8


def _quartiles(points: Array) -> Array:
    """Of each column, from some rows. One far outlier would drag a mean away from all other rows."""
    sample = np.sort(points[:: max(len(points) // _ROWS_FOR_CENTRE, 1)], axis=0).astype(np.float64)
    return sample[[len(sample) // 4, len(sample) // 2, 3 * len(sample) // 4]]


def _halved_offsets(points: Array) -> tuple[Array, float]:
    """Half of each row's offset from the median, and half the widest interquartile range. No half can overflow."""
    low, centre, high = _quartiles(points) / 2
    offsets = np.multiply(points, 0.5, dtype=np.float64, order="C")
    offsets -= centre
    return offsets, float((high - low).max())


def _largest_magnitude(values: Array) -> float:
    return float(max(values.max(), -values.min()))


def _radii(offsets: Array) -> tuple[Array, float]:
    """Each row's largest offset, and that of the bulk. Rows on the centre tell no scale, and are not counted."""
    radii = np.maximum(offsets.max(axis=1), -offsets.min(axis=1))
    off_centre = radii[radii > 0]
    bulk = np.quantile(off_centre, _BULK, method="lower") if len(off_centre) else 0.0
    return radii, float(bulk)


def far_rows(points: Array) -> Array:
    """The rows that lie over 1,000 times as far from the median as nine tenths of the rows do.

    Such rows leave the neighbours of the others alone, but they decide any index that averages distances.

    Parameters
    ----------
    points : array of shape (n_samples, width)
        Finite. Distance is the largest difference in any column.

    Returns
    -------
    array of row numbers, ascending

    Examples
    --------
    >>> far_rows(np.array([[1.0], [2.0], [1e30], [4.0], [5.0]]))
    array([2])
    """
    radii, bulk = _radii(_halved_offsets(points)[0])
    return np.flatnonzero(radii / _FAR > bulk)


def _draw_in(offsets: Array) -> None:
    """Move the rows that are too far for float32 straight towards the centre, all by one factor where that will do."""
    radii, bulk = _radii(offsets)
    too_far = radii / _TOO_FAR > bulk
    if too_far.any():
        radii = radii[too_far, None]
        nearest = float(radii.min())
        relative = np.minimum(radii, nearest * _ROOM_FOR_TOO_FAR) / nearest
        offsets[too_far] = offsets[too_far] / radii * (bulk * _TOO_FAR * relative)


def standardise(points: Array) -> Array:
    """A float64 copy, centred and scaled into [-1, 1]. No similarity or index depends on either.

    A few rows that are over 2^36 times as far out as the rest are drawn in to about that distance. They stay far
    from every other row, and the distances among the rest no longer underflow.
    """
    offsets, spread = _halved_offsets(points)
    largest = _largest_magnitude(offsets)
    if largest / _TOO_FAR > spread / 2:  # spares ordinary input a pass over its rows
        _draw_in(offsets)
        largest = _largest_magnitude(offsets)
    exponent = int(np.frexp(largest)[1])
    offsets *= 2.0 ** -max(exponent, -1000)  # a power of two changes no digit
    return offsets


def directions(points: Array) -> Array:
    """Unit vectors, whose squared distance is twice the cosine distance. Zero rows get an axis of their own."""
    largest = np.abs(points).max(axis=1, keepdims=True).astype(np.float64)
    scaled = np.hstack([points / np.where(largest, largest, 1), largest == 0])
    return np.asarray(scaled / np.linalg.norm(scaled, axis=1, keepdims=True))


def rounded(points: Array) -> Array:
    """In float32 where that loses nothing of note, so that a copy saved as text gives the same bits."""
    if points.dtype == np.float64:
        low, centre, high = _quartiles(points) / 2
        spread = (high - low).max()
        keeps_digits = np.abs(centre).max() / _LARGEST_OFFSET <= spread
        in_range = spread > 1e-20 and _largest_magnitude(points) < 1e30
        if not (keeps_digits and in_range):
            return points
    return points.astype(np.float32, copy=False)


def in_metric(points: Array, metric: str) -> Array:
    """Points whose Euclidean neighbours are the given points' neighbours in the metric."""
    return directions(rounded(points)) if metric == "cosine" else points


@kernel
def _mend_close_pairs(tile: Array, rows: Array, columns: Array, limits: Array) -> None:
    """Recompute from differences the entries that the product cannot give accurately."""
    for i in range(len(rows)):
        line = tile[i]
        row = rows[i]
        limit = limits[i]
        n_close = np.int32(0)
        for j in range(len(line)):
            n_close = np.int32(n_close + (line[j] < limit))
        j = 0
        while n_close:
            if line[j] < limit:
                column = columns[j]
                total = np.float32(0)
                for axis in range(len(row)):
                    total += (row[axis] - column[axis]) ** 2
                line[j] = total
                n_close = np.int32(n_close - 1)
            j += 1


class SquaredDistances:
    """Distances between the rows of one embedding, up to a common factor."""

    def __init__(self, points: Array) -> None:
        self._points = standardise(rounded(points)).astype(np.float32)
        norms = np.einsum("ij,ij->i", self._points, self._points)[:, None]
        ones = np.ones_like(norms)
        self._limits = np.float32(_CANCELLATION) * norms[:, 0]
        # The two extra columns make the product the whole distance.
        self._left = np.hstack([self._points, norms, ones])
        self._right = np.hstack([-2 * self._points, ones, norms])

    def __len__(self) -> int:
        return len(self._points)

    def tile(self, rows: slice, columns: slice, scratch: Array) -> Array:
        """The distances from `rows` to `columns`, as a view of the flat float32 array `scratch`."""
        left = self._left[rows]
        right = self._right[columns]
        tile = scratch[: len(left) * len(right)].reshape(len(left), len(right))
        np.matmul(left, right.T, out=tile)
        _mend_close_pairs(tile, self._points[rows], self._points[columns], self._limits[rows])
        return tile
