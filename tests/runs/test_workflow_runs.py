"""The workflow's own runs, through its runs.csv or from its store."""

import json

import pandas as pd
import pytest

from tests.examples import make_sweep
from unispace import InputError
from unispace.io.csv_files import write_csv
from unispace.runs.loading import SweepLoader
from unispace.runs.run import Run
from unispace.runs.store import write_run

POINTS, LABELS = make_sweep(n=30)[0]["r0"]
LISTED = [
    ("d", "dec", "hyperparameters", 0.1, 0),
    ("d", "dec", "hyperparameters", 0.2, 1),
    ("d", "dec", "n_clusters", 0.1, 0),
    ("d", "pca", "hyperparameters", 0.1, 2),
    ("other", "pca", "hyperparameters", 0.1, 3),
]


@pytest.fixture
def table(tmp_path):
    rows = []
    for dataset, method, task, rate, number in LISTED:
        file = f"results/store/runs/{dataset}/{method}/{number:016x}.npz"
        run = Run("", POINTS, LABELS, hyperparameters={"rate": rate, "epochs": 5})
        write_run(tmp_path / file, run, {"trainer": method, "seed": number})
        rows.append([dataset, method, task, f"rate={rate}", "", json.dumps({"rate": rate}), file])
    rows.append(["d", "pca", "hyperparameters", "-odd", "too slow", "{}", ""])
    rows.append(["d", "mine", "hyperparameters", "a", "", "{}", "my/a.npz:embedding"])
    columns = ["dataset", "method", "task", "run", "reason", "hyperparameters", "file"]
    write_csv(tmp_path / "results/e/runs.csv", pd.DataFrame(rows, columns=columns))
    return tmp_path / "results/e/runs.csv"


def test_the_sweeps_of_a_data_set_are_pooled_or_picked(table):
    with pytest.raises(InputError, match=r"lists the data sets 'd', 'other'\. Pick one with --dataset"):
        SweepLoader().load(table)
    pooled = SweepLoader(dataset="d").load(table.parent)
    assert {run.name: (run.group, run.status) for run in pooled.runs} == {
        "dec/hyperparameters/rate=0.1": ("dec", "ok"),
        "dec/hyperparameters/rate=0.2": ("dec", "ok"),
        "pca/hyperparameters/rate=0.1": ("pca", "ok"),
        "pca/hyperparameters/-odd": ("pca", "excluded"),
    }
    assert "did not train the runs of 'd/mine/hyperparameters'" in pooled.notes[0]
    picked = SweepLoader(dataset="d/dec/hyperparameters").load(table)
    assert {run.name: run.hyperparameters for run in picked.runs} == {f"rate={r}": {"rate": r} for r in (0.1, 0.2)}


def test_stored_runs_go_by_the_settings_in_which_they_differ(table):
    folder = table.parents[1] / "store/runs/d/dec"
    write_run(folder / f"{9:016x}.npz", Run("", POINTS, LABELS, None, {"rate": 0.2, "epochs": 5}), {"seed": 9})
    (folder / f"{9:016x}.files").mkdir()
    sweep = SweepLoader().load(folder)
    assert [run.name for run in sweep.runs] == ["rate=0.1", "rate=0.2, seed=1", "rate=0.2, seed=9"]
    assert sweep.notes == []


def test_a_damaged_or_missing_run_is_named(table):
    file = table.parents[1] / f"store/runs/d/dec/{1:016x}.npz"
    file.write_bytes(file.read_bytes()[:100])
    for given, dataset in ((table, "d"), (file.parent, None)):
        with pytest.raises(InputError, match=f"{file.name}: .*damaged. Delete the file"):
            SweepLoader(dataset=dataset).load(given)
    file.unlink()
    with pytest.raises(InputError, match=f"{file.name}, which is neither"):
        SweepLoader(dataset="d").load(table)
