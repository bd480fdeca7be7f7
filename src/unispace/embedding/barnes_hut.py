"""t-SNE's forces in the usual case: two dimensions, one degree of freedom, float32.

Repulsion is a grouped Barnes-Hut sum. Close points share one list of sources, in which a distant cell of a
tree stands for all its points, and a vectorised loop runs over that list. Each point's forces are summed
by one thread in one order, so the thread count changes nothing.

It is written here because openTSNE's Barnes-Hut takes over ten times as long (docs/benchmark.md).
"""

import numpy as np

from unispace.base.arrays import Array
from unispace.base.compiled import helper, kernel

_LEAF_SIZE = 10
_GROUP_SIZE = 48
_ROWS_AT_ONCE = 64
# The kernel is smooth at zero, so a small enough cell is far even from its own points.
_NEAR = np.float32(0.25)

# The columns of a cell's links, and of its shape.
_START, _END, _NEXT = range(3)
_X, _Y, _VARIANCE, _SQUARED_RADIUS, _MIDDLE_X, _MIDDLE_Y, _HALF_WIDTH, _HALF_HEIGHT = range(8)


@helper
def _measure(x: Array, y: Array, shape: Array) -> None:
    """Fill a cell's `shape` from its points: their mean, their variance and the box around them."""
    left = right = x[0]
    bottom = top = y[0]
    sum_x = sum_y = sum_squares = np.float32(0)
    for i in range(len(x)):
        left = x[i] if x[i] < left else left
        right = x[i] if x[i] > right else right
        bottom = y[i] if y[i] < bottom else bottom
        top = y[i] if y[i] > top else top
        dx, dy = x[i] - x[0], y[i] - y[0]
        sum_x += dx
        sum_y += dy
        sum_squares = sum_squares + dx * dx + dy * dy
    mean_x, mean_y = sum_x / len(x), sum_y / len(x)
    shape[_X], shape[_Y] = x[0] + mean_x, y[0] + mean_y
    shape[_VARIANCE] = sum_squares / len(x) - mean_x**2 - mean_y**2
    shape[_MIDDLE_X], shape[_MIDDLE_Y] = (left + right) / 2, (bottom + top) / 2
    shape[_HALF_WIDTH], shape[_HALF_HEIGHT] = (right - left) / 2, (top - bottom) / 2
    shape[_SQUARED_RADIUS] = shape[_HALF_WIDTH] ** 2 + shape[_HALF_HEIGHT] ** 2


@helper
def _split(along: Array, across: Array, order: Array, middle: float) -> int:
    """Move the points below `middle` to the front, without a branch, and count them."""
    below = np.uint64(0)
    for i in range(len(along)):
        value = along[i]
        along[i], along[below] = along[below], value
        across[i], across[below] = across[below], across[i]
        order[i], order[below] = order[below], order[i]
        below += np.uint64(value < middle)
    return int(np.int64(below))


@kernel
def build_tree(points: Array) -> tuple[Array, Array, Array, Array, Array, Array]:
    """The points in the tree's order (x, y, their rows), the cells depth first, and those that are groups."""
    n = len(points)
    x, y = np.empty(n, np.float32), np.empty(n, np.float32)
    order = np.empty(n, np.uint32)
    for i in range(n):
        x[i], y[i] = points[i, 0], points[i, 1]
        order[i] = i
    links = np.empty((2 * n, 3), np.uint32)
    shapes = np.empty((2 * n, 8), np.float32)
    groups = np.empty(n, np.uint32)
    ends = np.empty(n + 1, np.int64)  # a stack: where the open cell of each depth ends
    first_cell_at = np.zeros(n + 1, np.uint32)
    n_cells = n_groups = 0
    grouped = 0  # the points before this one are in a group
    start = 0
    depth = 0
    ends[0] = n
    while depth >= 0:
        end = ends[depth]
        shape = shapes[n_cells]
        links[n_cells, _START], links[n_cells, _END] = start, end
        _measure(x[start:end], y[start:end], shape)
        below = 0
        if end - start > _LEAF_SIZE and shape[_HALF_WIDTH] > shape[_HALF_HEIGHT]:
            below = _split(x[start:end], y[start:end], order[start:end], shape[_MIDDLE_X])
        elif end - start > _LEAF_SIZE:
            below = _split(y[start:end], x[start:end], order[start:end], shape[_MIDDLE_Y])
        is_leaf = not 0 < below < end - start
        if start == grouped and (is_leaf or end - start <= _GROUP_SIZE):
            groups[n_groups] = n_cells
            n_groups += 1
            grouped = end
        n_cells += 1
        if is_leaf:
            first_cell_at[end] = n_cells
            start = end
            depth -= 1
        else:
            depth += 1
            ends[depth] = start + below
    for cell in range(n_cells):
        links[cell, _NEXT] = first_cell_at[links[cell, _END]]
    return x, y, order, links[:n_cells], shapes[:n_cells], groups[:n_groups]


