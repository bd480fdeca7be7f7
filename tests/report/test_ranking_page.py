"""The ranking page in a real browser, without a network."""

import re
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.examples import make_sweep, quiet_rank
from tests.report.sweeps import cells, having
from unispace.report.page import ranking_page
from unispace.report.wording import number
from unispace.runs.loading import SweepLoader

pytestmark = pytest.mark.rendering

HOSTILE = "</script><img src=x onerror=document.title='run'>"
GRID = [f"lr{lr}_rec{rec}" for lr in (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3) for rec in (0.05, 0.1, 1, 2, 10, 100)]


def save(result, folder):
    (folder / "report.html").write_text(ranking_page(result), encoding="utf-8")
    return folder / "report.html"


@pytest.fixture(scope="module")
def grid_runs():
    """42 runs in the order of their names' numbers. One has a tight embedding and clusters that no other run sees."""
    runs, truth = make_sweep(90, np.random.default_rng(0).permutation(np.linspace(0, 0.7, len(GRID))))
    runs = dict(zip(GRID, runs.values(), strict=True))
    halves = np.arange(90) // 45
    runs[GRID[5]] = np.column_stack([100 * halves, np.linspace(0, 1, 90)]), halves
    return runs, truth


@pytest.fixture(scope="module")
def grid(grid_runs):
    return quiet_rank(grid_runs[0], truth=grid_runs[1], batch=np.arange(90) % 2, compare=True)


@pytest.fixture(scope="module")
def grid_page(grid, tmp_path_factory):
    return save(grid, tmp_path_factory.mktemp("grid"))


def drawing(page, canvas="space"):
    return page.locator(f"#{canvas}").evaluate("(canvas) => canvas.toDataURL()")


def column(page, key):
    position = page.locator(f"#ranking th[data-key={key}]").evaluate("(cell) => cell.cellIndex")
    return page.locator(f"#ranking tbody td:nth-child({position + 1})").all_text_contents()


def sort_by(page, title):
    page.locator("#ranking").get_by_role("button", name=re.compile(rf"^{title}\b")).click()


def test_the_page_opens_with_the_answer_and_has_the_clusters_and_the_tree(tmp_path, open_page):
    page = open_page(save(cells(), tmp_path))
    titles = page.locator("#answer h2")
    assert titles.all_text_contents() == ["Which run", "How many clusters", "How sure", "What to doubt"]
    expect(titles.last).to_be_in_viewport()
    assert "k4 ranks first of 5 runs, with 4 clusters." in page.inner_text("#answer")
    assert not re.search(r"\d", page.locator("#verdict p").first.inner_text())
    assert [name.strip() for name in page.locator("#cluster-table tbody th").all_inner_texts()] == [
        "=mono",
        "B",
        "NK",
        "T",
    ]
    assert page.locator("#tree .node").count() == 2 + 3 + 4 + 5 + 6
    assert "100 of 120 samples" in page.inner_text("#truth-section")


def test_two_runs_side_by_side_and_every_colouring(tmp_path, open_page):
    page = open_page(save(cells(), tmp_path))
    page.select_option("#second-colouring", label="k3")
    assert page.inner_text("#difference") == "Compared with k4, k3 merges cluster =mono with NK."
    whole = drawing(page, "second-space")
    key = page.locator(".legend").first.get_by_role("button", name="NK")
    key.click()
    assert drawing(page, "second-space") != whole
    key.click()
    assert drawing(page, "second-space") == whole
    drawings = {drawing(page)}
    for label, keys in [
        ("(confidence)", "0 1"),
        ("(true labels)", "=mono B NK T no value"),
        ("(donor)", "$b^$ _a"),
        ("(depth)", "0 17"),
    ]:
        page.select_option("#colouring", label=label)
        assert page.locator(".legend").first.inner_text().split() == keys.split()
        drawings.add(drawing(page))
    assert len(drawings) == 5


