"""PVC's alignment module: projected gradient descent on <D, P> over doubly stochastic matrices.

The paper projects by Dykstra's method onto unit row sums, unit column sums and P >= 0, in turn. The first two sets
are affine, so their corrections change nothing, and P with its third correction is one matrix T, with P = max(T, 0).
A sweep then only lowers T's rows and columns by a number each. Those numbers are all that the gradient needs to keep.
With n rows and m columns, the columns sum to n / m.
"""

from typing import NamedTuple

import numpy as np

from unispace.base.arrays import Array
from unispace.base.compiled import kernel
from unispace.training.multiview import PvcSettings


class Schedule(NamedTuple):
    """So many steps of descent, each followed by so many sweeps of the projections."""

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
    nearest = distances.argmin(axis=0)
    columns = np.arange(distances.shape[1])
    state = np.full_like(distances, distances.max())
    state[nearest, columns] = distances[nearest, columns]
    taken = state.argmin(axis=1)
    state.fill(0)
    state[np.arange(len(state)), taken] = 1
    return state


@kernel
def _descend(state: Array, steps: Array, sweeps: int, row_shifts: Array, column_shifts: Array) -> None:
    """Do all sweeps on T in place, and record their shifts. The first sweep of a step also takes the step."""
    n, m = state.shape
    real = state.dtype.type
    for sweep in range(len(row_shifts)):
        by_row = row_shifts[sweep]
        by_column = column_shifts[sweep]
        stepping = real(sweep % sweeps == 0)
        for i in range(n):
            line = state[i]
            step = steps[i]
            total = real(0)
            for j in range(m):
                value = max(line[j], real(0)) - stepping * step[j]
                total += value
                by_column[j] += value
            by_row[i] = (total - 1) / m
        lowered = by_row.sum()
        for j in range(m):
            by_column[j] = (by_column[j] - lowered - n / m) / n
        for i in range(n):
            line = state[i]
            step = steps[i]
            shift = by_row[i]
            for j in range(m):
                line[j] -= stepping * step[j] + shift + by_column[j]


@kernel
def _retrace(
    state: Array, steps: Array, sweeps: int, row_shifts: Array, column_shifts: Array, of_state: Array, of_steps: Array
) -> None:
    """Undo the sweeps one by one, carrying the gradient of T back with them. `of_x` is the gradient of x."""
    n, m = state.shape
    real = state.dtype.type
    of_rows = np.empty(n, state.dtype)
    of_columns = np.empty(m, state.dtype)
    for sweep in range(len(row_shifts) - 1, -1, -1):
        by_row = row_shifts[sweep]
        by_column = column_shifts[sweep]
        stepping = real(sweep % sweeps == 0)
        of_columns.fill(0)
        for i in range(n):
            gradient = of_state[i]
            total = real(0)
            for j in range(m):
                total += gradient[j]
                of_columns[j] -= gradient[j]
            of_rows[i] = -total
        of_columns /= n
        of_rows -= of_columns.sum()
        of_rows /= m
        for i in range(n):
            line = state[i]
            step = steps[i]
            gradient = of_state[i]
            of_step = of_steps[i]
            shift = by_row[i]
            of_row = of_rows[i]
            for j in range(m):
                through_sums = of_row + of_columns[j]
                of_step[j] -= stepping * (gradient[j] + through_sums)
                line[j] += stepping * step[j] + shift + by_column[j]
                gradient[j] += through_sums if line[j] > 0 else real(0)


def relax(distances: Array, schedule: Schedule) -> Trace:
    """Run the module on an n x m matrix of squared distances. The result's `plan` is P."""
    distances = np.ascontiguousarray(distances)
    n, m = distances.shape
    n_sweeps = schedule.steps * schedule.sweeps
    row_shifts = np.zeros((n_sweeps, n), distances.dtype)
    column_shifts = np.zeros((n_sweeps, m), distances.dtype)
    trace = Trace(_start(distances), row_shifts, column_shifts)
    _descend(trace.state, distances * schedule.step_size, schedule.sweeps, trace.row_shifts, trace.column_shifts)
    return trace


def gradient_of_distances(distances: Array, schedule: Schedule, trace: Trace, of_plan: Array) -> Array:
    """A loss's gradient with respect to the distances, from that with respect to P."""
    steps = np.ascontiguousarray(distances * schedule.step_size)
    of_state = np.ascontiguousarray(of_plan * (trace.state > 0))
    of_steps = np.zeros_like(steps)
    _retrace(trace.state.copy(), steps, schedule.sweeps, trace.row_shifts, trace.column_shifts, of_state, of_steps)
    return of_steps * schedule.step_size
