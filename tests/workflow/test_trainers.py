"""The whole workflow, small, with both real trainers."""

import os
import re
import shutil

import pandas as pd
import pytest
import yaml
from scipy.stats import spearmanr

from tests.manual import ROOT
from tests.workflow.running import planned_jobs, snakemake
from unispace.experiment.chosen import chosen_runs
from unispace.runs.store import read_run

CONFIG = """
experiment: small
datasets:
  - {name: digits, subsample: 150, n_clusters: 6, cluster_grid: [3, 6]}
methods:
  - name: jule
    settings: {channels: 4, epochs_per_period: 1, unfolding_rate: 0.9}
    grid: {learning_rate: [1e-2, 1e+30]}
  - name: depict
    tasks: [hyperparameters]
    settings:
      {channels: 4, learning_rate: 0.01, initialisation: acpic, pretraining_epochs: 20, warmup_epochs: 3, epochs: 1}
    grid: {reconstruction_weight: [1, 10]}
scoring: {perplexities: [5, 30], dimensions: [2, 3], layouts: 2}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work flow")
    config = yaml.safe_load(CONFIG) | {"store": str(tmp_path_factory.mktemp("the store"))}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    snakemake(folder)
    return folder


def test_every_table_and_figure_is_built(folder):
    results = folder / "results/small"
    numbers = ["1", "2", *(f"A{number}" for number in range(1, 12)), "B1", "B2", "B3", "B4", "S1", "S2", "S3", "S4"]
    numbers += ["choices", "methods", "quality"]
    tables = {f"table_{number}.{suffix}" for number in numbers for suffix in ("csv", "md", "tex")}
    assert {file.name for file in (results / "tables").iterdir()} == tables
    figures = [
        "optimal_k_jule",
        "unified_hyperparameters_depict",
        "unified_hyperparameters_jule",
        "unified_n_clusters_jule",
    ]
    for suffix in ("png", "pdf"):
        assert sorted(file.stem for file in results.glob(f"figures/*.{suffix}")) == figures
    page = (results / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 4 + 1 + 3, "with the methods, and each sweep's training curves"
    assert not re.search("https?://", page)
    assert "dimension 3, sklearn gradient" in (results / "tables/table_A8.md").read_text(encoding="utf-8")


def test_a_diverged_run_is_recorded_and_left_out(folder):
    runs, scores = (pd.read_csv(folder / f"results/small/{name}.csv") for name in ("runs", "scores"))
    failed = runs[runs["status"] != "ok"]
    assert failed[["run", "status"]].values.tolist() == [["learning_rate=1e+30", "diverged"]]
    assert "learning_rate=1e+30" not in set(scores["run"])
    assert "1 of 2" in (folder / "results/small/tables/table_1.md").read_text(encoding="utf-8")


def test_correlations_follow_from_the_scores(folder):
    scores, correlations = (pd.read_csv(folder / f"results/small/{name}.csv") for name in ("scores", "correlations"))
    chosen = "task == 'n_clusters' and approach == 'all' and `index` == 'davies_bouldin'"
    expected = spearmanr(-scores.query(chosen)["score"], scores.query(chosen)["nmi"]).statistic
    assert correlations.query(f"{chosen} and external == 'nmi'")["spearman"].item() == pytest.approx(expected)


def test_the_methods_are_ranked_together_and_the_table_names_the_winner(folder):
    results = folder / "results/small"
    own = pd.read_csv(results / "pooled/digits/ranking/ranking.csv")
    methods = pd.read_csv(results / "tables/table_methods.csv")
    assert f"{methods['method'][0]}: {methods['run'][0]}" == own["run"][0]
    assert methods.set_index("method")["n_runs"].to_dict() == {"jule": 3, "depict": 2}
    name, file = chosen_runs(results)["digits"]
    assert (name, read_run("", str(file)).n_clusters) == (own["run"][0], own["n_clusters"][0])


def test_a_second_call_does_nothing(folder):
    assert "Nothing to be done" in snakemake(folder)


def test_one_more_grid_point_trains_only_that_run(folder):
    config = yaml.safe_load((folder / "config.yaml").read_text())
    config["methods"][1]["grid"]["reconstruction_weight"].insert(0, 0.1)
    (folder / "more.yaml").write_text(yaml.safe_dump(config | {"device": "cpu"}))
    jobs = planned_jobs(folder, "--configfile", "more.yaml")
    assert (jobs["train"], jobs["score_sweep"], jobs.get("pretrain")) == (1, 1, None)


def jobs_after_edits(folder, clone, edits):
    """What a clone would run after some of its files were edited, each as (file, old text, new text)."""
    for part in ("src", "workflow", "config", "envs", "profiles"):
        shutil.copytree(ROOT / part, clone / part, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "Snakefile", clone)
    for name, old, new in edits:
        text = (clone / name).read_text("utf-8")
        assert old in text
        (clone / name).write_text(text.replace(old, new), "utf-8")
    return set(planned_jobs(folder, environment=os.environ | {"PYTHONPATH": str(clone / "src")}))


def test_an_edit_of_a_plot_or_a_style_scores_nothing_again(folder, tmp_path):
    edits = [
        (f"src/unispace/{name}", "\nimport", "\n# edited\nimport")
        for name in ("study/figures.py", "training/stages.py")
    ]
    edits.append(("src/unispace/report/templates/page.css", "*/", "edited */"))
    assert jobs_after_edits(folder, tmp_path, edits) == {"show_ranking", "write_tables", "draw_figures", "write_report"}


def test_an_edit_to_the_data_code_or_the_training_rules_redoes_all_but_training(folder, tmp_path):
    edits = [
        ("src/unispace/datasets/samples.py", "\nimport", "\n# edited\nimport"),
        ("workflow/rules/train.smk", "--threads", " --threads"),
    ]
    jobs = jobs_after_edits(folder, tmp_path, edits)
    assert {"prepare_data", "score_sweep", "write_report"} <= jobs
    assert not {"train", "pretrain"} & jobs


def test_runs_are_trained_again_only_on_request(folder):
    assert not {"train", "pretrain"} & set(planned_jobs(folder, "--forcerun", "prepare_data"))
    assert planned_jobs(folder, "--forcerun", "train")["train"] == 6


def test_the_optional_target_and_snakemakes_own_report(folder):
    snakemake(folder, "results/small/figures/candidates/digits/jule/n_clusters.png")
    assert (folder / "results/small/figures/candidates/digits/jule/n_clusters.pdf").is_file()
    assert planned_jobs(folder, "candidate_spaces")["lay_out_candidates"] == 2
    snakemake(folder, "--report", "provenance.html")
    assert "optimal_k_jule" in (folder / "provenance.html").read_text(encoding="utf-8")


def test_the_workflow_passes_snakemakes_linter(folder):
    assert "Congratulations" in snakemake(folder, "--lint")


def test_a_module_in_a_new_folder_rescores_the_store_without_training(folder, tmp_path):
    """The workflow catalog deploys it as a module."""
    module = f'module unispace:\n    snakefile: "{ROOT}/workflow/Snakefile"\n    config: config\n'
    (tmp_path / "Snakefile").write_text(f"{module}use rule * from unispace\n")
    shutil.copy(folder / "config.yaml", tmp_path)
    jobs = planned_jobs(tmp_path, "--snakefile", "Snakefile")
    assert (jobs["all"], jobs["score_sweep"]) == (1, 3)
    assert not {"train", "pretrain", "prepare_data"} & set(jobs)


def test_a_bad_config_stops_before_any_job(tmp_path):
    (tmp_path / "config.yaml").write_text(CONFIG.replace("channels", "chanels"))
    assert "methods[0].settings.chanels: unknown key" in snakemake(tmp_path, status=1)
    assert not (tmp_path / "results").exists()
