"""Winograd's convolution (Toom-Cook multiplication of polynomials), and its gradients.

A convolution is a product of two polynomials. Evaluating both at a few points, multiplying there and interpolating
gives m outputs of r taps for m + r - 1 multiplications, where the direct way takes m r.

A grid is (height, width, images, channels), or for weights (height, width, input channels, output channels). Both are
transformed, multiplied position by position, and transformed back. That is done for one row of positions at a time,
which then stays in the processor's cache.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from unispace.base.arrays import Array
from unispace.base.compiled import helper, kernel

# Infinity is one more. Each further point would cost float32 about half a digit.
_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5, 0.25)
_MOST_POINTS = len(_POINTS) + 1
# Those of one transform: for the height, and for the width.
Matrices = tuple[Array, Array]
_COLUMNS_AT_ONCE = 1024


class Transforms(NamedTuple):
    """Of one axis, with a row for each product: x convolved with w is `outputs.T @ ((inputs @ x) * (taps @ w))`."""

    inputs: Array
    taps: Array
    outputs: Array


def _evaluation(n_points: int, n_coefficients: int) -> Array:
    """From a polynomial's coefficients to its values. The last, at infinity, is its leading coefficient."""
    finite = np.vander(_POINTS[: n_points - 1], n_coefficients, increasing=True)
    return np.vstack([finite, np.eye(n_coefficients)[-1]])


def _interpolation(n_points: int) -> Array:
    """From values to coefficients, with a row for each point."""
    matrix: Array = np.linalg.inv(_evaluation(n_points, n_points)).T
    matrix[np.abs(matrix) < 1e-12] = 0
    return matrix


def _tiles(positions: Array, n_taps: int) -> list[Array]:
    """As few and as even as the points allow."""
    return np.array_split(positions, math.ceil(len(positions) / (_MOST_POINTS - n_taps + 1)))


def _placed(matrix: Array, positions: Array, length: int) -> Array:
    """The matrix's columns at these positions of an axis. Those beyond its ends meet only padding."""
    return np.asarray(matrix @ (positions[:, None] == np.arange(length)))


def _phase(sources: Array, taps: Array, n_inputs: int, n_taps: int, n_outputs: int) -> list[Transforms]:
    """Tiles for y[o] = sum over t of w[taps[t]] x[sources[o + t]].

    Either the outputs or the inputs can be cut into tiles. Padding may leave fewer of the inputs.
    """
    overlap = len(taps) - 1
    inside = np.flatnonzero((sources >= 0) & (sources < n_inputs))
    by_inputs = 0 < len(inside) < n_outputs
    tiles = []
    for tile in _tiles(inside if by_inputs else np.arange(n_outputs), len(taps)):
        n_points = len(tile) + overlap
        span = tile[0] + np.arange(n_points)
        of_tile = _evaluation(n_points, len(tile))
        of_taps = _placed(_evaluation(n_points, len(taps)), taps[::-1] if by_inputs else taps, n_taps)
        if by_inputs:
            inputs = _placed(of_tile, sources[tile], n_inputs)
            outputs = _placed(_interpolation(n_points), span - overlap, n_outputs)
        else:
            inputs = _placed(_interpolation(n_points), sources[span], n_inputs)
            outputs = _placed(of_tile, tile, n_outputs)
        tiles.append(Transforms(inputs, of_taps, outputs))
    return tiles


@cache
def transforms(n_inputs: int, n_taps: int, stride: int, padding: int) -> Transforms:
    """For torch's convolution. One with a stride s is a sum of s without, each on every s-th tap and input."""
    n_outputs = (n_inputs + 2 * padding - n_taps) // stride + 1
    tiles = []
    for first in range(stride):
        taps = np.arange(first, n_taps, stride)
        sources = first - padding + stride * np.arange(n_outputs + len(taps) - 1)
        tiles += _phase(sources, taps, n_inputs, n_taps, n_outputs)
    return Transforms(*(np.vstack(matrices).astype(np.float32) for matrices in zip(*tiles, strict=True)))


@helper
def _weighted_sum(weights: Array, rows: Array, start: int, out: Array, terms: Array) -> None:
    """`weights @ rows`, from column `start`. It skips zeros, and takes up to four rows a pass to spare stores."""
    n_terms = 0
    for row in range(len(weights)):
        terms[n_terms] = row
        n_terms += weights[row] != 0
    if n_terms == 0:
        out[:] = 0
    for first in range(0, n_terms, 4):
        left = n_terms - first
        i, j = terms[first], terms[first + min(1, left - 1)]
        a, b = weights[i], weights[j] * np.float32(left > 1)
        w, x = rows[i, start:], rows[j, start:]
        if left <= 2:
            for column in range(len(out)):
                out[column] = (out[column] if first else np.float32(0)) + a * w[column] + b * x[column]
            continue
        i, j = terms[first + 2], terms[first + min(3, left - 1)]
        c, d = weights[i], weights[j] * np.float32(left > 3)
        y, z = rows[i, start:], rows[j, start:]
        for column in range(len(out)):
            earlier = out[column] if first else np.float32(0)
            out[column] = earlier + a * w[column] + b * x[column] + c * y[column] + d * z[column]


