"""Warnings about a data set that can be trained on, but is probably not what the user meant."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import pdist, squareform

from unispace.base.arrays import UNLABELLED, Array
from unispace.datasets.samples import Samples
from unispace.datasets.views import unit_features

_SQUEEZED_SHARE = 0.05
_MOST_PAIRS_TESTED = 500
_SHUFFLES = 199
# With fewer rows beyond the first of each class, a feature can follow the classes by chance.
_FEWEST_REPEATS = 20


def dataset_warnings(dataset: str, samples: Samples, labels: Array | None) -> list[str]:
    """One sentence or two on each thing that deserves a look. `labels` are the true classes, if any."""
    found = list(samples.notes or ())
    if labels is not None:
        found += _leaked_labels(samples, labels)
    if samples.second_view is not None and samples.pairs is not None:
        found += _view_warnings(samples.data, samples.second_view, samples.pairs)
    return [f"Data set {dataset}: {warning}" for warning in found]


def _leaked_labels(samples: Samples, labels: Array) -> Iterator[str]:
    if samples.second_view is not None and samples.pairs is not None:
        paired = (samples.second_view[samples.pairs[:, 1]], labels[samples.pairs[:, 0]])
        tables = {" of view 1": (samples.data, labels), " of view 2": paired}
    else:
        tables = {"": (samples.data, labels)} if samples.data.ndim == 2 else {}
    for where, (features, classes) in tables.items():
        labelled = classes != UNLABELLED
        if found := _label_like_features(features[labelled], classes[labelled]):
            yield (
                f"feature {found[0]}{where} is constant within each true class, so training may be reading "
                "the labels. Remove that column, or name it as `labels: FILE:COLUMN`."
            )


def _label_like_features(features: Array, labels: Array) -> list[int]:
    """Those that vary between the classes and within none, counted from 1."""
    _, first_rows, classes = np.unique(labels, return_index=True, return_inverse=True)
    if len(labels) - len(first_rows) < _FEWEST_REPEATS:
        return []
    constant_in_classes = (features == features[first_rows[classes]]).all(axis=0)
    varies = (features != features[0]).any(axis=0)
    return [int(position) + 1 for position in np.flatnonzero(constant_in_classes & varies)]


def _view_warnings(first: Array, second: Array, pairs: Array) -> Iterator[str]:
    for number, view in enumerate((first, second), start=1):
        share = _typical_share_of_range(view)
        if share < _SQUEEZED_SHARE:
            yield (
                f"a typical feature of view {number} spans {share:.1%} of that view's range, so PVC will hardly "
                "see it. Set `scale_features: true` for the data set."
            )
    if not pairs_beat_chance(first[pairs[:, 0]], second[pairs[:, 1]]):
        yield (
            f"its {len(pairs):,} known pairs look no different from random ones, so expect a poor matching. "
            "They may be too few, have their two columns swapped, or number the rows from 1 instead of 0."
        )


def _typical_share_of_range(view: Array) -> float:
    """The median feature's range, as a share of the range of all values."""
    values = view.astype(np.float64)
    ranges = np.ptp(values, axis=0)
    return float(np.median(ranges[ranges > 0]) / np.ptp(values)) if ranges.any() else 1.0


def pairs_beat_chance(first: Array, second: Array) -> bool:
    """A permutation test of the distance covariance, at the level of 0.5%. Row i of each makes a pair."""
    random = np.random.default_rng(0)
    rows = random.permutation(len(first))[:_MOST_PAIRS_TESTED]
    first_distances = _centred_distances(first[rows])
    second_distances = _centred_distances(second[rows])
    covariance = np.vdot(first_distances, second_distances)
    orders = (random.permutation(len(rows)) for _ in range(_SHUFFLES))
    return all(np.vdot(first_distances, second_distances[np.ix_(order, order)]) < covariance for order in orders)


def _centred_distances(rows: Array) -> Array:
    """Distances with the mean of each row and of each column taken out."""
    distances = squareform(pdist(unit_features(rows)))
    centred: Array = distances - distances.mean(axis=0) - distances.mean(axis=1, keepdims=True) + distances.mean()
    return centred
