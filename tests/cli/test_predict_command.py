"""`unispace predict` on a folder that `unispace rank` wrote."""

import os

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.examples import make_sweep, quiet_rank
from unispace.cli import app

RUNS, TRUTH = make_sweep()
COLUMNS = [f"PC_{axis}" for axis in range(1, 6)]


@pytest.fixture
def ranked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    for name, (points, labels) in RUNS.items():
        pd.DataFrame(points, columns=COLUMNS).assign(labels=labels).to_csv(f"runs/{name}.csv", index=False)
    quiet_rank("runs", out="ranked")
    pd.DataFrame(RUNS["r0"][0], columns=COLUMNS)[np.roll(COLUMNS, 2)].to_csv("new.csv", index=False)
    return tmp_path


def predict(out):
    return CliRunner().invoke(app, ["predict", "ranked", "new.csv", "--out", out])


def test_columns_are_matched_by_name_and_no_other_result_is_lost(ranked):
    samples = (ranked / "ranked/samples.csv").read_bytes()
    assert [predict(out).exit_code for out in ("unispace-p.csv", "p.csv", "ranked/samples.csv")] == [0, 0, 2]
    assert (pd.read_csv("p.csv")["nearest"] == TRUTH).mean() > 0.97
    assert (ranked / "unispace-p.csv").is_file()
    assert (ranked / "ranked/samples.csv").read_bytes() == samples


def test_the_ranked_folder_may_be_read_only(ranked, monkeypatch):
    monkeypatch.setattr("os.access", lambda path, mode: not (mode & os.W_OK and str(path).endswith("ranked")))
    assert predict("p.csv").exit_code == 0
