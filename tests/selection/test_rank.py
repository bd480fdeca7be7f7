import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics

from tests.examples import assert_same_ranking, make_sweep, quiet_rank
from unispace import InputError, UnifiedEmbedding, UnispaceWarning, rank

RUNS, TRUTH = make_sweep()
RAW = np.random.default_rng(5).normal(size=(90, 2, 3)) + TRUTH[:, None, None]
ORDER = ["r0", "r1", "r2", "r3"]


@pytest.fixture(scope="module")
def clean():
    return quiet_rank(RUNS)


def row(ranking, name):
    return ranking.table.set_index("run").loc[name]


@pytest.mark.parametrize("index", ["silhouette", "calinski_harabasz", "davies_bouldin"])
def test_each_approach_scores_in_its_own_space(index):
    measure = getattr(metrics, f"{index}_score")
    runs = RUNS | {"r4": (RUNS["r0"][0], np.arange(90) % 2)}
    embeddings = [embedding.astype(float) for embedding, _ in runs.values()]
    unified = quiet_rank(runs, approach="unified").embedding
    for approach, spaces_of in {
        "raw": lambda own: [RAW.reshape(90, -1)],
        "coupled": lambda own: [own.astype(float)],
        "all": lambda own: embeddings,
        "unified": lambda own: [unified],
    }.items():
        for compare in (False, True):
            ranking = quiet_rank(runs, approach=approach, index=index, raw=RAW, compare=compare)
            assert ranking.best == "r0"
            for name, (own, labels) in runs.items():
                expected = np.mean([measure(space, labels) for space in spaces_of(own)])
                assert row(ranking, name)["score"] == pytest.approx(expected, rel=1e-5, abs=1e-6)


def test_the_table_and_the_estimator_agree(clean):
    space = UnifiedEmbedding(perplexity=89 / 3).fit([embedding for embedding, _ in RUNS.values()])
    assert list(clean.table)[:7] == ["rank", "run", "score", "n_clusters", "weight", "status", "reason"]
    assert clean.table["run"].tolist() == ORDER
    unified = quiet_rank(RUNS, approach="unified")
    np.testing.assert_array_equal(unified.embedding, space.embedding_)
    np.testing.assert_array_equal(unified.table["weight"], space.weights_)


def test_true_labels_judge_but_change_no_score(clean):
    for truth in (TRUTH, TRUTH[::-1], np.zeros(90)):
        assert_same_ranking(quiet_rank(RUNS, truth=truth), clean)
    assert row(quiet_rank(RUNS, truth=TRUTH), "r0")[["nmi", "acc", "ari"]].tolist() == [1, 1, 1]


def test_order_threads_and_repetition_change_nothing(clean):
    originals = {name: (embedding.copy(), labels.copy()) for name, (embedding, labels) in RUNS.items()}
    assert_same_ranking(quiet_rank(dict(reversed(RUNS.items())), n_jobs=3), clean)
    np.testing.assert_equal(RUNS, originals)


@pytest.mark.parametrize(
    ("embedding", "labels", "status"),
    [
        (np.where(np.arange(90)[:, None] == 6, np.nan, RUNS["r0"][0]), TRUTH, "non_finite"),
        (np.where(np.arange(90)[:, None] == 6, np.inf, RUNS["r0"][0]), TRUTH, "non_finite"),
        (np.ones((90, 3)), TRUTH, "constant_embedding"),
        (RAW[:, 0], np.zeros(90), "one_cluster"),
        (RAW[:, 0], np.where(TRUTH, 0, -1), "one_cluster"),
        (RAW[:, 0], np.arange(90), "singleton_clusters"),
    ],
)
def test_an_unusable_run_is_listed_and_changes_nothing_else(clean, embedding, labels, status):
    ranking = quiet_rank(RUNS | {"bad": (embedding, labels)})
    bad = ranking.table.iloc[-1]
    assert (bad["run"], bad["status"]) == ("bad", status)
    assert bad["reason"]
    assert bad[["rank", "score", "weight"]].isna().all()
    assert "bad" not in set(ranking.scores["run"])
    np.testing.assert_array_equal(ranking.table["score"][:4], clean.table["score"])


@pytest.mark.parametrize(
    "change",
    [lambda z: z.astype(float) * 1e-9, lambda z: z.astype(float) + 1e9, lambda z: z.astype(float) * 1e200, np.float16],
)
@pytest.mark.parametrize("approach", ["concordance", "combined", "unified", "all"])
def test_scale_offset_and_precision_keep_the_order(change, approach):
    runs = {name: (change(embedding), labels) for name, (embedding, labels) in RUNS.items()}
    assert quiet_rank(runs, approach=approach).table["run"].tolist() == ORDER