@helper
def _mix_back(matrix: Array, values: Array, out: Array) -> None:
    """Multiply the first axis of `values` by the matrix's transpose."""
    transpose = np.ascontiguousarray(matrix.T)
    rows = values.reshape(len(matrix), -1)
    mixed = out.reshape(len(transpose), -1)
    terms = np.empty(len(rows) + 1, np.intp)
    for start in range(0, rows.shape[1], _COLUMNS_AT_ONCE):
        for row in range(len(transpose)):
            _weighted_sum(transpose[row], rows, start, mixed[row, start : start + _COLUMNS_AT_ONCE], terms)


@helper
def _transform_row(matrices: Matrices, row: int, grid: Array, out: Array) -> None:
    """out[q] = sum over y and x of vertical[row, y] horizontal[q, x] grid[y, x]."""
    vertical, horizontal = matrices
    height, width = grid.shape[:2]
    rows = grid.reshape(height, -1)
    transformed = out.reshape(len(horizontal), -1)
    depth = transformed.shape[1]
    partial = np.empty((width, _COLUMNS_AT_ONCE), np.float32)
    terms = np.empty(max(height, width) + 1, np.intp)
    for start in range(0, depth, _COLUMNS_AT_ONCE):
        count = min(_COLUMNS_AT_ONCE, depth - start)
        for x in range(width):
            _weighted_sum(vertical[row], rows, x * depth + start, partial[x, :count], terms)
        for column in range(len(horizontal)):
            _weighted_sum(horizontal[column], partial, 0, transformed[column, start : start + count], terms)


@helper
def _empty_row(matrices: Matrices, grid: Array) -> Array:
    """Room for one row of the transformed grid."""
    return np.empty((len(matrices[1]), *grid.shape[2:]), np.float32)


@helper
def _empty_half(matrices: Matrices, grid: Array) -> Array:
    """Room for the grid with only its height transformed."""
    return np.empty((len(matrices[0]), *grid.shape[1:]), np.float32)


@kernel
def convolved(grid: Array, weights: Array, inputs: Matrices, taps: Matrices, outputs: Matrices) -> Array:
    """The matrices are those of `transforms`. With inputs and outputs swapped, this is a transposed convolution."""
    out = np.empty((outputs[0].shape[1], outputs[1].shape[1], grid.shape[2], weights.shape[3]), np.float32)
    values = _empty_row(inputs, grid)
    factors = _empty_row(taps, weights)
    products = _empty_row(outputs, out)
    half = _empty_half(outputs, out)
    for row in range(len(half)):
        _transform_row(inputs, row, grid, values)
        _transform_row(taps, row, weights, factors)
        for column in range(len(products)):
            np.dot(values[column], factors[column], products[column])
        _mix_back(outputs[1], products, half[row])
    _mix_back(outputs[0], half, out)
    return out


@kernel
def gradients(
    grid: Array, weights: Array, gradient: Array, inputs: Matrices, taps: Matrices, outputs: Matrices
) -> tuple[Array, Array]:
    """Of the grid and of the weights, from that of `convolved`. Transforming both again is faster than keeping them."""
    turned = np.ascontiguousarray(weights.transpose(0, 1, 3, 2))
    values = _empty_row(inputs, grid)
    factors = _empty_row(taps, turned)
    slopes = _empty_row(outputs, gradient)
    of_values = np.empty_like(values)
    of_factors = _empty_row(taps, weights)
    half_of_grid = _empty_half(inputs, grid)
    half_of_weights = _empty_half(taps, weights)
    for row in range(len(half_of_grid)):
        _transform_row(inputs, row, grid, values)
        _transform_row(taps, row, turned, factors)
        _transform_row(outputs, row, gradient, slopes)
        for column in range(len(slopes)):
            np.dot(slopes[column], factors[column], of_values[column])
            np.dot(values[column].T, slopes[column], of_factors[column])
        _mix_back(inputs[1], of_values, half_of_grid[row])
        _mix_back(taps[1], of_factors, half_of_weights[row])
    of_grid = np.empty_like(grid)
    of_weights = np.empty_like(weights)
    _mix_back(inputs[0], half_of_grid, of_grid)
    _mix_back(taps[0], half_of_weights, of_weights)
    return of_grid, of_weights
