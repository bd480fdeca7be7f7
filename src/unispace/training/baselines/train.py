"""Match the unaligned rows by the Hungarian method, project the matched views, and run k-means."""

from importlib.util import find_spec

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch import nn

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.datasets.views import Views
from unispace.training.baselines.settings import BaselineSettings, MatchingSettings
from unispace.training.contract import Context, Outcome, Weights
from unispace.training.dense import Autoencoder, scaled_view
from unispace.training.kmeans import kmeans
from unispace.training.optimisers import Adam
from unispace.training.torch_tools import require_finite, shuffled_batches


def _autoencoder_codes(views: Views, settings: MatchingSettings, context: Context) -> list[Array]:
    """Each view's autoencoder learns alone, although both share one loop."""
    torch.manual_seed(context.seed)
    data = [scaled_view(view, context.device) for view in (views.first, views.second)]
    autoencoders = [Autoencoder(rows.shape[1], settings.autoencoder_widths) for rows in data]
    for autoencoder in autoencoders:
        autoencoder.encoder.append(nn.Tanh())
    network = nn.ModuleList(autoencoders).to(context.device)
    optimiser = Adam(network)
    for _ in context.checkpoints.epochs("matching", settings.autoencoder_epochs, network=network, optimiser=optimiser):
        for batch in shuffled_batches(len(data[0]), settings.batch_size):
            loss = network[0](data[0][batch])[1] + network[1](data[1][batch])[1]
            require_finite(loss, "the autoencoders' loss")
            optimiser.step(loss, settings.learning_rate)
    with torch.no_grad():
        return [autoencoder(rows)[0].cpu().numpy() for autoencoder, rows in zip(autoencoders, data, strict=True)]


def pretrain(views: Views, settings: MatchingSettings, context: Context) -> Weights:
    if len(views.first) != len(views.second):
        raise InputError("the baselines match rows one to one, so both views need the same number")
    first, second = _autoencoder_codes(views, settings, context)
    rows, columns = (np.setdiff1d(range(len(first)), known) for known in views.pairs.T)
    matching = np.empty(len(first), dtype=np.int64)
    matching[views.pairs[:, 0]] = views.pairs[:, 1]
    matching[rows] = columns[linear_sum_assignment(cdist(first[rows], second[columns], "sqeuclidean"))[1]]
    return {"matching": matching}


def _embed(views: Views, matching: Array, settings: BaselineSettings, context: Context) -> Array:
    if settings.model == "first_view":
        return views.first
    if settings.model == "second_view":
        return views.second[matching]
    if find_spec("cca_zoo") is None:
        raise InputError("the CCA baselines need cca-zoo. Install unispace with its `baselines` extra.")
    from unispace.training.baselines.correlation import project

    return np.hstack(project([views.first, views.second[matching]], views.pairs[:, 0], settings, context))


def train(views: Views, settings: BaselineSettings, context: Context) -> Outcome:
    torch.manual_seed(context.seed)
    matching = context.pretrained["matching"]
    points = _embed(views, matching, settings, context).astype(np.float32)
    labels = kmeans(points, settings.n_clusters, settings.kmeans_restarts, context.seed)
    return Outcome(points, labels, {"matching": matching})
