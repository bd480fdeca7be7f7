"""The paper's fusion: each embedding's similarities (Eq. 1), their weights (Algorithm 1), and the weighted sum."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from unispace.base.arrays import Array
from unispace.base.compiled import kernel
from unispace.base.limits import WIDE_SEARCH_SAMPLES
from unispace.base.workers import Workers, blocks
from unispace.embedding.distances import standardise
from unispace.embedding.neighbours import Neighbours

_ENTROPY_TOLERANCE = 1e-6
_MAX_STEPS = 100
_LONGEST_STEP = 2.0
# Beyond exp(-40) a similarity changes no sum, and its products would be slow subnormal numbers.
_LARGEST_EXPONENT = 40.0
_TOLERANCE = 1e-8
_MAX_ROUNDS = 1000
# Distances found by subtraction are noise below this share of the matrices' norm.
_SMALLEST_DISTANCE = 1e-7
_ROWS_AT_ONCE = 256
_DENSE_ROWS_AT_ONCE = 32


def neighbour_count(perplexity: float, n_samples: int) -> int:
    """How many neighbours each sample keeps.

    Cutting rows at 3 x perplexity adds up to 5% to the divergence. Where it is cheap, 4 x makes that 3%.
    """
    per_perplexity = 4 if n_samples <= WIDE_SEARCH_SAMPLES else 3
    return min(int(per_perplexity * perplexity) + 1, n_samples - 1)


@kernel
def _calibrate(squared_distances: Array, perplexity: float, similarities: Array) -> None:
    """Newton's method on the logarithm of each row's precision, kept inside a bracket."""
    k = similarities.shape[1]
    gaps = np.empty(k)  # each squared distance, less the row's smallest
    weights = np.empty(k)
    for row in range(len(similarities)):
        nearest = np.inf
        for j in range(k):
            nearest = min(nearest, squared_distances[row, j])
        n_tied = 0
        mean_gap = 0.0
        for j in range(k):
            gaps[j] = squared_distances[row, j] - nearest
            n_tied += gaps[j] == 0
            mean_gap += gaps[j] / k
        if n_tied >= perplexity:  # no width is narrow enough; this is the limit
            for j in range(k):
                similarities[row, j] = (gaps[j] == 0) / n_tied
            continue
        guess = math.log(4 / mean_gap)
        low, high = -np.inf, np.inf
        total = 1.0
        for _ in range(_MAX_STEPS):
            precision = math.exp(guess)
            total = mean = mean_square = 0.0
            for j in range(k):
                exponent = precision * gaps[j]
                weights[j] = math.exp(-exponent) if exponent < _LARGEST_EXPONENT else 0.0
                total += weights[j]
                mean += weights[j] * exponent
                mean_square += weights[j] * exponent * exponent
            excess = math.log(total / perplexity) + mean / total  # the row's entropy, less the wanted one
            if abs(excess) < _ENTROPY_TOLERANCE:
                break
            if excess > 0:
                low = guess
            else:
                high = guess
            slope = max(mean_square / total - (mean / total) ** 2, abs(excess) / _LONGEST_STEP)
            guess += excess / slope
            if not low < guess < high:
                guess = (low + high) / 2
        for j in range(k):
            similarities[row, j] = weights[j] / total


def similarities(squared_distances: Array, perplexity: float, k: int | None = None) -> Array:
    """Each sample's Gaussian similarities to its neighbours (the paper's Eq. 1).

    Parameters
    ----------
    squared_distances : array of shape (n_samples, n_neighbours)
    perplexity : float
        The exponential of each row's entropy: its effective number of neighbours.
    k : int, optional
        Use only the first k columns.

    Returns
    -------
    array of shape (n_samples, k)
        Rows that sum to 1.

    Examples
    --------
    >>> similarities(np.array([[1.0, 1.0, 9.0]]), perplexity=2)
    array([[0.5, 0.5, 0. ]])
    """
    n_rows, n_columns = squared_distances.shape
    result = np.empty((n_rows, k or n_columns), dtype=squared_distances.dtype)
    # Contiguous, so that a slice of a wider search runs the same compiled code, and gets the same bits.
    _calibrate(np.ascontiguousarray(squared_distances), float(perplexity), result)
    return result


class Similarities(NamedTuple):
    """Each embedding's similarities to its nearest neighbours."""

    blocks: list[Array]
    """For each block of rows, an array of shape (n_rows, n_embeddings, k)."""
    gram: Array
    """The inner products of the embeddings' similarity matrices."""


class Fusion(NamedTuple):
    """The fused graph, and how it was mixed from the distinct embeddings."""

    weights: Array
    """One per embedding, summing to 1."""
    affinities: sparse.csr_array
    """Symmetric, summing to 1. A dense array when all pairs were fused."""
    kept_share: float = 1.0
    """The share of the fused similarity that pruning left."""


