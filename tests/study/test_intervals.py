import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.experiment import fixtures
from unispace.experiment.results import LAYOUT_COLUMNS, SCORE_COLUMNS
from unispace.study.comparison import (
    _intervals_table,
    correlation_intervals,
    draw_runs,
    drawn_correlations,
    spearman_with_nmi,
    spread_table,
)
from unispace.study.figures import comparison_figure

OUTLINE = fixtures.outline(["USPS", "frgc"], "jule", "hyperparameters")
NMI = np.linspace(0.2, 0.8, 31)
NOISY = NMI + np.random.default_rng(0).normal(0, 0.2, len(NMI))
ONE_LAYOUT = pd.DataFrame(columns=LAYOUT_COLUMNS)


def scores(index="silhouette", **by_dataset):
    parts = [
        pd.DataFrame({"dataset": name, "run": map(str, range(len(NMI))), "score": values, "nmi": NMI, "acc": -NMI})
        for name, values in by_dataset.items()
    ]
    table = pd.concat(parts).assign(method="jule", task="hyperparameters", approach="coupled", index=index)
    return table.reindex(columns=SCORE_COLUMNS)


def test_counts_give_the_correlations_of_the_repeated_runs():
    random = np.random.default_rng(0)
    first, second = random.integers(5, size=(2, 12)).astype(float)
    first[:3] = np.nan, np.inf, np.inf
    counts = draw_runs(12, ["a sweep"])[:50]
    found = drawn_correlations(first, second, counts)
    for name, oracle in (("spearman", stats.spearmanr), ("kendall", stats.kendalltau)):
        expected = [oracle(first[1:].repeat(row), second[1:].repeat(row)).statistic for row in counts[:, 1:]]
        np.testing.assert_allclose(found[name], expected, atol=1e-12)


def test_an_interval_is_scipys_but_for_chance():
    def spearman(first, second, axis):
        return stats.pearsonr(stats.rankdata(first, axis=axis), stats.rankdata(second, axis=axis), axis=axis).statistic

    expected = stats.bootstrap((NOISY, NMI), spearman, paired=True, method="percentile", random_state=0)
    row = spearman_with_nmi(correlation_intervals(OUTLINE, scores(USPS=NOISY), ONE_LAYOUT)).iloc[0]
    assert (row["ours"], row["published"]) == pytest.approx((stats.spearmanr(NOISY, NMI).statistic, 0.27))
    assert (row["low"], row["high"]) == pytest.approx(tuple(expected.confidence_interval), abs=0.03)


def test_the_unified_spaces_interval_spans_its_layouts_and_its_figure_is_the_firsts():
    coupled = scores(USPS=NMI)
    unified = coupled.assign(approach="unified", perplexity=30.0, dimension=2, gradient="")
    layouts = pd.concat([unified.assign(seed=7), unified.assign(seed=0, score=-NMI)])[LAYOUT_COLUMNS]
    found = spearman_with_nmi(correlation_intervals(OUTLINE, pd.concat([coupled, unified]), layouts))
    np.testing.assert_allclose(found[["ours", "low", "high"]][:2], [[1, 1, 1], [1, -1, 1]])


def test_the_mean_has_its_own_interval_and_leaves_out_undefined_sweeps():
    def rows(**by_dataset):
        found = spearman_with_nmi(correlation_intervals(OUTLINE, scores("davies_bouldin", **by_dataset), ONE_LAYOUT))
        return found[["ours", "low", "high", "published"]].to_numpy()

    noisy, perfect, mean = rows(USPS=-NOISY, frgc=-NMI)  # a low Davies-Bouldin index is good
    np.testing.assert_allclose(perfect[:3], 1)
    np.testing.assert_allclose(mean, (noisy + perfect) / 2)
    np.testing.assert_allclose(rows(USPS=-NOISY, frgc=np.ones(len(NMI))), [noisy, noisy])


def test_the_table_leaves_out_an_interval_that_has_no_width():
    two_runs = scores(frgc=NOISY)[:2]
    intervals = correlation_intervals(OUTLINE, pd.concat([scores(USPS=NOISY), two_runs]), ONE_LAYOUT)
    (block,) = [block for block in _intervals_table(OUTLINE, intervals).blocks if block.title == "Silhouette"]
    of_many, of_two, _ = (cells[2].text for _, cells in block.rows)
    assert " to " in of_many
    assert of_two == f"{np.sign(NOISY[1] - NOISY[0]):.2f}"


def test_the_spread_counts_each_run_once_and_shows_a_sweep_without_runs():
    twice = pd.concat([scores(index, USPS=NOISY) for index in OUTLINE.scoring.indices])
    spread = spread_table(OUTLINE, twice)
    assert spread.values.iloc[0, 3:].tolist() == pytest.approx([31, 0.2, 0.35, 0.5, 0.65, 0.8, 0.3])
    assert spread.values["n_runs"].tolist() == [31, 0]


def test_the_figure_sets_ours_over_the_papers():
    intervals = correlation_intervals(OUTLINE, scores(USPS=NOISY), ONE_LAYOUT)
    (panel,) = [axes for axes in comparison_figure(OUTLINE, intervals).axes if axes.collections]
    assert panel.get_title() == "Coupled space\nSilhouette"
    np.testing.assert_allclose(panel.collections[1].get_offsets(), [[0.27, stats.spearmanr(NOISY, NMI).statistic]])


def test_a_panel_without_points_says_why():
    intervals = correlation_intervals(OUTLINE, scores(USPS=NOISY), ONE_LAYOUT)
    for axes in comparison_figure(OUTLINE, intervals).axes:
        expected = [] if axes.collections else ["No sweep has\na correlation"]
        assert [text.get_text() for text in axes.texts] == expected
