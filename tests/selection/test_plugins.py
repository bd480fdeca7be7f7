import pickle

import numpy as np
import pytest
from sklearn import metrics

from tests.examples import make_sweep, quiet_rank
from unispace import InputError
from unispace.selection.request import as_approach, as_index
from unispace.selection.tables import ranks

RUNS, _ = make_sweep()


def spread(points, labels):
    return metrics.davies_bouldin_score(points, labels)


spread.higher_is_better = False


@pytest.mark.parametrize(
    ("index", "built_in"), [("sklearn.metrics:silhouette_score", "silhouette"), (spread, "davies_bouldin")]
)
def test_an_index_of_ones_own_ranks_as_the_built_in_one(index, built_in):
    found, expected = (quiet_rank(RUNS, approach="all", index=each).table for each in (index, built_in))
    assert found["run"].tolist() == expected["run"].tolist()
    np.testing.assert_allclose(found["score"], expected["score"], atol=1e-5)


def test_an_approach_of_ones_own_gets_intervals_and_a_report_and_cannot_change_the_runs(tmp_path):
    def worst_first(embeddings, partitions):
        scores = [-metrics.silhouette_score(*run) for run in zip(embeddings, partitions, strict=True)]
        partitions[0][:] = 0
        return scores

    ranking = quiet_rank(RUNS, approach=worst_first, out=tmp_path)
    assert (ranking.best, ranking.table["win_share"][0], ranking.table["n_clusters"].min()) == ("r3", 1, 3)
    assert ranking.verdict != "sound"
    assert ":worst_first" in ranking.settings["approach"]
    assert ":worst_first" in (tmp_path / "methods.txt").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"approach": lambda embeddings, partitions: [1, 2]}, "each of the 4 runs; got shape"),
        ({"approach": lambda embeddings, partitions: [1, 2, 3, np.nan]}, "got NaN"),
        ({"approach": "coupled", "index": lambda points, labels: "good"}, "must return one number"),
        ({"approach": "no_such_module:score"}, "cannot be imported"),
        ({"index": "math:pi"}, "is not a function"),
    ],
)
def test_a_faulty_plug_in_is_named(options, message):
    with pytest.raises(InputError, match=message):
        quiet_rank(RUNS, **options)


def test_a_plug_in_has_a_title_that_no_built_in_one_has():
    def silhouette(points, labels):
        return 0

    assert as_index("sklearn.metrics:silhouette_score").title == "Silhouette score"
    assert as_approach(spread).title == "Spread"
    assert as_index(silhouette).title == f"{__name__}:silhouette"
    silhouette.title = "My SI"
    assert as_index(silhouette).title == "My SI"


def test_a_result_of_ones_own_index_can_be_pickled():
    assert pickle.loads(pickle.dumps(quiet_rank(RUNS, approach="coupled", index=spread))).best == "r0"


def test_repeated_settings_rank_by_their_mean_and_then_by_the_run():
    scores = np.array([0.9, 0.1, 0.6, 0.7])
    assert ranks(scores, "silhouette", list("aabb")).tolist() == [3, 4, 2, 1]
    assert ranks(np.stack([scores, -scores]), "davies_bouldin", list("aabb")).tolist() == [[2, 1, 3, 4], [3, 4, 2, 1]]
