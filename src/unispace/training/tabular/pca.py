"""The baseline for tables: scale the features, project them on their principal components, and run k-means."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances_argmin

from unispace.base.arrays import Array
from unispace.training.contract import Context, Outcome, Prediction, Weights
from unispace.training.kmeans import kmeans
from unispace.training.scaling import Scaling
from unispace.training.tabular import PcaSettings


def _project(rows: Array, weights: Weights) -> Array:
    points: Array = (rows - weights["mean"]) @ weights["components"].T
    return points.astype(np.float32)


def train(data: Array, settings: PcaSettings, context: Context) -> Outcome:
    """The embedding is the principal components. The axes and the centres are the model."""
    scaling = Scaling.fit(data, settings)
    rows = scaling.apply(data)
    with np.errstate(invalid="ignore"):  # equal rows have no share of variance, and show in the run's status
        pca = PCA(min(settings.components, *rows.shape), copy=False, random_state=context.seed)
        pca.fit(rows.astype(np.float64))
    weights = scaling.weights() | {"mean": pca.mean_, "components": pca.components_}
    embedding = _project(rows, weights)
    clusters = kmeans(embedding, settings.n_clusters, settings.kmeans_restarts, context.seed)
    return Outcome(embedding, clusters.labels, weights | {"centres": clusters.centres})


def predict(data: Array, settings: PcaSettings, weights: Weights) -> Prediction:
    """Each sample gets the cluster of the nearest centre."""
    embedding = _project(Scaling.from_weights(weights).apply(data), weights)
    return Prediction(embedding, pairwise_distances_argmin(embedding, weights["centres"]))
