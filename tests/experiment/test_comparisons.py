"""Repetitions, and the pool of all methods."""

import numpy as np
import pandas as pd
import pytest

from tests.examples import make_sweep, quiet_rank, save_npz
from tests.experiment import fixtures
from unispace.base.workers import Workers
from unispace.datasets.description import save_truth
from unispace.experiment.config import Scoring
from unispace.experiment.outline import SweepPlan, resolve_scoring
from unispace.experiment.plan import Plan
from unispace.experiment.results import SCORE_COLUMNS, summaries
from unispace.experiment.scoring import DatasetSweeps, pool_sweeps, pooled_table, rank_pool
from unispace.study.contents import correlation_tables
from unispace.study.experiment_tables import method_summary, settings_table
from unispace.study.figures import settings_figure
from unispace.study.paper_tables import correlation_table


@pytest.mark.parametrize(("index", "sign"), [("silhouette", 1), ("davies_bouldin", -1)])
def test_a_lucky_run_does_not_choose_its_setting(index, sign):
    rows = [("lucky", 1, 0.9), ("lucky", 2, 0.1), ("steady", 1, 0.6), ("steady", 2, 0.8)]
    table = pd.DataFrame(rows, columns=["setting", "repetition", "score"])
    table = table.assign(run=list("abcd"), score=sign * table["score"], dataset="first", method="m", task="n_clusters")
    runs = table.assign(requested_clusters=2, n_clusters=2, true_clusters=2)
    scores = table.assign(approach="coupled", index=index).reindex(columns=SCORE_COLUMNS)
    outline = fixtures.outline()
    scoring = resolve_scoring(Scoring(approach="coupled", index=index))
    outline = outline.model_copy(update={"scoring": scoring, "repeated": outline.sweeps[:1]})
    derived = summaries(outline, runs, scores)

    assert derived["choices"]["run"].tolist() == ["d"]
    settings = derived["settings"]
    assert settings[["rank", "setting", "run"]].values.tolist() == [[1, "steady", "d"], [2, "lucky", "a"]]
    deviations = [np.std([0.6, 0.8], ddof=1), np.std([0.9, 0.1], ddof=1)]
    assert settings["score_sd"].tolist() == pytest.approx(deviations)
    label, cells = settings_table(outline, settings).blocks[0].rows[0]
    assert (label, cells[1].text) == ("steady", f"{sign * 0.7:.3f} \u00b1 0.141")
    (bars,) = settings_figure("", settings, derived["rankings"], "").axes[0].collections
    assert [np.ptp(bar[:, 0]) / 2 for bar in bars.get_segments()] == pytest.approx(deviations)


def test_a_pool_is_ranked_as_the_command_ranks_its_runs_with_the_methods_as_groups(tmp_path):
    runs = list(make_sweep(mislabelled=(0.05, 0.2, 0.5, 0.5, 0.6))[0].values())
    by_method = {"good": {"a": runs[1], "b": runs[0]}, "poor": dict(zip("abc", runs[2:], strict=True))}
    for kind in ("truth", "batch", "known"):
        save_truth(tmp_path / f"d.{kind}.npz", None)
    dataset = DatasetSweeps("d", tmp_path, None)
    plans = [
        SweepPlan(dataset="d", method=method, task="n_clusters", existing=str(save_npz(tmp_path / method, own)))
        for method, own in by_method.items()
    ]
    pool = pool_sweeps([(plan, dataset.load(plan)) for plan in plans], dataset)
    with Workers(1) as workers:
        table = pooled_table(pool, rank_pool(pool, resolve_scoring(Scoring(approaches=[])), 0, workers))

    together = {f"{method}: {name}": run for method, own in by_method.items() for name, run in own.items()}
    expected = quiet_rank(together, groups={name: name[:4] for name in together}).table
    assert table[["pooled_run", "score"]].values.tolist() == expected[["run", "score"]].values.tolist()
    assert method_summary(table)[["method", "run", "n_runs"]].values.tolist()[0] == ["good", "b", 2]


def pooled_names(folder, by_sweep):
    for kind in ("truth", "batch", "known"):
        save_truth(folder / f"d.{kind}.npz", None)
    dataset = DatasetSweeps("d", folder, None)
    plans = [
        SweepPlan(dataset="d", method=method, task=task, existing=str(save_npz(folder / f"{method}-{task}", own)))
        for (method, task), own in by_sweep.items()
    ]
    return [run.name for run in pool_sweeps([(plan, dataset.load(plan)) for plan in plans], dataset).sweep.runs]


def test_a_run_in_both_tasks_of_a_method_is_pooled_once(tmp_path):
    shared, second, third = list(make_sweep()[0].values())[:3]
    by_sweep = {
        ("m", "hyperparameters"): {"lr1": shared, "lr2": second},
        ("m", "n_clusters"): {"k3": shared, "k4": third, "k5": (third[0], shared[1])},
        ("other", "n_clusters"): {"k3": shared},
    }
    assert pooled_names(tmp_path, by_sweep) == ["m: k4", "m: k5", "m: lr1", "m: lr2", "other: k3"]


def test_a_run_in_both_tasks_counts_once_against_the_limit_of_a_pool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = {"command": "train {output} {n_clusters} {lr}", "settings": {"lr": 1}, "grid": {"lr": [1, 2]}}
    datasets = [{"name": "digits", "n_clusters": 10, "cluster_grid": [5, 10]}]
    config = {"experiment": "e", "datasets": datasets, "methods": [command | {"name": name} for name in "ab"]}
    for limit, pools in ((6, ["digits"]), (5, [])):
        monkeypatch.setattr("unispace.experiment.plan.MAX_RUNS", limit)
        assert list(Plan(config).pools) == pools


def test_further_measures_get_their_own_correlations_and_tables():
    scoring = resolve_scoring(Scoring(indices=["silhouette"], external=["ami", "ari"]))
    outline = fixtures.outline().model_copy(update={"scoring": scoring})
    scores = fixtures.scores().assign(ami=lambda table: -table["nmi"], ari=lambda table: table["score"])
    found = summaries(outline, fixtures.runs(), scores)["correlations"]
    plans = [plan for plan in correlation_tables(outline) if plan.topic == "approaches"]
    tables = {plan.name: correlation_table(plan, outline, found, fixtures.runs()) for plan in plans}
    unified = {name: table.values.set_index("approach")["first_spearman"]["unified"] for name, table in tables.items()}
    assert unified == pytest.approx({"table_2": 0.5, "table_2_ami": -0.5, "table_2_ari": 1})
    assert tables["table_2_ami"].caption.startswith("Table 2-AMI. Rank consistency with AMI")
    earlier = summaries(outline, fixtures.runs(), scores.drop(columns="ami"))["correlations"]
    assert earlier.query("external == 'ami'")["spearman"].isna().all()
