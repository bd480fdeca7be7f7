"""The compiled loops of the layout's gradient. Each visits a pair once and moves both its ends.

Work is cut into lanes with their own sums, so the result does not depend on which thread takes which.
With v degrees of freedom, a pair's closeness is t = 1 / (1 + d^2 / v) and its kernel t^((v + 1) / 2).
"""

import math

import numpy as np

from unispace.base.arrays import Array
from unispace.base.compiled import helper, kernel

_TILE = 256
# Kernel values are held above this, because subnormal numbers are slow.
_SMALLEST_KERNEL = 1e-20


@helper
def _repel_two_rows(i: int, x: Array, y: Array, push_x: Array, push_y: Array) -> float:
    """Rows i and i + 1 against all later points. Two rows halve the traffic to memory."""
    one = np.float32(1)
    x0, y0, x1, y1 = x[i], y[i], x[i + 1], y[i + 1]
    mutual = one / (one + (x0 - x1) ** 2 + (y0 - y1) ** 2)
    fx0, fy0, total = mutual * mutual * (x0 - x1), mutual * mutual * (y0 - y1), mutual
    fx1, fy1 = -fx0, -fy0
    later_x, later_y, later_push_x, later_push_y = x[i + 2 :], y[i + 2 :], push_x[i + 2 :], push_y[i + 2 :]
    for j in range(len(later_x)):
        dx0, dy0, dx1, dy1 = x0 - later_x[j], y0 - later_y[j], x1 - later_x[j], y1 - later_y[j]
        t0, t1 = one / (one + dx0 * dx0 + dy0 * dy0), one / (one + dx1 * dx1 + dy1 * dy1)
        total += t0 + t1
        t0, t1 = t0 * t0, t1 * t1
        dx0, dy0, dx1, dy1 = t0 * dx0, t0 * dy0, t1 * dx1, t1 * dy1
        fx0, fy0, fx1, fy1 = fx0 + dx0, fy0 + dy0, fx1 + dx1, fy1 + dy1
        later_push_x[j] -= dx0 + dx1
        later_push_y[j] -= dy0 + dy1
    push_x[i] += fx0
    push_y[i] += fy0
    push_x[i + 1] += fx1
    push_y[i + 1] += fy1
    return float(total)


@helper
def _attract_row(i: int, points: Array, columns: Array, affinities: Array, pull: Array) -> None:
    one = np.float32(1)
    x, y = points[i, 0], points[i, 1]
    fx, fy = np.float32(0), np.float32(0)
    for entry in range(len(columns)):
        j = np.uint64(columns[entry]) * np.uint64(2)
        dx, dy = x - points.flat[j], y - points.flat[j + np.uint64(1)]
        weight = affinities[entry] / (one + dx * dx + dy * dy)
        fx, fy = fx + weight * dx, fy + weight * dy
        pull.flat[j] -= weight * dx
        pull.flat[j + np.uint64(1)] -= weight * dy
    pull[i, 0] += fx
    pull[i, 1] += fy


@kernel
def planar_forces(
    points: Array,
    starts: Array,
    columns: Array,
    affinities: Array,
    pulls: Array,
    pushes: Array,
    totals: Array,
    first_lane: int,
    lane_step: int,
) -> None:
    """Two dimensions, one degree of freedom, float32: the usual case."""
    n, n_lanes = len(points), len(totals)
    x, y, push_x, push_y = (
        np.empty(n, np.float32),
        np.empty(n, np.float32),
        np.empty(n, np.float32),
        np.empty(n, np.float32),
    )
    for i in range(n):
        x[i], y[i] = points[i, 0], points[i, 1]
    for lane in range(first_lane, n_lanes, lane_step):
        push_x.fill(0)
        push_y.fill(0)
        pulls[lane].fill(0)
        total = 0.0
        for i in range(2 * lane, n - 1, 2 * n_lanes):
            total += _repel_two_rows(i, x, y, push_x, push_y)
        totals[lane] = total
        for i in range(n):
            pushes[lane, i, 0], pushes[lane, i, 1] = push_x[i], push_y[i]
        for i in range(lane, n, n_lanes):
            row = slice(starts[i], starts[i + 1])
            _attract_row(i, points, columns[row], affinities[row], pulls[lane])


@helper
def _raise(closeness: Array, freedom: float, kernels: Array, scratch: Array) -> None:
    """kernels = closeness^((freedom + 1) / 2), in passes that vectorise."""
    real = closeness.dtype.type
    power = (freedom + 1) / 2
    floor = real(_SMALLEST_KERNEL ** (1 / power))
    whole = int(power)
    for j in range(len(closeness)):
        scratch[j] = max(closeness[j], floor)
    if power == whole:
        kernels[: len(closeness)] = 1
    elif power == whole + 0.5:
        for j in range(len(closeness)):
            kernels[j] = np.sqrt(scratch[j])
    else:
        for j in range(len(closeness)):
            kernels[j] = scratch[j] ** real(power - whole)
    while whole:
        if whole & 1:
            for j in range(len(closeness)):
                kernels[j] *= scratch[j]
        whole >>= 1
        if whole:
            for j in range(len(closeness)):
                scratch[j] *= scratch[j]


