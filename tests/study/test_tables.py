import pytest

from tests.experiment import fixtures
from unispace.experiment.results import choices, rankings
from unispace.study.typesetting import correlation_cells, to_latex, to_markdown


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
