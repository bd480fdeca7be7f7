import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy import sparse, stats
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.datasets import load_wine

from tests.training.running import CLASSES, COUNTS, IMAGES, train
from unispace.metrics.agreement import nmi
from unispace.training import TRAINERS
from unispace.training.scaling import Scaling
from unispace.training.tabular import VaeSettings
from unispace.training.tabular.dec import soft_assignments
from unispace.training.tabular.vae import Vae

NAMES = [name for name, trainer in TRAINERS.items() if trainer.reads == "features" and name != "estimator"]
AUTOENCODER = {"hidden_widths": [64], "batch_size": 64, "pretraining_epochs": 40, "pretraining_learning_rate": 0.005}
LONGER = {
    "dec": AUTOENCODER | {"epochs": 15},
    "idec": AUTOENCODER | {"epochs": 15},
    "vae_leiden": {"hidden_widths": [64], "epochs": 60, "learning_rate": 0.01},
    "pca_kmeans": {},
    "classical": {},
}
every_trainer = pytest.mark.parametrize("trainer", NAMES)


@every_trainer
def test_it_finds_the_classes_of_a_table_in_mixed_units(trainer, tmp_path):
    """k-means on the unscaled columns has an NMI of 0.43."""
    table, cultivars = load_wine(return_X_y=True)
    run = train(trainer, tmp_path, table, n_clusters=3, **LONGER[trainer])
    assert run.n_clusters == 3
    assert nmi(cultivars, run.labels) > 0.6


@every_trainer
def test_it_finds_the_classes_of_counts_of_unequal_depth(trainer, tmp_path):
    assert nmi(CLASSES, train(trainer, tmp_path, COUNTS, **LONGER[trainer]).labels) > 0.9


@every_trainer
def test_a_sparse_table_gives_the_run_of_the_dense_one(trainer, tmp_path):
    found, expected = (train(trainer, tmp_path, table) for table in (sparse.csr_array(COUNTS), COUNTS))
    np.testing.assert_allclose(found.embedding, expected.embedding, atol=1e-4)


@every_trainer
@pytest.mark.parametrize("shape", [(6, 1), (6, 40)])
def test_a_tiny_table_trains(trainer, shape, tmp_path):
    run = train(trainer, tmp_path, np.random.default_rng(0).normal(size=shape), n_clusters=2)
    assert len(run.labels) == 6
    assert np.isfinite(run.embedding).all()


@every_trainer
def test_each_point_of_the_default_grid_is_valid_and_k_leaves_pretraining_shared(trainer):
    described = TRAINERS[trainer]
    points = [{key: value} for key, values in described.default_grid.items() for value in values]
    points = points or described.variety(True)
    assert points
    for point in points:
        few, many = (described.settings(n_clusters=k, **point) for k in (5, 20))
        assert described.pretraining_settings(few) == described.pretraining_settings(many)


def test_soft_assignments_follow_students_t():
    random = np.random.default_rng(0)
    codes = random.normal(size=(9, 3))
    centres = random.normal(size=(4, 3))
    densities = stats.t.pdf(cdist(codes, centres), df=1)
    found = soft_assignments(torch.from_numpy(codes), torch.from_numpy(centres))
    np.testing.assert_allclose(found, densities / densities.sum(axis=1, keepdims=True))


def test_dec_draws_the_codes_to_their_centres_and_idec_holds_them_back(tmp_path):
    def spread_within_clusters(trainer, epochs):
        run = train(trainer, tmp_path, IMAGES, **AUTOENCODER, epochs=epochs, tolerance=0)
        within = sum(run.embedding[run.labels == k].var(axis=0).sum() * np.mean(run.labels == k) for k in range(4))
        return within / run.embedding.var(axis=0).sum()

    assert spread_within_clusters("dec", 30) < spread_within_clusters("idec", 30) < spread_within_clusters("dec", 0)


def test_dec_stops_once_the_clusters_stand_still(tmp_path):
    run = train("dec", tmp_path, COUNTS, **AUTOENCODER, epochs=1000)
    assert len(run.extras["unispace_curve/clustering: loss"]) in (20, 40)


def test_the_likelihood_of_counts_is_the_negative_binomial():
    network = Vae(Scaling.fit(COUNTS, VaeSettings()), VaeSettings())
    torch.nn.init.constant_(network.log_spread, np.log(3))
    decoded = np.random.default_rng(0).normal(size=COUNTS.shape)
    means = softmax(decoded, axis=1) * COUNTS.sum(axis=1, keepdims=True)
    found = network.log_likelihoods(torch.from_numpy(decoded), torch.from_numpy(COUNTS).double()).detach()
    np.testing.assert_allclose(found, stats.nbinom.logpmf(COUNTS, 3, 3 / (3 + means)), atol=1e-4)


def test_leiden_answers_k_unless_it_is_given_a_resolution(tmp_path):
    searched = train("vae_leiden", tmp_path, n_clusters=9)
    fixed = train("vae_leiden", tmp_path, n_clusters=2, resolution=float(searched.extras["resolution"]))
    assert searched.n_clusters == 9
    np.testing.assert_array_equal(fixed.labels, searched.labels)


def test_planning_pca_and_leiden_do_without_torch(tmp_path):
    train("vae_leiden", tmp_path)
    program = """
import sys, pathlib, numpy as np
from unispace.datasets.samples import Samples
from unispace.training.contract import Recipe
from unispace.training.stages import Training

samples = Samples(np.random.default_rng(0).random((300, 64)), np.arange(300), 300)
for name, pretrained in (("vae_leiden", pathlib.Path("pretrained.npz")), ("pca_kmeans", None)):
    assert "sklearn" not in sys.modules
    recipe = Recipe(dataset="d", trainer=name, version=1, settings={"n_clusters": 4}, seed=0)
    assert Training(recipe, samples, "auto", 1, pathlib.Path("none"), 0).train(pretrained).status == "ok"
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
