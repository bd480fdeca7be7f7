"""The default score, and the ways in which it must not be misled."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.neighbors import NearestNeighbors

from tests.examples import quiet_rank
from tests.selection.sweeps import blobs, by_run, clustered, digit_runs, k_sweep
from unispace import InputError
from unispace.embedding.settings import SpaceSettings
from unispace.selection import concordance as stages
from unispace.selection.approaches import APPROACHES
from unispace.selection.ensemble import ensemble_of

DATA, TRUTH = blobs()
RUNS = k_sweep(DATA, range(3, 10))


@pytest.fixture(scope="module")
def clean():
    return quiet_rank(RUNS)


def test_it_is_the_default(clean):
    assert (clean.settings["approach"], clean.best, clean.verdict) == ("concordance", "c6", "sound")
    assert clean.table["weight"].sum() == pytest.approx(1)


DIGIT_RUNS, _, DIGITS = digit_runs()
PINNED = [0.3047, 0.2981, 0.4504, 0.3521, 0.559, 0.5119, 0.6233]


@pytest.fixture(scope="module")
def on_digits():
    return quiet_rank(DIGIT_RUNS)


def test_the_scores_on_real_images_are_pinned(on_digits):
    np.testing.assert_allclose(by_run(on_digits)["score"][list(DIGIT_RUNS)], PINNED, atol=1e-3)


@pytest.mark.parametrize(
    "change",
    [
        {"n_neighbours": 12},
        {"rank_decay": 8},
        {"n_links": 30},
        {"n_judged": 5},
        {"confirmation_power": 4},
        {"link_power": 2},
        {"co_membership_power": 1},
        {"log2_resolutions": (-8, 0.75)},
        {"n_references": 10},
        {"smoothing_rounds": 0},
        {"agreement_weight": 10},
        {"nmi_share": 0.85},
    ],
)
def test_the_pinned_scores_notice_each_constant(on_digits, workers, change):
    parameters = replace(stages.PARAMETERS, **change)
    ensemble = ensemble_of(on_digits.sweep, workers)
    references = stages.find_references(ensemble, SpaceSettings(), workers, parameters=parameters)
    scores = stages.concordance(ensemble.partitions, references, None).scores
    assert np.abs(scores - PINNED).max() > 1e-3


def test_every_stage_but_leiden_follows_its_definition():
    """In dense arrays, with the constants as the manual gives them."""
    jitter = np.random.default_rng(0)  # against tied distances
    runs = [(points + 0.2 * jitter.normal(size=points.shape), labels) for points, labels in DIGIT_RUNS.values()]
    ranking = quiet_rank(dict(zip(DIGIT_RUNS, runs, strict=True)))
    references, table, n = ranking.found[0], by_run(ranking).loc[list(DIGIT_RUNS)], len(DIGITS)
    neighbours = [NearestNeighbors(n_neighbors=24).fit(points).kneighbors()[1] for points, _ in runs]
    together = np.array([labels[:, None] == labels for _, labels in runs])

    chance = (together.sum(axis=(1, 2)) - n) / (n * (n - 1))
    kept = np.array([together[:, np.arange(n)[:, None], near[:, :10]].mean(axis=(1, 2)) for near in neighbours])
    confirmed = np.average((kept - chance) / (1 - chance), axis=1, weights=1 - 0.99 * np.eye(len(runs)))
    weights = confirmed**6 / np.sum(confirmed**6)
    np.testing.assert_allclose(table["weight"], weights, rtol=1e-3)

    fused = np.zeros((n, n))
    for near, weight in zip(neighbours, weights, strict=True):
        fused[np.arange(n)[:, None], near] += weight * np.exp(-np.arange(24) / 5)
    fused = np.where(fused >= np.sort(fused)[:, [-48]], fused, 0)
    fused += fused.T
    is_strong = fused >= np.sort(fused)[:, [-15]]
    graph = fused * (is_strong | is_strong.T) / fused.max()
    assert np.abs(references.graph.toarray() - graph).sum() < 1e-3 * graph.sum()
    sharp = stages.sharpened(references.graph, [labels for _, labels in runs], weights).toarray()
    expected = references.graph.toarray() ** 3 * (np.tensordot(weights, together, 1) + 0.01) ** 2
    np.testing.assert_allclose(sharp, expected, rtol=1e-5)

    def with_references(measure):
        return np.array([[measure(labels, other) for other in references.partitions] for _, labels in runs])

    nmi, ari = map(with_references, (metrics.normalized_mutual_info_score, metrics.adjusted_rand_score))
    scores = np.average((nmi + ari) / 2, axis=1, weights=np.exp(5 * ari.mean(axis=0)))
    np.testing.assert_allclose(table["score"], scores, atol=1e-6)


@pytest.mark.parametrize("landmarks", [None, 200])
def test_exact_copies_and_partitions_without_an_embedding_change_no_score(landmarks):
    alone = quiet_rank(DIGIT_RUNS, landmarks=landmarks)
    more = {f"copy{copy}": DIGIT_RUNS["width03"] for copy in range(10)}
    more |= {"truth": (None, DIGITS), "fine": (None, np.arange(600) % 50)}
    ranking = quiet_rank(DIGIT_RUNS | more, landmarks=landmarks)
    table = by_run(ranking)
    np.testing.assert_allclose(table["score"][alone.table["run"]], alone.table["score"], atol=1e-12)
    assert (table.loc["truth", "weight"], table.loc["fine", "rank"]) == (0, len(table))
    assert alone.score(DIGITS) == pytest.approx(table.loc["truth", "score"])


def test_turned_and_rounded_copies_of_an_embedding_share_its_vote(on_digits):
    points, labels = DIGIT_RUNS["width12"]
    turns = [np.linalg.qr(np.random.default_rng(seed).normal(size=(12, 12)))[0] for seed in range(8)]
    table = quiet_rank(
        DIGIT_RUNS | {f"width12_{i}": ((points @ turn).round(2), labels) for i, turn in enumerate(turns)}
    ).table
    share = table["weight"][table["run"].str.startswith("width12")].sum()
    assert share == pytest.approx(by_run(on_digits).loc["width12", "weight"], abs=0.01)


def test_a_new_partition_is_scored_as_a_run_is(on_digits):
    labels = DIGIT_RUNS[on_digits.best][1]
    assert on_digits.score(labels) == pytest.approx(on_digits.table["score"][0])
    assert on_digits.score(pd.Series(labels).map("type {}".format)) == on_digits.score(labels)
    assert on_digits.score(np.where(np.arange(600) % 5, labels, -1)) < on_digits.score(labels)
    assert on_digits.score(on_digits.labels.sort_values()) == on_digits.score(labels)
    with pytest.raises(InputError, match="row numbers that are out of order"):
        on_digits.score(pd.Series(labels).sort_values())
    assert np.isnan(on_digits.score(np.zeros(600)))
    with pytest.raises(InputError, match="599 rows"):
        on_digits.score(labels[1:])


def test_every_approach_but_coupled_ranks_a_partition_without_an_embedding(tmp_path):
    runs = k_sweep(DATA, (3, 4, 9)) | {"alone": (None, TRUTH)}
    scores = quiet_rank(runs, compare=True, raw=DATA, out=tmp_path).scores
    by_silhouette = scores[scores["index"].isin(["", "silhouette"])].set_index("run").groupby("approach")["score"]
    assert by_silhouette.idxmax().to_dict() == dict.fromkeys(set(APPROACHES) - {"coupled"}, "alone")
    with pytest.raises(InputError, match="which 'alone' lack"):
        quiet_rank(runs, approach="coupled")
    with pytest.raises(InputError, match="no run that can be scored has an embedding"):
        quiet_rank({"a": (None, TRUTH), "b": (None, TRUTH % 2)})


def rated_runs(data, grid=(2, 3, 4, 5, 8, 12, 20)):
    spaces = {"as is": data, "scaled": data / data.std(axis=0), "three": data[:, :3]}
    return {f"{name} {k}": clustered(points, k) for name, points in spaces.items() for k in grid}


@pytest.mark.parametrize(("spread", "landmarks"), [(0.35, None), (0.5, None), (0.6, 100)])
def test_rounded_ratings_give_the_answer_of_the_clean_data(spread, landmarks):
    centres = np.array([[1.5, 1.5, 4.5, 4.5], [4.5, 4.5, 1.5, 1.5], [1.5, 4.5, 4.5, 1.5]])
    ratings = (centres[np.arange(900) % 3] + spread * np.random.default_rng(0).normal(size=(900, 4))).round().clip(1, 5)
    ranking = quiet_rank(rated_runs(ratings), landmarks=landmarks)
    assert (ranking.table["n_clusters"][0], ranking.n_clusters, ranking.verdict) == (3, 3, "sound")
    assert "Rows repeat" in " ".join(ranking.notes)


def test_one_coarse_embedding_makes_no_rows_repeats():
    runs = {f"k{k}": clustered(DATA, k) for k in (3, 6, 9)} | {"feature": (np.round(2 * DATA[:, :1]), TRUTH == 0)}
    ranking = quiet_rank(runs)
    assert (ranking.best, ranking.settings["distinct_samples"]) == ("k6", 300)


@pytest.mark.parametrize("seed", range(3))
def test_a_dozen_different_rows_give_their_groups(seed):
    groups, rows = np.arange(12) % 3, np.arange(240) % 12
    points = 10 * np.eye(3)[groups] + 0.5 * np.random.default_rng(seed).normal(size=(12, 3))
    ranking = quiet_rank({f"c{k}": clustered(points[rows], k) for k in (2, 3, 4)})
    assert (ranking.best, ranking.verdict) == ("c3", "sound")
    assert metrics.adjusted_rand_score(groups[rows], ranking.consensus) == 1


def test_exact_copies_change_no_check(clean):
    ranking = quiet_rank(RUNS | {f"copy{copy}": RUNS["c9"] for copy in range(10)})
    assert ranking.reasons[1:] == clean.reasons[1:]


def test_repeating_every_row_changes_no_score(on_digits):
    rows = np.tile(np.arange(600), 20)
    ranking = quiet_rank({name: (points[rows], labels[rows]) for name, (points, labels) in DIGIT_RUNS.items()})
    np.testing.assert_allclose(ranking.table["score"], on_digits.table["score"], atol=0.01)
    np.testing.assert_array_equal(ranking.consensus, on_digits.consensus[rows])


def test_runs_that_agree_because_they_are_right_win():
    random = np.random.default_rng(0)
    right = {f"right{run}": (DATA + 0.1 * random.normal(size=DATA.shape), TRUTH) for run in range(10)}
    merged = DATA - 8 * (np.eye(12)[5] - np.eye(12)[4]) * (TRUTH == 5)[:, None]
    wrong = {f"wrong{run}": clustered(merged + random.normal(size=DATA.shape), 6) for run in range(4)}
    assert quiet_rank(right | wrong).table["run"][:10].str.startswith("right").all()


@pytest.mark.parametrize("approach", ["concordance", "anmi"])
def test_the_result_does_not_follow_the_callers_arrays(approach):
    runs = {name: (points.copy(), labels.copy()) for name, (points, labels) in RUNS.items()}
    expected = quiet_rank(RUNS, approach=approach, show=RUNS["c3"][0])
    ranking = quiet_rank(runs, approach=approach, show=runs["c3"][0])
    for points, labels in runs.values():
        np.random.default_rng(0).shuffle(points)
        labels[:] = 0
    assert ranking.samples.equals(expected.samples)
    assert ranking.clusters.equals(expected.clusters)
    np.testing.assert_array_equal(ranking.embedding, expected.embedding)


def test_noise_with_the_winners_labels_loses_and_is_named():
    noise = np.random.default_rng(1).normal(size=(300, 5))
    ranking = quiet_rank(RUNS | {"a_noise": (noise, RUNS["c6"][1])})
    assert (ranking.best, ranking.table["run"].iloc[1]) == ("c6", "a_noise")
    assert by_run(ranking).loc["a_noise", "weight"] < 1e-4
    assert any("looks like noise" in note and "a_noise" in note for note in ranking.notes)


def test_among_equal_partitions_the_better_embedding_wins():
    blurred = DATA + 3 * np.random.default_rng(1).normal(size=DATA.shape)
    ranking = quiet_rank(RUNS | {"a_blurred": (blurred, RUNS["c6"][1])})
    assert (ranking.best, by_run(ranking).loc["a_blurred", "agreement"]) == (
        "c6",
        by_run(ranking).loc["c6", "agreement"],
    )


def test_one_huge_value_in_each_embedding_changes_no_rank_and_is_named(clean):
    spoilt = {name: (points.copy(), labels) for name, (points, labels) in RUNS.items()}
    for points, _ in spoilt.values():
        points[7, 0] = 1e30
    ranking = quiet_rank(spoilt)
    assert ranking.table["run"].tolist() == clean.table["run"].tolist()
    assert any("first in row 8" in note for note in ranking.notes)
    assert "so far out that they decide" in " ".join(quiet_rank(spoilt, approach="coupled", assess=True).reasons)


def diverse_and_weak(n_seeds):
    """Runs of falling quality, and seeds of a method that sees only two columns, which carry no class."""
    random = np.random.default_rng(2)
    diverse = {
        f"a{step}": clustered(DATA + (0.3 + 0.4 * step) * random.normal(size=DATA.shape), 6) for step in range(7)
    }
    weak = {
        f"w{seed}": clustered(DATA[:, 8:10] + 0.1 * random.normal(size=(300, 2)), 6, seed) for seed in range(n_seeds)
    }
    return diverse | weak


def test_many_seeds_of_a_weak_method_do_not_outvote_a_good_group():
    runs = diverse_and_weak(25)
    ranking = quiet_rank(runs, groups={name: name[0] for name in runs})
    assert all(name.startswith("a") for name in ranking.table["run"][:7])
    assert metrics.adjusted_rand_score(TRUTH, ranking.consensus) > 0.95
    assert quiet_rank(runs, approach="anmi").best.startswith("w")


def test_a_groups_voice_does_not_grow_with_its_size():
    def share_of_b(n_runs, grouped):
        random = np.random.default_rng(3)
        names = [*(f"a{run}" for run in range(8)), *(f"b{run}" for run in range(n_runs))]
        runs = {name: (DATA * random.lognormal(sigma=0.4, size=12), TRUTH) for name in names}
        table = quiet_rank(runs, groups={name: name[0] for name in runs} if grouped else None, assess=False).table
        return table["weight"][table["run"].str.startswith("b")].sum()

    assert share_of_b(24, grouped=False) > 0.65
    assert [share_of_b(size, grouped=True) for size in (8, 24)] == pytest.approx([0.5, 0.5], abs=0.05)


BATCH = np.arange(300) // 150
SHIFTED = DATA + 25 * np.eye(12)[11] * BATCH[:, None]
UNCORRECTED = {
    f"{name}_{seed}": run for seed in range(3) for name, run in k_sweep(SHIFTED, (2, 6, 12), "raw", seed).items()
}


def test_structure_that_follows_the_batch_earns_nothing():
    runs = UNCORRECTED | k_sweep(DATA, (4, 6, 9), "corrected_")
    assert quiet_rank(runs).best.startswith("raw")
    ranking = quiet_rank(runs, batch=BATCH)
    table = by_run(ranking)
    assert (ranking.best, ranking.n_clusters, ranking.verdict) == ("corrected_c6", 6, "sound")
    assert table.loc["rawc2_0", ["score", "batch_dependence", "batch_mixing"]].tolist() == [0, 1, 0]
    assert table.loc["corrected_c6", "batch_dependence"] == 0
    assert table["weight"][table.index.str.startswith("corrected")].sum() > 0.95


def test_a_batch_that_no_embedding_mixes_is_warned_of_and_noise_is_no_way_out():
    noise = clustered(np.random.default_rng(1).normal(size=(300, 4)), 6)
    ranking = quiet_rank(UNCORRECTED | {"noise": noise}, batch=BATCH)
    assert (ranking.best[:6], ranking.verdict) == ("rawc12", "doubtful")
    assert "Batch and biology cannot be separated" in " ".join(ranking.reasons)


def test_a_kind_that_only_one_batch_has_is_named():
    ranking = quiet_rank(RUNS, batch=np.where(TRUTH == 0, 0, BATCH))
    assert ranking.best == "c6"
    assert "cannot be separated in 1 of the 6 consensus clusters" in " ".join(ranking.notes)


def test_another_approach_says_that_it_ignores_the_batch():
    assert "take no account of the batch" in " ".join(quiet_rank(RUNS, approach="anmi", batch=BATCH).notes)


def test_landmarks_give_the_same_answer_and_keep_a_rare_cluster():
    data, truth = blobs(4, n=1500)
    data[:12] += 8 * (np.eye(12)[10] - np.eye(12)[truth[:12]])
    truth[:12] = 4
    runs = k_sweep(data, (3, 4, 7)) | {"right": (data, truth)}
    whole = quiet_rank(runs)
    sampled, threaded = quiet_rank(runs, landmarks=300), quiet_rank(runs, landmarks=300, n_jobs=3)
    assert sampled.settings["landmarks"] < 400
    assert sampled.table["run"].tolist() == whole.table["run"].tolist()
    assert metrics.adjusted_rand_score(truth, sampled.consensus) == 1
    np.testing.assert_array_equal(sampled.confidence, threaded.confidence)


def test_a_tiny_batch_raises_no_note_and_ids_are_no_batch():
    assert not any("Batch and biology" in note for note in quiet_rank(RUNS, batch=np.arange(300) == 0).notes)
    with pytest.raises(InputError, match="300 different values for 300 samples"):
        quiet_rank(RUNS, batch=np.arange(300))


def test_the_runs_names_change_no_interval_and_intervals_stay_within_the_scale(clean):
    renamed = quiet_rank({f"x{20 - position}": run for position, run in enumerate(RUNS.values())})
    columns = ["score", "win_share", "score_low", "score_high"]
    np.testing.assert_allclose(renamed.table[columns], clean.table[columns], atol=1e-9)
    assert clean.table[columns].stack().between(0, 1).all()
