"""What PVC is compared with: match the rows by the Hungarian method, project by a kind of CCA, and run k-means.

The matching also serves every method that needs its views aligned. The kinds of CCA come from cca-zoo.
"""

from importlib.util import find_spec
from statistics import fmean

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.preprocessing import scale
from torch import nn

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.base.limits import require_memory
from unispace.datasets.views import Views
from unispace.training.contract import Context, Diverged, Outcome, Weights
from unispace.training.kmeans import kmeans
from unispace.training.multiview import BaselineSettings, MatchingSettings
from unispace.training.networks import Autoencoder, adam, perceptron, require_finite, shuffled_batches, take_step
from unispace.training.scaling import unit_range

_MATCHING = "matching"
_BYTES_A_PAIR_OF_ROWS = 8
_TRAINING = "training"


def _autoencoder_codes(views: Views, settings: MatchingSettings, context: Context) -> list[Array]:
    """Each view's autoencoder learns alone, although both share one loop."""
    torch.manual_seed(context.seed)
    data = [torch.from_numpy(unit_range(view)).to(context.device) for view in (views.first, views.second)]
    autoencoders = [Autoencoder(rows.shape[1], settings.autoencoder_widths) for rows in data]
    for autoencoder in autoencoders:
        autoencoder.encoder.append(nn.Tanh())
    network = nn.ModuleList(autoencoders).to(context.device)
    optimiser = adam(network, settings.learning_rate)
    for epoch in context.checkpoints.epochs(
        _MATCHING, settings.autoencoder_epochs, network=network, optimiser=optimiser
    ):
        losses = []
        for batch in shuffled_batches(len(data[0]), settings.batch_size):
            _, first_error = network[0](data[0][batch])
            _, second_error = network[1](data[1][batch])
            losses.append(take_step(optimiser, first_error + second_error, _MATCHING))
        context.curves.record(_MATCHING, epoch, loss=fmean(losses))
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


def _linear(views: list[Array], n_components: int, settings: BaselineSettings) -> list[Array]:
    from cca_zoo.linear import RidgeCCA

    return list(RidgeCCA(n_components, shrinkage=settings.shrinkage).fit(views).transform(views))


def _kernel(views: list[Array], known: Array, n_components: int, settings: BaselineSettings) -> list[Array]:
    from cca_zoo.nonparametric import KCCA

    others = np.setdiff1d(range(len(views[0])), known)
    shuffled = [part[torch.randperm(len(part)).numpy()] for part in (known, others)]
    rows = np.concatenate(shuffled)[: settings.kernel_rows]
    widths = [0.5 / view.shape[1] for view in views]  # one over the mean squared distance of standardised rows
    model = KCCA(n_components, kernel="rbf", gamma=widths, shrinkage=settings.shrinkage)
    return list(model.fit([view[rows] for view in views]).transform(views))


def _deep_codes(views: list[Array], n_components: int, settings: BaselineSettings, context: Context) -> list[Array]:
    from cca_zoo.deep import DCCA, DCCAE

    sizes = [[view.shape[1], *settings.hidden_widths, n_components] for view in views]
    parts = {"encoders": list(map(perceptron, sizes))}
    if settings.model == "dccae":
        parts["decoders"] = [perceptron(size[::-1]) for size in sizes]
    model_class = DCCAE if settings.model == "dccae" else DCCA
    model = model_class(n_components, **parts, reg_covar=1e-4).to(context.device)
    data = [torch.from_numpy(view).float().to(context.device) for view in views]
    optimiser = adam(model, settings.learning_rate)
    for epoch in context.checkpoints.epochs(_TRAINING, settings.epochs, network=model, optimiser=optimiser):
        losses = []
        for batch in shuffled_batches(len(data[0]), settings.batch_size, drop_short=True):
            try:
                loss = model.loss({"views": [rows[batch] for rows in data]})["objective"]
            except torch.linalg.LinAlgError as error:  # type: ignore[attr-defined]
                raise Diverged("the codes' covariance became NaN or infinite") from error
            losses.append(take_step(optimiser, loss, _TRAINING))
        context.curves.record(_TRAINING, epoch, loss=fmean(losses))
    with torch.no_grad():
        codes = model(data)
    require_finite(torch.cat(codes), "the codes")
    return [scale(view.cpu().double().numpy()) for view in codes]


def _project(views: list[Array], known: Array, settings: BaselineSettings, context: Context) -> list[Array]:
    """Both views in their canonical coordinates. `known` are the rows whose pairing is certain."""
    views = [scale(view.astype(np.float64)) for view in views]
    n_components = min(settings.components, *(view.shape[1] for view in views))
    if settings.model == "kcca":
        return _kernel(views, known, n_components, settings)
    if settings.model != "cca":
        views = _deep_codes(views, n_components, settings, context)
    return _linear(views, n_components, settings)


def _embed(views: Views, matching: Array, settings: BaselineSettings, context: Context) -> Array:
    if settings.model == "first_view":
        return views.first
    if settings.model == "second_view":
        return views.second[matching]
    if find_spec("cca_zoo") is None:
        raise InputError("the CCA baselines need cca-zoo. Install unispace with its `baselines` extra.")
    matched_views = [views.first, views.second[matching]]
    return np.hstack(_project(matched_views, views.pairs[:, 0], settings, context))


def train(views: Views, settings: BaselineSettings, context: Context) -> Outcome:
    """Project the matched views, and run k-means."""
    torch.manual_seed(context.seed)
    matching = context.pretrained["matching"]
    points = _embed(views, matching, settings, context).astype(np.float32)
    clusters = kmeans(points, settings.n_clusters, settings.kmeans_restarts, context.seed)
    return Outcome(points, clusters.labels, extras={"matching": matching})
