import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.experiment import fixtures
from unispace.experiment.results import correlations, summaries
from unispace.study.comparison import means_table, paper_claims
from unispace.study.contents import table_topics
from unispace.study.paper_tables import _margin, summary_tables


def test_the_overview_follows_from_the_scores():
    derived = summaries(fixtures.outline(), fixtures.runs(), fixtures.scores())
    scorers, _, choices = summary_tables(
        fixtures.outline(), derived["correlations"], derived["choices"], fixtures.scores()
    )
    rows = scorers.values.set_index(["approach", "index"])
    columns = ["spearman", "lead", "nmi_shortfall", "k_error", "n_sweeps"]
    assert rows.loc[("unified", "silhouette"), columns].tolist() == pytest.approx([0.75, 0, 0.2, 0.5, 2])
    assert rows.loc[("coupled", "silhouette"), columns].tolist() == pytest.approx([-1, -1.5, 0.7, 2, 1])
    assert choices.values[["worst_nmi", "best_nmi", "unified_nmi"]].values.tolist() == [
        [0.2, 0.9, 0.5],
        [0.2, 0.9, 0.9],
    ]


def test_the_interval_counts_data_sets_and_not_sweeps():
    values = np.array([0.1, 0.4, 0.2, 0.9])
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    for copies in (1, 3):
        by_sweep = pd.Series(values.repeat(copies), pd.Index(np.arange(4).repeat(copies), name="dataset"))
        assert _margin(by_sweep) == pytest.approx((high - low) / 2)


def test_published_figures_are_averaged_over_the_sets_where_ours_are_defined():
    names = {"first": "USPS", "second": "frgc"}
    scores = fixtures.scores().replace({"dataset": names, "index": {"silhouette": "calinski_harabasz"}})
    scores = scores.assign(method="jule", task="hyperparameters")
    outline = fixtures.outline(names.values(), "jule", "hyperparameters", ["calinski_harabasz"])
    found = correlations(scores)
    values = means_table(outline, found, "nmi").values.query("`index` == 'calinski_harabasz'").set_index("approach")
    assert values.loc["coupled", ["spearman_ours", "spearman_published", "datasets"]].tolist() == [-1, 0.17, "usps"]
    assert values.loc["unified", ["spearman_ours", "n_datasets"]].tolist() == pytest.approx([0.75, 2])
    assert "table_C1" not in table_topics(fixtures.outline())


def claims_of(scores):
    derived = summaries(fixtures.outline(), fixtures.runs(), scores)
    return paper_claims(fixtures.outline(), derived["correlations"], derived["choices"])


def test_a_claim_is_tested_on_the_sweeps_where_all_sides_are_defined():
    ranks_better, picks_k, perplexity, dimension = claims_of(fixtures.scores())
    assert ranks_better.findings == {
        "Silhouette": (True, "correlation 0.50, against -1.00 for the best other space (coupled)"),
        "Davies-Bouldin": (False, "correlation -0.50, against 1.00 for the best other space (coupled)"),
    }
    assert picks_k.findings["Silhouette"] == (True, "error of K 0.50, against 2.00 for the best other space (coupled)")
    assert (ranks_better.outcome, perplexity.outcome, dimension.outcome) == ("holds in part", *["not tested"] * 2)
    assert claims_of(fixtures.scores().assign(nmi=np.nan)) == []


def test_the_claims_on_perplexity_and_dimension_follow_the_other_unified_spaces():
    scores = fixtures.scores().query("`index` == 'silhouette'")
    unified = scores.query("approach == 'unified'")
    reversed_in_8 = unified.assign(dimension=8, gradient="sklearn", score=-unified["score"])
    _, _, perplexity, dimension = claims_of(pd.concat([scores, unified.assign(perplexity=5.0), reversed_in_8]))
    assert (perplexity.outcome, dimension.outcome) == ("holds", "holds")
    assert dimension.findings["Silhouette"][1] == "correlation 0.75 in 2, and -0.75 in 8 dimensions"
