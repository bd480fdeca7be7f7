"""The short cuts for large sweeps, tried on small ones by lowering the sizes from which they apply."""

import json

import numpy as np
import pytest
from sklearn.metrics import silhouette_score
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from tests.examples import assert_same_ranking, make_sweep, quiet_rank, save_npz
from unispace import InputError
from unispace.base import arrays
from unispace.selection import sampling

RUNS, TRUTH = make_sweep(n=400)
IN_ORDER = ["r0", "r1", "r2", "r3"]


def choose_landmarks(partitions, seed, size):
    return np.sort(sampling.sample_rows(len(partitions[0]), size, seed, partitions, extra=size))


def searched(embedding, k=122):
    return NearestNeighbors(n_neighbors=k).fit(embedding)


def classes_lie_apart(points):
    return KNeighborsClassifier().fit(points[::2], TRUTH[::2]).score(points[1::2], TRUTH[1::2]) > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_landmarks_keep_a_cluster_of_a_thousandth_that_only_one_run_has(seed):
    common = np.arange(100_000) % 5
    with_rare = np.where(np.arange(100_000) < 100, 5, common)
    rows = choose_landmarks([common, with_rare], seed, 1000)
    assert (rows < 100).sum() == 20
    assert 1000 <= len(np.unique(rows)) == len(rows) <= 1020


def test_a_run_with_thousands_of_clusters_leaves_another_runs_small_cluster_its_landmarks():
    rows = np.arange(200_000)
    with_rare = np.where(rows < 40, 5, rows % 5)
    landmarks = choose_landmarks([rows % 5000, with_rare], 0, 10_000)
    assert len(landmarks) == 20_000
    assert (landmarks < 40).sum() >= 20


@pytest.mark.parametrize(("n_clusters", "is_noted"), [(8, False), (16, True)])
def test_a_note_names_the_run_whose_clusters_are_short_of_landmarks(n_clusters, is_noted):
    fine = RUNS["r0"][0], np.arange(400) % n_clusters
    notes = [note for note in quiet_rank(RUNS | {"fine": fine}, landmarks=100).notes if "are too few to give" in note]
    assert len(notes) == is_noted
    assert all("The 200 landmarks" in note and "of those of fine have fewer" in note for note in notes)


@pytest.mark.parametrize(("gap", "verdict"), [(10, "sound"), (0, "unsound")])
def test_embeddings_need_not_agree_within_large_clusters(gap, verdict):
    random = np.random.default_rng(0)
    kinds = np.arange(1500) % 3
    runs = {f"r{run}": (gap * np.eye(3)[kinds] + random.normal(size=(1500, 3)), kinds) for run in range(3)}
    assert quiet_rank(runs).verdict == verdict


def test_with_landmarks_every_sample_gets_a_label_and_the_output_says_so():
    exact, fast = quiet_rank(RUNS, landmarks="all"), quiet_rank(RUNS, landmarks=150)
    assert (exact.settings["neighbour_search"], fast.settings["neighbour_search"]) == ("exact", "landmarks")
    assert "150 landmarks" in fast.methods_text
    assert "landmarks" not in exact.methods_text
    assert fast.table["run"].tolist() == IN_ORDER
    assert len(fast.samples) == 400
    assert np.isfinite(fast.confidence).all()
    np.testing.assert_allclose(fast.table["score"], exact.table["score"], atol=0.05)


