"""Leiden on a trained VAE's codes. The runs that share a VAE do not import torch, which would triple their time."""

import logging

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from unispace.base.arrays import Array
from unispace.embedding.leiden import leiden, leiden_with_n_clusters
from unispace.training.contract import Context, Outcome, Prediction, Weights
from unispace.training.tabular import VaeLeidenSettings, VaeSettings

logger = logging.getLogger(__name__)

_CODES = "codes"


def neighbour_graph(points: Array, k: int) -> csr_array:
    """Links each point with its k nearest, itself included. A link that both ends choose weighs double."""
    n = len(points)
    k = min(k, n)
    nearest = KDTree(points).query(points, k)[1]
    neighbours = csr_array((np.ones(n * k), nearest.ravel(), np.arange(n + 1) * k), shape=(n, n))
    return csr_array(neighbours + neighbours.T)


def pretrain(data: Array, settings: VaeSettings, context: Context) -> Weights:
    """Train the VAE. The samples' codes are kept with its weights, so that `train` needs no network."""
    from unispace.training.tabular.vae import fit

    weights, codes = fit(data, settings, context)
    return weights | {_CODES: codes}


def train(data: Array, settings: VaeLeidenSettings, context: Context) -> Outcome:
    """Partition the codes' neighbour graph, at the given resolution or at one that gives K clusters."""
    weights = dict(context.pretrained)
    codes = weights.pop(_CODES)
    graph = neighbour_graph(codes, settings.neighbours)
    if settings.resolution is None:
        labels, resolution = leiden_with_n_clusters(graph, settings.n_clusters, context.seed)
    else:
        resolution = settings.resolution
        labels = leiden(graph, resolution, context.seed)
    logger.info("Leiden found %d clusters at resolution %.4g", labels.max() + 1, resolution)
    return Outcome(codes, labels, weights, extras={"resolution": np.array(resolution)})


def predict(data: Array, settings: VaeLeidenSettings, weights: Weights) -> Prediction:
    """Only the codes, as Leiden has no head."""
    from unispace.training.tabular.vae import encode

    return Prediction(encode(data, settings, weights))