@pytest.mark.parametrize(("index", "title"), [("silhouette", "Silhouette"), ("davies_bouldin", "Davies-Bouldin")])
def test_the_table_winner_and_methods_follow_the_approach(grid_runs, grid, grid_page, open_page, index, title):
    expected = quiet_rank(grid_runs[0], batch=np.arange(90) % 2, approach="coupled", index=index, assess=False)
    assert expected.best != grid.best
    page = open_page(grid_page)
    page.select_option("#approach", label=f"Coupled space, {title}")
    assert page.inner_text("h1") == f"Best run: {expected.best}"
    assert column(page, "run") == expected.table["run"].tolist()
    assert column(page, "score") == [number(score, 4) for score in expected.table["score"]]
    assert page.text_content("#methods") == expected.methods_text
    expect(page.get_by_role("button", name="Wins")).to_be_hidden()
    sort_by(page, "Score")
    assert column(page, "run")[0] == expected.best
    page.select_option("#approach", index=0)
    assert (column(page, "run"), page.text_content("#methods")) == (grid.table["run"].tolist(), grid.methods_text)


def test_after_back_the_menus_and_the_plot_agree(grid_page, tmp_path, open_page):
    page = open_page(grid_page)
    page.select_option("#approach", index=1)
    winner = drawing(page)
    page.select_option("#colouring", label=GRID[-1])
    chosen = drawing(page)
    assert chosen != winner
    (tmp_path / "elsewhere.html").write_text("<link rel=icon href=data:,>")
    page.goto((tmp_path / "elsewhere.html").as_uri())
    page.go_back()
    assert page.inner_text("#colouring option:checked") == GRID[-1]
    assert drawing(page) == chosen
    assert page.inner_text("#approach option:checked") in page.inner_text("#direction")


def unbroken(text):
    return re.sub(r"[\s-]", "", text)


def test_printing_keeps_every_row_and_column(grid, grid_page, tmp_path, open_page):
    page = open_page(grid_page, color_scheme="dark")
    rows = page.locator("#ranking tbody tr, #agreement tbody tr").all_inner_texts()
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    text = subprocess.run(["pdftotext", "-raw", tmp_path / "report.pdf", "-"], capture_output=True, check=True).stdout
    printed = unbroken(text.decode())
    assert len(rows) > len(GRID)
    assert printed.count("ScoreClustersRanksWins") >= 2  # the table is longer than the first page's rest
    assert [row for row in rows if unbroken(row) not in printed] == []
    assert all(unbroken(reason[:30]) in printed for reason in grid.reasons)


def test_sorting_reads_decimals_and_puts_the_best_on_top_first(grid, grid_page, open_page):
    page = open_page(grid_page)
    sort_by(page, "Run")
    assert column(page, "run") == GRID
    sort_by(page, "Score")
    assert column(page, "run") == grid.table["run"].tolist()
    sort_by(page, "Score")
    assert column(page, "run")[0] == grid.table["run"].iloc[-1]
    sort_by(page, "NMI")
    assert column(page, "nmi")[0] == number(grid.table["nmi"].max())


def test_a_phone_shows_whole_names_the_chosen_run_and_legible_charts(grid_page, open_page):
    page = open_page(grid_page, width=390, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.locator("#winner")).to_be_in_viewport(ratio=1)
    boxes = "(elements) => elements.map((element) => element.getBoundingClientRect().toJSON())"
    names = page.locator("#ranking td.name span").evaluate_all(boxes)
    assert max(box["height"] for box in names) < 25
    assert max(box["right"] for box in names) < 390
    assert min(box["height"] for box in page.locator("svg text").evaluate_all(boxes)) >= 11


