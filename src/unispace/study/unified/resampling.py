"""Rank correlations of runs drawn with replacement (the bootstrap), for all draws at once."""

import numpy as np

from unispace.base.arrays import Array
from unispace.base.schema import derive_seed

N_DRAWS = 2000


def draw_runs(n_runs: int, sweep: list[str]) -> Array:
    """How often each run is drawn, (N_DRAWS, n_runs). A sweep's draws follow from its name alone."""
    random = np.random.default_rng(derive_seed(sweep))
    return random.multinomial(n_runs, np.full(n_runs, 1 / n_runs), size=N_DRAWS)


def _signs(values: Array) -> Array:
    """1 where the column's value is above the row's, -1 where it is below, and 0 for a tie."""
    return np.asarray((values > values[:, None]).astype(float) - (values < values[:, None]))


def _cosine(product: Array, first_square: Array, second_square: Array) -> Array:
    with np.errstate(invalid="ignore"):  # a constant side gives 0 / 0
        return np.asarray(product / np.sqrt(first_square * second_square))


def drawn_correlations(first: Array, second: Array, counts: Array) -> dict[str, Array]:
    """Spearman's correlation and Kendall's tau-b for each row of `counts`, which says how often each pair is taken.

    Pairs with a NaN are left out. A draw in which one side is constant gives NaN.
    """
    known = ~(np.isnan(first) | np.isnan(second))
    counts = counts[:, known].astype(float)
    first_signs = _signs(first[known])
    second_signs = _signs(second[known])

    def over_runs(values: Array) -> Array:
        return np.asarray((counts * values).sum(axis=1))

    def over_pairs(values: Array) -> Array:
        return over_runs(counts @ values)

    # The number of drawn values below one, less the number above it, is twice its centred rank.
    first_ranks = counts @ first_signs
    second_ranks = counts @ second_signs
    of_ranks = (first_ranks * second_ranks, first_ranks**2, second_ranks**2)
    of_signs = (first_signs * second_signs, first_signs**2, second_signs**2)
    return {"spearman": _cosine(*map(over_runs, of_ranks)), "kendall": _cosine(*map(over_pairs, of_signs))}
