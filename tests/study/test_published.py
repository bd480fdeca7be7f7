"""The committed tables follow from the committed scores, by today's code."""

from pathlib import Path

import pandas as pd
import pytest
import yaml

from tests.manual import ROOT
from tools import join_parts
from unispace.experiment.config import parse_config
from unispace.experiment.outline import read_outline, write_outline
from unispace.experiment.plan import Plan
from unispace.jobs import Job
from unispace.jobs.publishing import RebuildingTask, rebuild_tables
from unispace.study.page import study_tables

PUBLISHED = sorted(file.parent for file in (ROOT / "results/published").glob("*/outline.json"))
QUICK = ("full-size-usps-depict-k", "pvc")
MARKED = [pytest.param(folder, marks=() if folder.name in QUICK else pytest.mark.long) for folder in PUBLISHED]


@pytest.mark.parametrize("folder", MARKED, ids=lambda folder: folder.name)
def test_the_tables_can_be_rebuilt(folder, tmp_path):
    rebuild_tables(RebuildingTask(folder), Job(tmp_path))
    for table in folder.glob("tables/*.md"):
        assert (tmp_path / "tables" / table.name).read_text("utf-8") == table.read_text("utf-8")
    for table in folder.glob("tables/*.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "tables" / table.name), pd.read_csv(table))
    figure = "figures/ours_against_paper.png"
    assert (tmp_path / figure).is_file() == (folder / "tables/table_C1.md").is_file()
    pd.testing.assert_frame_equal(*(pd.read_csv(place / "correlations.csv") for place in (tmp_path, folder)))


@pytest.mark.parametrize("folder", PUBLISHED, ids=lambda folder: folder.name)
def test_the_results_come_from_the_shipped_config(folder):
    used, shipped = (
        parse_config(yaml.safe_load(file.read_text("utf-8")))
        for file in (folder / "config.yaml", ROOT / f"config/{folder.name}.yaml")
    )
    assert (used.datasets, used.methods, used.seed) == (shipped.datasets, shipped.methods, shipped.seed)


def test_every_table_of_scores_says_where_known_labels_took_part(tmp_path):
    rebuild_tables(RebuildingTask(ROOT / "results/published/pvc-lambda"), Job(tmp_path))
    outline = read_outline(tmp_path)
    assert not any("as known" in table.note for table in study_tables(outline, tmp_path))
    tables = study_tables(outline.model_copy(update={"with_known": ["mfeat"]}), tmp_path)
    assert [table.name for table in tables if "On mfeat, the labels given as known" not in table.note] == ["table_A1"]


def test_the_full_size_study_is_its_parts_joined(tmp_path):
    join_parts.join_scores(join_parts.published_parts(), tmp_path)
    for name in ("outline.json", "runs.csv", "scores.csv", "layouts.csv"):
        assert (tmp_path / name).read_bytes() == (join_parts.STUDY / name).read_bytes(), "run `make full-size`"


def test_each_joined_sweep_has_exactly_the_runs_that_the_whole_study_plans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("UNISPACE_DATA", raising=False)
    plan = Plan(yaml.safe_load((ROOT / "config/full-size.yaml").read_text("utf-8")))
    for sweep, runs in pd.read_csv(join_parts.STUDY / "runs.csv").groupby(["dataset", "method", "task"]):
        planned = plan.sweeps["/".join(sweep)].files
        assert {Path(file).parts[-4:] for file in runs["file"]} == {Path(file).parts[-4:] for file in planned}


def test_a_quick_trial_is_a_part_until_a_larger_one_holds_its_sweep(tmp_path):
    both = read_outline(ROOT / "results/published/full-size-usps")
    trial, larger = tmp_path / "full-size-usps-k", tmp_path / "full-size-usps"
    trial.mkdir()
    write_outline(both.model_copy(update={"sweeps": both.sweeps[1:]}), trial)
    assert join_parts.published_parts(tmp_path) == [trial]
    larger.mkdir()
    write_outline(both, larger)
    assert join_parts.published_parts(tmp_path) == [larger]


def test_parts_that_repeat_a_sweep_are_not_joined(tmp_path):
    with pytest.raises(SystemExit, match="same sweep"):
        join_parts.join_scores(join_parts.published_parts()[:1] * 2, tmp_path)
