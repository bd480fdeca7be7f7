"""Bringing a table's columns to a scale on which distances make sense."""

import logging
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.base.schema import Checked, Count
from unispace.datasets.samples import dense
from unispace.training.contract import Weights

logger = logging.getLogger(__name__)

ScalingKind = Literal["standard", "common", "counts", "none"]

DESCRIPTIONS: dict[ScalingKind, str] = {
    "standard": "The columns may be in different units, so each is scaled to mean 0 and variance 1.",
    "common": "The columns are taken to share one unit, so they are centred and keep their relative sizes.",
    "counts": (
        "The values are taken to be counts, so each row is scaled to the median total, "
        "and the columns of log(1 + count) are scaled to mean 0 and variance 1."
    ),
    "none": "The values are used as they are.",
}

_PREFIX = "scaling."
# In standard deviations. The one nonzero value of a column would otherwise be sqrt(n).
_LARGEST_STANDARD_VALUE = 10.0
_FEWEST_COUNT_COLUMNS = 30
_LONG_TAIL = 10
_FEWEST_COMPONENTS = 5
_FEWEST_WITH_FULL_RANGE = 3
_ROWS_TO_LOOK_AT = 5000
_ROWS_AT_ONCE = 1024
_SPARSE_CELLS_TO_LOOK_AT = 10_000_000


class FeatureSettings(Checked):
    """The settings of every trainer that reads features."""

    scaling: Literal["auto", "standard", "common", "counts", "none"] = "auto"
    encoder: str | None = None
    """Of the data set's encoders, the one whose features are used. By default all, side by side."""
    max_features: Count = 2000
    """Of a wider table, only so many of the most variable columns are used. Images keep all their pixels."""


