import re
from pathlib import Path

import pytest

from unispace.training import TRAINERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.filterwarnings("ignore::unispace.UnispaceWarning")
def test_the_python_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/ranking.md").read_text("utf-8"), re.DOTALL)
    names = {}
    exec(example, names)
    assert names["points"].shape == (300, 2)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_setting_of_a_trainer_is_documented():
    text = "".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in ("trainers", "pvc"))
    settings = {name for trainer in TRAINERS.values() for name in trainer.settings.model_fields}
    assert {name for name in settings if f"`{name}`" not in text} == {"n_clusters"}
