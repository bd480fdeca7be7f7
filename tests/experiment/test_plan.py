import json
from copy import deepcopy
from pathlib import Path

import pytest
import yaml

from unispace import InputError
from unispace.base.limits import MAX_RUNS
from unispace.experiment.config import Config
from unispace.experiment.plan import Plan
from unispace.jobs.wiring import plug_in_digests
from unispace.study.contents import add_supplement_runs, correlation_tables
from unispace.training import TRAINERS

ROOT = Path(__file__).parents[2]
DEMO = yaml.safe_load((ROOT / "config/config.yaml").read_text())


def changed(path, value):
    config = target = deepcopy(DEMO)
    *steps, last = [int(step) if step.isdigit() else step for step in path.split(".")]
    for step in steps:
        target = target[step]
    target[last] = value
    return config


def test_the_demo_covers_both_trainers_both_tasks_and_every_table():
    plan = Plan(DEMO)
    assert {name: len(sweep.trained) for name, sweep in plan.sweeps.items()} == {
        f"digits/{method}/{task}": 8 for method in ("jule", "depict") for task in ("hyperparameters", "n_clusters")
    }
    numbers = [table.number for table in correlation_tables(plan.outline)]
    assert numbers == ["1", "2", *(f"A{number}" for number in range(2, 12)), "B1", "B2", "B3", "B4"]


def test_the_demos_runs_keep_the_names_under_which_they_were_first_stored():
    files = Plan(DEMO).sweeps["digits/jule/hyperparameters"].files
    assert files[0] == "results/store/runs/digits/jule/94ea5edc69894ed2.npz"


def test_runs_that_differ_after_pretraining_share_it():
    plan = Plan(DEMO)
    runs = plan.sweeps["digits/depict/hyperparameters"].trained
    pairs = {(run.hyperparameters["learning_rate"], plan.training[Path(run.file).stem].pretrained) for run in runs}
    assert len(pairs) == len({pretrained for _, pretrained in pairs}) == 4
    assert len({run.seed for run in runs}) == 8


def test_one_more_grid_point_leaves_the_other_runs_and_their_seeds_alone():
    before = Plan(DEMO).training
    after = Plan(changed("datasets.0.cluster_grid", [3, *DEMO["datasets"][0]["cluster_grid"]])).training
    assert {key: after[key] for key in before} == before
    assert len(after) == len(before) + 3


def test_only_what_a_run_depends_on_changes_its_file():
    before = set(Plan(DEMO).training)
    for path, value in [
        ("experiment", "other"),
        ("device", "cpu"),
        ("scoring.perplexity", 10),
        ("methods.0.settings.margin", 0.2),
        ("methods.0.grid.learning_rate", ["1e-3", "1e-2", 0.1, 1]),
    ]:
        assert set(Plan(changed(path, value)).training) == before
    for path, value in [("seed", 1), ("datasets.0.subsample", 100)]:
        assert not set(Plan(changed(path, value)).training) & before


