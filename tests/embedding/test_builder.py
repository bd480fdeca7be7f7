from itertools import permutations

import numpy as np
import pytest
from scipy import sparse

from unispace.embedding.settings import SpaceSettings
from unispace.embedding.space import SpaceBuilder


def graph(fused):
    return sparse.csr_array(fused.affinities).toarray()


CALLS = {
    "narrow": lambda builder: builder.build(SpaceSettings(perplexity=4)).points,
    "exact": lambda builder: builder.build(SpaceSettings(perplexity=4, method="exact")).points,
    "votes": lambda builder: graph(builder.consensus(4, lambda likeness: np.arange(1.0, 4))),
    "wide": lambda builder: np.stack([found.indices for found in builder.neighbours(50)]),
}


@pytest.mark.parametrize("later_perplexity", [1, 20])
def test_no_result_depends_on_the_calls_before_it(workers, later_perplexity):
    with_ties = list(np.random.default_rng(0).integers(4, size=(3, 60, 3)).astype(float))
    alone = {name: call(SpaceBuilder(with_ties, workers, lambda note: None)) for name, call in CALLS.items()}
    for first, second in permutations(CALLS, 2):
        builder = SpaceBuilder(with_ties, workers, lambda note: None, later_perplexity=later_perplexity)
        CALLS[first](builder)
        np.testing.assert_array_equal(CALLS[second](builder), alone[second], f"{second} after {first}")


def test_given_weights_replace_the_median(workers):
    builder = SpaceBuilder(list(np.random.default_rng(0).normal(size=(3, 60, 3))), workers, lambda note: None)
    only_last = builder.consensus(5, weighting=lambda gram: np.array([0.0, 0, 1]))
    alone = SpaceBuilder(builder.embeddings[2:], workers, lambda note: None).consensus(5)
    np.testing.assert_array_equal(graph(only_last), graph(alone))
