"""The number of clusters, the consensus, confidence, stability and the verdict."""

import numpy as np
import pytest
from sklearn import metrics

from tests.examples import quiet_rank
from tests.selection.sweeps import blobs, clustered, digit_runs, k_sweep
from unispace.report.answer import plain_answer

DATA, TRUTH = blobs()


def test_the_number_of_clusters_is_found_though_no_run_has_it():
    ranking = quiet_rank(k_sweep(DATA, (3, 4, 5, 8, 10)))
    assert (ranking.n_clusters, ranking.n_clusters_range, ranking.n_clusters_notes) == (6, (6, 6), [])
    assert metrics.adjusted_rand_score(TRUTH, ranking.consensus) == 1
    assert quiet_rank(k_sweep(DATA, (3, 4, 9, 10))).n_clusters == 6
    assert len(ranking.table) == 5


@pytest.mark.parametrize(("grid", "advice"), [((2, 3, 4), "with more"), ((9, 11, 14), "with fewer")])
def test_a_grid_that_stops_short_is_told_where_to_reach(grid, advice):
    (note,) = quiet_rank(k_sweep(DATA, grid)).n_clusters_notes
    assert advice in note
    assert "about 6" in note


def test_a_winner_outside_the_range_is_told_which_number_to_use():
    ranking = quiet_rank(k_sweep(DATA, (2, 3, 4)))
    assert "Use the 6 of the consensus, unless you know that there are 4." in plain_answer(ranking).clusters


def test_where_the_references_differ_the_range_holds_the_number_that_every_run_has():
    runs = {name: run for name, run in digit_runs()[0].items() if len(set(run[1])) == 10}
    low, high = quiet_rank(runs).n_clusters_range
    assert low <= 10 <= high


@pytest.mark.parametrize(
    ("names", "new"), [([50, 40, 30, 20, 10], 51), (list("abcde"), "0"), (["T", "7", "B", "NK", "DC"], "8")]
)
def test_the_consensus_takes_the_winners_names_and_a_free_number_for_a_new_cluster(names, new):
    merged = np.array(names)[np.where(TRUTH == 5, 4, TRUTH)][:299]
    runs = {name: (points[:299], labels[:299]) for name, (points, labels) in k_sweep(DATA, (2, 3)).items()}
    ranking = quiet_rank(runs | {"merged": (DATA[:299], merged)})
    assert ranking.consensus.tolist() == [[*names, new][kind] for kind in TRUTH[:299]]
    assert "prefer the consensus" in plain_answer(ranking).consensus


def test_a_coarse_and_a_fine_level_are_both_named():
    (note,) = quiet_rank(k_sweep(DATA + 40 * np.eye(12)[10] * (TRUTH[:, None] % 2), range(2, 9))).n_clusters_notes
    assert "coarse level of 2 clusters and a fine level of 6" in note


def spoilt_runs():
    """Each run has an embedding of its own, and mislabels a different fifth of the samples."""
    random = np.random.default_rng(1)
    runs = k_sweep(DATA, range(2, 7))
    return {
        name: (points, np.where(np.arange(300) // 60 == fifth, random.integers(6, size=300), TRUTH))
        for fifth, (name, (points, _)) in enumerate(runs.items())
    }


def test_the_consensus_beats_every_run_and_confidence_finds_the_winners_errors():
    runs = spoilt_runs()
    ranking = quiet_rank(runs, truth=TRUTH)
    assert ranking.table["ari"].max() < 0.8
    assert metrics.adjusted_rand_score(TRUTH, ranking.consensus) == 1
    is_right = runs[ranking.best][1] == TRUTH
    assert ranking.confidence[~is_right].max() < 0.5 < ranking.confidence[is_right].min()


def test_findings_are_the_same_whether_found_at_once_or_on_first_use():
    at_once, later = (quiet_rank(spoilt_runs(), approach="anmi", assess=assess) for assess in (True, False))
    np.testing.assert_array_equal(at_once.consensus, later.consensus)
    np.testing.assert_array_equal(at_once.confidence, later.confidence)


def test_a_split_cluster_is_unstable_and_confused_with_its_other_half():
    split = np.where(np.arange(300) % 12 == 0, 6, TRUTH)
    runs = k_sweep(DATA, (2, 3, 4)) | {"split": (DATA, split)}
    clusters = quiet_rank(runs).clusters.set_index("cluster")
    assert clusters["stability"].sort_index().tolist() == pytest.approx([0.5, 1, 1, 1, 1, 1, 0.5], abs=0.03)
    assert clusters.loc[[0, 6], "confused_with"].tolist() == [6, 0]
    assert clusters["confused_with"].count() == 2


def test_runs_that_found_two_of_the_ten_clusters_asked_for_are_not_sound():
    """The embeddings collapsed too, so only the runs' settings tell."""
    data, truth = blobs(2)
    random = np.random.default_rng(0)
    embeddings = [data + random.normal(size=data.shape) for _ in range(4)]
    assert quiet_rank({f"seed{seed}": (points, truth) for seed, points in enumerate(embeddings)}).verdict == "sound"
    for setting, verdict in (("n_clusters=10", "unsound"), ("k10", "sound")):
        runs = {f"{setting}_seed{seed}": (points, truth) for seed, points in enumerate(embeddings)}
        ranking = quiet_rank(runs)
        assert ranking.verdict == verdict
        assert ("far fewer clusters than they were asked for" in ranking.reasons[0]) == (verdict != "sound")


def test_runs_with_far_fewer_clusters_than_their_embeddings_show_are_not_sound():
    random = np.random.default_rng(0)
    ranking = quiet_rank({f"r{run}": clustered(DATA + random.normal(size=DATA.shape), 2) for run in range(4)})
    assert ranking.verdict == "doubtful"
    assert "the embeddings show at least 6" in " ".join(ranking.reasons)


def test_clusters_smaller_than_a_usual_neighbourhood_are_seen():
    random = np.random.default_rng(0)
    data = 6 * random.normal(size=(60, 10))[np.arange(240) % 60] + random.normal(size=(240, 10))
    ranking = quiet_rank(k_sweep(data, (30, 60, 90)))
    assert (ranking.best, ranking.n_clusters_notes) == ("c60", [])
    assert ranking.n_clusters == pytest.approx(60, abs=3)


def test_few_samples_and_one_cloud_get_no_advice_on_levels():
    assert quiet_rank(k_sweep(blobs(2, n=50)[0], (2, 3, 4))).n_clusters_notes == []
    assert quiet_rank(k_sweep(np.random.default_rng(0).normal(size=(300, 3)), (2, 3, 4))).n_clusters_notes == []


def test_copies_of_one_run_are_not_sound():
    assert "fewer than 3 different runs" in quiet_rank(dict.fromkeys("abcd", (DATA, TRUTH))).reasons[0]


def test_one_run_that_merges_tight_clusters_does_not_hide_the_gaps():
    data, truth = blobs(4, spread=0.01)
    runs = {f"r{run}": (data * (1 + np.arange(12) * run / 20), truth % (2 if run == 0 else 4)) for run in range(4)}
    assert quiet_rank(runs).verdict == "sound"
