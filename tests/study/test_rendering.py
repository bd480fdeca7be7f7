"""The LaTeX compiles, and the workflow's page works in a real browser, without a network."""

import shutil
import subprocess

import pytest
import yaml

from tests.experiment import fixtures
from tests.manual import ROOT
from tests.workflow.running import snakemake
from unispace.study.typesetting import to_latex

pytestmark = pytest.mark.rendering

HOSTILE = "</script><img src=x onerror=document.title='run'>"


def compile_latex(file):
    result = subprocess.run(["pdflatex", "-halt-on-error", file.name], cwd=file.parent, capture_output=True, input=b"")
    assert result.returncode == 0, result.stdout.decode(errors="replace")
    assert b"Overfull" not in result.stdout
    assert b"Float too large" not in result.stdout


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    shutil.copytree(ROOT / "examples/custom_trainer", folder, dirs_exist_ok=True)
    config = yaml.safe_load((folder / "config.yaml").read_text())
    config["datasets"][0]["subsample"] = 200
    config["methods"].append({"name": "pca_kmeans", "title": HOSTILE, "tasks": ["n_clusters"], "repetitions": 2})
    config["scoring"] = {"perplexities": [5, 30], "dimensions": [2, 4]}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    snakemake(folder)
    return folder / "results/custom"


@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_a_long_wide_table_compiles_alone_and_fits_a_paper_under_one_number(columns, tmp_path):
    table = fixtures.table_two()
    blocks = [
        block._replace(rows=[(label, cells * 4) for label, cells in block.rows], counts=[]) for block in table.blocks
    ]
    large = table._replace(groups=[f"Set {number}" for number in range(12)], blocks=blocks * 10)
    (tmp_path / "large.tex").write_text(to_latex(large._replace(name="large")), encoding="utf-8")
    (tmp_path / "table.tex").write_text(to_latex(table), encoding="utf-8")
    compile_latex(tmp_path / "large.tex")
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[{columns}]{{article}}\usepackage{{booktabs,graphicx}}"
        r"\begin{document}Text.\input{large}\input{table}\end{document}"
    )
    compile_latex(tmp_path / "paper.tex")
    labels = (tmp_path / "paper.aux").read_text(errors="replace")
    assert r"\newlabel{tab:large}{{1}" in labels
    assert r"\newlabel{tab:table_2}{{2}" in labels


def test_an_experiments_tables_compile_and_its_page_shows_everything(results, open_page):
    tables = sorted((results / "tables").glob("*.tex"))
    for table in tables:
        compile_latex(table)
    page = open_page(results / "report.html")
    assert page.locator("[id^=table_]").count() == len(tables) == 23
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 7
    assert HOSTILE in page.text_content("main")


def test_each_answer_comes_before_the_papers_tables_with_its_reasons_and_win_shares(results, open_page):
    page = open_page(results / "report.html")
    first_table = page.locator("#table_S1").bounding_box()["y"]
    sections = page.locator("section.sweep").all()
    assert len(sections) == 1 + 3
    assert sections[0].locator(".card").first.bounding_box()["y"] < 400
    for section in sections:
        assert section.bounding_box()["y"] < first_table
        assert "% of simulations" in section.inner_text()
        assert section.locator(".verdict li").count() > 1
        assert "Win share" in section.text_content()


def test_each_sweep_links_to_its_own_page_which_names_the_same_run(results, open_page):
    for position in range(1 + 3):
        page = open_page(results / "report.html")
        section = page.locator("section.sweep").nth(position)
        choice = section.locator(".card p").first.text_content()
        section.get_by_role("link", name="its own page").click()
        assert page.url.endswith("/ranking/report.html")
        assert choice in page.text_content("main")


def test_no_negative_correlation_is_bold_and_the_approaches_are_explained(results, open_page):
    page = open_page(results / "report.html")
    assert "-1.00" in page.locator("#table_2 td, #table_A5 td, #table_B2 td").all_inner_texts()
    bold = page.locator("td strong").all_text_contents()
    assert "1.00" in bold
    assert [text for text in bold if text.startswith("-")] == []
    terms = " ".join(page.locator(".glossary dt").all_text_contents())
    assert all(term in terms for term in ("ANMI", "ACE", "Coupled"))


def test_on_a_phone_the_page_is_no_wider_than_the_screen(results, open_page):
    page = open_page(results / "report.html", width=390, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