def choose_scaling(data: Array) -> ScalingKind:
    """What `scaling: auto` does with a data set.

    Parameters
    ----------
    data : ndarray of shape (n, d) or (n, channels, height, width)

    Returns
    -------
    str
        `counts` for long-tailed whole numbers; `common` for images, principal components, rows of length 1 and
        columns with shared bounds; otherwise `standard`. `DESCRIPTIONS` has a sentence on each.

    Examples
    --------
    >>> choose_scaling(np.array([[1.62, 58_000], [1.85, 31_000], [1.77, 42_500]]))
    'standard'
    """
    if data.ndim > 2:
        return "common"
    n_rows = _SPARSE_CELLS_TO_LOOK_AT // data.shape[1] + 1 if sparse.issparse(data) else _ROWS_TO_LOOK_AT
    rows = dense(data[:: data.shape[0] // min(n_rows, _ROWS_TO_LOOK_AT) + 1]).astype(np.float64)
    if _look_like_counts(rows):
        return "counts"
    are_embeddings = np.allclose(np.linalg.norm(rows, axis=1), 1, atol=0.01)
    if are_embeddings or _look_like_components(rows) or _share_bounds(rows):
        return "common"
    return "standard"


def _look_like_counts(rows: Array) -> bool:
    """Many columns of whole numbers with a long tail, which pixels and ratings lack."""
    if rows.shape[1] < _FEWEST_COUNT_COLUMNS or rows.min() < 0 or not rows.any() or (rows % 1).any():
        return False
    one_column_dominates = rows.sum(axis=0).max() > rows.sum() / 2  # as an income does among ages and scores
    return not one_column_dominates and bool(rows.max() > _LONG_TAIL * np.median(rows[rows > 0]))


def _look_like_components(rows: Array) -> bool:
    """Centred columns whose spread falls from left to right. Standardising them would blow up the noise."""
    spreads = rows.std(axis=0)
    if len(spreads) < _FEWEST_COMPONENTS or not spreads.all():
        return False
    # A subset of the rows, or a batch correction, disturbs both a little.
    centred = np.median(np.abs(rows.mean(axis=0)) / spreads) < 0.5
    places = np.argsort(-spreads)
    return bool(centred and np.corrcoef(places, np.arange(len(places)))[0, 1] > 0.9)


def _share_bounds(rows: Array) -> bool:
    """Half of the columns span the range of the whole table, as pixels and ratings do."""
    full_range = (rows.min(axis=0) == rows.min()) & (rows.max(axis=0) == rows.max())
    return bool(full_range.sum() >= max(len(full_range) / 2, _FEWEST_WITH_FULL_RANGE))


@dataclass(frozen=True)
class Scaling:
    """A scaling, fitted to the training data so that new samples get the same."""

    columns: Array
    """The positions of the columns that are used."""
    centres: Array
    scales: Array
    """Infinite for a constant column. No model has learned what its other values mean, so they become 0."""
    limit: float
    """Scaled values are clipped to this size."""
    row_total: float
    """For counts, the total that each row is scaled to. Otherwise 0."""

    @classmethod
    def fit(cls, data: Array, settings: FeatureSettings) -> Self:
        """Choose the columns to use, and find their centres and scales."""
        kind = choose_scaling(data) if settings.scaling == "auto" else settings.scaling
        logger.info("scaling: %s. %s", kind, DESCRIPTIONS[kind])
        row_total = _median_total(data) if kind == "counts" else 0.0
        values = _unscaled(data, row_total)
        centres, spreads = _column_moments(values)
        columns = np.arange(len(spreads))
        if data.ndim == 2 and len(columns) > settings.max_features:
            logger.info("using the %d most variable of %d columns", settings.max_features, len(columns))
            columns = np.sort(np.argsort(-spreads, kind="stable")[: settings.max_features])
        centres = centres[columns]
        spreads = spreads[columns]
        if kind == "none":
            return cls(columns, np.zeros_like(centres), np.ones_like(spreads), np.inf, row_total)
        if kind == "common":
            typical_spread = np.sqrt(np.square(spreads).mean())
            return cls(columns, centres, np.where(spreads > 0, typical_spread, np.inf), np.inf, row_total)
        return cls(columns, centres, np.where(spreads > 0, spreads, np.inf), _LARGEST_STANDARD_VALUE, row_total)

    def apply(self, data: Array) -> Array:
        """Float32 rows, shaped (n, number of columns used)."""
        scaled = np.empty((data.shape[0], len(self.columns)), np.float32)
        for start in range(0, len(scaled), _ROWS_AT_ONCE):  # a data set may fill much of the memory
            values = self.used_columns(_unscaled(data[start : start + _ROWS_AT_ONCE], self.row_total))
            scaled[start : start + _ROWS_AT_ONCE] = ((values - self.centres) / self.scales).clip(
                -self.limit, self.limit
            )
        return scaled

    def used_columns(self, data: Array) -> Array:
        """The columns that are used, unscaled and dense."""
        return dense(_flat(data)[:, self.columns])

    def weights(self) -> Weights:
        """As arrays to keep with a model's weights. `from_weights` reads them."""
        return {_PREFIX + name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_weights(cls, weights: Weights) -> Self:
        columns, centres, scales, limit, row_total = (weights[_PREFIX + name] for name in cls.__dataclass_fields__)
        return cls(columns, centres, scales, float(limit), float(row_total))


def _median_total(counts: Array) -> float:
    totals = _flat(counts).sum(axis=1, dtype=np.float64)
    return float(np.median(totals[totals > 0])) if (totals > 0).any() else 1.0


def _unscaled(data: Array, row_total: float) -> Array:
    """The samples as float64 rows. Counts become logarithms, in rows of equal total."""
    values = _flat(data).astype(np.float64)
    if not row_total:
        return values
    if values.min() < 0:
        raise InputError("the scaling `counts` needs counts, but the data has negative values")
    totals = values.sum(axis=1)
    factors = row_total / np.where(totals > 0, totals, 1)
    if isinstance(values, np.ndarray):
        values *= factors[:, None]
        return np.log1p(values, out=values)
    values.data = np.log1p(values.data * np.repeat(factors, np.diff(values.indptr)))
    return values


def _flat(data: Array) -> Array:
    return data if data.ndim == 2 else data.reshape(len(data), -1)


def _column_moments(values: Any) -> tuple[Array, Array]:
    """Each column's mean, and its standard deviation, which is exactly 0 for a constant one."""
    means = values.mean(axis=0)
    if sparse.issparse(values):
        deviations = np.sqrt(np.maximum(values.power(2).mean(axis=0) - means**2, 0))
    else:
        deviations = values.std(axis=0)
    return means, np.where(dense(values.max(axis=0)) > dense(values.min(axis=0)), deviations, 0)


def unit_range(view: Array, bounds: Array | None = None) -> Array:
    """PVC's scaling: float32 in [0, 1], by one minimum and maximum for all features, by default the view's."""
    values = view.astype(np.float64)
    low, high = (values.min(), values.max()) if bounds is None else bounds
    scaled: Array = (values - low) / (high - low or 1)
    return scaled.astype(np.float32)
