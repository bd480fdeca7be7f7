import hashlib
import inspect
import json
import re
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import unispace
from tests.examples import make_sweep, quiet_rank, save_npz
from unispace.cli import app, rank
from unispace.selection.approaches import APPROACHES

RUNS, TRUTH = make_sweep()


def call(*arguments):
    return CliRunner().invoke(app, ["rank", *map(str, arguments)], catch_exceptions=False)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_folder_of_runs_gives_every_output(tmp_path):
    renamed = dict(zip(["=1+1", "<b>", "größe 5", "a\x1b[2Jb"], RUNS.values(), strict=True))
    folder, out = save_npz(tmp_path / "runs", renamed | {"flat": (np.ones(90), TRUTH)}), tmp_path / "out"
    np.save(tmp_path / "truth.npy", TRUTH)
    result = call(folder, "--out", out, "--truth", tmp_path / "truth.npy", "--seed", 3, "--dimension", 3)
    assert result.exit_code == 0
    for line in ("Best run: =1+1", "Left out: flat: all rows of the embedding are equal", f"Report: {out}/report.html"):
        assert line in result.stdout.splitlines()
    assert "\x1b" not in result.stdout

    ranking = pd.read_csv(out / "ranking.csv")
    assert list(ranking)[:10] == [
        "rank",
        "run",
        "score",
        "n_clusters",
        "weight",
        "status",
        "reason",
        "nmi",
        "acc",
        "ari",
    ]
    assert ranking["run"].tolist() == ["'=1+1", *list(renamed)[1:], "flat"]
    scores = pd.read_csv(out / "scores.csv")
    assert (list(scores), len(scores)) == (["run", "approach", "index", "score"], 4 * (3 * 3 + 3))
    assert pd.read_csv(out / "embedding.csv", index_col="id").shape == (90, 3)
    summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
    assert (summary["format_version"], summary["best"]) == (1, "=1+1")
    assert [summary["settings"][key] for key in ("seed", "dimension", "perplexity")] == [3, 3, 89 / 3]
    assert f"Verdict on the sweep: {summary['verdict']}" in result.stdout
    assert ranking["win_share"].sum() == pytest.approx(1)
    file = folder / "flat.npz"
    assert summary["input_checksums"][str(file)] == f"sha256:{hashlib.sha256(file.read_bytes()).hexdigest()}"
    assert "<b>" not in (out / "report.html").read_text(encoding="utf-8")


def test_a_second_call_repeats_and_bad_input_leaves_earlier_results(tmp_path):
    folder, out = save_npz(tmp_path / "runs", RUNS), tmp_path / "out"
    call(folder, "--out", out, "--threads", 1)
    before = contents(out)
    assert call(folder, "--out", out, "--threads", 2).exit_code == 0
    assert contents(out) == before
    (folder / "r1.npz").write_bytes(b"PK")
    result = call(folder, "--out", out)
    assert (result.exit_code, contents(out)) == (2, before)
    assert "r1.npz: is truncated" in result.stderr


def test_a_users_own_file_is_never_overwritten(tmp_path):
    (tmp_path / "embedding.csv").write_text("mine")
    for out in (tmp_path, tmp_path / "embedding.csv" / "below"):
        assert call(save_npz(tmp_path / "runs", RUNS), "--out", out).exit_code == 2
    assert (tmp_path / "embedding.csv").read_text() == "mine"


def test_three_samples_can_be_ranked_in_their_own_spaces(tmp_path):
    folder = save_npz(tmp_path / "runs", {"a": ([0, 2, 9], list("aab")), "b": ([0, 2, 9], list("abb"))})
    assert "at least 4 samples" in call(folder, "--out", tmp_path / "out").stderr
    assert call(folder, "--out", tmp_path / "out", "--approach", "coupled").exit_code == 0
    assert pd.read_csv(tmp_path / "out/ranking.csv")["score"][0] == pytest.approx((7 / 9 + 5 / 7) / 3)


def test_every_flag_is_a_keyword_of_rank():
    flags = {
        {"seed": "random_state", "threads": "n_jobs"}.get(name, name)
        for name in inspect.signature(rank.command).parameters
    }
    assert flags == set(inspect.signature(unispace.rank).parameters) - {"progress", "groups", "neighbours"}


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "rich.progress"}),
        (["runs", "--no-figures"], {"torch", "sklearn", "matplotlib", "scipy.stats", "snakemake"}),
        (["runs"], {"torch", "sklearn", "scipy.stats", "snakemake"}),
    ],
)
def test_slow_imports_stay_out(tmp_path, arguments, unwanted):
    save_npz(tmp_path / "runs", RUNS)
    command = [sys.executable, "-X", "importtime", "-m", "unispace", "rank", *arguments]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "unispace.cli" in imported
    assert not imported & unwanted


def test_the_help_explains_every_approach():
    shown = call("--help").stdout
    assert [name for name in APPROACHES if not re.search(rf"^ +{name}  +\w", shown, re.MULTILINE)] == []


def test_annotate_writes_a_copy_and_leaves_the_input(tmp_path):
    cells = anndata.AnnData(obsm={"X_a": RUNS["r0"][0]}, shape=(90, 0))
    for name in ("r0", "r2"):
        cells.obs[f"leiden_{name}"] = RUNS[name][1]
    source, copy = tmp_path / "cells.h5ad", tmp_path / "copy.h5ad"
    cells.write_h5ad(source)
    before = source.read_bytes()
    options = ("--pair", "X_a:leiden_*", "--out", tmp_path / "out", "--no-figures", "--annotate")
    assert call(source, *options, copy).exit_code == 0
    assert anndata.read_h5ad(copy).obs["unispace_cluster"].astype(int).tolist() == TRUTH.tolist()
    assert call(source, *options, source).exit_code == 2
    assert source.read_bytes() == before
    assert "exactly one; found 0" in call(save_npz(tmp_path / "runs", RUNS), *options[2:], tmp_path / "b.h5ad").stderr


def test_a_report_on_many_runs_leaves_out_the_approach_that_grows_with_their_square(tmp_path, monkeypatch):
    for limit, is_scored in ((len(RUNS), True), (len(RUNS) - 1, False)):
        monkeypatch.setattr("unispace.api.FULL_REPORT_RUNS", limit)
        scores = quiet_rank(RUNS, out=tmp_path, assess=False).scores
        assert ("all" in set(scores["approach"])) == is_scored
