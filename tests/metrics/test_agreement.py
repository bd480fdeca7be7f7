import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn import metrics

from unispace.metrics.agreement import agreement, batch_dependence, neighbour_agreement


def related_partitions(n, k, seed):
    random = np.random.default_rng(seed)
    first = random.permutation(n) % k
    return first, np.where(random.random(n) < 0.4, random.integers(k + 2, size=n), first)


@given(st.integers(60, 300), st.sampled_from([2, 5, 50]), st.integers(0, 1000))
def test_with_one_batch_the_measures_are_scikit_learns(n, k, seed):
    first, second = related_partitions(n, k, seed)
    found = agreement([first], [second])
    assert found.nmi[0, 0] == pytest.approx(metrics.normalized_mutual_info_score(first, second))
    assert found.ari[0, 0] == pytest.approx(metrics.adjusted_rand_score(first, second))


@given(st.integers(0, 1000))
def test_with_batches_they_pool_the_terms_of_each_batch(seed):
    first, second = related_partitions(120, 4, seed)
    batch = np.random.default_rng(seed).choice(3, 120, p=[0.5, 0.3, 0.2])
    information = entropies = excess = room = 0
    for rows in (batch == one for one in range(3)):
        a, b = first[rows], second[rows]
        information += rows.sum() * metrics.mutual_info_score(a, b)
        entropies += rows.sum() * (entropy(np.bincount(a)) + entropy(np.bincount(b))) / 2
        pairs = metrics.pair_confusion_matrix(a, b)
        expected = pairs[1].sum() * pairs[:, 1].sum() / pairs.sum()
        excess += pairs[1, 1] - expected
        room += (pairs[1].sum() + pairs[:, 1].sum()) / 2 - expected
    found = agreement([first], [second], batch)
    assert (found.nmi[0, 0], found.ari[0, 0]) == pytest.approx((information / entropies, excess / room))


def test_batch_dependence_is_the_share_of_information_that_tells_the_batch():
    kinds, batch = np.arange(6000) % 2, np.arange(6000) // 3000
    assert batch_dependence(kinds, batch) == 0
    assert batch_dependence(batch, batch) == 1
    assert batch_dependence(2 * kinds + batch, batch) == pytest.approx(0.5, abs=0.01)


def test_many_small_batches_do_not_look_like_dependence():
    random = np.random.default_rng(1)
    assert batch_dependence(random.integers(10, size=1000), np.arange(1000) // 10) < 0.03


def test_neighbours_agree_by_chance_at_zero_and_the_batch_earns_nothing():
    everyone_else = np.array([np.delete(np.arange(12), row) for row in range(12)])
    assert neighbour_agreement([everyone_else], [np.arange(12) % 3]) == pytest.approx(0)
    batch = np.arange(12) // 6
    same_batch = np.array(
        [[other for other in others if batch[other] == batch[row]] for row, others in enumerate(everyone_else)]
    )
    assert neighbour_agreement([same_batch], [batch]) == 1
    assert neighbour_agreement([same_batch], [batch], batch) == 0
