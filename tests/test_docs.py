import inspect
import re
import sys
from types import ModuleType

import pytest
import yaml
from sklearn.metrics import normalized_mutual_info_score
from threadpoolctl import threadpool_limits

import unispace
from tests.examples import make_sweep, quiet_rank
from tests.manual import ROOT, examples
from tools import reference
from unispace.experiment.config import Config, parse_config
from unispace.metrics import indices
from unispace.training import TRAINERS

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *ROOT.glob("[cr]*/README.md"),
    *sorted(ROOT.glob("docs/*.md")),
]
ARCHITECTURE = "docs/architecture.md"


@pytest.mark.filterwarnings("ignore::unispace.UnispaceWarning")
def test_the_python_example_runs():
    (example,) = examples("docs/ranking.md", "From Python", "python")
    names = {}
    exec(example, names)
    assert names["points"].shape == (300, 2)
    (searches,) = examples("docs/ranking.md", "Searching for settings", "python")
    exec(searches, names)
    assert names["search"].best_params_["kmeans__n_clusters"] == 4
    assert names["study"].best_value == pytest.approx(names["search"].ranking_.table["score"][0])
    (plug_ins,) = examples("docs/ranking.md", "Your own score", "python")
    exec(plug_ins, names)
    assert names["by_approach"].best == "k4"
    assert names["by_index"].table["score"].is_monotonic_increasing


@pytest.mark.filterwarnings("ignore::unispace.UnispaceWarning")
def test_the_example_chooses_a_good_epoch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = examples("docs/ranking.md", "Choosing an epoch", "python")
    names = {}
    with threadpool_limits(1):  # threads only slow so small a network
        exec(example, names)
    result = names["result"]
    truth = names["load_digits"]().target[:600]
    quality = {run.name: normalized_mutual_info_score(truth, run.labels) for run in result.sweep.runs}
    assert quality[result.best] > max(quality.values()) - 0.05 > quality["epoch20"]
    assert "epoch" in [axes.get_xlabel() for axes in result.plot_scores().axes]


def test_the_python_reference_is_current_and_describes_every_name_and_argument():
    page = reference.PAGE.read_text("utf-8")
    assert page == reference.reference(), "run `make reference`"
    assert set(re.findall(r"(?m)^## (\w+)", page)) == set(unispace.__all__)
    described = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\| (`.*?) \|", page)))
    for function in (unispace.rank, unispace.ClusterSearch, unispace.UnifiedEmbedding):
        assert set(inspect.signature(function).parameters) <= set(described)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    text = re.sub(r'<img src="(.*?)"', r"](\1)", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert target.suffix != ".md" or anchor in anchors(target)


def test_every_setting_of_a_trainer_is_documented():
    text = (ROOT / "docs/trainers.md").read_text("utf-8")
    settings = {name for trainer in TRAINERS.values() for name in trainer.settings.model_fields}
    assert {name for name in settings if f"`{name}`" not in text} == {"n_clusters"}


def test_every_key_of_the_config_is_documented():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    schema = Config.model_json_schema()
    keys = {key for part in (schema, *schema["$defs"].values()) for key in part["properties"]}
    assert [key for key in keys if not re.search(rf"`{key}`|\b{key}: ", text)] == []


def test_the_example_configs_are_valid():
    demo = yaml.safe_load((ROOT / "config/config.yaml").read_text())
    blocks = [block for page in PAGES for block in re.findall(r"(?s)```yaml\n(.*?)```", page.read_text("utf-8"))]
    assert {parse_config(demo | yaml.safe_load(block)).experiment for block in blocks} == {"demo", "leaves", "captions"}


@pytest.fixture
def extend(monkeypatch):
    """Does what docs/architecture.md says under a heading: a new module, and its line in a table."""

    def follow(heading, module_name, table, table_module):
        source, *helpers, line = examples(ARCHITECTURE, heading, "python")
        module = ModuleType(module_name)
        monkeypatch.setitem(sys.modules, module_name, module)
        exec("\n".join([source, *helpers]), vars(module))
        entry = eval(line, vars(table_module) | vars(module))
        monkeypatch.setitem(table, entry.name, entry)
        return entry.name

    return follow


def test_an_index_can_be_added_as_described(extend, tmp_path):
    index = extend("An index", "unispace.metrics.median_silhouette", indices.INDICES, indices)
    assert quiet_rank(make_sweep()[0], index=index, out=tmp_path).best == "r0"
    assert "its median silhouette (higher is better)" in (tmp_path / "report.html").read_text("utf-8")
