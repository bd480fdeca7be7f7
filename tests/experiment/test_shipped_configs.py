from collections import Counter

import pytest
import yaml

from tests.datasets.published_files import write_blank_data4torch
from tests.manual import ROOT
from tests.workflow.running import planned_jobs
from unispace import InputError
from unispace.experiment.plan import Plan
from unispace.study.contents import add_supplement_runs


def shipped(name, **changes):
    return yaml.safe_load((ROOT / f"config/{name}.yaml").read_text()) | changes


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("UNISPACE_DATA", raising=False)


def test_the_papers_dry_run_plans_exactly_its_556_runs(tmp_path):
    write_blank_data4torch(tmp_path / "data/FRGC", 2462, 32, 32)
    write_blank_data4torch(tmp_path / "data/ytf", 10000, 55, 55)
    (tmp_path / "config.yaml").write_text("{}")
    jobs = planned_jobs(tmp_path, "--configfile", "config/paper.yaml")
    assert (jobs["train"], jobs["score_sweep"], jobs["download"]) == (556, 26, 7)
    sweeps = Counter((s.method, s.task, len(s.trained)) for s in Plan(shipped("paper")).sweeps.values())
    assert sweeps == {
        ("jule", "hyperparameters", 42): 8,
        ("jule", "n_clusters", 10): 8,
        ("depict", "hyperparameters", 18): 5,
        ("depict", "n_clusters", 10): 5,
    }


def test_licensed_sets_are_explained_before_any_job_and_can_be_done_without():
    with pytest.raises(InputError, match=r"(?s)password.*data/ytf/data4torch\.h5.*licence.*skip_missing_data=true"):
        Plan(shipped("paper"))
    plan = Plan(shipped("paper", skip_missing_data=True))
    assert set(plan.skipped) == {"ytf", "frgc"}
    assert sum(len(sweep.trained) for sweep in plan.sweeps.values()) == 6 * 52 + 3 * 28


def test_other_shapes_than_the_papers_are_refused_unless_allowed(tmp_path):
    config = shipped("paper", skip_missing_data=True)
    write_blank_data4torch(tmp_path / "data/umist", 575, 32, 32)
    with pytest.raises(InputError, match=r"data4torch\.h5: gives 575 images of 32 x 32, and UMist has 575 of 112 x 92"):
        Plan(config)
    assert "umist" in Plan(config | {"paper_shapes": False}).datasets
    config["datasets"][0]["subsample"] = 500
    with pytest.raises(InputError, match=r"datasets\[0\]: gives 500 images"):
        Plan(config)


def test_the_workstation_keeps_the_papers_grids():
    def names(plan):
        return {folder: [run.name for run in sweep.trained] for folder, sweep in plan.sweeps.items()}

    assert names(Plan(shipped("workstation"))) == names(Plan(shipped("paper", skip_missing_data=True)))


def stored_files(name):
    plan = Plan(shipped(name, skip_missing_data=True))
    return {folder: sweep.files for folder, sweep in plan.sweeps.items()}


@pytest.mark.parametrize(
    ("name", "n_runs"),
    [
        ("full-size-cmu-pie", 52),
        ("full-size-cmu-pie-depict", 18),
        ("full-size-cmu-pie-depict-k", 10),
        ("full-size-mnist-test", 42),
        ("full-size-mnist-test-k", 10),
        ("full-size-usps", 52),
        ("full-size-usps-k", 10),
        ("full-size-usps-depict", 18),
        ("full-size-usps-depict-k", 10),
    ],
)
def test_a_part_of_the_full_size_study_shares_its_runs(name, n_runs):
    part, whole = stored_files(name), stored_files("full-size")
    assert sum(map(len, part.values())) == n_runs
    assert part == {folder: whole[folder] for folder in part}


def test_the_full_size_study_shares_jules_runs_with_the_papers():
    study, paper = stored_files("full-size"), stored_files("paper")
    shared = [folder for folder, files in study.items() if files == paper[folder]]
    assert shared == [folder for folder in study if "/jule/" in folder]
    assert (len(study), len(shared)) == (10, 6)
    assert sum(map(len, study.values())) == 3 * 52 + 2 * 28


def test_the_supplements_config_plans_every_method_of_table_4():
    plan = Plan(shipped("pvc-full", skip_missing_data=True, pvc_supplement={"alignment_dataset": "scene-15"}))
    assert set(plan.datasets) == {"reuters", "caltech101-20", "scene-15"}
    runs = add_supplement_runs(plan)
    assert Counter(run.dataset for run in runs) == {"reuters": 36, "caltech101-20": 36, "scene-15": 39}
    weights = [run.hyperparameters["alignment_weight"] for run in plan.sweeps["scene-15/pvc/hyperparameters"].trained]
    assert weights == [0.001, 0.01, 0.1, 1, 10, 100, 1000]
    assert len({job.data for job in plan.training.values()}) == 3