def test_past_the_graphs_limit_all_pairs_are_compared_in_a_sample(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_GRAPH_SAMPLES", 399)
    monkeypatch.setattr(sampling, "SCORED_SAMPLES", 150)
    ranking = quiet_rank(RUNS, approach="unified")
    assert ranking.settings["scored_samples"] == 150
    assert "a random 150 of the 400 samples" in ranking.methods_text
    rows = choose_landmarks([labels for _, labels in RUNS.values()], 0, 150)
    expected = [silhouette_score(ranking.embedding[rows], labels[rows]) for _, labels in RUNS.values()]
    np.testing.assert_allclose(ranking.table["score"], expected, atol=1e-5)
    assert classes_lie_apart(ranking.embedding)


@pytest.mark.parametrize("landmarks", [99, 1.5, True, "some", np.arange(200)])
def test_unusable_landmarks_are_refused(landmarks):
    with pytest.raises(InputError, match="landmarks must be 'all' or a whole number of at least 100"):
        quiet_rank(RUNS, landmarks=landmarks)


def test_more_landmarks_than_a_graph_holds_are_refused(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_GRAPH_SAMPLES", 399)
    with pytest.raises(InputError, match="at most 399 samples can be landmarks; 400 were asked for"):
        quiet_rank(RUNS, landmarks="all")


def test_a_large_report_builds_no_unified_space_and_is_the_same_on_any_threads(monkeypatch, tmp_path):
    monkeypatch.setattr(sampling, "FULL_REPORT_SAMPLES", 100)
    one, three = (quiet_rank(RUNS, landmarks=150, out=tmp_path / str(n), n_jobs=n) for n in (1, 3))
    assert "unified" not in set(one.scores["approach"])
    assert json.loads((tmp_path / "1" / "summary.json").read_text())["settings"]["quick_layout"]
    assert (one.settings["scored_samples"], one.settings["compared_samples"]) == (400, 150)
    assert "in the quick layout" in (tmp_path / "1" / "report.html").read_text()
    assert "short t-SNE" in one.methods_text
    assert one.plot_space().axes[0].get_xlabel() == "quick layout 1"
    assert classes_lie_apart(one.embedding)
    assert one.table.equals(three.table)
    assert one.samples.equals(three.samples)
    np.testing.assert_array_equal(one.embedding, three.embedding)


def test_a_large_report_of_another_approach_keeps_the_unified_space(monkeypatch, tmp_path):
    monkeypatch.setattr(sampling, "FULL_REPORT_SAMPLES", 100)
    ranking = quiet_rank(RUNS, approach="combined", out=tmp_path, figures=False)
    assert {"unified", "combined"} <= set(ranking.scores["approach"])
    assert ranking.plot_space().axes[0].get_xlabel() == "unified space 1"


def test_embeddings_that_wait_on_disk_give_the_same_ranking(monkeypatch, tmp_path):
    monkeypatch.setattr(arrays, "SPILL_ABOVE_BYTES", 0)
    ranking = quiet_rank(save_npz(tmp_path, RUNS), landmarks=150)
    assert all(arrays.is_spilled(run.embedding) for run in ranking.sweep.runs)
    assert_same_ranking(ranking, quiet_rank(RUNS, landmarks=150))


def test_given_graphs_replace_the_search():
    first, second = (searched(RUNS[name][0]) for name in ("r0", "r1"))
    graphs = {"r0": first.kneighbors_graph(mode="distance"), "r1": second.kneighbors(RUNS["r1"][0])[1][:, ::-1]}
    given = quiet_rank(RUNS, approach="combined", assess=False, neighbours=graphs)
    assert (given.settings["neighbour_search"], given.settings["given_graphs"]) == ("given", 2)
    own = quiet_rank(RUNS, approach="combined", assess=False)
    np.testing.assert_allclose(given.table["score"], own.table["score"], atol=1e-5)


def test_a_graph_with_too_few_neighbours_gives_way_to_a_search():
    ranking = quiet_rank(RUNS, neighbours={"r0": searched(RUNS["r0"][0], 15).kneighbors_graph()})
    assert "neighbours of run 'r0', and searched itself: a sample has 15" in " ".join(ranking.notes)
    assert ranking.settings["neighbour_search"] == "exact"
    assert ranking.table.equals(quiet_rank(RUNS).table)


def test_a_graph_that_was_not_needed_is_named_in_the_notes():
    ranking = quiet_rank(RUNS, approach="anmi", neighbours={"r0": searched(RUNS["r0"][0]).kneighbors_graph()})
    assert "graphs were not used" in " ".join(ranking.notes)


@pytest.mark.parametrize(
    ("graphs", "message"),
    [
        ({"r0": searched(RUNS["r0"][0][np.argsort(TRUTH)]).kneighbors_graph()}, "rows in another order"),
        ({"r0": searched(RUNS["r0"][0][:200]).kneighbors_graph()}, "expected a matrix of 400 x 400"),
        ({"r0": np.ones((400, 130))}, "whole row numbers"),
        ({"r0": np.full((400, 130), 400)}, "rows count from 0 to 399"),
        ({"r9": np.ones((400, 130), int)}, "names 'r9'"),
        ([np.ones((400, 130), int)], "must be a mapping"),
    ],
)
def test_a_graph_that_does_not_fit_is_refused(graphs, message):
    with pytest.raises(InputError, match=message):
        quiet_rank(RUNS, neighbours=graphs)
