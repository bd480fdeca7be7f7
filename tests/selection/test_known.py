"""Known labels: the questions, the better choice, and a class for every sample."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics
from sklearn.kernel_ridge import KernelRidge

from tests.examples import assert_same_ranking, quiet_rank
from tests.selection.sweeps import blobs, by_run, clustered, digit_runs, k_sweep
from unispace import InputError
from unispace.base.workers import Workers
from unispace.report.answer import plain_answer
from unispace.selection import known as stages

DATA, TRUTH = blobs()
RUNS = k_sweep(DATA, range(3, 10))
NAMES = np.array(["T cell", "B cell", "NK", "007", "=mono", "DC"])
DIGIT_RUNS, _, DIGITS = digit_runs()


def answers(rows, classes):
    return {int(row): classes[row] for row in rows}


@pytest.fixture(scope="module")
def plain():
    return quiet_rank(RUNS)


@given(st.integers(0, 1000))
def test_reach_is_the_chance_that_a_walk_meets_the_source(seed):
    random = np.random.default_rng(seed)
    links = random.uniform(0.3, 1, (30, 30)) * (random.random((30, 30)) < 0.1) + np.eye(30, k=1)
    links = np.triu(links, 1) + np.triu(links, 1).T
    steps = 0.99 * links**3 / np.sum(links**3, axis=1, keepdims=True)
    steps[7] = 0  # the walk ends at the source
    expected = np.linalg.solve(np.eye(30) - steps, np.eye(30)[7])
    with Workers(1) as workers:
        found = stages.reach(sparse.csr_array(links), np.array([3, 7]), workers)[1]
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_the_graphs_scores_are_ridge_regression_and_each_label_is_left_out_in_turn():
    points = np.random.default_rng(0).normal(size=(40, 2))
    sources, classes = np.arange(0, 40, 4), np.arange(10) % 3
    similarity = metrics.pairwise.rbf_kernel(points[sources], points)
    scores, left_out = stages.graph_scores(similarity, sources, classes, ridge=0.2)

    def fitted(kept):
        return KernelRidge(alpha=0.2, kernel="rbf").fit(points[sources[kept]], np.eye(3)[classes[kept]])

    expected = fitted(slice(None)).predict(points)
    np.testing.assert_allclose(scores, expected - expected.mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(left_out[4], fitted(np.arange(10) != 4).predict(points[[16]])[0], atol=1e-8)


def test_the_first_questions_visit_every_cluster_and_more_only_add_to_them(plain):
    assert set(TRUTH[plain.to_label(6)]) == set(range(6))
    many = plain.to_label(120)
    assert (many[:50], many[:7], len(set(many))) == (plain.to_label(), plain.to_label(7), 120)
    assert sorted(plain.to_label(1000)) == list(range(300))
    assert (plain.classes, plain.class_confidence) == (None, None)
    with pytest.raises(InputError, match="whole number"):
        plain.to_label(2.5)


def test_a_region_that_no_label_reaches_is_unknown_and_asked_about_next(plain):
    rows = np.flatnonzero(TRUTH < 4)[:20]
    ranking = quiet_rank(RUNS, known=answers(rows, NAMES[TRUTH]))
    assert ranking.classes.astype(object).fillna("").tolist() == np.where(TRUTH < 4, NAMES[TRUTH], "").tolist()
    assert ranking.class_confidence[TRUTH >= 4].max() < 0.5 < ranking.class_confidence[TRUTH < 4].min()
    assert set(TRUTH[ranking.to_label(2)]) == {4, 5}
    assert not set(ranking.to_label(1000)) & set(rows)
    assert (ranking.best, ranking.n_clusters) == ("c6", 6)
    assert sorted(ranking.cluster_classes.values()) == sorted(NAMES[:4])
    assert "No label reaches 100 samples (33%)" in " ".join(plain_answer(ranking).labels)


def test_labels_choose_a_coarser_grouping_and_say_so(plain):
    coarse = {"coarse": (DATA, TRUTH // 2)}
    assert quiet_rank(RUNS | coarse).best == "c6"
    asked = quiet_rank(RUNS | coarse).to_label(30)
    ranking = quiet_rank(RUNS | coarse, known=answers(asked, TRUTH // 2))
    assert (ranking.best, ranking.n_clusters, ranking.verdict) == ("coarse", 3, "sound")
    assert (ranking.classes.to_numpy() == TRUTH // 2).all()
    assert ranking.score(TRUTH // 2) == pytest.approx(ranking.table["score"][0])
    assert "the choice changes: without them, c6 would win" in plain_answer(ranking).labels[0]
    assert "the classes of 30 samples, which were proposed by unispace" in ranking.methods_text


def test_labels_choose_the_grouping_that_few_runs_see():
    random = np.random.default_rng(0)
    wanted = random.permutation(TRUTH % 3)
    few = {f"few{run}": clustered(6 * np.eye(3)[wanted] + random.normal(size=(300, 3)), 3) for run in range(2)}
    assert quiet_rank(RUNS | few).best == "c6"
    ranking = quiet_rank(RUNS | few, known=answers(range(30), wanted))
    assert ranking.best in few
    assert np.mean(ranking.classes.to_numpy() == wanted) > 0.95
    assert "of the first 50 that were proposed" in ranking.methods_text


def test_on_real_images_the_classes_beat_every_run_and_their_accuracy_is_estimated():
    asked = quiet_rank(DIGIT_RUNS).to_label(50)
    ranking = quiet_rank(DIGIT_RUNS, known=answers(asked, DIGITS), truth=DIGITS)
    others = np.setdiff1d(np.arange(600), asked)
    classes = ranking.classes.astype(float).fillna(-1).to_numpy()[others]
    assert metrics.normalized_mutual_info_score(DIGITS[others], classes) > ranking.table["nmi"].max() + 0.07
    _, low, high = ranking.learnt.classes.accuracy
    assert low < np.mean(classes == DIGITS[others]) < high
    assert metrics.roc_auc_score(classes == DIGITS[others], ranking.class_confidence[others]) > 0.85
    expected = metrics.adjusted_rand_score(DIGITS[others], DIGIT_RUNS["width12"][1][others])
    assert by_run(ranking).loc["width12", "ari"] == pytest.approx(expected)
    assert_same_ranking(ranking, quiet_rank(DIGIT_RUNS, known=answers(asked, DIGITS), n_jobs=3))


def test_a_wrong_label_is_named_and_takes_no_region_with_it():
    known = answers(range(48), NAMES[TRUTH]) | {0: "NK"}
    ranking = quiet_rank(RUNS, known=known)
    assert "Check the label of 0 (NK among T cell)." in plain_answer(ranking).labels
    assert ranking.classes[0] == "NK"
    assert np.mean(ranking.classes.to_numpy() == NAMES[TRUTH]) > 0.99


def test_labels_that_no_embedding_follows_are_doubted():
    ranking = quiet_rank(RUNS, known=answers(range(60), np.random.default_rng(0).integers(5, size=60)))
    assert ranking.verdict != "sound"
    assert "known labels hardly follow the embeddings" in " ".join(ranking.reasons)


@pytest.mark.parametrize("rows", [[0], range(0, 120, 6)])
def test_one_class_changes_no_score_and_names_only_its_own_region(plain, rows):
    ranking = quiet_rank(RUNS, known=dict.fromkeys(rows, "T cell"))
    assert_same_ranking(ranking, plain)
    assert "only one class, 'T cell'" in " ".join(ranking.notes)
    assert plain_answer(ranking).labels[-1] == "More labels would help."
    assert ranking.classes.notna().tolist() == (TRUTH == 0).tolist()


def test_minus_one_is_no_class_in_a_mapping_as_in_an_array():
    partial = np.where(np.arange(300) < 24, TRUTH, -1)
    assert quiet_rank(RUNS, known=dict(enumerate(partial))).classes.equals(quiet_rank(RUNS, known=partial).classes)


def test_repeats_of_a_labelled_row_do_not_confirm_each_other():
    twice = {name: (np.vstack([points, points]), np.tile(labels, 2)) for name, (points, labels) in RUNS.items()}
    classes = np.tile(np.random.default_rng(0).integers(6, size=300), 2)
    found = quiet_rank(twice, known=answers([*range(40), *range(300, 340)], classes)).learnt.classes
    assert found.n_confirmed < 15 < found.n_checked <= 40


def test_an_empty_sheet_changes_nothing(plain):
    ranking = quiet_rank(RUNS, known=pd.Series([None] * 300))
    assert_same_ranking(ranking, plain)
    assert (ranking.classes, ranking.to_label()) == (None, plain.to_label())


def test_samples_that_are_no_landmarks_can_be_labelled_and_get_a_class():
    ranking = quiet_rank(RUNS, known=answers(range(24), TRUTH), landmarks=100)
    assert ranking.settings["landmarks"] < 300
    assert (ranking.classes.to_numpy() == TRUTH).all()
    assert ranking.class_confidence.min() > 0.5


def test_more_labels_than_are_spread_keep_their_classes(monkeypatch):
    monkeypatch.setattr(stages, "SPREAD_LABELS", 60)
    assert (quiet_rank(RUNS, known=answers(range(250), TRUTH)).classes.to_numpy() == TRUTH).all()
    assert quiet_rank(RUNS, known=TRUTH).to_label() == []


def test_another_approach_gets_classes_and_says_that_its_scores_ignore_them():
    ranking = quiet_rank(RUNS, approach="anmi", known=answers(range(24), TRUTH))
    assert_same_ranking(ranking, quiet_rank(RUNS, approach="anmi"))
    assert (ranking.classes.to_numpy() == TRUTH).all()
    assert "no account of the known labels" in " ".join(ranking.notes)
