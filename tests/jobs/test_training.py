from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from unispace import InputError
from unispace.datasets.description import save_truth
from unispace.datasets.samples import Samples
from unispace.experiment.outline import SweepPlan, TrainedRun
from unispace.experiment.scoring import DatasetSweeps
from unispace.jobs import Job
from unispace.jobs.training import _wait_for_place, place_on_a_gpu, train, visible_gpus
from unispace.training.contract import Recipe

PROGRAM = (
    "import sys, numpy; print(1, file=open(sys.argv[2], sys.argv[3]));"
    "numpy.savez(sys.argv[1], embedding=numpy.eye(5), labels=[0, 0, 1, 1, 1])"
)


@pytest.fixture
def training(tmp_path):
    Samples(np.eye(5), np.arange(5), 5).save(tmp_path / "data.npz")
    command = f"{{python}} -c '{PROGRAM}' {{output}} {tmp_path / 'calls'} a"
    job = Job(tmp_path / "store/runs/d/command/run.npz", device="cpu", data=tmp_path / "data.npz")
    return Recipe(dataset="d", command=command, version=0, settings={}, seed=0), job


def test_two_workflows_on_one_store_train_a_run_once(training, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: train(*training), range(2)))
    assert (tmp_path / "calls").read_text() == "1\n"
    assert [file.name for file in training[1].out.parent.iterdir()] == ["run.npz"]


def test_a_run_is_never_scored_against_samples_that_were_prepared_differently(training, tmp_path):
    recipe, job = training
    train(recipe, job)
    run = TrainedRun(
        name="r", setting="r", repetition=1, file=str(job.out), seed=0, requested_clusters=2, hyperparameters={}
    )
    plan = SweepPlan(dataset="d", method="m", task="n_clusters", trained=[run])
    for kind in ("truth", "batch", "known"):
        save_truth(tmp_path / f"d.{kind}.npz", None)
    assert len(DatasetSweeps("d", tmp_path, job.data).load(plan).usable) == 1
    Samples(np.eye(5)[::-1], np.arange(5), 5).save(job.data)
    with pytest.raises(InputError, match=rf"trained on other samples.*Delete {tmp_path}/store/runs/d "):
        DatasetSweeps("d", tmp_path, job.data).load(plan)


def test_jobs_spread_over_the_gpus_and_wait_when_all_are_full(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    places = [_wait_for_place(["0", "1"], 2) for _ in range(4)]
    assert [gpu for gpu, _ in places] == ["0", "1", "0", "1"]
    monkeypatch.setattr("time.sleep", lambda seconds: places[3][1].release())
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    with place_on_a_gpu(2):
        assert visible_gpus() == ["1"]
