"""The alignment module's arithmetic: projected gradient descent on <D, P> over doubly stochastic matrices.

The paper projects by Dykstra's method onto unit row sums, unit column sums and P >= 0, in turn. The first two sets
are affine, so their corrections change nothing, and P with its third correction is one matrix T, with P = max(T, 0).
A sweep then only lowers T's rows and columns by a number each. Those numbers are all that the gradient needs to keep.
With n rows and m columns, the columns sum to n / m.
"""

from typing import NamedTuple

import numpy as np

from unispace.base.arrays import Array
from unispace.base.compiled import kernel
from unispace.training.pvc.settings import PvcSettings


class Schedule(NamedTuple):
    steps: int
    sweeps: int
    step_size: float

    @classmethod
    def of(cls, settings: PvcSettings) -> "Schedule":
        return cls(settings.alignment_steps, settings.projection_sweeps, settings.alignment_step_size)


class Trace(NamedTuple):
    """The last T, and what each sweep took from its rows and columns."""

    state: Array
    row_shifts: Array
    column_shifts: Array

    @property
    def plan(self) -> Array:
        return np.asarray(np.maximum(self.state, 0))


def _start(distances: Array) -> Array:
    """Each row takes the closest of the columns to which it is the nearest row; the first column if there is none."""
    nearest, columns = distances.argmin(axis=0), np.arange(distances.shape[1])
    state = np.full_like(distances, distances.max())
    state[nearest, columns] = distances[nearest, columns]
    taken = state.argmin(axis=1)
    state.fill(0)
    state[np.arange(len(state)), taken] = 1
    return state


@kernel
def _descend(state: Array, steps: Array, sweeps: int, row_shifts: Array, column_shifts: Array) -> None:
    (n, m), real = state.shape, state.dtype.type
    for sweep in range(len(row_shifts)):
        by_row, by_column, stepping = row_shifts[sweep], column_shifts[sweep], real(sweep % sweeps == 0)
        for i in range(n):
            line, step, total = state[i], steps[i], real(0)
            for j in range(m):
                value = max(line[j], real(0)) - stepping * step[j]
                total += value
                by_column[j] += value
            by_row[i] = (total - 1) / m
        lowered = by_row.sum()
        for j in range(m):
            by_column[j] = (by_column[j] - lowered - n / m) / n
        for i in range(n):
            line, step, shift = state[i], steps[i], by_row[i]
            for j in range(m):
                line[j] -= stepping * step[j] + shift + by_column[j]


@kernel
def _retrace(
    state: Array, steps: Array, sweeps: int, row_shifts: Array, column_shifts: Array, of_state: Array, of_steps: Array
) -> None:
    """Undo the sweeps one by one, carrying the gradient of T back with them."""
    (n, m), real = state.shape, state.dtype.type
    of_rows, of_columns = np.empty(n, state.dtype), np.empty(m, state.dtype)
    for sweep in range(len(row_shifts) - 1, -1, -1):
        by_row, by_column, stepping = row_shifts[sweep], column_shifts[sweep], real(sweep % sweeps == 0)
        of_columns.fill(0)
        for i in range(n):
            gradient, total = of_state[i], real(0)
            for j in range(m):
                total += gradient[j]
                of_columns[j] -= gradient[j]
            of_rows[i] = -total
        of_columns /= n
        of_rows -= of_columns.sum()
        of_rows /= m
        for i in range(n):
            line, step, gradient, of_step, shift, of_row = (
                state[i], steps[i], of_state[i], of_steps[i], by_row[i], of_rows[i]
            )  # fmt: skip
            for j in range(m):
                through_sums = of_row + of_columns[j]
                of_step[j] -= stepping * (gradient[j] + through_sums)
                line[j] += stepping * step[j] + shift + by_column[j]
                gradient[j] += through_sums if line[j] > 0 else real(0)


def relax(distances: Array, schedule: Schedule) -> Trace:
    distances, count = np.ascontiguousarray(distances), schedule.steps * schedule.sweeps
    trace = Trace(_start(distances), *(np.zeros((count, size), distances.dtype) for size in distances.shape))
    _descend(trace.state, distances * schedule.step_size, schedule.sweeps, trace.row_shifts, trace.column_shifts)
    return trace


def gradient_of_distances(distances: Array, schedule: Schedule, trace: Trace, of_plan: Array) -> Array:
    steps = np.ascontiguousarray(distances * schedule.step_size)
    of_state, of_steps = np.ascontiguousarray(of_plan * (trace.state > 0)), np.zeros_like(steps)
    _retrace(trace.state.copy(), steps, schedule.sweeps, trace.row_shifts, trace.column_shifts, of_state, of_steps)
    return of_steps * schedule.step_size
