import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from tests.training.running import CLASSES, COUNTS, train
from unispace.runs.store import write_run
from unispace.training import TRAINERS
from unispace.training.prediction import label_new_samples
from unispace.training.tabular import classical

PAIRS = [each for each in TRAINERS["classical"].variety(False) if each["resolution"] == 0.5]


@pytest.mark.parametrize("settings", PAIRS, ids=lambda each: f"{each['embedding']}-{each['clusterer']}")
@pytest.mark.parametrize("landmarks", [120, 10_000])
def test_every_default_run_finds_clear_classes_and_labels_new_samples(settings, landmarks, tmp_path, monkeypatch):
    monkeypatch.setattr(classical, "LANDMARKS", landmarks)
    run = train("classical", tmp_path, sparse.csr_array(COUNTS[:240]), components=25, **settings)
    assert adjusted_rand_score(CLASSES[:240], run.labels) > 0.9
    write_run(tmp_path / "run.npz", run, {})
    np.save(tmp_path / "new.npy", COUNTS[240:])
    new = label_new_samples(tmp_path / "run.npz", str(tmp_path / "new.npy")).labels
    assert adjusted_rand_score(CLASSES, [*run.labels, *new]) > 0.9


@pytest.mark.parametrize("clusterer", ["leiden", "kmeans"])
def test_the_resolution_stands_in_for_k(clusterer, tmp_path):
    coarse, fine = (
        train("classical", tmp_path, COUNTS, n_clusters=None, components=10, clusterer=clusterer, resolution=r)
        for r in (0.2, 4)
    )
    assert coarse.n_clusters == 4 < fine.n_clusters


@pytest.mark.parametrize("rows", [[[0], [1], [5], [6]], [[0, 0], [1, 1]] * 20])
def test_few_or_repeated_rows_give_every_run_an_outcome(rows, tmp_path):
    for settings in PAIRS:
        run = train("classical", tmp_path, np.array(rows, np.float32), n_clusters=None, **settings)
        assert len(run.labels) == len(rows)
        assert np.isfinite(run.embedding).all()


def test_a_much_repeated_row_is_no_cluster(tmp_path):
    rows = [*range(300), *[0] * 60]
    run = train("classical", tmp_path, COUNTS[rows], n_clusters=None, embedding="tsne", resolution=0.25)
    assert adjusted_rand_score(CLASSES[rows], run.labels) > 0.9


@pytest.mark.parametrize("clusterer", ["leiden", "kmeans"])
def test_round_clusters_in_a_plane_stay_whole(clusterer, tmp_path):
    points, kinds = make_blobs(300, 2, centers=3, random_state=42)
    run = train("classical", tmp_path, points, n_clusters=None, clusterer=clusterer, resolution=0.5)
    assert adjusted_rand_score(kinds, run.labels) == 1
