"""The package as a user gets it, in a new environment and an empty folder."""

import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tests.examples import make_sweep, save_npz
from tests.workflow.running import ROOT

pytestmark = pytest.mark.install


def run(*command, **options):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    return subprocess.run(command, check=True, env=environment, **options)


def test_the_wheel_ranks_without_torch_and_the_git_url_runs_the_demo(tmp_path):
    """The git URL gives the last commit, not the working tree."""
    tools, folder = tmp_path / "venv" / "bin", tmp_path / "empty folder"
    install = [tools / "pip", "install", "--quiet", "--constraint", ROOT / "envs/lock.txt"]
    run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "venv", tools.parent)
    run(*install, *tmp_path.glob("*.whl"))
    assert subprocess.run([tools / "python", "-c", "import torch"], capture_output=True).returncode == 1

    # Files in the place of numba's cache folders make the package unwritable, even for root.
    for cache in list(tools.parent.glob("lib/*/site-packages/unispace/**/__pycache__")):
        shutil.rmtree(cache)
        cache.touch()
    save_npz(folder / "runs", make_sweep()[0])
    ranked = run(
        "env", f"XDG_CACHE_HOME={tmp_path}/cache", tools / "unispace", "rank", "runs", cwd=folder, capture_output=True
    )
    assert b"Best run: r0" in ranked.stdout
    assert list((tmp_path / "cache").rglob("*.nbi"))

    run(tools / "pip", "uninstall", "--quiet", "--yes", "unispace")
    run(*install, f"unispace[train] @ git+{ROOT.as_uri().replace('//', '//localhost', 1)}")  # older pip wants a host
    run(tools / "unispace", "workflow", "--cores", "all", cwd=folder)
    best = pd.read_csv(folder / "results/demo/scores.csv").groupby("method")["nmi"].max()
    assert best["jule"] >= 0.8
    assert best["depict"] >= 0.8
    assert (folder / "results/demo/report.html").is_file()
