"""Matching the unaligned rows by the Hungarian method, for all methods that need their views aligned."""

from statistics import fmean

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch import nn

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.base.limits import require_memory
from unispace.datasets.views import Views
from unispace.training.baselines.settings import MatchingSettings
from unispace.training.contract import Context, Weights
from unispace.training.dense import Autoencoder
from unispace.training.scaling import unit_range
from unispace.training.torch_tools import adam, shuffled_batches, take_step

_PHASE = "matching"
_BYTES_A_PAIR_OF_ROWS = 8


def _autoencoder_codes(views: Views, settings: MatchingSettings, context: Context) -> list[Array]:
    """Each view's autoencoder learns alone, although both share one loop."""
    torch.manual_seed(context.seed)
    data = [torch.from_numpy(unit_range(view)).to(context.device) for view in (views.first, views.second)]
    autoencoders = [Autoencoder(rows.shape[1], settings.autoencoder_widths) for rows in data]
    for autoencoder in autoencoders:
        autoencoder.encoder.append(nn.Tanh())
    network = nn.ModuleList(autoencoders).to(context.device)
    optimiser = adam(network, settings.learning_rate)
    for epoch in context.checkpoints.epochs(_PHASE, settings.autoencoder_epochs, network=network, optimiser=optimiser):
        losses = []
        for batch in shuffled_batches(len(data[0]), settings.batch_size):
            _, first_error = network[0](data[0][batch])
            _, second_error = network[1](data[1][batch])
            losses.append(take_step(optimiser, first_error + second_error, _PHASE))
        context.curves.record(_PHASE, epoch, loss=fmean(losses))
    with torch.no_grad():
        return [autoencoder.encoder(rows).cpu().numpy() for autoencoder, rows in zip(autoencoders, data, strict=True)]


def pretrain(views: Views, settings: MatchingSettings, context: Context) -> Weights:
    """The row of view 2 for each row of view 1: the known pairs, and the Hungarian matching of the others."""
    n = len(views.first)
    if n != len(views.second):
        raise InputError("the baselines match rows one to one, so both views need the same number")
    matching = np.empty(n, dtype=np.int64)
    matching[views.pairs[:, 0]] = views.pairs[:, 1]
    rows, columns = (np.setdiff1d(range(n), known) for known in views.pairs.T)
    if len(rows):
        require_memory(_BYTES_A_PAIR_OF_ROWS * len(rows) ** 2, "the Hungarian matching", "Use fewer unaligned rows.")
        first, second = _autoencoder_codes(views, settings, context)
        _, partners = linear_sum_assignment(cdist(first[rows], second[columns], "sqeuclidean"))
        matching[rows] = columns[partners]
    return {"matching": matching}