def test_marks_give_their_names_by_touch_and_keyboard(grid, grid_page, open_page):
    page = open_page(grid_page, width=390, has_touch=True)
    chart = page.locator("#settings figure").last
    chart.locator(".winner .shape").tap()
    assert chart.locator(".readout").inner_text().startswith(f"{grid.best}: ")
    page.locator("#settings .winner").first.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    second = grid.table["run"][1]
    assert page.locator("#settings .readout").nth(1).inner_text().startswith(f"{second}: ")
    page.keyboard.press("Enter")
    assert page.inner_text("#colouring option:checked") == second


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_theme_follows_the_system_and_keeps_its_contrast(grid_page, open_page, scheme):
    page = open_page(grid_page, color_scheme=scheme)

    def luminance(selector, style):
        colour = page.locator(selector).first.evaluate(f"(element) => getComputedStyle(element).{style}")
        return (np.array(re.findall(r"\d+", colour)[:3], float) / 255) ** 2.2 @ [0.2126, 0.7152, 0.0722] + 0.05

    assert (luminance("body", "backgroundColor") < 0.1) == (scheme == "dark")
    for text, style, ground in [
        (".help", "color", "body"),
        ("svg text", "fill", "body"),
        ("#verdict p", "color", "#verdict"),
    ]:
        darker, lighter = sorted([luminance(text, style), luminance(ground, "backgroundColor")])
        assert lighter / darker > 4.5


def test_copy_says_that_it_did_or_that_it_could_not(grid, grid_page, open_page):
    page = open_page(grid_page, permissions=["clipboard-read", "clipboard-write"])
    page.click("#copy")
    expect(page.locator("#copied")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == grid.methods_text
    page.evaluate("() => { navigator.clipboard.writeText = () => Promise.reject(); }")
    page.click("#copy")
    expect(page.locator("#copied")).to_contain_text("The text is selected")


def test_names_stay_inert_and_runs_left_out_are_shown(tmp_path, open_page):
    runs, truth = make_sweep()
    runs |= {HOSTILE: (runs["r0"][0], [f"{HOSTILE}{row % 12}" for row in range(90)]), "flat": (np.ones(90), truth)}
    result = quiet_rank(runs, truth=truth, covariates={HOSTILE: runs[HOSTILE][1]}, compare=True)
    page = open_page(save(result, tmp_path), width=390)
    assert column(page, "run") == result.table["run"][:5].tolist()
    best = drawing(page)
    page.locator("#ranking td.name", has_text=HOSTILE).click()
    assert drawing(page) != best
    page.select_option("#second-colouring", label=f"({HOSTILE})")
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.select_option("#colouring", label="(true labels)")
    assert drawing(page) == best
    assert [page.locator(f"#{chart} .run").count() for chart in ("weights", "settings", "truth")] == [5, 5, 5]
    assert "all rows of the embedding are equal" in page.text_content("#input")


def test_a_page_without_a_space_or_an_assessment(tmp_path, open_page):
    runs = {"a": ([0, 2, 9], list("aab")), "b": ([0, 2, 9], list("abb"))}
    page = open_page(save(quiet_rank(runs, approach="coupled", assess=False), tmp_path))
    page.locator("#ranking td.name").last.click()
    assert "The certainty of its lead was not measured." in page.inner_text("#answer")
    assert page.locator("canvas").count() == 0


def test_the_page_stays_small_at_100000_samples_and_100_runs(tmp_path, open_page):
    runs = make_sweep(100_000, np.linspace(0, 0.9, 100), width=2)[0]
    small = quiet_rank({name: (points[:200], labels[:200]) for name, (points, labels) in runs.items()}, compare=True)
    per_sample = {"unified_points": runs["r0"][0], "consensus": runs["r0"][1], "confidence": np.ones(100_000)}
    file = save(having(small, sweep=SweepLoader().load(runs), **per_sample), tmp_path)
    assert file.stat().st_size < 4e6
    page = open_page(file)
    best = drawing(page)
    page.locator("#ranking tbody tr").nth(99).click()
    assert drawing(page) != best
    assert "A sample of 20,000 points" in page.text_content("main")
