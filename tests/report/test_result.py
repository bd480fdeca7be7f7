"""What `rank` hands back in Python."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.examples import make_sweep, quiet_rank
from tests.report.sweeps import IDS, TRUTH, TYPES, cell_runs, cells, embedding, having
from unispace.report.answer import compare_runs, plain_answer
from unispace.report.wording import listed, percent, reading_order
from unispace.runs.run import Run


def test_labels_come_back_by_id_under_the_users_names():
    result = cells()
    assert result.best == "k4"
    assert result.labels.to_dict() == dict(zip(IDS, TYPES, strict=True))
    assert result.samples.columns.tolist() == ["id", "cluster", "consensus", "confidence"]
    assert result.samples["id"].tolist() == IDS.tolist()
    np.testing.assert_array_equal(result.samples["consensus"], result.consensus)
    np.testing.assert_array_equal(result.samples["confidence"], result.confidence)


def test_the_cluster_table_names_both_clusters_as_the_user_does():
    measured = pd.DataFrame(
        {"cluster": [0, 1, 2, 3], "stability": [0.3, 0.8, 0.2, 0.9], "confused_with": [1, -1, 0, 2]}
    )
    result = having(cells(), summary=cells().summary._replace(stability=measured))
    assert result.clusters.fillna("").to_numpy().tolist() == [
        ["=mono", 30, 0.9, "NK"],
        ["B", 30, 0.8, ""],
        ["NK", 30, 0.2, "T"],
        ["T", 30, 0.3, "B"],
    ]
    (shaky,) = (doubt for doubt in plain_answer(result).doubts if "unstable" in doubt)
    assert shaky.startswith("Clusters NK and T are unstable")
    assert shaky.endswith("Cluster NK is most often confused with cluster T.")


@pytest.mark.parametrize(("names", "noise"), [([70, 7, 9, 8], -1), (["d", "c", "b", "a"], "-1")])
def test_noise_keeps_its_label_and_is_no_cluster(names, noise):
    labels = [noise] * 4 + [names[cluster] for cluster in TRUTH[4:]]
    result = quiet_rank({name: (embedding(0).to_numpy(), labels) for name in "ab"}, approach="anmi", assess=False)
    assert result.labels.to_dict() == dict(enumerate(labels))
    assert result.clusters["cluster"].tolist() == sorted(names)
    assert result.clusters["size"].tolist() == [29] * 4
    assert "tied with b" in result.methods_text
    assert result.explanation.endswith("The one whose name comes first wins. b has the same clusters as a.")


def test_the_embedding_is_built_on_first_use_as_a_report_would_build_it():
    options = {"dimension": 3, "perplexity": 10, "random_state": 5}
    runs = make_sweep(40)[0]
    lazy = pickle.loads(pickle.dumps(quiet_rank(runs, approach="anmi", **options)))
    assert lazy.unified_points is None
    np.testing.assert_array_equal(lazy.embedding, quiet_rank(runs, approach="unified", **options).embedding)
    assert lazy.embedding is lazy.embedding


def test_the_explanation_gives_the_scores_parts_and_the_runner_ups_change():
    result = cells()
    best, second = result.table.iloc[0], result.table.iloc[1]
    assert f"for the runner-up, {second['run']}." in result.explanation
    with_batch = having(result, table=result.table.assign(batch_dependence=[0.2, 0.1, 0, 0, 0])).explanation
    assert f"the better agreement ({best['agreement']:.3f} against {second['agreement']:.3f})" in with_batch
    assert "It has the worse batch dependence (0.200 against 0.100)." in with_batch
    changes = {"k5": "splits cluster T (into 20 and 10 samples).", "k3": "merges cluster =mono with NK."}
    assert result.explanation.endswith(f"Compared with k4, {second['run']} {changes[second['run']]}")


def test_moves_and_noise_in_words():
    first = Run("a", labels=np.repeat([0, 1, -1], [10, 10, 1]), cluster_names=np.array(["x", "y"], object))
    second = Run("b", labels=np.repeat([1, 0, -1, 0], [8, 11, 1, 1]))
    assert compare_runs(first, second) == (
        "Compared with a, b moves 2 samples (10%) from cluster x to cluster y. It calls 1 clustered sample noise. "
        "It puts 1 sample of the noise in clusters."
    )


def test_the_methods_text_cites_the_paper_and_states_the_certainty():
    result = replace(cells(), close_to_best=["k5", "k3"], verdict="doubtful", reasons=["A reason."])
    text = result.methods_text
    assert "(Anonymous, 2024)" in text
    assert text.splitlines()[2].endswith("https://openreview.net/forum?id=vgMAtJONKX")
    assert "Run k4, with 4 clusters, ranked first, with no ties." in text
    assert f"first in {percent(result.table['win_share'][0])} of simulations" in text
    assert "2 other runs (k5 and k3)" in text
    assert '"doubtful". A reason.' in text
    assert "Wang" not in text


def test_the_notebook_summary_is_short_and_keeps_names_inert():
    runs = cell_runs()
    runs["<i>"] = runs.pop("k4")
    html = quiet_rank(runs, assess=False)._repr_html_()
    assert "Best run: &lt;i&gt;" in html
    assert "<i>" not in html
    assert "<script" not in html
    assert len(html) < 4000


def test_wording():
    assert [percent(share) for share in (0, 0.002, 0.5, 0.998, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
    assert [listed("abcd"[:n], 2) for n in (1, 2, 3, 4)] == ["a", "a and b", "a, b and c", "a, b and 2 others"]
    assert listed(["x=1, y=2", "x=3, y=4"]) == "x=1, y=2; and x=3, y=4"
    names = ["lr1e-4", "lr0.001_r2", "lr0.001_r10", "lr0.01", "lr0.1"]
    assert sorted([*names[3:], *names[:3]], key=reading_order) == names
