"""A compact run keeps its partition, its record and the proportions of its distances."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from unispace.runs.run import Run, Status
from unispace.runs.store import read_provenance, read_run, write_run
from unispace.study.compact import compact_embedding, write_compact_run


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_distances_in_few_dimensions_keep_their_proportions(scale):
    random = np.random.default_rng(0)
    points = scale * (5 + random.normal(size=(200, 6)) * [9, 5, 3, 2, 1, 1] @ random.normal(size=(6, 90)))
    compact = compact_embedding(points)
    assert compact.dtype == np.int8
    whole, kept = pdist(points), pdist(compact.astype(float))
    np.testing.assert_allclose(kept / kept.mean(), whole / whole.mean(), atol=0.06)


def test_a_large_and_wide_run_takes_about_ten_bytes_a_row_and_keeps_its_distances(tmp_path):
    random = np.random.default_rng(0)
    points = random.normal(size=(11_000, 100)) / np.arange(1, 101) ** 0.7
    write_run(tmp_path / "whole.npz", Run("", points, np.arange(len(points)) % 10), {})
    write_compact_run(tmp_path / "whole.npz", tmp_path / "compact.npz")
    assert (tmp_path / "compact.npz").stat().st_size < 10 * len(points)
    kept = read_run("", str(tmp_path / "compact.npz")).embedding
    assert np.corrcoef(pdist(points[:300]), pdist(kept[:300]))[0, 1] > 0.98


def test_a_large_run_in_a_plane_keeps_its_fine_step():
    compact = compact_embedding(np.random.default_rng(0).normal(size=(150_000, 2)))
    assert np.abs(compact).max() == 63


@pytest.mark.parametrize("stray", [1e3, 1e30])
def test_a_stray_value_leaves_the_other_rows_their_distances(stray):
    points = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)
    points[0, 0] = stray
    compact = compact_embedding(points).astype(float)
    assert np.corrcoef(pdist(points[1:]), pdist(compact[1:]))[0, 1] > 0.99
    assert np.linalg.norm(compact, axis=1).argmax() == 0


def test_under_the_cosine_the_distances_stand_for_the_angles():
    random = np.random.default_rng(0)
    points = (2 + random.normal(size=(200, 6))) * random.uniform(0.2, 5, size=(200, 1))
    kept = pdist(compact_embedding(points, "cosine").astype(float), "sqeuclidean")
    assert np.corrcoef(pdist(points, "cosine"), kept)[0, 1] > 0.99


@pytest.mark.parametrize("n_clusters", [2, 128, 129, 300])
def test_the_partition_and_the_record_stay_and_the_model_goes(n_clusters, tmp_path):
    labels = np.arange(900) % (n_clusters + 1) - 1
    embedding = np.random.default_rng(0).normal(size=(900, 4))
    run = Run("", embedding, labels, hyperparameters={"rate": 0.1}, extras={"weights": np.ones(9)})
    write_run(tmp_path / "whole.npz", run, {"seed": 7})
    write_compact_run(tmp_path / "whole.npz", tmp_path / "compact.npz")
    kept = read_run("", str(tmp_path / "compact.npz"))
    np.testing.assert_array_equal(kept.labels, labels, strict=True)
    assert (kept.hyperparameters, dict(kept.extras), kept.embedding.dtype) == ({"rate": 0.1}, {}, np.float32)
    assert read_provenance(tmp_path / "compact.npz") == {"seed": 7}


def test_a_copy_of_a_copy_loses_nothing_more(tmp_path):
    points = np.random.default_rng(0).normal(size=(300, 100)) / np.arange(1, 101) ** 0.7
    whole, first, second = (tmp_path / f"{name}.npz" for name in ("whole", "first", "second"))
    write_run(whole, Run("", points, np.arange(300) % 3), {})
    write_compact_run(whole, first)
    write_compact_run(first, second)
    np.testing.assert_array_equal(*(read_run("", str(file)).embedding for file in (first, second)), strict=True)


@pytest.mark.parametrize(
    "run",
    [
        Run("", status=Status.DIVERGED, reason="NaN"),
        Run("", np.full((9, 3), np.nan), np.arange(9) % 2).checked(),
        Run("", np.ones((9, 3)), np.arange(9) % 2).checked(),
    ],
    ids=lambda run: run.status,
)
def test_a_run_without_a_score_keeps_its_reason(run, tmp_path):
    write_run(tmp_path / "whole.npz", run, {})
    write_compact_run(tmp_path / "whole.npz", tmp_path / "compact.npz")
    kept = read_run("", str(tmp_path / "compact.npz")).checked()
    assert (kept.status, kept.reason) == (run.status, run.reason)
