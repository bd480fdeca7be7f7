"""ACE, ANMI, the combined score, rank intervals, the verdict and the cosine metric."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize, scale

from tests import oracle
from tests.examples import make_sweep, quiet_rank
from tests.selection.sweeps import digit_runs
from unispace import UnifiedEmbedding
from unispace.selection.ace import _first_component, best_group_mean, holm, page_rank
from unispace.selection.approaches import APPROACHES
from unispace.selection.uncertainty import summarise

RUNS, TRUTH = make_sweep(n=80)
NMI = np.array([[metrics.normalized_mutual_info_score(a, b) for _, b in RUNS.values()] for _, a in RUNS.values()])


def scores(ranking, names=RUNS):
    return ranking.table.set_index("run")["score"][list(names)].to_numpy()


def test_anmi_is_the_mean_nmi_to_the_others():
    ranking = quiet_rank(RUNS, approach="anmi")
    np.testing.assert_allclose(scores(ranking), (NMI.sum(axis=1) - 1) / 3)
    assert (ranking.settings["index"], set(ranking.scores["index"])) == (None, {""})


def test_combined_follows_its_definition():
    """At 80 samples the sparse rows hold every pair."""
    weights, affinities = oracle.fuse([oracle.similarities(embedding, 20) for embedding, _ in RUNS.values()])
    links = affinities**2 / np.sum(affinities**2)
    surplus = links - np.outer(links.sum(axis=0), links.sum(axis=0))
    modularity = [surplus[labels[:, None] == labels].sum() for _, labels in RUNS.values()]
    ranking = quiet_rank(RUNS, approach="combined")
    np.testing.assert_allclose(scores(ranking), modularity * np.sqrt(NMI.mean(axis=1)), rtol=1e-4)
    np.testing.assert_allclose(ranking.table["weight"], weights, rtol=1e-4)
    assert quiet_rank(RUNS, index="silhouette").settings["approach"] == "unified"


@pytest.mark.parametrize("noise", [0, 0.01])
def test_copies_of_a_bad_run_capture_anmi_but_not_combined(noise):
    random = np.random.default_rng(0)
    embedding = random.normal(size=(80, 2))
    bad = embedding, (embedding[:, 0] > 0) + 2 * (embedding[:, 1] > 0)
    padded = RUNS | {f"bad{copy}": (embedding + noise * random.normal(size=(80, 2)), bad[1]) for copy in range(10)}
    assert quiet_rank(padded, approach="anmi").best.startswith("bad")
    with_copies, with_one = (quiet_rank(runs, approach="combined") for runs in (padded, RUNS | {"bad": bad}))
    np.testing.assert_allclose(scores(with_copies), scores(with_one), rtol=0.01)


RECORDED = {
    "ace": [0.01763, 0.04037, 0.05823, 0.01905, 0.05696, 0.1122, 0.11405],
    "all": [0.0313, 0.04221, 0.03876, 0.01096, 0.02737, 0.04363, 0.06274],
    "anmi": [0.28711, 0.28501, 0.39827, 0.33606, 0.45324, 0.39565, 0.44932],
    "combined": [0.31333, 0.32877, 0.43288, 0.38232, 0.49542, 0.47982, 0.53635],
    "coupled": [0.25535, 0.19167, 0.17573, 0.13219, 0.15645, 0.16859, 0.17208],
    "raw": [0.03353, 0.06187, 0.09345, 0.05127, 0.10606, 0.12036, 0.14946],
    "unified": [-0.00658, 0.05796, 0.03699, 0.00189, 0.07291, 0.12942, 0.16707],
}


@pytest.mark.parametrize("approach", RECORDED)
def test_the_scores_on_real_images_stay_as_they_were_released(approach):
    runs, pixels, _ = digit_runs()
    found = scores(quiet_rank(runs, approach=approach, raw=pixels, assess=False), runs)
    # t-SNE amplifies the rounding of another processor.
    np.testing.assert_allclose(found, RECORDED[approach], atol=0.03 if approach == "unified" else 2e-5)


def test_holm_stops_at_the_first_hypothesis_that_stands():
    assert holm(np.array([0.04, 0.01, 0.03, 0.005]), 0.05).tolist() == [False, True, False, True]


def test_page_rank_is_the_limit_of_the_random_walk():
    edges = np.array([[0, 1, 3, 0], [1, 0, 0, 0], [3, 0, 0, 0], [0, 0, 0, 0.0]])
    walk = 0.025 + 0.9 * np.array([[0, 0.25, 0.75, 0], [1, 0, 0, 0], [1, 0, 0, 0], [0.25] * 4])
    np.testing.assert_allclose(page_rank(edges), np.linalg.matrix_power(walk, 500)[0])


def test_ace_takes_the_highest_scoring_group_among_the_multimodal_spaces():
    rising, random = np.linspace(0, 1, 12), np.random.default_rng(0)
    rows = np.array([rising] * 4 + [2 - rising] * 4 + [9 + rising**2] * 4) + 0.05 * random.normal(size=(12, 12))
    np.testing.assert_allclose(best_group_mean(rows, np.arange(12) < 8), rows[4:8].mean(axis=0), atol=0.01)
    assert best_group_mean(rows, np.zeros(12, bool)).min() > 8
    np.testing.assert_array_equal(best_group_mean(rows, np.arange(12) == 2), rows[2])


@pytest.mark.parametrize("seed", range(3))
def test_aces_dip_test_looks_along_the_scaled_columns_unless_they_are_principal_components(seed):
    random = np.random.default_rng(seed)
    points = random.normal(size=(500, 20)) + 2 * random.integers(2, size=(500, 1))
    points[:, 0] = 4 * random.normal(size=500)  # the widest column has no clusters
    components = PCA(10).fit_transform(scale(points))
    for embedding in (points, components, np.rint(5 * components)):
        assert abs(np.corrcoef(_first_component(embedding), components[:, 0])[0, 1]) > 0.999


@pytest.mark.parametrize("index", ["silhouette", "davies_bouldin"])
def test_ace_ranks_a_sweep_in_its_indexs_own_direction(index):
    ranking = quiet_rank(RUNS, approach="ace", index=index)
    assert ranking.table["run"].tolist() == list(RUNS)
    assert ranking.table["score"][0] > 0


def test_intervals_and_wins_worked_by_hand():
    replicates = np.array([[3, 2, 1]] * 14 + [[2, 3, 1]] * 4 + [[3, 3, 1]] * 2)
    table = summarise(np.array([3, 2, 1]), replicates, "silhouette")
    assert table.values.tolist() == [[1, 2, 0.75, True, 2, 3], [1, 2, 0.25, True, 2, 3], [3, 3, 0, False, 1, 1]]
    assert summarise(-np.array([3, 2, 1]), -replicates, "davies_bouldin").iloc[:, :4].equals(table.iloc[:, :4])


@pytest.mark.parametrize("approach", ["concordance", "combined", "unified", "coupled", "anmi"])
def test_a_near_equal_run_cannot_be_told_from_the_winner_and_a_poor_one_can(approach):
    runs, truth = make_sweep(n=300, mislabelled=(0.03, 0.2, 0.6), width=8)
    one, other = (np.where(np.arange(300) // 3 == wrong, (truth + 1) % 3, truth) for wrong in (0, 1))
    runs = {"a": (runs["r0"][0], one), "b": (runs["r0"][0], other), "c": runs["r1"], "d": runs["r2"]}
    ranking = quiet_rank(runs, approach=approach, assess=True)
    assert {ranking.best, *ranking.close_to_best} == {"a", "b"}
    assert ranking.table["win_share"].sum() == pytest.approx(1)
    assert ranking.table[["rank_low", "rank_high"]].values.tolist() == [[1, 2], [1, 2], [3, 3], [4, 4]]


def clustered(embeddings):
    return {f"r{k}": (z, KMeans(k, n_init=1, random_state=0).fit_predict(z)) for k, z in enumerate(embeddings, start=3)}


def test_the_verdict_tells_clusters_from_noise_and_from_failure():
    random, runs = np.random.default_rng(0), make_sweep(n=400, mislabelled=[0, 0.02, 0.05, 0.1])[0]
    assert quiet_rank(runs).verdict == "sound"

    unrelated = quiet_rank(clustered(random.normal(size=(5, 400, 4))))
    assert unrelated.verdict == "unsound"
    assert "disagree on which samples" in unrelated.reasons[0]

    one_cloud = quiet_rank(clustered(random.normal(size=(400, 3)) + 0.1 * random.normal(size=(5, 400, 3))))
    assert one_cloud.verdict == "doubtful"
    assert "gaps between clusters" in one_cloud.reasons[0]

    mostly_failed = quiet_rank(runs | {f"flat{copy}": (np.ones(400), np.zeros(400)) for copy in range(5)})
    assert (mostly_failed.verdict, mostly_failed.reasons) == (
        "unsound",
        ["4 of 9 runs could be scored. Find out why the others failed."],
    )


def test_cosine_holds_for_similarities_and_for_silhouettes_in_the_runs_spaces():
    lengths = np.random.default_rng(0).lognormal(size=(80, 1))
    lengths[0] = 0
    runs = {name: (embedding * lengths, labels) for name, (embedding, labels) in RUNS.items()}
    expected = [metrics.silhouette_score(*run, metric="cosine") for run in runs.values()]
    for compare in (False, True):
        np.testing.assert_allclose(
            scores(quiet_rank(runs, approach="coupled", metric="cosine", compare=compare)), expected, atol=1e-6
        )
    embeddings = [embedding[1:] for embedding, _ in runs.values()]
    affinities = oracle.fuse([oracle.similarities(normalize(embedding), 20) for embedding in embeddings])[1]
    for method in ("auto", "exact"):
        space = UnifiedEmbedding(perplexity=20, metric="cosine", method=method).fit(embeddings)
        assert np.abs(space.affinities_ - affinities).sum() < 1e-3


@pytest.mark.parametrize("approach", sorted(set(APPROACHES) - {"raw"}))
def test_an_approachs_scores_do_not_depend_on_what_else_was_scored(approach):
    alone, with_all = (quiet_rank(RUNS, approach=approach, compare=each, assess=False) for each in (False, True))
    np.testing.assert_array_equal(scores(alone), scores(with_all))
