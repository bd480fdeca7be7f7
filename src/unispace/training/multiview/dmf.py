"""MvC-DMF (Zhao, Ding and Fu, 2017): deep semi-nonnegative factorisations of the views, with a shared last factor.

It lowers the sum over the views of alpha ** gamma * (|X - Z_1 ... Z_m H|^2 + beta tr(H L H')), where H >= 0 is
shared, and L is the Laplacian of the view's neighbour graph. As in the paper, samples are columns.
"""

from functools import reduce

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from unispace.base.arrays import Array
from unispace.training.contract import Context, Outcome
from unispace.training.multiview import DmfSettings
from unispace.training.multiview.spectral import spectral_clusters

_SMALLEST_COST = 1e-12
_TINY = 1e-12
_PINV_CUTOFF = 1e-10
_START_OFFSET = 0.01


def view_weights(costs: Array, exponent: float) -> Array:
    """The weights w, summing to 1, at which the sum of w ** exponent * costs is stationary.

    That is its minimum for an exponent above 1, which favours the view that fits best. Below 1 it is its maximum.
    """
    return np.asarray(softmax(np.log(np.maximum(costs, _SMALLEST_COST)) / (1 - exponent)))


def heat_graph(points: Array, neighbours: int) -> sparse.csr_array:
    """Links to each row's nearest rows, made symmetric, by a Gaussian as wide as the points' typical distance."""
    graph = sparse.csr_array(kneighbors_graph(points, min(neighbours, len(points) - 1), mode="distance"))
    mean_square_distance = 2 * points.var(axis=0).sum()
    graph.data = np.exp(-(graph.data**2) / (2 * mean_square_distance + _TINY))
    return graph.maximum(graph.T)


def _pinv(matrix: Array) -> Array:
    return np.linalg.pinv(matrix, _PINV_CUTOFF)


def semi_nmf(data: Array, width: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Z and H > 0, such that Z H is the best approximation of the data by a matrix of rank width - 1.

    The coordinates on the leading axes are raised until they are positive, and one more row of H keeps the amount.
    Beyond the data's rank there are no axes, and the rows of H are that amount with a little noise.
    """
    axes = np.linalg.svd(data @ data.T, hermitian=True).U[:, : width - 1]
    coordinates = np.zeros((width, data.shape[1]))
    coordinates[: axes.shape[1]] = axes.T @ data
    coordinates *= np.where(coordinates.min(axis=1) < -coordinates.max(axis=1), -1, 1)[:, None]
    offset = _START_OFFSET * np.abs(coordinates).mean() + _TINY
    coordinates[axes.shape[1] : -1] = offset * random.random((width - 1 - axes.shape[1], data.shape[1]))
    factor = coordinates - coordinates.min(axis=0) + offset
    return data @ factor.T @ _pinv(factor @ factor.T), factor


class View:
    """One view's data X, graph and bases Z_1 to Z_m."""

    def __init__(self, data: Array, bases: list[Array], settings: DmfSettings) -> None:
        self.data = data
        self.bases = bases
        self.graph = settings.graph_weight * heat_graph(data.T, settings.neighbours)
        self._degrees = self.graph.sum(axis=1)

    @property
    def basis(self) -> Array:
        """Z_1 ... Z_m."""
        return reduce(np.matmul, self.bases)

    def update_bases(self, orthonormal: Array, triangle: Array) -> None:
        """Each Z in turn, by least squares. H' = orthonormal @ triangle, so that no inverse has n columns."""
        target = self.data @ orthonormal
        for layer in range(len(self.bases)):
            after = reduce(np.matmul, [*self.bases[layer + 1 :], triangle.T])
            self.bases[layer] = target @ _pinv(after)
            target = _pinv(self.bases[layer]) @ target

    def gradient_parts(self, shared: Array) -> Array:
        """Two nonnegative matrices. The gradient of the cost in H is twice the second less the first."""
        basis = self.basis
        fit = basis.T @ self.data
        overlap = basis.T @ basis
        raising = np.maximum(fit, 0) + np.maximum(-overlap, 0) @ shared + shared @ self.graph
        lowering = np.maximum(-fit, 0) + np.maximum(overlap, 0) @ shared + shared * self._degrees
        return np.stack([raising, lowering])

    def cost(self, shared: Array) -> float:
        roughness = np.sum(shared * (shared * self._degrees - shared @ self.graph))
        return float(np.sum((self.data - self.basis @ shared) ** 2) + roughness)


def pretrain_layers(tables: list[Array], settings: DmfSettings, seed: int) -> tuple[list[View], Array]:
    """Factorise each view layer by layer. The last layer factorises all views together, and gives the first H."""
    random = np.random.default_rng(seed)
    data = [normalize(table).T for table in tables]
    factors = list(data)
    bases: list[list[Array]] = [[] for _ in data]
    for width in settings.layers[:-1]:
        for position, factor in enumerate(factors):
            basis, factors[position] = semi_nmf(factor, width, random)
            bases[position].append(basis)
    stacked, shared = semi_nmf(np.vstack(factors), settings.layers[-1], random)
    last_bases = np.split(stacked, np.cumsum([len(factor) for factor in factors[:-1]]))
    parts = zip(data, bases, last_bases, strict=True)
    return [View(view, [*earlier, last], settings) for view, earlier, last in parts], shared


def improve(views: list[View], shared: Array, weights: Array) -> Array:
    """Update all bases, and return the next H. Neither raises the sum of the views' costs under these weights."""
    orthonormal, triangle = np.linalg.qr(shared.T)
    for view in views:
        view.update_bases(orthonormal, triangle)
    parts = [weight * view.gradient_parts(shared) for weight, view in zip(weights, views, strict=True)]
    raising, lowering = np.sum(parts, axis=0)
    return np.asarray(shared * np.sqrt(raising / np.maximum(lowering, _TINY)))


def train(tables: list[Array], settings: DmfSettings, context: Context) -> Outcome:
    """The shared factor, and the spectral clusters of its neighbour graph."""
    views, shared = pretrain_layers(tables, settings, context.seed)
    exponent = settings.weight_exponent
    alpha = np.full(len(views), 1 / len(views))
    for iteration in range(1, settings.iterations + 1):
        shared = improve(views, shared, alpha**exponent)
        costs = np.array([view.cost(shared) for view in views])
        alpha = view_weights(costs, exponent)
        context.curves.record("training", iteration, objective=alpha**exponent @ costs, first_weight=alpha[0])
    graph = heat_graph(shared.T, settings.neighbours)
    return Outcome(shared.T, spectral_clusters(graph, settings.n_clusters, settings.kmeans_restarts, context.seed))
