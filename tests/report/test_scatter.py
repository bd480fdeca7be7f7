import numpy as np

from unispace.report.drawing import matching_colours, sample_rows


def test_a_drawn_sample_keeps_a_tiny_cluster():
    labels = (np.arange(50_000) < 3).astype(int)
    rows = sample_rows([labels], 100)
    assert (len(set(rows)), labels[rows].sum()) == (100, 3)


def test_clusters_take_the_colour_of_their_match_and_noise_none():
    model = np.array([0, 0, 0, 1, 1, 1, 1])
    assert matching_colours(np.array([1, 1, 2, 0, 0, 0, -1]), model) == {1: 1, 2: 3, 0: 2, -1: 0}
