import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from unispace.embedding.fusion import strongest
from unispace.embedding.settings import SpaceSettings
from unispace.embedding.space import unified_space, unified_spaces


def test_spaces_that_share_a_search_equal_those_built_alone(workers):
    with_ties = list(np.random.default_rng(0).integers(4, size=(3, 60, 3)).astype(float))
    variants = [SpaceSettings(4), SpaceSettings(4, seed=1), SpaceSettings(4, method="exact"), SpaceSettings(15)]
    for settings, shared in zip(variants, unified_spaces(with_ties, variants, workers), strict=True):
        np.testing.assert_array_equal(shared.points, unified_space(with_ties, settings, workers).points)


@given(st.integers(0, 1000), st.integers(1, 12))
def test_a_row_keeps_its_strongest_links(seed, limit):
    random = np.random.default_rng(seed)
    dense = (random.random((20, 15)) * (random.random((20, 15)) < 0.5)).astype(np.float32)
    expected = np.where(dense >= np.sort(dense)[:, [-limit]], dense, 0)
    np.testing.assert_array_equal(strongest(sparse.csr_array(dense), limit).toarray(), expected)
