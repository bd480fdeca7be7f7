from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.experiment import fixtures
from unispace.experiment.config import Scoring
from unispace.experiment.outline import SweepName, resolve_scoring
from unispace.experiment.results import correlations
from unispace.study.contents import RANKS_FIGURE, paper_figures, table_topics
from unispace.study.figures import ranks_figure
from unispace.study.significance import (
    RankTest,
    alike_groups,
    by_dataset,
    holm,
    paired_tests,
    rank_test,
    significance_table,
)
from unispace.study.typesetting import to_latex, to_markdown

VALUES = pd.DataFrame(np.random.default_rng(0).normal([0, 1, 2, 3], size=(9, 4)), columns=list("abcd"))


@pytest.mark.parametrize(("k", "q"), [(2, 1.960), (3, 2.343), (4, 2.569), (8, 3.031), (10, 3.164)])
def test_the_critical_difference_has_nemenyis_tabulated_values(k, q):
    found = rank_test(pd.DataFrame(np.random.default_rng(0).random((14, k))))
    assert found.critical_difference == pytest.approx(q * np.sqrt(k * (k + 1) / (6 * 14)), rel=5e-4)


def test_friedmans_test_follows_its_formula_with_the_highest_value_first():
    n, k = VALUES.shape
    mean_ranks = (1 + (-VALUES.to_numpy()).argsort().argsort()).mean(axis=0)
    statistic = 12 * n / (k * (k + 1)) * (np.square(mean_ranks).sum() - k * (k + 1) ** 2 / 4)
    found = rank_test(VALUES)
    assert found.mean_ranks.to_dict() == pytest.approx(dict(zip(VALUES, mean_ranks, strict=True)))
    assert found.mean_ranks.index[0] == "d"
    assert found.p_value == pytest.approx(stats.chi2.sf(statistic, k - 1))


def test_wilcoxons_p_is_the_share_of_all_signs_that_are_as_extreme():
    values = VALUES.round(1).assign(same=VALUES["c"].round(1))
    values.loc[0, "a"] = values.loc[0, "c"]
    found = paired_tests(values, "c")
    for name in "abd":
        lead = (values[name] - values["c"]).round(1)
        places = lead[lead != 0].abs().rank()
        sums = np.array(list(product([-1, 1], repeat=len(places)))) @ places
        assert found["p_wilcoxon"][name] == pytest.approx(np.mean(abs(sums) >= abs((np.sign(lead) * places).sum())))
        assert found.loc[name, ["wins", "losses"]].tolist() == [(lead > 0).sum(), (lead < 0).sum()]
    assert found.loc["same"].tolist() == [0, 9, 0, 1, 1]


def test_holms_correction_steps_down_and_keeps_the_order():
    assert holm(np.array([0.04, 0.01, 0.6, 0.03, 0.7])) == pytest.approx([0.12, 0.05, 1, 0.12, 1])


def test_bars_join_the_largest_groups_and_all_where_friedmans_test_finds_nothing():
    places = pd.Series([1, 1.5, 2.2, 3, 5.5])
    assert alike_groups(RankTest(places, 0.01, 1.6)) == [(0, 2), (1, 3)]
    assert alike_groups(RankTest(places, 0.2, 1.6)) == [(0, 4)]


def test_a_data_set_counts_once_with_the_sweeps_in_which_all_approaches_are_defined():
    scores = fixtures.scores()
    reversed_order = scores.query("dataset == 'first'").assign(method="n", score=lambda table: -table["score"] * 2)
    found = by_dataset(fixtures.outline(), correlations(pd.concat([scores, reversed_order, scores.assign(method="o")])))
    assert found.to_dict("index") == {"first": pytest.approx({"coupled": -1 / 3, "unified": 0.5 / 3})}


@pytest.mark.parametrize("approach", ["unified", "concordance"])
@pytest.mark.parametrize("kept", ["dataset != ''", "dataset == 'second'", "approach == 'unified'", "dataset == ''"])
def test_the_table_and_the_figure_bear_undefined_correlations(kept, approach):
    outline = fixtures.outline().model_copy(update={"scoring": resolve_scoring(Scoring(approach=approach))})
    found = correlations(fixtures.scores().query(kept))
    table = significance_table(outline, found)
    assert "nan" not in to_markdown(table) + to_latex(table)
    assert not (table.values["p_holm"] < 1).any()
    assert "Too few" in ranks_figure(by_dataset(outline, found)).axes[0].texts[0].get_text()


def test_the_figure_names_each_approach_with_its_mean_rank():
    texts = {text.get_text().strip() for text in ranks_figure(VALUES).axes[0].texts}
    assert {f"{name} ({place:.2f})" for name, place in rank_test(VALUES).mean_ranks.items()} <= texts


@pytest.mark.parametrize(
    ("n_datasets", "has_table", "has_figure"), [(1, False, False), (4, True, False), (5, True, True)]
)
def test_the_tests_need_enough_data_sets_however_many_sweeps_there_are(n_datasets, has_table, has_figure):
    names = [f"d{number}" for number in range(n_datasets)]
    tasks = ("hyperparameters", "n_clusters")
    sweeps = [SweepName(dataset=name, method="m", task=task) for name in names for task in tasks]
    outline = fixtures.outline().model_copy(update={"sweeps": sweeps, "labelled": names})
    assert ("table_S5" in table_topics(outline)) == has_table
    assert (RANKS_FIGURE in [plan.name for plan in paper_figures(outline)]) == has_figure
