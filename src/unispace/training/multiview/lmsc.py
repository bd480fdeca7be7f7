"""LMSC (Zhang, Hu, Fu, Zhu and Cao, 2017): subspace clustering of one latent representation of all views.

An augmented Lagrangian method minimises |E|_2,1 + lambda |Z|_*, where X = P H + E_x and H = H Z + E_h. X stacks the
views, H is their latent representation, P has orthonormal columns, and E stacks E_x and E_h. J is a copy of Z that
takes the nuclear norm. As in the paper, samples are columns.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from sklearn.preprocessing import normalize

from unispace.base.arrays import Array
from unispace.base.limits import require_memory
from unispace.training.contract import Context, Outcome
from unispace.training.multiview import LmscSettings
from unispace.training.multiview.spectral import spectral_clusters

# Gram matrices square the singular values, so smaller ones than this share of the largest are rounding noise.
_RESOLUTION = 1e-7
_FIRST_PENALTY = 1e-4
_PENALTY_GROWTH = 1.2
_LARGEST_PENALTY = 1e6
_TOLERANCE = 1e-6
_BYTES_A_PAIR_OF_ROWS = 8


class LowRank(NamedTuple):
    """The n x n matrix left.T @ right, kept as two factors shaped (rank, n), so that no step is cubic in n."""

    left: Array
    right: Array

    def after(self, rows: Array) -> Array:
        """rows @ self."""
        return np.asarray(rows @ self.left.T @ self.right)

    def transposed(self) -> "LowRank":
        return LowRank(self.right, self.left)

    def plus(self, other: "LowRank", times: float = 1) -> "LowRank":
        return LowRank(np.vstack([self.left, other.left]), np.vstack([self.right, times * other.right]))


def _singular_pairs(gram: Array, above: float) -> tuple[Array, Array]:
    """From A @ A.T, the singular values of A that exceed `above`, and their left vectors."""
    squares, vectors = linalg.eigh(gram, driver="evd")
    values = np.sqrt(np.maximum(squares, 0))
    kept = values > max(above, _RESOLUTION * values.max(initial=0))
    return values[kept], vectors[:, kept]


def shrink_singular_values(matrix: LowRank, by: float) -> LowRank:
    """The J that minimises by * |J|_* + |J - matrix|^2 / 2, where |J|_* is the sum of J's singular values."""
    left, right = matrix
    lengths, axes = _singular_pairs(left @ left.T, 0)
    # matrix = Q.T @ mixing @ right, where Q = (axes / lengths).T @ left has orthonormal rows.
    mixing = (axes * lengths).T
    values, vectors = _singular_pairs(mixing @ (right @ right.T) @ mixing.T, by)
    shrunk = vectors * (1 - by / values)
    return LowRank((axes / lengths @ vectors).T @ left, (shrunk.T @ mixing) @ right)


def solve_with_complement(rows: Array, matrix: LowRank) -> Array:
    """The H with H + H (I - Z) (I - Z).T = rows, for the matrix Z.

    The factor of H is 2 I + U.T S U, where U stacks Z's two factors, so Woodbury's identity inverts it.
    """
    stacked = np.vstack(matrix)
    gram = stacked @ stacked.T
    rank = len(matrix.left)
    identity = np.eye(rank)
    inverse_core = -np.block([[np.zeros((rank, rank)), identity], [identity, gram[rank:, rank:]]])
    correction = np.linalg.solve(2 * inverse_core + gram, stacked @ rows.T)
    return np.asarray((rows - correction.T @ stacked) / 2)


def _shrink_columns(matrix: Array, by: float) -> Array:
    """The E that minimises by * |E|_2,1 + |E - matrix|^2 / 2."""
    return np.asarray(matrix * (1 - by / np.maximum(np.linalg.norm(matrix, axis=0), by)))


