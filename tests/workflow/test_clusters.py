"""The shipped profiles: on a real Slurm, and on a stand-in for PBS."""

import os
import re
import shutil
import subprocess

import pytest

from tests.manual import ROOT
from tests.workflow.running import snakemake
from tests.workflow.slurm import one_node_slurm, require_no_slurm
from tests.workflow.small import make_folder, results

NO_GPUS = ("--set-resources", "train:gpu=0", "pretrain:gpu=0")
NO_ACCOUNTING = ("--slurm-no-account", "--slurm-status-command", "squeue")
IMPATIENT = ("--slurm-init-seconds-before-status-checks", "3", "--seconds-between-status-checks", "1")
PBS = {
    "qsub": 'echo "$@" >> submitted; for script; do :; done\n(sh "$script"; echo $? > exit$$) > log$$ 2>&1 & echo $$',
    "qstat": 'test -s exit$3 && echo "job_state = F Exit_status = $(cat exit$3)" || echo "job_state = R"',
}
# It answers Snakemake's questions, and fails when it is to make an environment, saying for which CUDA that would be.
CONDA = """case $1 in
  info) echo '{"conda_prefix": ".", "platform": "linux-64"}' ;;
  --version) echo conda 25.1.0 ;;
  config) echo '{"get": {}}' ;;
  *) echo "solving for CUDA [$CONDA_OVERRIDE_CUDA]"; exit 1 ;;
esac"""


def with_stand_ins(folder, scripts):
    """An environment without GPUs, in which these shell scripts take the place of the programs."""
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": ""}


@pytest.mark.slurm
def test_slurm_gives_the_tables_of_a_local_run(tmp_path, tmp_path_factory, undisturbed):
    folder, profile = make_folder(tmp_path), ("--profile", "profiles/slurm", *NO_ACCOUNTING, *IMPATIENT)
    with one_node_slurm(tmp_path_factory.mktemp("slurm")):
        snakemake(folder, "runs", *profile, "--retries", "0", status=1)
        logs = [file.read_text() for file in folder.glob("results/store/logs/runs/*/*/*.log")]
        assert ["sees no GPU" in log for log in logs] == [True] * 3
        snakemake(folder, "all", *profile, *NO_GPUS)
        listing = ["squeue", "--noheader", "--states=all", "--Format=state,tres-alloc:80"]
        jobs = subprocess.run(listing, capture_output=True, text=True, check=True).stdout
    assert results(folder) == undisturbed
    assert (folder / "results/small/report.html").is_file()
    assert jobs.count("FAILED") == 3
    # Three trainings and the ranking's folder are a job each.
    assert 3 + 1 + 2 <= jobs.count("COMPLETED") <= 3 + 1 + 4, "short jobs were not grouped"
    require_no_slurm()


def test_an_existing_slurm_configuration_is_left_alone(tmp_path):
    (tmp_path / "slurm.conf").touch()
    with pytest.raises(RuntimeError, match=rf"{tmp_path}/slurm\.conf\), which the test will not touch"):
        require_no_slurm(tmp_path)


@pytest.mark.long
def test_the_generic_profile_submits_with_resources_and_follows_its_jobs(tmp_path):
    folder = make_folder(tmp_path, methods=[{"name": "jule", "tasks": ["hyperparameters"]}], exclude=[])
    environment = with_stand_ins(tmp_path, PBS)
    shutil.copytree(ROOT / "profiles/cluster-generic", folder / "my profile")
    options = ("--profile", "my profile", "--retries", "1", "--seconds-between-status-checks", "1")
    assert "sees no GPU" in snakemake(folder, "runs", *options, status=1, environment=environment)
    requests = re.findall(r"mem=(\d+)mb(\S*) -l walltime=(\d+):00", (folder / "submitted").read_text())
    megabytes, gpus, minutes = zip(*requests, strict=True)
    assert gpus == ("", ":ngpus=1", ":ngpus=1")
    for first, second in (megabytes[1:], minutes[1:]):
        assert int(second) == pytest.approx(2 * int(first), abs=1)


@pytest.mark.long
@pytest.mark.parametrize("profile", ["slurm", "cluster-generic"])
def test_only_networks_ask_for_a_gpu(tmp_path, profile):
    methods = [
        {"name": "mixture", "estimator": "sklearn.mixture:GaussianMixture", "grid": {"covariance_type": ["diag"]}},
        {"name": "pca_kmeans", "grid": {"components": [5]}},
        {"name": "dec", "grid": {"embedding_dimension": [5]}},
    ]
    folder = make_folder(tmp_path, methods=methods, exclude=[])
    printed = snakemake(folder, "runs", "--dry-run", "--profile", f"profiles/{profile}")
    asked = set(re.findall(r"(?s)rule train:.*?trainer=(\w+).*?gpu=(\d)", printed))
    assert asked == {("estimator", "0"), ("pca_kmeans", "0"), ("dec", "1")}


@pytest.mark.long
def test_on_a_first_run_a_group_asks_for_what_each_of_its_jobs_needs(tmp_path):
    printed = snakemake(make_folder(tmp_path), "--dry-run", "--profile", "profiles/cluster-generic")
    grouped = re.findall(r"(?m)^ {8}resources: .*mem_mb=([^,]+),.* runtime=(\S+)", printed)
    assert len(grouped) == 2 + 4
    assert all(amount.isdigit() for amounts in grouped for amount in amounts)


@pytest.mark.long
@pytest.mark.parametrize(("resources", "cuda"), [((), "12.6"), (NO_GPUS, "")])
def test_conda_on_a_login_node_solves_for_cuda_if_training_asks_for_a_gpu(tmp_path, resources, cuda):
    environment = with_stand_ins(tmp_path, {"conda": CONDA})
    options = ("--profile", "profiles/cluster-generic", "--sdm", "conda", "--conda-create-envs-only", *resources)
    printed = snakemake(make_folder(tmp_path), "prepare", *options, status=1, environment=environment)
    assert f"solving for CUDA [{cuda}]" in printed