def cosines(gram: Array) -> Array:
    """The cosines between vectors, from the matrix of their inner products."""
    return np.asarray(gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal())))


def fusion_weights(gram: Array, votes: Array | None = None) -> Array:
    """The weights w that make U = sum_m w_m S_m the geometric median of the similarity matrices S_m.

    Parameters
    ----------
    gram : array of shape (n_embeddings, n_embeddings)
        G_ab = <S_a, S_b>. It is all that is needed, since |U - S_m|^2 = w'Gw - 2 (Gw)_m + G_mm.
    votes : array of shape (n_embeddings,), optional
        By default 1 each. A bloc of near-copies can capture a median unless they share one.

    Returns
    -------
    array of shape (n_embeddings,)
        Summing to 1.

    Examples
    --------
    >>> fusion_weights(np.eye(4))
    array([0.25, 0.25, 0.25, 0.25])
    """
    votes = np.ones(len(gram)) if votes is None else votes
    weights = votes / votes.sum()
    if votes.sum() <= 2 + 1e-9:  # every mixture of two is a median; only rounding would move them apart
        return np.asarray(weights)
    own = np.diag(gram)
    previous = np.inf
    for _ in range(_MAX_ROUNDS):
        overlap = gram @ weights
        squared = weights @ overlap - 2 * overlap + own
        distances = np.sqrt(np.maximum(squared, _SMALLEST_DISTANCE**2 * own.max()))
        weights = votes / distances
        weights /= weights.sum()
        summed_distance = votes @ distances
        if abs(previous - summed_distance) < _TOLERANCE:
            break
        previous = summed_distance
    return np.asarray(weights)


@kernel
def _gram(indices: Array, values: Array, n: int) -> Array:
    """The lower triangle of <S_a, S_b> over some rows. The arrays are rows x embeddings x neighbours."""
    n_rows, n_embeddings, k = values.shape
    gram = np.zeros((n_embeddings, n_embeddings))
    # A row's table has a line for each of its neighbours, with that neighbour's similarity in every embedding.
    table = np.empty((min(n_embeddings * k, n), n_embeddings), np.float32)
    line_of = np.empty(n, np.uint32)
    last_row_of = np.full(n, -1, np.int32)
    for row in range(n_rows):
        n_lines = 0
        for a in range(n_embeddings):
            for j in range(k):
                neighbour = indices[row, a, j]
                if last_row_of[neighbour] != row:
                    last_row_of[neighbour] = row
                    line_of[neighbour] = n_lines
                    for b in range(n_embeddings):
                        table[n_lines, b] = 0
                    n_lines += 1
                line = line_of[neighbour]
                value = values[row, a, j]
                table[line, a] = value
                for b in range(a + 1):
                    gram[a, b] += np.float64(value) * table[line, b]
    return gram


@kernel
def _weighted_rows(indices: Array, values: Array, weights: Array, n: int) -> tuple[Array, Array, Array]:
    """Some rows of sum_m w_m S_m as CSR arrays, in no order within a row."""
    n_rows, n_embeddings, k = values.shape
    columns = np.empty(n_rows * min(n_embeddings * k, n) + 1, np.int32)
    sums = np.empty(len(columns), np.float32)
    starts = np.zeros(n_rows + 1, np.int32)
    dense_row = np.zeros(n)
    end = 0
    for row in range(n_rows):
        for m in range(n_embeddings):
            for j in range(k):
                column = indices[row, m, j]
                term = weights[m] * values[row, m, j]
                columns[end] = column
                end += (dense_row[column] == 0) & (term > 0)  # keeps a new column, without a branch
                dense_row[column] += term
        for position in range(starts[row], end):
            sums[position] = dense_row[columns[position]]
            dense_row[columns[position]] = 0
        starts[row + 1] = end
    return sums[:end], columns[:end], starts


@kernel
def _drop_weakest(starts: Array, strengths: Array, limit: int) -> None:
    """Set all but the `limit` largest of each row to 0. Of equal ones, the first stay."""
    largest = np.empty(limit + 1, np.int64)  # positions, in descending order of their strengths
    for row in range(len(starts) - 1):
        n_kept = 0
        for link in range(starts[row], starts[row + 1]):
            place = n_kept
            while place and strengths[largest[place - 1]] < strengths[link]:
                largest[place] = largest[place - 1]
                place -= 1
            largest[place] = link
            if n_kept == limit:
                strengths[largest[limit]] = 0
            else:
                n_kept += 1


def strongest(rows: sparse.csr_array, limit: int) -> sparse.csr_array:
    """Keep the `limit` largest entries of each row, in place."""
    _drop_weakest(np.asarray(rows.indptr, np.int64), rows.data, limit)
    rows.eliminate_zeros()
    return rows


