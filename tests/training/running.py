import math

import numpy as np
import pytest
from sklearn.datasets import load_digits

from unispace.datasets.samples import Samples
from unispace.datasets.views import Views, hide_pairs
from unispace.training import TRAINERS
from unispace.training.contract import Recipe
from unispace.training.stages import Training

DIGITS = load_digits(n_class=4)
IMAGES = (DIGITS.images[:300, None] / 16).astype(np.float32)
TOP, BOTTOM = DIGITS.data[:300, :40], DIGITS.data[:300, 40:]
VIEWS = hide_pairs(TOP, BOTTOM, 0.5, seed=0)
CLASSES = DIGITS.target[:300]


def _counts():
    """Each class has its own mix of 60 genes, and the cells' depths differ tenfold."""
    random = np.random.default_rng(0)
    mixes = random.lognormal(sigma=1.2, size=(4, 60))
    return random.poisson(mixes[CLASSES] * random.uniform(0.3, 3, size=(300, 1)))


COUNTS = _counts()
MATCHING = {"autoencoder_widths": [8, 3], "autoencoder_epochs": 2, "batch_size": 100}
QUICK = {
    "jule": {"channels": 4, "embedding_dimension": 8, "epochs_per_period": 2, "unfolding_rate": 0.7},
    "depict": {
        **{"channels": 4, "learning_rate": 0.01, "initialisation": "acpic"},
        **{"pretraining_epochs": 2, "warmup_epochs": 2, "epochs": 2},
    },
    "dec": {"hidden_widths": [16], "embedding_dimension": 4, "pretraining_epochs": 3, "epochs": 3},
    "idec": {"hidden_widths": [16], "embedding_dimension": 4, "pretraining_epochs": 3, "epochs": 3},
    "vae_leiden": {"hidden_widths": [16], "embedding_dimension": 4, "epochs": 3},
    "classical": {"components": 4},
    "pca_kmeans": {"components": 4},
    "estimator": {"estimator": "sklearn.mixture:GaussianMixture", "covariance_type": "spherical", "n_init": 3},
    "pvc": {"widths": [32, 4], "batch_size": 32, "pretraining_epochs": 2, "epochs": 2, "refinement_steps": 2},
    "two_view_baseline": MATCHING | {"model": "dccae", "components": 3, "hidden_widths": [16], "epochs": 2},
    "lmsc": MATCHING | {"latent_dimension": 6, "iterations": 10, "kmeans_restarts": 2},
    "mvc_dmf": MATCHING | {"layers": [10, 6], "iterations": 3, "kmeans_restarts": 2},
    "swmc": MATCHING | {"iterations": 1},
    "bmvc": MATCHING | {"bits": 16, "anchors": 30},
    "ae2_nets": MATCHING | {"widths": [8], "pretraining_epochs": 2, "epochs": 2, "latent_steps": 3},
}


def as_samples(data):
    if isinstance(data, Samples):
        return data
    first, second, pairs = data if isinstance(data, Views) else (data, None, None)
    return Samples(first, np.arange(first.shape[0]), first.shape[0], second_view=second, pairs=pairs)


def train(trainer, folder, data=None, seed=0, device="cpu", checkpoint_seconds=math.inf, **changes):
    if trainer == "two_view_baseline":
        pytest.importorskip("cca_zoo", reason="needs the baselines extra")
    if data is None:
        data = VIEWS if TRAINERS[trainer].reads == "views" else IMAGES
    samples = as_samples(data)

    def stage(name, settings):
        recipe = Recipe(dataset="test", trainer=trainer, version=0, settings=settings.changes(), seed=seed)
        return Training(recipe, samples, device, 1, folder / f"{name}.checkpoint", checkpoint_seconds)

    settings = TRAINERS[trainer].settings(**{"n_clusters": 4} | QUICK[trainer] | changes)
    early = TRAINERS[trainer].pretraining_settings(settings)
    pretrained = None
    if early:
        pretrained = folder / "pretrained.npz"
        stage("pretraining", early).pretrain(pretrained)
    return stage("training", settings).train(pretrained)
