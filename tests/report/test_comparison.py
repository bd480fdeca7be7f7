import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from unispace.report.comparison import Differences, Move, Split, differences, overlaps

PAIRS = st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 3)), min_size=1, max_size=30).map(np.transpose)


def test_a_split_a_merge_a_move_and_noise_are_told_apart():
    first = np.repeat([0, 1, 2, 3, 4, -1], [50, 20, 30, 40, 40, 3])
    second = np.repeat([5, 6, 0, 0, 1, 2, 2, -1, 2], [20, 30, 20, 30, 35, 5, 38, 2, 3])
    assert differences(first, second) == Differences([Split(0, [30, 20])], [[2, 1]], 5, Move(3, 4, 5), 2, 3)


def test_runs_that_cluster_no_sample_in_common():
    assert differences(np.array([0, 1, -1, -1]), np.array([-1, -1, 0, 1])) == Differences([], [], 0, None, 2, 2)


@given(PAIRS)
def test_overlaps_are_the_contingency_table(pair):
    table = overlaps(*pair).pivot(index="first", columns="second", values="size").fillna(0)
    np.testing.assert_array_equal(table, contingency_matrix(*pair))


@given(PAIRS)
def test_only_equal_partitions_have_no_differences(pair):
    first, second = pair
    equal = adjusted_rand_score(first, second) == 1 and ((first < 0) == (second < 0)).all()
    assert differences(first, second).are_none == equal
    assert differences(first, np.where(first < 0, -1, 7 - first)).are_none


@given(PAIRS)
def test_a_split_seen_from_the_other_side_is_a_merge(pair):
    forth, back = differences(*pair), differences(*pair[::-1])
    assert sorted(len(split.sizes) for split in forth.splits) == sorted(map(len, back.merges))
    assert forth.n_moved == back.n_moved