@pytest.mark.parametrize("index", [None, "silhouette", "calinski_harabasz", "davies_bouldin"])
def test_discarding_hard_samples_as_noise_does_not_win(index):
    embedding = RUNS["r0"][0]
    hard = metrics.silhouette_samples(embedding, TRUTH).argsort()[:18]
    discarding = np.where(np.isin(np.arange(90), hard), -1, TRUTH)
    ranking = quiet_rank(RUNS | {"discarding": (embedding, discarding)}, index=index)
    assert row(ranking, "discarding")["rank"] > row(ranking, "r0")["rank"]
    assert row(ranking, "discarding")[["noise_share", "n_clusters"]].tolist() == [0.2, 3]
    assert row(ranking, "r0")["noise_share"] == 0


def test_one_shared_embedding_works_and_equal_partitions_tie():
    embedding = RUNS["r0"][0]
    runs = {f"k{k}": (embedding, np.arange(90) % k) for k in range(2, 13)} | {"renamed": (embedding, 7 - TRUTH)}
    with pytest.warns(UnispaceWarning) as caught:
        ranking = rank(runs)
    assert any("fusion adds nothing" in str(warning.message) for warning in caught)
    assert ranking.table[["rank", "run"]][:3].values.tolist()[:2] == [[1, "k3"], [1, "renamed"]]
    assert ranking.table["rank"][2] == 3


def test_four_distinct_rows_give_finite_scores_and_warnings():
    cells = np.arange(200) % 4
    runs = {name: (scale * np.eye(4)[cells], cells % k) for name, scale, k in (("two", 1, 2), ("four", 2, 4))}
    ranking = quiet_rank(runs, compare=True)
    assert ranking.best == "four"
    assert np.isfinite(ranking.embedding).all()
    assert np.isfinite(ranking.table["score"]).all()
    assert "coincide" in " ".join(ranking.notes)
    assert "4 unconnected pieces" in " ".join(ranking.notes)


def test_tensors_and_shuffled_frames_give_the_same_ranking(clean):
    tensors = {name: (torch.tensor(z, requires_grad=True), torch.tensor(labels)) for name, (z, labels) in RUNS.items()}
    assert_same_ranking(quiet_rank(tensors), clean)
    frames = {name: (pd.DataFrame(z), pd.Series(labels).astype("category")) for name, (z, labels) in RUNS.items()}
    frames["r0"] = frames["r0"][0].sample(frac=1, random_state=0), frames["r0"][1].sample(frac=1, random_state=1)
    assert_same_ranking(quiet_rank(frames), clean)
    brain_floats = {name: (z.bfloat16(), labels) for name, (z, labels) in tensors.items()}
    assert quiet_rank(brain_floats).table["run"].tolist() == ORDER


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        ({}, {}, "found no runs"),
        ({"a": RUNS["r0"]}, {}, "at least two runs; found 1"),
        ({"a": RUNS["r0"], "b": (RUNS["r1"][0], np.zeros(90))}, {}, "b: every sample is in the same cluster"),
        ({"a": RUNS["r0"][0]}, {}, "cluster each embedding first"),
        ([RUNS["r0"], RUNS["r1"]], {}, "must be a mapping"),
        (RUNS | {"short": (RUNS["r0"][0][:80], TRUTH[:80])}, {}, "'short': has 80 rows"),
        (RUNS | {"turned": (RUNS["r0"][0].T, TRUTH)}, {}, "transposed"),
        (RUNS | {"soft": (RUNS["r0"][0], np.eye(3)[TRUTH])}, {}, "most likely cluster"),
        (RUNS | {"gap": (RUNS["r0"][0], ["a", np.nan] * 45)}, {}, "row 2 is empty"),
        (RUNS | {"huge": (np.zeros(1_000_001), TRUTH)}, {}, "limit of 1,000,000"),
        (dict.fromkeys(range(501), RUNS["r0"]), {}, "limit of 500"),
        (dict.fromkeys("ab", (np.arange(200_000), np.arange(200_000) % 2)), {"method": "exact"}, "Use method 'auto'"),
        (RUNS, {"out": 5}, "out must be a path"),
        (RUNS, {"progress": "yes"}, "progress must be True, False or a function"),
        (RUNS, {"approach": "raw"}, "needs the input data"),
        (RUNS, {"approach": "best"}, "must be one of auto"),
        (RUNS, {"truth": TRUTH[:5]}, "true labels: has 5 rows"),
        (RUNS, {"raw": np.full(90, np.nan)}, "cannot serve as the raw space"),
    ],
)
def test_bad_input_names_its_cause(runs, options, message):
    with pytest.raises(InputError, match=message):
        rank(runs, **options)
