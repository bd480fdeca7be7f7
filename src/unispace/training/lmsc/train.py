"""LMSC's augmented Lagrangian method. As in the paper, samples are columns.

It minimises |E|_2,1 + lambda |Z|_*, where X = P H + E_x and H = H Z + E_h. X stacks the views, H is their latent
representation, P has orthonormal columns, and E stacks E_x and E_h. J is a copy of Z that takes the nuclear norm.
"""

import numpy as np
from scipy import linalg
from sklearn.preprocessing import normalize

from unispace.base.arrays import Array
from unispace.base.limits import require_memory
from unispace.training.contract import Context, Outcome
from unispace.training.lmsc.low_rank import LowRank, shrink_singular_values, solve_with_complement
from unispace.training.lmsc.settings import LmscSettings
from unispace.training.spectral import spectral_clusters

_FIRST_PENALTY = 1e-4
_PENALTY_GROWTH = 1.2
_LARGEST_PENALTY = 1e6
_TOLERANCE = 1e-6
_BYTES_A_PAIR_OF_ROWS = 8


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
