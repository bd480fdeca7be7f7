import numpy as np
import pytest
from sklearn.datasets import load_digits

from unispace.datasets.description import dataset_warnings, pairs_beat_chance
from unispace.datasets.samples import Samples
from unispace.datasets.views import hide_pairs

DIGITS = load_digits()
CLASSES = DIGITS.target[:200]
FIRST, SECOND, PAIRS = hide_pairs(DIGITS.data[:200, :32], DIGITS.data[:200, 32:], 0.5, seed=0)


def dataset_warnings_of(first=FIRST, second=SECOND, pairs=PAIRS, labels=CLASSES):
    return dataset_warnings("d", Samples(first, np.arange(200), 200, second_view=second, pairs=pairs), labels)


def test_sound_views_raise_no_doubt():
    assert (
        dataset_warnings_of() == dataset_warnings_of(labels=None) == dataset_warnings_of(second=None, pairs=None) == []
    )


@pytest.mark.parametrize("pairs", [PAIRS[:, ::-1], (PAIRS + 1) % 200, PAIRS[:3]], ids=["swapped", "from 1", "few"])
def test_wrong_or_too_few_pairs_are_doubted(pairs):
    (doubt,) = dataset_warnings_of(pairs=pairs)
    assert f"its {len(pairs)} known pairs look no different from random ones" in doubt


def test_unrelated_rows_seldom_pass_as_pairs_and_a_curved_relation_does():
    random = np.random.default_rng(0)
    assert sum(pairs_beat_chance(*random.normal(size=(2, 30, 4))) for _ in range(200)) <= 4
    line = np.linspace(-1, 1, 100)[:, None]
    assert pairs_beat_chance(line, line**2)


def test_a_column_in_other_units_is_doubted():
    (doubt,) = dataset_warnings_of(second=np.column_stack([SECOND, np.full(200, 1600)]))
    assert "a typical feature of view 2 spans 1.0% of that view's range" in doubt


def test_a_feature_that_spells_the_labels_is_doubted():
    leaky = np.column_stack([FIRST, 9 - CLASSES])
    (doubt,) = dataset_warnings_of(first=leaky, second=None, pairs=None)
    assert "feature 33 is constant within each true class" in doubt
    views = hide_pairs(FIRST, leaky, 0.5, seed=0)
    (doubt,) = dataset_warnings_of(*views)
    assert "feature 33 of view 2 is constant" in doubt
    assert dataset_warnings_of(labels=np.arange(200)) == []