@helper
def _list_sources(x: Array, y: Array, links: Array, shapes: Array, group: Array, opening: float, sources: Array) -> int:
    """Fill the rows x, y, count and softening of `sources` with what repels one group."""
    zero, one = np.float32(0), np.float32(1)
    limit = np.float32(opening * opening)
    count = np.uint64(0)
    cell = np.uint64(0)
    while cell < len(links):
        gap_x = max(abs(shapes[cell, _X] - group[_MIDDLE_X]) - group[_HALF_WIDTH], zero)
        gap_y = max(abs(shapes[cell, _Y] - group[_MIDDLE_Y]) - group[_HALF_HEIGHT], zero)
        squared = gap_x * gap_x + gap_y * gap_y
        following = np.uint64(links[cell, _NEXT])
        if shapes[cell, _SQUARED_RADIUS] < limit * (_NEAR + squared):
            sources[0, count], sources[1, count] = shapes[cell, _X], shapes[cell, _Y]
            sources[2, count] = links[cell, _END] - links[cell, _START]
            # The kernel's mean over a round cell, to second order. It removes the bias of plain Barnes-Hut.
            sources[3, count] = one - shapes[cell, _VARIANCE] * (squared - one) / (squared + one)
            count += np.uint64(1)
        elif following == cell + np.uint64(1):  # a near leaf: its points repel one by one
            for i in range(links[cell, _START], links[cell, _END]):
                sources[0, count], sources[1, count] = x[i], y[i]
                sources[2, count] = sources[3, count] = one
                count += np.uint64(1)
        else:
            following = cell + np.uint64(1)
        cell = following
    return int(np.int64(count))


@kernel
def repel(
    tree: tuple[Array, ...], opening: float, push: Array, totals: Array, first_group: int, group_step: int
) -> None:
    """Fill `push` with each point's repulsion, and `totals` with its sum of the kernel, for some of the groups.

    A cell stands for its points where its radius is below `opening` times its softened distance.
    """
    x, y, order, links, shapes, groups = tree
    sources = np.empty((4, len(x) + 8), np.float32)
    source_x, source_y, sizes, softening = sources[0], sources[1], sources[2], sources[3]
    for position in range(first_group, len(groups), group_step):
        group = groups[position]
        count = _list_sources(x, y, links, shapes, shapes[group], opening, sources)
        while count % 8:  # empty sources fill the last vector
            source_x[count] = source_y[count] = sizes[count] = 0
            softening[count] = 1
            count += 1
        for i in range(links[group, _START], links[group, _END]):
            own_x, own_y = x[i], y[i]
            total = force_x = force_y = np.float32(0)
            for j in range(count):
                dx, dy = own_x - source_x[j], own_y - source_y[j]
                closeness = np.float32(1) / (softening[j] + dx * dx + dy * dy)
                weight = sizes[j] * closeness
                total += weight
                force_x += weight * closeness * dx
                force_y += weight * closeness * dy
            row = order[i]
            push[row, 0], push[row, 1] = force_x, force_y
            totals[row] = total - 1  # less the point itself


@kernel
def attract(
    points: Array, starts: Array, columns: Array, affinities: Array, pull: Array, first_block: int, block_step: int
) -> None:
    """Fill `pull` with each point's attraction to the points that it is linked to, for some blocks of rows.

    A row's points are fetched in a loop of their own, each as one word. Within the sum, LLVM would fetch them
    with gather instructions, which take twice as long on some Intel Xeons.
    """
    n = len(points)
    words = points.ravel().view(np.uint64)
    fetched = np.empty(n, np.uint64)
    coordinates = fetched.view(np.float32)
    for block in range(first_block * _ROWS_AT_ONCE, n, block_step * _ROWS_AT_ONCE):
        for i in range(block, min(block + _ROWS_AT_ONCE, n)):
            others = columns[starts[i] : starts[i + 1]]
            strengths = affinities[starts[i] : starts[i + 1]]
            for entry in range(len(others)):
                fetched[entry] = words[others[entry]]
            x, y = points[i, 0], points[i, 1]
            force_x = force_y = np.float32(0)
            for entry in range(len(others)):
                dx, dy = x - coordinates[2 * entry], y - coordinates[2 * entry + 1]
                weight = strengths[entry] / (np.float32(1) + dx * dx + dy * dy)
                force_x += weight * dx
                force_y += weight * dy
            pull[i, 0], pull[i, 1] = force_x, force_y
