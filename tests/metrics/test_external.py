from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from unispace.base.arrays import UNLABELLED
from unispace.metrics.agreement import acc, ari, external_measures, f_measure, nmi


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=2, max_size=40))
def test_measures_equal_their_definitions(pairs):
    truth, labels = np.array(pairs).T
    assert nmi(truth, labels) == pytest.approx(metrics.normalized_mutual_info_score(truth, labels), abs=1e-12)
    assert ari(truth, labels) == pytest.approx(metrics.adjusted_rand_score(truth, labels), abs=1e-12)
    assert acc(truth, labels) == max(np.mean(np.array(names)[labels] == truth) for names in permutations(range(5)))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=6, max_size=40))
@settings(deadline=None)
def test_all_measures_at_once_are_those_of_each_and_scikit_learns_ami(pairs):
    truth, labels = np.array(pairs).T
    expected = {measure.__name__: measure(truth, labels) for measure in (nmi, acc, ari)}
    assert external_measures(truth, labels) == expected
    expected["ami"] = metrics.adjusted_mutual_info_score(truth, labels)
    assert external_measures(truth, labels, with_ami=True) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("n_clusters", [2, 40, 3000])
def test_ami_loses_nothing_by_leaving_out_unlikely_overlaps(n_clusters):
    random = np.random.default_rng(0)
    truth = random.geometric(0.3, 20_000)
    labels = np.where(random.random(len(truth)) < 0.5, truth % n_clusters, random.integers(n_clusters, size=len(truth)))
    truth[:100] = UNLABELLED
    expected = metrics.adjusted_mutual_info_score(truth[100:], labels[100:])
    assert external_measures(truth, labels, with_ami=True)["ami"] == pytest.approx(expected, abs=1e-9)
    assert np.isnan(external_measures(truth[:100], labels[:100], with_ami=True)["ami"])


def test_the_f_measure_is_the_weighted_f1_after_matching():
    classes = np.repeat([0, 1, 2], [20, 30, 10])
    predicted = np.where(np.random.default_rng(0).random(60) < 0.7, classes, np.arange(60) % 4)
    renamed = np.array([7, 3, 5, 1])[predicted]
    assert f_measure(classes, renamed) == pytest.approx(metrics.f1_score(classes, predicted, average="weighted"))


@pytest.mark.parametrize("measure", [nmi, acc, ari, f_measure])
def test_unlabelled_samples_are_left_out(measure):
    truth, labels = np.random.default_rng(0).integers(3, size=(2, 50))
    truth[:20] = UNLABELLED
    assert measure(truth, labels) == measure(truth[20:], labels[20:])
    assert np.isnan(measure(truth[:20], labels[:20]))
