"""The ranking page in Chromium and Firefox, without a network."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.examples import make_sweep, quiet_rank
from tests.report.sweeps import IDS, TEXTS, TRUTH, TYPES, WORDS, N, cell_runs, cells, having, showing
from unispace.base.arrays import UNLABELLED
from unispace.report.comparison import differences
from unispace.report.contents import read_contents
from unispace.report.page import ranking_page
from unispace.report.wording import number
from unispace.runs.loading import SweepLoader

pytestmark = pytest.mark.rendering

HOSTILE = "</script><img src=x onerror=document.title='run'>"
GRID = [f"lr{lr}_rec{rec}" for lr in (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3) for rec in (0.05, 0.1, 1, 2, 10, 100)]


@pytest.fixture(params=["chromium", "firefox"])
def browser(browsers, request):
    return browsers(request.param)


only_in_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
"""For what Firefox cannot be told to do from outside: to print, be touched, go dark or grant the clipboard."""


def save(result, folder, **options):
    (folder / "report.html").write_text(ranking_page(result, **options), encoding="utf-8")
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
    return quiet_rank(grid_runs[0], truth=grid_runs[1], batch=pd.Series(np.arange(90) % 2, name="donor"), compare=True)


@pytest.fixture(scope="module")
def grid_page(grid, tmp_path_factory):
    return save(grid, tmp_path_factory.mktemp("grid"))


def drawing(page, canvas="space"):
    return page.locator(f"#{canvas}").evaluate("(canvas) => canvas.toDataURL()")


def column(page, key, table="ranking"):
    position = page.locator(f"#{table} th[data-key={key}]").evaluate("(cell) => cell.cellIndex")
    return page.locator(f"#{table} tbody td:nth-child({position + 1})").all_text_contents()


def sort_by(page, title, table="ranking"):
    page.locator(f"#{table}").get_by_role("button", name=re.compile(rf"^{title}\b")).click()


def members(page):
    return page.locator("#member-list strong").all_text_contents()


def download(page, button, folder):
    """Waits for the file itself, as Firefox does not tell Playwright of it."""
    before = set(folder.iterdir())
    page.click(button)
    for _ in range(300):
        page.wait_for_timeout(100)
        for file in set(folder.iterdir()) - before:
            if file.suffix in ("", ".csv") and file.stat().st_size:
                return shutil.copy(file, folder / f"copy-{len(before)}.csv")
    pytest.fail("nothing was downloaded")


def place_of(page, sample):
    """Where the first plot draws a sample, relative to its corner."""
    page.locator("#space").scroll_into_view_if_needed()
    side = page.locator("#space").bounding_box()["width"]
    x, y = page.evaluate("(id) => [panels[0].x, panels[0].y].map((axis) => axis(data.ids.indexOf(id)))", sample)
    return {"x": side * x, "y": side * y}


def test_the_page_opens_with_the_answer_and_has_the_clusters_and_the_tree(tmp_path, open_page):
    page = open_page(save(cells(), tmp_path))
    titles = page.locator("#answer h2")
    assert {"Which run", "How many clusters", "How sure", "What to doubt"} <= set(titles.all_text_contents())
    expect(titles.last).to_be_in_viewport()
    assert "k4 ranks first of 5 runs, with 4 clusters." in page.inner_text("#answer")
    assert not re.search(r"\d", page.locator("#verdict p").first.inner_text())
    assert column(page, "name", "cluster-table") == ["=mono", "B", "NK", "T"]
    assert page.locator("#tree .node").count() == 2 + 3 + 4 + 5 + 6
    assert "100 of 120 samples" in page.inner_text("#truth-section")


def test_two_runs_side_by_side_and_every_colouring(tmp_path, open_page):
    page = open_page(save(cells(), tmp_path))
    page.select_option("#second-colouring", label="k3")
    whole = drawing(page, "second-space")
    key = page.locator(".legend").first.get_by_role("button", name="NK")
    key.click()
    assert drawing(page, "second-space") != whole
    key.click()
    assert drawing(page, "second-space") == whole
    drawings = {drawing(page)}
    for label, keys in [
        ("confidence", "0 1"),
        ("true labels", "=mono B NK T no value"),
        ("donor", "$b^$ _a"),
        ("depth", "0 17"),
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
    expect(page.locator("#weights")).to_be_hidden()
    assert page.inner_text("#clusters h2") == f"The clusters of {expected.best}"
    assert column(page, "size", "cluster-table") == expected.clusters["size"].astype(str).tolist()
    assert page.inner_text("#truth-section p").startswith(f"{expected.best} has an NMI")
    assert grid.best not in " ".join(page.locator("section > p.help").all_inner_texts()).split("From left")[0]
    colours = "(keys) => keys.map((key) => key.style.background)"
    in_table = page.locator("#cluster-table .key").evaluate_all(colours)
    assert page.locator(".legend").first.locator(".key").evaluate_all(colours) == in_table
    assert in_table[:2] == ["rgb(0, 114, 178)", "rgb(230, 159, 0)"]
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


@only_in_chromium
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
    page = open_page(grid_page, width=390)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    expect(page.locator("#winner")).to_be_in_viewport(ratio=1)
    boxes = "(elements) => elements.map((element) => element.getBoundingClientRect().toJSON())"
    names = page.locator("#ranking td.name span").evaluate_all(boxes)
    assert max(box["height"] for box in names) < 25
    assert max(box["right"] for box in names) < 390
    assert min(box["height"] for box in page.locator("svg text").evaluate_all(boxes)) >= 11
    assert (
        page.locator("#ranking").evaluate("(table) => (table.parentElement.scrollLeft = 300, table.offsetWidth)") > 690
    )
    assert min(box["left"] for box in page.locator("#ranking td.name span").evaluate_all(boxes)) >= 0


@only_in_chromium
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


@only_in_chromium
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


@only_in_chromium
def test_copy_says_that_it_did_or_that_it_could_not(grid, grid_page, open_page):
    page = open_page(grid_page, permissions=["clipboard-read", "clipboard-write"])
    page.click("#copy")
    expect(page.locator("#copied")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == grid.methods_text
    page.evaluate("() => { navigator.clipboard.writeText = () => Promise.reject(); }")
    page.click("#copy")
    expect(page.locator("#copied")).to_contain_text("The text is selected")


def test_a_row_is_chosen_by_click_or_space_and_its_plot_comes_into_view(grid, grid_page, open_page):
    page = open_page(grid_page)
    for rank, choose in [(30, lambda row: row.click()), (40, lambda row: row.press("Space"))]:
        row = page.locator("#ranking tbody tr").nth(rank)
        row.evaluate("(row) => row.scrollIntoView()")
        expect(page.locator("#space")).not_to_be_in_viewport(ratio=0.5)
        choose(row)
        assert page.inner_text("#colouring option:checked") == grid.table["run"][rank]
        expect(page.locator("#space")).to_be_in_viewport(ratio=1)


def test_any_two_runs_are_compared_and_their_differences_listed(grid, grid_page, tmp_path, open_page):
    page = open_page(save(cells(), tmp_path))
    page.select_option("#colouring", label="k3")
    page.select_option("#second-colouring", label="k5")
    sentence = "Compared with k3, k5 places 40 samples (33%) differently: it splits off 40."
    assert page.inner_text("#difference") == sentence
    whole = drawing(page)
    page.get_by_role("button", name="0 \N{RIGHTWARDS ARROW} 9 (10)").click()
    assert members(page) == IDS[::12].tolist()
    assert drawing(page) != whole

    page = open_page(grid_page)
    labels = {run.name: run.labels for run in grid.sweep.usable}
    for first, second in [(GRID[5], GRID[9]), tuple(grid.table["run"][[38, 39]])]:
        page.select_option("#colouring", label=first)
        page.select_option("#second-colouring", label=second)
        assert f"moves {differences(labels[first], labels[second]).n_moved}." in page.inner_text("#difference")


def test_a_cluster_lists_its_members_from_the_table_the_legend_or_the_tree(tmp_path, downloads, open_page):
    page = open_page(save(showing(TEXTS), tmp_path))
    assert set(column(page, "description", "cluster-table")[-1].split(", ")) == set(WORDS[0].split())
    for place, name in [("#cluster-table tr", "T"), (".legend button", "B"), ("#tree .node", "=mono")]:
        page.locator(f'{place}[data-colouring="0"][data-name="{name}"]').click()
        assert page.inner_text("#members h2") == f"Cluster {name} of k4"
        assert members(page) == IDS[name == TYPES].tolist()
        expect(page.locator("#members h2")).to_be_in_viewport()
    assert re.search(r"By donor\s+\$b\^\$\s+18\s+60%\s+_a\s+12\s+40%", page.inner_text("#profile"))
    assert page.locator("#profile .content").count() == 3 + 3

    followed = drawing(page)
    page.select_option("#second-colouring", label="donor")
    assert (drawing(page), len(members(page))) == (followed, 30)
    page.fill("#search", "WITH 11")
    assert members(page) == IDS[[11, 111, 115, 119]].tolist()
    saved = pd.read_csv(download(page, "#download-members", downloads), index_col="id")
    assert saved.to_dict("list") == {"k4": ["'=mono"] * 4, "content": TEXTS[saved.index].tolist()}
    page.keyboard.press("Escape")
    expect(page.locator("#members")).to_be_hidden()
    assert drawing(page) != followed


def test_pointing_names_a_sample_and_shows_its_content(tmp_path, open_page):
    page = open_page(save(showing(TEXTS), tmp_path))
    assert "contains your samples' ids and texts" in page.inner_text("#held")
    lonely = IDS[np.argmax(cells().embedding[:, 0])]
    page.hover("#space", position=place_of(page, lonely))
    assert page.locator(".tip strong").all_text_contents() == [lonely]
    assert page.text_content(".tip .content") == TEXTS[lonely]


@only_in_chromium
def test_on_a_phone_a_tap_shows_a_samples_image_and_ids_can_be_copied(tmp_path, open_page):
    file = save(showing(np.random.default_rng(0).random((N, 9, 9))), tmp_path)
    page = open_page(file, width=390, has_touch=True, is_mobile=True, permissions=["clipboard-read", "clipboard-write"])
    page.tap("#space", position=place_of(page, IDS[np.argmax(cells().embedding[:, 0])]))
    expect(page.locator(".tip img")).to_have_js_property("naturalWidth", 9)
    page.locator("#cluster-table .pinned").last.tap()
    page.tap("#copy-ids")
    expect(page.locator("#found")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()").split() == IDS[TRUTH == 0].tolist()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_samples_are_labelled_by_keyboard_survive_a_reload_and_download_for_known(tmp_path, downloads, open_page):
    known = {"known": np.where(np.arange(N) == 99, 0, UNLABELLED), "known_names": np.array(["NK cell"], object)}
    result = showing(TEXTS, questions=np.arange(6), sweep=replace(cells().sweep, **known))
    page = open_page(save(result, tmp_path, known_command="unispace rank '<runs>' --known labels.csv"))
    assert page.text_content("#question .content") == TEXTS.iloc[0]
    page.focus("#label")
    for text, keys in [
        ('=T, "cell"', []),
        ("wrong", ["Enter", "Shift+Enter"]),
        ("B", []),
        ("n", ["ArrowDown"]),
        ("", []),
        ("b ", []),
    ]:
        page.keyboard.type(text)
        for key in keys if text == "wrong" else [*keys, "Enter"]:
            page.keyboard.press(key)
    page.reload()
    assert page.inner_text("#label-progress") == "Sample 4 of 6. 4 labelled."
    page.locator("#classes").get_by_role("button", name="B", exact=True).click()
    sweep = SweepLoader().load(cell_runs(), known=download(page, "#download-labels", downloads))
    found = {row: sweep.known_names[code] for row, code in enumerate(sweep.known) if code >= 0}
    assert found == {0: '=T, "cell"', 1: "B", 2: "NK cell", 3: "B", 4: "B", 99: "NK cell"}
    assert page.inner_text("#known-command") == "unispace rank '<runs>' --known labels.csv"


def test_known_labels_name_the_clusters_and_a_wrong_one_is_named_unless_anonymous(tmp_path, open_page):
    known = dict(zip(IDS[:41], [*TYPES[:40], "NK"], strict=True))
    result = quiet_rank(cell_runs(), known=known, compare=True)
    page = open_page(save(result, tmp_path))
    assert f"{IDS[40]} (NK among T)" in page.inner_text("#answer")
    assert column(page, "class", "cluster-table") == column(page, "name", "cluster-table")
    assert page.inner_text("#second-colouring option:checked") == "class"
    assert page.inner_text("#question") == result.to_label(1)[0]
    assert not re.search(r"cell\d", ranking_page(result, anonymous=True))


def test_an_anonymous_page_holds_no_id_and_no_content(tmp_path, open_page):
    file = save(showing(TEXTS, notes=[f"It lacks {IDS[3]}."], questions=np.arange(6)), tmp_path, anonymous=True)
    assert not re.search(r"cell\d|refund|please", file.read_text("utf-8"))
    page = open_page(file)
    page.locator("#cluster-table tbody tr").first.click()
    assert "30 samples (25% of all)" in page.inner_text("#members")
    assert members(page) == []


def test_the_shakiest_clusters_can_be_sorted_first_and_a_stable_one_is_confused_with_none(tmp_path, open_page):
    page = open_page(save(cells(), tmp_path))
    assert [cell[:4] for cell in column(page, "stability", "cluster-table")] == ["1.00"] * 4
    assert "Confused with" not in page.inner_text("#cluster-table")
    shaky = cells().summary.stability.sort_values("cluster").assign(stability=[0.2, 0.9, 0.5, 0.7])
    page = open_page(save(having(cells(), summary=cells().summary._replace(stability=shaky)), tmp_path))
    sort_by(page, "Stability", "cluster-table")
    assert column(page, "name", "cluster-table") == ["T", "NK", "=mono", "B"]


@pytest.mark.parametrize("verdict", ["doubtful", "unsound"])
def test_a_bad_verdict_and_its_reasons_stay_under_another_approach(tmp_path, open_page, verdict):
    page = open_page(save(having(cells(), verdict=verdict, reasons=["The runs disagree."]), tmp_path))
    for scorer in (0, 1):
        page.select_option("#approach", index=scorer)
        for place in (f".verdict.{verdict}:visible", "#methods"):
            assert re.search(f"{verdict}.*The runs disagree", page.inner_text(place), re.DOTALL)


def test_long_names_show_where_they_differ_and_an_axis_from_2_to_63_has_ticks(tmp_path, open_page):
    points = make_sweep(200)[0]["r0"][0]
    names = np.array([f"regulatory T cell, CD4 positive, subtype {k}, of the second donor" for k in range(63)])
    pattern = "sentence_transformer_large_umap_k{}_hdbscan_excess_of_mass_final"
    runs = {pattern.format(k): (points, names[np.arange(200) % k]) for k in (2, 3, 63)}
    page = open_page(save(quiet_rank(runs, compare=True), tmp_path), width=390)
    options = page.locator("#colouring optgroup option").all_text_contents()
    assert sorted(option.strip("\N{HORIZONTAL ELLIPSIS}") for option in options) == ["k2", "k3", "k63"]
    assert column(page, "name", "cluster-table")[:2] == names[:2].tolist()
    assert page.locator("#cluster-table .group-button").first.bounding_box()["width"] < 200
    assert {"2", "5", "10", "20", "50"} <= set(page.locator("#settings svg text").all_text_contents())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_batch_is_called_by_its_column(grid_page, open_page):
    page = open_page(grid_page)
    assert "donor" in page.locator("#colouring option").all_text_contents()
    assert "donor" in page.inner_text("#cluster-table thead")


def test_a_sweeps_page_has_its_title_and_a_link_back(tmp_path, open_page):
    page = open_page(save(cells(), tmp_path, title=f"{HOSTILE}, JULE", back_link="../report.html"))
    assert page.title() == f"{HOSTILE}, JULE: k4 ranks first"
    assert page.get_attribute("#context a", "href") == "../report.html"


def test_names_stay_inert_and_runs_left_out_are_shown(tmp_path, open_page):
    runs, truth = make_sweep()
    runs |= {HOSTILE: (runs["r0"][0], [f"{HOSTILE}{row % 12}" for row in range(90)]), "flat": (np.ones(90), truth)}
    result = quiet_rank(runs, truth=truth, covariates={HOSTILE: runs[HOSTILE][1]}, compare=True)
    result = having(result, contents=read_contents([HOSTILE] * 90, result.sweep), questions=np.arange(3))
    page = open_page(save(result, tmp_path), width=390)
    page.locator("#cluster-table .pinned").last.click()
    assert page.locator("#members .content, #question .content").first.text_content() == HOSTILE
    assert page.locator("img").count() == 0
    page.click("#close-members")
    assert column(page, "run") == result.table["run"][:5].tolist()
    best = drawing(page)
    page.locator("#ranking td.name", has_text=HOSTILE).click()
    assert drawing(page) != best
    page.select_option("#second-colouring", index=3)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.select_option("#colouring", label="true labels")
    assert drawing(page) == best
    assert [page.locator(f"#{chart} .run").count() for chart in ("weights", "settings", "truth")] == [5, 5, 5]
    assert "all rows of the embedding are equal" in page.text_content("#input")


def test_a_winner_by_repetitions_and_a_run_without_an_embedding(tmp_path, open_page):
    """With repetitions, the best run of the best setting wins, and need not have the first rank."""
    result = quiet_rank(cell_runs() | {"k4": (None, cell_runs()["k4"][1])}, compare=True)
    swapped = result.table.assign(rank=[2, 1, 3, 4, 5])
    page = open_page(save(having(result, table=swapped), tmp_path))
    assert "k4 is the best run of the best setting" in page.inner_text("#answer")
    assert page.inner_text("#ranking tr.winner .name") == "k4"
    assert page.locator("#truth-section").count() == 0
    page.locator("#cluster-table tbody tr").last.click()
    assert members(page) == IDS[TRUTH == 0].tolist()


def test_a_page_without_a_space_or_an_assessment(tmp_path, open_page):
    runs = {"a": ([0, 2, 9], list("aab")), "b": ([0, 2, 9], list("abb"))}
    page = open_page(save(quiet_rank(runs, approach="coupled", assess=False), tmp_path))
    page.locator("#ranking td.name").last.click()
    assert "The certainty of its lead was not measured." in page.inner_text("#answer")
    assert page.locator("canvas").count() == 0


@pytest.fixture(scope="module")
def large_page(tmp_path_factory):
    """60,000 samples with long ids and texts, in 100 runs."""
    n = 60_000
    runs = make_sweep(n, np.linspace(0, 0.9, 100), width=2)[0]
    small = quiet_rank({name: (points[:200], labels[:200]) for name, (points, labels) in runs.items()}, compare=True)
    ids = np.array([f"{row:0120}" for row in range(n)], object)
    sweep = replace(SweepLoader().load(runs), ids=ids)
    summary = small.summary._replace(consensus=np.resize(small.summary.consensus, n), confidence=np.ones(n))
    per_sample = {"unified_points": runs["r0"][0], "summary": summary, "ids": ids}
    contents = read_contents(["<ü> " + "long " * 60] * n, sweep)
    result = having(small, sweep=sweep, contents=contents, questions=np.arange(n - 50, n), **per_sample)
    return save(result, tmp_path_factory.mktemp("large"))


def test_the_page_of_a_large_sweep_stays_under_10_mb_and_says_what_it_lacks(large_page, open_page):
    assert large_page.stat().st_size < 10e6
    page = open_page(large_page)
    best = drawing(page)
    page.locator("#ranking tbody tr").nth(99).click()
    assert drawing(page) != best
    assert re.search(r"holds [\d,]+ of the 60,000 samples", page.inner_text("#held"))
    assert page.inner_text("#question strong").endswith("59950")
    page.locator("#cluster-table tbody tr").first.click()
    assert re.search(r"This page holds [\d,]+ of them", page.inner_text("#members-facts"))
    assert len(members(page)) == 100