def test_overrides_apply_to_their_tasks_only():
    plan = Plan(changed("methods.0.overrides", [{"tasks": ["n_clusters"], "settings": {"merge_update": "exact"}}]))
    for task, expected in (("hyperparameters", None), ("n_clusters", "exact")):
        run = plan.sweeps[f"digits/jule/{task}"].trained[0]
        assert plan.training[Path(run.file).stem].recipe.settings.get("merge_update") == expected


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("expriment", "x", "expriment: unknown key"),
        ("experiment", "../x", "experiment: .*pattern"),
        ("store", "results/demo/store", "store: must lie outside"),
        ("experiment", "published", "has another use"),
        ("data", "gone", "data: gone is not a folder"),
        ("exclude", [{"dataset": "digits", "method": "jule", "run": "k=3"}], r"exclude\[0\]: 'jule' has no run 'k=3'"),
        ("datasets.0.aligned_share", 0.3, "aligned_share: does not apply to Digits"),
        ("datasets.0.pairs", "p.csv", "`pairs` needs `second_view`"),
        ("methods.0", {"name": "pvc"}, "PVC needs two views"),
        ("pvc_supplement", {"alignment_dataset": "digits"}, "needs a method whose trainer is `pvc`"),
        ("device", "gpu", "device: .*'gpu'"),
        ("seed", True, "seed: should be a number"),
        ("scoring.dimensions", [2, 200], r"scoring.dimensions\[1\]"),
        ("scoring.indices", ["dunn"], r"scoring.indices\[0\]: .*silhouette"),
        ("scoring.approach", "best", "scoring.approach: .*unified"),
        ("scoring.approaches", ["gone:f"], r"scoring.approaches\[0\]: .*cannot be imported"),
        ("methods.0.groups", {"lr=1": "a"}, "there is no run 'lr=1'"),
        ("methods.0.sources", ["a.py"], "`sources` does not apply"),
        ("methods.0", {"name": "m", "command": "x {n_clusters} {output}", "sources": ["*.gone"]}, "nothing matches"),
        ("datasets.0.cluster_grid", [4, 4], "cluster_grid: '4' is listed twice"),
        ("datasets.0.name", "digit", "'digit' has no `path`"),
        ("datasets.0.path", "gone.npy", r"datasets\[0\].path: gone.npy does not exist"),
        ("datasets.0.path", str(ROOT / "envs/lock.txt"), "JULE needs images"),
        ("methods.0.name", "jul", "'jul' is not a trainer"),
        ("methods.0.datasets", ["usps"], "'usps' is not under `datasets`"),
        ("methods.0.settings.chanels", 3, r"methods\[0\].settings.chanels: unknown key"),
        ("methods.0.grid.unfolding_rate", [0.5, 1.5], r"methods\[0\].grid.unfolding_rate: .*1.5"),
        ("methods.0.grid.learning_rate", ["1e-3", 0.001], "twice"),
        ("methods.1.grid.n_clusters", [3], "K comes from the data set"),
        ("methods.0.runs", {"n_clusters": "x"}, "`settings` does not apply"),
        ("methods.0", {"name": "m", "command": "x {output}", "grid": {"lr": [1]}}, "the command has no {lr}"),
        ("methods.0", {"name": "m", "command": "x {n_clusters}"}, "must write its run to {output}"),
        ("methods.0", {"name": "m", "command": "x {n_clusters} > {output}"}, "without a shell"),
        ("methods.0", {"name": "m", "command": "x {n_clusters} {lr} {output}", "grid": {"lr": [1]}}, "has no value"),
        ("methods.0", {"name": "m", "runs": {"n_clusters": "gone"}}, "runs.n_clusters: gone does not exist"),
    ],
)
def test_a_bad_config_is_refused_by_name(path, value, message):
    with pytest.raises(InputError, match=message):
        add_supplement_runs(Plan(changed(path, value)))


def test_a_sweep_past_the_limit_is_refused_before_any_run_is_planned(monkeypatch):
    at_limit = changed("methods", [{"name": "m", "command": "x {a} {output}", "tasks": ["hyperparameters"]}])
    at_limit["methods"][0]["grid"] = {"a": list(range(MAX_RUNS))}
    assert len(Plan(at_limit).training) == MAX_RUNS
    monkeypatch.setattr("unispace.experiment.plan.grid_points", None)
    with pytest.raises(InputError, match=f"trained 2 times each, are more runs than the limit of {MAX_RUNS}"):
        Plan(at_limit | {"repetitions": 2})
    with pytest.raises(InputError, match=r"methods\[0\].grid: 1,000,000,000,000 grid points"):
        Plan(changed("methods.0.grid", {key: list(range(1000)) for key in "abcd"}))
    with pytest.raises(InputError, match="`cluster_grid` of the data set 'digits': 10,000 grid points"):
        Plan(changed("datasets.0.cluster_grid", list(range(2, 10_002))) | {"methods": [{"name": "jule"}]})


def test_repetitions_keep_the_first_run_and_share_nothing_with_it():
    once, thrice = Plan(DEMO), Plan(DEMO | {"repetitions": 3})
    for folder, sweep in thrice.sweeps.items():
        assert [run for run in sweep.trained if run.repetition == 1] == once.sweeps[folder].trained
        assert len({run.name for run in sweep.trained}) == len({run.seed for run in sweep.trained}) == 24
    assert len(thrice.training) == 3 * len(once.training)
    assert [sweep.method for sweep in Plan(changed("methods.1.repetitions", 2)).outline.repeated] == ["depict"] * 2


