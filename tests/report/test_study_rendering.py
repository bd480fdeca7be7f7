"""The LaTeX compiles, and an experiment's page works in a real browser, without a network."""

import json
import shutil
import subprocess
from urllib.parse import unquote

import pytest
import yaml

from tests.experiment import fixtures
from tests.manual import ROOT
from tests.workflow.running import snakemake
from unispace.experiment.chosen import Outcome
from unispace.experiment.outline import OUTCOME_FILE, read_outline
from unispace.io.files import write_text
from unispace.jobs import Job
from unispace.jobs.publishing import RebuildingTask, rebuild_tables
from unispace.study.contents import paper_figures
from unispace.study.figures import draw_paper_figure
from unispace.study.page import study_page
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


def test_a_narrow_table_fits_one_of_two_columns_unshrunk(tmp_path):
    narrow = fixtures.narrow_table(letters=20)
    assert r"\begin{table}" in to_latex(narrow)
    (tmp_path / "narrow.tex").write_text(to_latex(narrow), encoding="utf-8")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}Text.\input{narrow}\end{document}"
    )
    compile_latex(tmp_path / "paper.tex")


def test_an_experiments_tables_compile_and_its_page_shows_everything(results, open_page, tmp_path):
    tables = sorted(shutil.copytree(results / "tables", tmp_path / "tables").glob("*.tex"))
    for table in tables:
        compile_latex(table)
    page = open_page(results / "report.html")
    assert page.locator("[id^=table_]").count() == len(tables) == 24
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 7
    assert HOSTILE in page.text_content("main")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The page of the published study on six data sets. Its rankings' own folders are not published."""
    folder = tmp_path_factory.mktemp("workstation")
    rebuild_tables(RebuildingTask(ROOT / "results/published/workstation"), Job(folder))
    outline = read_outline(folder)
    for plan in paper_figures(outline):
        if plan.topic == "optimal-k":
            draw_paper_figure(plan, outline, folder)
    for place in outline.places:
        write_text(folder / place / OUTCOME_FILE, json.dumps(Outcome(None, [])._asdict()))
    for dataset in outline.dataset_titles:
        (folder / f"datasets/{dataset}.warnings.txt").touch()
    write_text(folder / "report.html", study_page(outline, folder))
    return folder


def unfolded(page):
    page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
    return page


def test_the_page_opens_with_the_claims_and_two_tables_and_folds_the_rest(study, open_page):
    page = open_page(study / "report.html")
    claims = page.locator(".claims strong")
    assert claims.all_inner_texts() == ["Holds in part:", "Holds:", "Does not hold:", "Holds:"]
    assert claims.last.bounding_box()["y"] < 844
    assert "correlation 0.50, against 0.39" in page.inner_text(".claims")
    assert page.locator(".table:visible").evaluate_all("(all) => all.map((each) => each.id)") == ["table_1", "table_2"]
    assert page.locator("#main-tables + p").bounding_box()["y"] < page.locator("#table_1").bounding_box()["y"]
    assert page.locator("img:visible").count() == 0


def test_the_page_says_where_the_true_labels_disagree_with_the_score(study, open_page):
    page = open_page(study / "report.html")
    usps = page.locator("[id='pooled/usps']")
    assert "JULE has the highest-scoring run" in usps.inner_text()
    assert "a run of DEPICT has an NMI of 0.779, and the chosen run of JULE has 0.740" in usps.inner_text()
    assert "disagree" not in page.locator("[id='pooled/mnist-test']").inner_text()
    assert "Win share" not in usps.text_content()


def test_no_table_of_the_paper_is_cut_off_on_a_laptop(results, study, open_page):
    is_cut = "(all) => all.filter((each) => each.querySelector('table').offsetWidth > each.clientWidth + 1)"
    for folder in (results, study):
        page = unfolded(open_page(folder / "report.html"))
        assert page.locator("#table_A9").is_visible()
        assert page.locator(".table").evaluate_all(f"{is_cut}.map((each) => each.id)") == []


def test_in_print_no_page_ends_with_a_heading(results, study, open_page, tmp_path):
    for folder in (results, study):
        page = open_page(folder / "report.html")
        headings = page.locator("h2, h3, h4, summary, .lead, .block").all_text_contents()
        page.pdf(path=tmp_path / "page.pdf", format="A4")
        text = subprocess.run(["pdftotext", "-layout", tmp_path / "page.pdf", "-"], capture_output=True, text=True)
        last_lines = ["".join(sheet.strip().splitlines()[-1].split()) for sheet in text.stdout.split("\f")[:-1]]
        assert len(last_lines) > 10
        squeezed = ["".join(heading.split()) for heading in headings]
        assert [line for line in last_lines if any(each.endswith(line.lstrip("\u25bc")) for each in squeezed)] == []


def test_every_file_beside_the_page_is_linked(results, open_page):
    page = open_page(results / "report.html")
    linked = {results / unquote(link.get_attribute("href")) for link in page.locator("a:not([href^='#'])").all()}
    assert all(file.is_file() for file in linked)
    assert {*results.glob("*.csv"), *results.glob("tables/*"), *results.glob("figures/**/*.pdf")} <= linked


def test_each_sweep_links_to_its_own_page_which_names_it_and_links_back(results, open_page):
    for position in range(1 + 3):
        page = unfolded(open_page(results / "report.html"))
        section = page.locator(".ranking").nth(position)
        title = section.locator("h3").text_content().rstrip(".")
        choice = section.locator(".card p").first.text_content()
        assert section.locator(".verdict li").count() > 1
        section.get_by_role("link", name="its own page").click()
        assert choice in page.text_content("main")
        assert (title if position else "all methods together") in page.inner_text("#context")
        page.locator("a[href$='../report.html']").first.click()
        assert page.url == (results / "report.html").as_uri()


def test_no_negative_correlation_is_bold_and_the_approaches_are_explained(results, open_page):
    page = open_page(results / "report.html")
    assert "-1.00" in page.locator("#table_2 td, #table_A5 td, #table_B2 td").all_text_contents()
    bold = page.locator("td strong").all_text_contents()
    assert "1.00" in bold
    assert [text for text in bold if text.startswith("-")] == []
    terms = " ".join(page.locator(".glossary dt").all_text_contents())
    assert all(term in terms for term in ("ANMI", "ACE", "Coupled"))


def test_on_a_phone_the_page_and_the_figure_of_the_chosen_k_fit_the_screen(results, open_page):
    page = unfolded(open_page(results / "report.html", width=390, color_scheme="dark"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    boxes = [image.bounding_box() for image in page.locator("#optimal-k img").all()]
    assert [box["x"] + box["width"] <= 390 for box in boxes] == [True] * 2
