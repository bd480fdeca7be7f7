import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.experiment import fixtures
from unispace.experiment.summaries import correlations, summaries
from unispace.study.unified.comparison import comparison_tables
from unispace.study.unified.summary_tables import _margin, summary_tables


def test_the_overview_follows_from_the_scores():
    derived = summaries(fixtures.manifest(), fixtures.runs(), fixtures.scores())
    scorers, _, choices = summary_tables(
        fixtures.manifest(), derived["correlations"], derived["choices"], fixtures.scores()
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
    manifest = fixtures.manifest(names.values(), "jule", "hyperparameters", ["calinski_harabasz"])
    found = correlations(scores)
    values = comparison_tables(manifest, found)[0].values.query("`index` == 'calinski_harabasz'").set_index("approach")
    assert values.loc["coupled", ["spearman_ours", "spearman_published", "datasets"]].tolist() == [-1, 0.17, "usps"]
    assert values.loc["unified", ["spearman_ours", "n_datasets"]].tolist() == pytest.approx([0.75, 2])
    assert comparison_tables(fixtures.manifest(), found) == []