def _stacked_indices(neighbours: Sequence[Neighbours], rows: slice, k: int) -> Array:
    return np.stack([found.indices[rows, :k] for found in neighbours], axis=1)


def neighbour_similarities(neighbours: Sequence[Neighbours], perplexity: float, workers: Workers) -> Similarities:
    """Eq. 1 for every embedding. Neighbours beyond those that `neighbour_count` asks for change nothing."""
    n = len(neighbours[0].indices)
    k = neighbour_count(perplexity, n)

    def calibrate(rows: slice) -> tuple[Array, Array]:
        by_embedding = [similarities(found.squared_distances[rows], perplexity, k) for found in neighbours]
        values = np.stack(by_embedding, axis=1)
        return values, _gram(_stacked_indices(neighbours, rows, k), values, n)

    calibrated = workers.map(calibrate, blocks(n, _ROWS_AT_ONCE), "Similarities")
    lower = np.sum([part for _, part in calibrated], axis=0)
    return Similarities([values for values, _ in calibrated], lower + np.tril(lower, -1).T)


def rank_similarities(neighbours: Sequence[Neighbours], by_rank: Array) -> list[Array]:
    """Blocks as in `Similarities`, where every sample's nearest neighbour gets `by_rank[0]`, and so on."""
    row_blocks = blocks(len(neighbours[0].indices), _ROWS_AT_ONCE)
    block = np.tile(by_rank.astype(np.float32), (_ROWS_AT_ONCE, len(neighbours), 1))
    return [block[: rows.stop - rows.start] for rows in row_blocks]


def fuse_neighbours(
    neighbours: Sequence[Neighbours], values: list[Array], weights: Array, workers: Workers, row_limit: int | None
) -> Fusion:
    """The weighted sum of the embeddings' similarities to their nearest neighbours, made symmetric.

    Parameters
    ----------
    neighbours : one Neighbours per embedding
    values : blocks as in `Similarities`
        The list is emptied, to free its memory.
    weights : array of shape (n_embeddings,)
    workers : Workers
    row_limit : int or None
        The most entries that a fused row keeps, before the graph is made symmetric.

    Returns
    -------
    Fusion
        With sparse affinities of shape (n_samples, n_samples).
    """
    n = len(neighbours[0].indices)
    row_blocks = blocks(n, _ROWS_AT_ONCE)

    def fuse(block: int) -> sparse.csr_array:
        n_rows, _, k = values[block].shape
        arrays = _weighted_rows(_stacked_indices(neighbours, row_blocks[block], k), values[block], weights, n)
        rows = sparse.csr_array(arrays, shape=(n_rows, n))
        if row_limit:
            rows = strongest(rows, row_limit)
        return rows.copy()  # frees the unused ends of the kernel's arrays

    parts = workers.map(fuse, range(len(row_blocks)), "Fusion")
    values.clear()
    fused = sparse.vstack(parts, format="csr")
    parts.clear()
    total = float(fused.data.sum(dtype=np.float64))
    # Transposing sorts the rows, and faster than sorting does.
    transposed = fused.T.tocsr()
    fused = transposed.T.tocsr()
    affinities = fused + transposed
    affinities.data *= np.float32(1 / (2 * total))
    return Fusion(weights, affinities, total / n if row_limit else 1.0)


def fuse_all_pairs(embeddings: Sequence[Array], perplexity: float, workers: Workers) -> Fusion:
    """Fuse the full similarity matrices of embeddings of shape (n_samples, width).

    The similarities are computed twice, a few rows at a time, instead of holding an n x n matrix per embedding.
    """
    from scipy.spatial.distance import cdist  # slow to import

    standardised = [standardise(embedding) for embedding in embeddings]
    n = len(standardised[0])

    def off_diagonal(rows: slice) -> Array:
        return np.asarray(np.arange(n)[rows, None] != np.arange(n))

    def stacked_similarities(rows: slice) -> Array:
        """One flat line per embedding."""
        others = off_diagonal(rows)
        lines = []
        for points in standardised:
            squared = cdist(points[rows], points, "sqeuclidean")[others]
            lines.append(similarities(squared.reshape(-1, n - 1), perplexity).ravel())
        return np.stack(lines)

    def gram_part(rows: slice) -> Array:
        stacked = stacked_similarities(rows)
        return np.asarray(stacked @ stacked.T)

    gram = np.sum(workers.map(gram_part, blocks(n, _DENSE_ROWS_AT_ONCE), "Similarities"), axis=0)
    weights = fusion_weights(gram)
    fused = np.zeros((n, n))

    def fill(rows: slice) -> None:
        fused[rows][off_diagonal(rows)] = weights @ stacked_similarities(rows)

    workers.map(fill, blocks(n, _DENSE_ROWS_AT_ONCE), "Fusion")
    return Fusion(weights, (fused + fused.T) / (2 * fused.sum()))