@helper
def _repel_tile(tile: Array, on_diagonal: bool, freedom: float, true_gradient: bool) -> float:
    """Turn a tile of 1 + d^2 / v into the pairs' repulsion weights, and return the sum of their kernels."""
    one, zero = tile.dtype.type(1), tile.dtype.type(0)
    kernels, scratch = np.empty_like(tile[0]), np.empty_like(tile[0])
    total = 0.0
    for i in range(len(tile)):
        line = tile[i]
        for j in range(len(line)):
            line[j] = one / max(line[j], one)
        _raise(line, freedom, kernels, scratch)
        if on_diagonal:
            kernels[: i + 1] = 0
        line_total = zero
        for j in range(len(line)):
            line_total += kernels[j]
            line[j] = kernels[j] * (line[j] if true_gradient else kernels[j])
        total += line_total
    return total


@helper
def _add_moments(push: Array, points: Array, moments: Array) -> None:
    """sum_j w_ij (y_i - y_j), from the weighted sums of the y_j and of 1."""
    dimension = push.shape[1]
    for i in range(len(push)):
        for axis in range(dimension):
            push[i, axis] += moments[i, dimension] * points[i, axis] - moments[i, axis]


@kernel
def general_repulsion(
    left: Array,
    right: Array,
    freedom: float,
    true_gradient: bool,
    pushes: Array,
    totals: Array,
    first_lane: int,
    lane_step: int,
) -> None:
    """Any dimension. `left` starts with the points and a 1, and left @ right.T is 1 + d^2 / v."""
    n, n_lanes = len(left), len(totals)
    for lane in range(first_lane, n_lanes, lane_step):
        pushes[lane].fill(0)
        totals[lane] = 0
        tile_number = 0
        for first_row in range(0, n, _TILE):
            for first_column in range(first_row, n, _TILE):
                tile_number += 1
                if tile_number % n_lanes != lane:
                    continue
                rows, columns = slice(first_row, first_row + _TILE), slice(first_column, first_column + _TILE)
                tile = np.dot(left[rows], right[columns].T)
                totals[lane] += _repel_tile(tile, first_row == first_column, freedom, true_gradient)
                _add_moments(pushes[lane, rows], left[rows], np.dot(tile, left[columns]))
                _add_moments(pushes[lane, columns], left[columns], np.dot(tile.T, left[rows]))


@helper
def _spread(points: Array, i: int, columns: Array, freedom: float, result: Array) -> None:
    """1 + d^2 / v from point i to some others."""
    real = points.dtype.type
    scale = real(1 / freedom)
    for entry in range(len(columns)):
        j = columns[entry]
        total = real(0)
        for axis in range(points.shape[1]):
            total += (points[i, axis] - points[j, axis]) ** 2
        result[entry] = real(1) + scale * total


@kernel
def general_attraction(
    points: Array,
    starts: Array,
    columns: Array,
    affinities: Array,
    freedom: float,
    true_gradient: bool,
    pulls: Array,
    first_lane: int,
    lane_step: int,
) -> None:
    n, n_lanes = len(points), len(pulls)
    one = points.dtype.type(1)
    closeness, kernels, scratch = (
        np.empty(n, points.dtype),
        np.empty(n, points.dtype),
        np.empty(n, points.dtype),
    )
    own_pull = np.empty_like(points[0])
    for lane in range(first_lane, n_lanes, lane_step):
        pull = pulls[lane]
        pull.fill(0)
        for i in range(lane, n, n_lanes):
            others, strengths = columns[starts[i] : starts[i + 1]], affinities[starts[i] : starts[i + 1]]
            _spread(points, i, others, freedom, closeness)
            for entry in range(len(others)):
                closeness[entry] = one / closeness[entry]
            if not true_gradient:
                _raise(closeness[: len(others)], freedom, kernels, scratch)
            own_pull.fill(0)
            for entry in range(len(others)):
                j = others[entry]
                weight = strengths[entry] * (closeness[entry] if true_gradient else kernels[entry])
                for axis in range(points.shape[1]):
                    force = weight * (points[i, axis] - points[j, axis])
                    own_pull[axis] += force
                    pull[j, axis] -= force
            for axis in range(points.shape[1]):
                pull[i, axis] += own_pull[axis]


@kernel
def log_ratio_sum(points: Array, starts: Array, columns: Array, affinities: Array, freedom: float) -> float:
    """The sum of p log(p / kernel) over the stored pairs."""
    spreads = np.empty(len(points), points.dtype)
    total = 0.0
    for i in range(len(points)):
        _spread(points, i, columns[starts[i] : starts[i + 1]], freedom, spreads)
        for entry in range(starts[i + 1] - starts[i]):
            p = float(affinities[starts[i] + entry])
            if p > 0:
                total += p * (math.log(p) + (freedom + 1) / 2 * math.log(spreads[entry]))
    return total
