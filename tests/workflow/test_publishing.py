"""What the targets `publish` and `archive` hand on can be ranked again elsewhere, without the store."""

import hashlib
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.datasets import load_digits

from tests.workflow.running import snakemake
from unispace import rank

pytestmark = pytest.mark.long


def write_config(folder, components, **changes):
    config = {
        "experiment": "e",
        "datasets": [{"name": "digits", "subsample": 300}, {"name": "own", "path": "own.npy", "n_clusters": 10}],
        "methods": [{"name": "pca_kmeans", "grid": {"components": components}}],
        "scoring": {"approaches": []},
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config | changes))


def ranked(folder, dataset):
    return rank(folder / "runs.csv", dataset=dataset, truth=next(folder.glob(f"truth/{dataset}.npy"), None)).table


def test_published_and_archived_runs_are_ranked_as_the_workflow_ranked_them(tmp_path):
    work, away = tmp_path / "work", tmp_path / "away"
    work.mkdir()
    np.save(work / "own.npy", load_digits().data[:200])
    write_config(work, [2, 3, 5, 40])
    snakemake(work, "runs")
    beside = next(work.glob("results/store/runs/own/*/*.npz")).with_suffix(".files") / "weights.pt"
    beside.parent.mkdir()
    beside.write_text("as a user's command saves them")
    snakemake(work, "publish", "archive")
    expected = pd.read_csv(work / "results/e/rankings.csv").set_index(["dataset", "run"])
    published = work / "results/published/e"
    shutil.copytree(published, away / "published")
    with zipfile.ZipFile(work / "results/e/e.zip") as packed:
        packed.extractall(away)

    assert [folder.name for folder in published.glob("runs/*")] == ["digits"], "own data is published on request"
    compact = ranked(away / "published", "digits").set_index("run")
    np.testing.assert_allclose(compact["nmi"], expected.loc["digits"].loc[compact.index, "nmi"])
    np.testing.assert_allclose(compact["score"], expected.loc["digits"].loc[compact.index, "score"], atol=0.03)
    for dataset in ("digits", "own"):
        whole = ranked(away / "e", dataset).set_index("run")
        np.testing.assert_allclose(whole["score"], expected.loc[dataset].loc[whole.index, "score"])
    files = {file.relative_to(away / "e").as_posix(): file for file in (away / "e").rglob("*") if file.is_file()}
    sums = dict(line.split("  ")[::-1] for line in files.pop("SHA256SUMS").read_text().splitlines())
    assert sums == {name: hashlib.sha256(file.read_bytes()).hexdigest() for name, file in files.items()}
    assert {"config.yaml", "tables/table_choices.tex", "README.txt"} <= files.keys()
    assert files[beside.relative_to(work / "results/store").as_posix()].read_text() == beside.read_text()

    write_config(work, [2, 5], publish_runs=True)
    snakemake(work, "publish")
    kept = {file.relative_to(published).as_posix() for file in published.glob("runs/*/*/*")}
    assert kept == set(pd.read_csv(published / "runs.csv")["file"])
    assert len(kept) == 4
    write_config(work, [2, 5], publish_runs=False)
    snakemake(work, "publish")
    assert not [*published.rglob("*.np?")]