class Solver:
    """The variables, and a Lagrange multiplier for each of the three constraints."""

    def __init__(self, data: Array, latent: Array, rank_weight: float) -> None:
        nothing = np.zeros((0, data.shape[1]))
        self._data = data
        self._rank_weight = rank_weight
        self._penalty = _FIRST_PENALTY
        self.latent = latent
        self.projection = np.zeros((len(data), len(latent)))
        self.coefficients = LowRank(nothing, nothing)
        self.copy = LowRank(nothing, nothing)
        self.data_error = np.zeros_like(data)
        self.latent_error = np.zeros_like(latent)
        self._data_multiplier = np.zeros_like(data)
        self._latent_multiplier = np.zeros_like(latent)
        self._copy_multiplier = LowRank(nothing, nothing)

    def step(self) -> float:
        """Minimise over each variable in turn, and raise the multipliers. Returns the largest violation left."""
        self._update_latent()
        self._update_coefficients()
        violation = self._update_errors()
        self._penalty = min(_PENALTY_GROWTH * self._penalty, _LARGEST_PENALTY)
        return violation

    def objective(self) -> float:
        """With J for Z. Its left factor is orthonormal, so its singular values are the lengths of the right's rows."""
        errors = np.linalg.norm(np.vstack([self.data_error, self.latent_error]), axis=0).sum()
        return float(errors + self._rank_weight * np.linalg.norm(self.copy.right, axis=1).sum())

    def _update_latent(self) -> None:
        """P, and then H. The gradient in H is zero where H + H M M' = P' T + (E_h - Y_h / mu) M', with M = I - Z."""
        target = self._data - self.data_error + self._data_multiplier / self._penalty
        self.projection, _ = linalg.polar(target @ self.latent.T)
        residual = self.latent_error - self._latent_multiplier / self._penalty
        known = self.projection.T @ target + residual - self.coefficients.transposed().after(residual)
        self.latent = solve_with_complement(known, self.coefficients)

    def _update_coefficients(self) -> None:
        """J, Z and their multiplier Y_z, which all have a low rank.

        The gradient in Z is zero where Z = J + Y_z / mu + H' W, for a thin W. The multiplier's step,
        Y_z + mu (J - Z), is therefore -mu H' W.
        """
        penalty = self._penalty
        latent = self.latent
        self.copy = shrink_singular_values(self._less_multiplier(), self._rank_weight / penalty)
        anchor = self.copy.plus(self._copy_multiplier, 1 / penalty)
        unexplained = latent - anchor.after(latent) - self.latent_error + self._latent_multiplier / penalty
        thin = np.linalg.inv(np.eye(len(latent)) + latent @ latent.T) @ unexplained
        self.coefficients = anchor.plus(LowRank(latent, thin))
        self._copy_multiplier = LowRank(latent, -penalty * thin)

    def _less_multiplier(self) -> LowRank:
        """Z - Y_z / mu. The left factor of Y_z is the end of that of Z, so the rank does not grow."""
        right = self.coefficients.right.copy()
        right[len(right) - len(self._copy_multiplier.right) :] -= self._copy_multiplier.right / self._penalty
        return LowRank(self.coefficients.left, right)

    def _update_errors(self) -> float:
        """E, and the multipliers of the two constraints that hold it."""
        penalty = self._penalty
        data_gap = self._data - self.projection @ self.latent
        latent_gap = self.latent - self.coefficients.after(self.latent)
        target = np.vstack([data_gap + self._data_multiplier / penalty, latent_gap + self._latent_multiplier / penalty])
        self.data_error, self.latent_error = np.split(_shrink_columns(target, 1 / penalty), [len(self._data)])
        data_gap -= self.data_error
        latent_gap -= self.latent_error
        self._data_multiplier += penalty * data_gap
        self._latent_multiplier += penalty * latent_gap
        return float(max(np.abs(data_gap).max(), np.abs(latent_gap).max()))


def _affinity(coefficients: LowRank) -> Array:
    """|Z| + |Z'|."""
    magnitudes = coefficients.left.T.astype(np.float32) @ coefficients.right.astype(np.float32)
    np.abs(magnitudes, out=magnitudes)
    return np.asarray(magnitudes + magnitudes.T)


def train(views: list[Array], settings: LmscSettings, context: Context) -> Outcome:
    """The latent representation, and the spectral clusters of the coefficients with which it expresses itself."""
    n = len(views[0])
    require_memory(_BYTES_A_PAIR_OF_ROWS * n**2, f"LMSC on {n:,} rows", "Use fewer rows, or BMVC.")
    data = np.vstack([normalize(view).T for view in views])
    start = np.random.default_rng(context.seed).random((min(settings.latent_dimension, *data.shape), n))
    solver = Solver(data, start, settings.rank_weight)
    for iteration in range(1, settings.iterations + 1):
        violation = solver.step()
        context.curves.record("training", iteration, objective=solver.objective(), violation=violation)
        if violation < _TOLERANCE:
            break
    affinity = _affinity(solver.coefficients)
    labels = spectral_clusters(affinity, settings.n_clusters, settings.kmeans_restarts, context.seed)
    return Outcome(solver.latent.T, labels)
