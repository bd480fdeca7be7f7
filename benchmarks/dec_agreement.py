"""Our DEC and IDEC beside ClustPy's, on scikit-learn's digits, with one architecture and one schedule.

ClustPy is no dependency of unispace. Install it first, best in an environment of its own.
"""

import math
import tempfile
from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.metrics import normalized_mutual_info_score

from unispace.base.arrays import Array
from unispace.datasets.samples import Samples
from unispace.training import TRAINERS
from unispace.training.contract import Recipe
from unispace.training.scaling import FeatureSettings, Scaling
from unispace.training.stages import Training

SEEDS = range(5)
# Our network, and ClustPy's default schedule, which adds no noise and never stops early.
SETTINGS = {
    "n_clusters": 10,
    "scaling": "none",
    "noise": 0,
    "pretraining_epochs": 100,
    "epochs": 150,
    "learning_rate": 1e-4,
    "tolerance": 0,
}


def our_labels(name: str, rows: Array, seed: int) -> Array:
    trainer = TRAINERS[name]
    settings = trainer.settings(**SETTINGS)
    samples = Samples(rows, np.arange(len(rows)), len(rows))
    with tempfile.TemporaryDirectory() as folder:

        def job(changes: dict[str, object]) -> Training:
            recipe = Recipe(dataset="digits", trainer=name, version=trainer.version, settings=changes, seed=seed)
            return Training(recipe, samples, "cpu", 1, Path(folder, "checkpoint"), math.inf)

        pretrained = Path(folder, "pretrained.npz")
        job(trainer.pretraining_settings(settings).changes()).pretrain(pretrained)
        return job(settings.changes()).train(pretrained).labels


def clustpy_labels(name: str, rows: Array, seed: int) -> Array:
    from clustpy.deep import DEC, IDEC
    from clustpy.deep.neural_networks import FeedforwardAutoencoder

    settings = TRAINERS[name].settings(**SETTINGS)
    layers = [rows.shape[1], *settings.hidden_widths, settings.embedding_dimension]
    model = {"dec": DEC, "idec": IDEC}[name](
        settings.n_clusters,
        batch_size=settings.batch_size,
        pretrain_optimizer_params={"lr": settings.pretraining_learning_rate},
        clustering_optimizer_params={"lr": settings.learning_rate},
        pretrain_epochs=settings.pretraining_epochs,
        clustering_epochs=settings.epochs,
        ssl_loss_fn=torch.nn.MSELoss(),
        neural_network=(FeedforwardAutoencoder, {"layers": layers, "activation_fn": torch.nn.ReLU}),
        embedding_size=settings.embedding_dimension,
        initial_clustering_params={"n_init": settings.kmeans_restarts},
        device="cpu",
        random_state=seed,
    )
    return model.fit(rows).dec_labels_


def main() -> None:
    pixels, truth = load_digits(return_X_y=True)
    rows = Scaling.fit(pixels, FeatureSettings()).apply(pixels)
    for name in ("dec", "idec"):
        for program, labels_of in (("unispace", our_labels), ("ClustPy", clustpy_labels)):
            scores = [normalized_mutual_info_score(truth, labels_of(name, rows, seed)) for seed in SEEDS]
            print(f"{name}, {program}: NMI {np.mean(scores):.3f} +- {np.std(scores, ddof=1):.3f}", flush=True)


if __name__ == "__main__":
    main()
