"""Make the README's picture, docs/report.png, from the report on the example runs: `make picture`. Needs Chromium."""

import runpy
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import sync_playwright
from sklearn.datasets import load_digits

import unispace

ROOT = Path(__file__).parents[1]
_WIDTH = 860
# The picture has the answer, the first clusters and the two plots. The rest of the page is left out.
_EXCERPT = """
main > :not(h1, h1 + p, #answer, #clusters, #space-section), section > :is(p, .choices),
#answer .wide :is(h2, details, ul), #answer .wide:not(#verdict),
#cluster-table tbody tr:nth-child(n + 5) { display: none }
h2 { margin-top: 20px }
"""


def screenshot(report: Path, picture: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": _WIDTH, "height": 100}, offline=True)
        page.goto(report.as_uri())
        page.add_style_tag(content=_EXCERPT)
        page.screenshot(path=picture, full_page=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        runpy.run_path(str(ROOT / "examples/make_runs.py"))
        unispace.rank("example-runs", out="results", show=load_digits().images, figures=False)
        screenshot(Path(folder, "results/report.html"), ROOT / "docs/report.png")


if __name__ == "__main__":
    main()
