from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from unispace.runs.agreement import acc, ari, nmi


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=2, max_size=40))
def test_measures_equal_their_definitions(pairs):
    truth, labels = np.array(pairs).T
    assert nmi(truth, labels) == pytest.approx(metrics.normalized_mutual_info_score(truth, labels), abs=1e-12)
    assert ari(truth, labels) == pytest.approx(metrics.adjusted_rand_score(truth, labels), abs=1e-12)
    assert acc(truth, labels) == max(np.mean(np.array(names)[labels] == truth) for names in permutations(range(5)))
