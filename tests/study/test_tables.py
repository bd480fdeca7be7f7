import numpy as np
import pandas as pd
import pytest

from tests.experiment import fixtures
from unispace.experiment.config import Scoring
from unispace.experiment.outline import resolve_scoring
from unispace.experiment.results import choices, rankings, summaries
from unispace.study.contents import correlation_tables
from unispace.study.experiment_tables import choices_table, quality_table
from unispace.study.paper_tables import correlation_table, summary_tables
from unispace.study.typesetting import correlation_cells, number_cells, run_title, to_latex, to_markdown


def texts(block, label):
    return [f"*{cell.text}" if cell.bold else cell.text for cell in dict(block.rows)[label]]


def test_a_table_has_averages_the_best_in_bold_and_its_run_counts():
    table = fixtures.table_two()
    silhouette, davies_bouldin = table.blocks
    assert texts(silhouette, "Unified space") == ["*0.50", "*0.33", "*1.00", "*1.00", "*0.75", "*0.67"]
    assert texts(silhouette, "Coupled space") == ["-1.00", "-1.00", "n/a", "n/a", "-1.00\u2020", "-1.00\u2020"]
    assert texts(davies_bouldin, "Coupled space")[0] == "*1.00"
    assert silhouette.counts == ["3 of 4", "3 of 3", ""]
    unified = table.values.query("approach == 'unified' and `index` == 'silhouette'").iloc[0]
    assert unified[["first_kendall", "first_n_runs", "average_spearman"]].tolist() == pytest.approx([1 / 3, 3, 0.75])


@pytest.mark.parametrize(("values", "bold"), [([-1, -1], []), ([-0.5, 0.001], []), ([0.2, 0.199, -1], [0, 1])])
def test_a_correlation_no_better_than_chance_is_never_bold(values, bold):
    assert [row for row, cell in enumerate(correlation_cells(values)) if cell.bold] == bold


def test_a_missing_count_is_undefined():
    assert [cell.text for cell in number_cells(pd.Series([5, None], dtype="Int64"), 0)] == ["5", "n/a"]


def test_users_text_stays_text():
    markdown, latex = to_markdown(fixtures.table_two()), to_latex(fixtures.table_two())
    assert "<b>" not in markdown
    assert len({line.replace(r"\|", "").count("|") for line in markdown.splitlines() if line.startswith("|")}) == 1
    assert r"\input{x}" not in latex
    assert r"a\_b\%" in latex


def test_the_chosen_k_is_the_one_requested_and_the_first_by_name_on_a_tie():
    chosen = choices(rankings(fixtures.outline(), fixtures.runs(), fixtures.scores()))
    by_scorer = chosen.set_index(["dataset", "approach", "index"])["chosen_clusters"]
    assert by_scorer["first", "unified", "silhouette"] == 20
    assert by_scorer["first", "unified", "davies_bouldin"] == 30
    assert by_scorer["second", "coupled", "silhouette"] == 30


def chosen_by(index, **changes):
    scoring = resolve_scoring(Scoring(approach="coupled", index=index, indices=[index]))
    return fixtures.outline().model_copy(update={"scoring": scoring, **changes})


@pytest.mark.parametrize(("index", "sign"), [("silhouette", 1), ("davies_bouldin", -1)])
def test_quality_is_that_of_each_repetitions_own_choice_and_own_best(index, sign):
    rows = [
        ("first", "lucky", 1, 0.9, 0.5, 0.9),
        ("first", "steady", 1, 0.6, 0.7, 0.1),
        ("first", "lucky", 2, 0.1, 0.2, 0.3),
        ("first", "steady", 2, 0.8, 0.8, 0.2),
        ("second", "steady", 1, 0.8, 0.4, 0.4),
    ]
    table = pd.DataFrame(rows, columns=["dataset", "setting", "repetition", "score", "nmi", "acc"])
    table = table.assign(run=list("abcde"), score=sign * table["score"], ari=0.0, method="m", task="n_clusters")
    runs = table.assign(requested_clusters=2, n_clusters=2, true_clusters=2)
    scores = table.assign(approach="coupled", index=index).reindex(columns=fixtures.SCORE_COLUMNS)
    found = quality_table(chosen_by(index), rankings(chosen_by(index), runs, scores))

    values = found.values.set_index(["dataset", "measure"])
    for measure, chosen, best in (("nmi", [0.5, 0.8], [0.7, 0.8]), ("acc", [0.9, 0.2], [0.9, 0.3])):
        expected = [2, np.mean(chosen), np.std(chosen, ddof=1), np.mean(best), np.std(best, ddof=1)]
        assert values.loc["first", measure].iloc[2:].tolist() == pytest.approx(expected)
    assert [block.title for block in found.blocks] == ["NMI", "ACC", "ARI"]
    assert texts(found.blocks[0], fixtures.AWKWARD) == ["0.650 \u00b1 0.212", "0.750 \u00b1 0.071", "0.400", "0.400"]
    assert "1 or 2 repetitions" in found.note


def test_without_repetitions_quality_has_no_deviation_and_a_failed_sweep_is_undefined():
    outline = chosen_by("silhouette")
    found = quality_table(outline, rankings(outline, fixtures.runs(), fixtures.scores().query("dataset == 'first'")))
    assert texts(found.blocks[0], fixtures.AWKWARD) == ["0.200", "0.900", "n/a", "n/a"]
    assert "\u00b1" not in to_markdown(found)


def test_the_chosen_run_shows_the_clusters_found_and_any_other_number_asked_for():
    outline = chosen_by("silhouette")
    for runs, shown in (
        (fixtures.runs(), {"Clusters": "2", "Asked for": "30"}),
        (fixtures.runs().assign(requested_clusters=2), {"Clusters": "2"}),
    ):
        table = choices_table(outline, summaries(outline, runs, fixtures.scores())["choices"].assign(verdict=""), runs)
        cells = dict(zip(table.groups, table.blocks[0].rows[0][1], strict=True))
        assert {name: cells[name].text for name in ("Clusters", "Asked for") if name in cells} == shown


def test_one_data_set_has_no_average_and_no_interval():
    outline = fixtures.outline()
    outline = outline.model_copy(update={"sweeps": outline.sweeps[:1]})
    scores = fixtures.scores().query("dataset == 'first'")
    derived = summaries(outline, fixtures.runs(), scores)
    table = correlation_table(correlation_tables(outline)[0], outline, derived["correlations"], fixtures.runs())
    assert (table.groups, texts(table.blocks[0], "Unified space")) == (["First"], ["*0.50", "*0.33"])
    assert "Average" not in to_markdown(table) + to_latex(table)
    assert "interval" not in next(summary_tables(outline, derived["correlations"], derived["choices"], scores)).note


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("n_clusters=10, repetition=2", "K = 10, repetition 2"),
        ("learning_rate=1e-05, linkage=ward, widths=[8, 4]", "learning rate 1e-05, linkage: ward, widths: [8, 4]"),
        ("lr=0.1_eta=3", "lr=0.1_eta=3"),
        ("my_run", "my_run"),
    ],
)
def test_a_grid_point_gets_a_title_and_a_users_own_name_stays(name, title):
    assert run_title(name) == title


@pytest.mark.parametrize(("letters", "environment"), [(20, "table"), (30, "table*")])
def test_only_a_wide_table_spans_both_columns(letters, environment):
    latex = to_latex(fixtures.narrow_table(letters))
    assert rf"\begin{{{environment}}}" in latex
    assert rf"\end{{{environment}}}" in latex