def test_a_plug_in_is_named_as_module_and_function_and_an_edit_to_its_imports_is_seen(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own_score.py").write_text("from own_helper import spread")
    (tmp_path / "own_helper.py").write_text("def spread(points, labels): ...")
    outline = Plan(changed("scoring.index", "own_score:spread")).outline
    assert outline.chooser == ("unified", "own_score:spread")
    before = plug_in_digests(outline.scoring)
    (tmp_path / "own_helper.py").write_text("def spread(points, labels): return 1")
    assert plug_in_digests(outline.scoring) != before


def test_two_plug_ins_that_tables_would_call_the_same_get_a_warning(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for module in ("first_score", "second_score"):
        (tmp_path / f"{module}.py").write_text("def gap(points, labels): ...")
    assert not Plan(changed("scoring.indices", ["first_score:gap"])).warnings
    (warning,) = Plan(changed("scoring.indices", ["first_score:gap", "second_score:gap"])).warnings
    assert "2 functions 'Gap'" in warning


def test_methods_are_pooled_unless_there_is_one_or_their_runs_are_too_many():
    assert [len(sweeps) for sweeps in Plan(DEMO).pools.values()] == [4]
    assert Plan(DEMO | {"compare_methods": False}).pools == Plan(changed("methods", DEMO["methods"][:1])).pools == {}
    crowded = Plan(DEMO | {"repetitions": MAX_RUNS // 32 + 1})
    assert crowded.pools == {}
    assert "not compared on Digits" in crowded.warnings[0]


def test_a_trainers_default_grid_leaves_out_what_the_method_fixes():
    grid = TRAINERS["pca_kmeans"].default_grid
    key, values = next(iter(grid.items()))
    for settings, varied in (({}, set(grid)), ({key: values[0]}, set(grid) - {key})):
        method = {"name": "pca_kmeans", "settings": settings, "tasks": ["hyperparameters"]}
        (sweep,) = Plan(changed("methods", [method])).sweeps.values()
        assert set(sweep.trained[0].hyperparameters) == varied


@pytest.mark.parametrize("listed", ["lib", "lib/**/*.py", "lib/deep/model.py"])
def test_editing_a_listed_source_plans_new_runs_and_compiling_it_does_not(listed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = changed("methods", [{"name": "m", "command": "x {n_clusters} {output}", "sources": [listed]}])
    Path("lib/deep/__pycache__").mkdir(parents=True)
    Path("lib/deep/model.py").write_text("1")
    before = set(Plan(config).training)
    Path("lib/deep/__pycache__/model.pyc").write_text("1")
    assert set(Plan(config).training) == before
    Path("lib/deep/model.py").write_text("2")
    assert not set(Plan(config).training) & before


def test_editing_a_commands_script_plans_new_runs(tmp_path):
    script = tmp_path / "train.py"
    config = changed("methods", [{"name": "m", "command": f"{{python}} {script} {{n_clusters}} {{output}}"}])
    script.write_text("1")
    before = set(Plan(config).training)
    script.write_text("2")
    assert not set(Plan(config).training) & before


def test_the_published_schema_is_current():
    """`make schema` writes it."""
    assert json.loads((ROOT / "workflow/schemas/config.schema.json").read_text()) == Config.model_json_schema()


def test_an_estimator_gets_its_grid_and_k_only_if_it_takes_one():
    def recipes(estimator, grid, task="hyperparameters"):
        method = {"name": "mine", "estimator": estimator, "grid": grid, "tasks": [task]}
        return [planned.recipe.settings for planned in Plan(changed("methods", [method])).training.values()]

    mixtures = recipes("sklearn.mixture:GaussianMixture", {"reg_covar": ["1e-3", 0.1]})
    assert [(each["reg_covar"], each["n_clusters"]) for each in mixtures[:2]] == [(0.001, 10), (0.1, 10)]
    assert recipes("sklearn.cluster:DBSCAN", {"eps": [1, 2]})[0] == {"estimator": "sklearn.cluster:DBSCAN", "eps": 1}
    with pytest.raises(InputError, match="takes no number of clusters"):
        recipes("sklearn.cluster:DBSCAN", {"eps": [1, 2]}, "n_clusters")
