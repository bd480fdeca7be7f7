"""The trained model that a stored run holds: weights, and what new samples must look like."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from unispace.base.arrays import Array
from unispace.base.errors import require_known_format
from unispace.datasets.samples import Samples, dense
from unispace.runs.store import MODEL_PREFIX, read_group
from unispace.training.contract import Weights

FORMAT_VERSION = 1
_DESCRIPTION = "description"
_OPTIONAL_ARRAYS = ("feature_range", "column_range", "cluster_means")
_ROWS_TO_LOOK_AT = 1000


def some_rows(data: Array) -> Array:
    return dense(data[:: data.shape[0] // _ROWS_TO_LOOK_AT + 1])


def has_whole_numbers(data: Array) -> bool:
    """Whether it is a table of whole numbers, as raw counts are."""
    return data.ndim == 2 and not (some_rows(data) % 1).any()


def typical_size(data: Array) -> float:
    """The root mean square of the values, by which data in other units shows."""
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.square(some_rows(data), dtype=np.float64).mean()))


def column_range(data: Array) -> Array | None:
    """The lowest and the highest value of each column of a table, shaped (2, d). None for images."""
    return np.stack([dense(data.min(axis=0)), dense(data.max(axis=0))]) if data.ndim == 2 else None


def _cluster_means(data: Array, labels: Array) -> Array:
    _, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    shares = sparse.csr_array(((1 / sizes[clusters]).astype(np.float32), (clusters, np.arange(len(labels)))))
    return dense(shares @ data).astype(np.float32)


@dataclass(frozen=True)
class Model:
    """A trainer's weights and settings, with a description of the data that it was trained on."""

    trainer: str
    version: int
    """Of the trainer."""
    settings: dict[str, Any]
    sample_shape: list[int]
    """(d,) or (channels, height, width)."""
    typical_size: float
    columns: list[str] | None
    """The names of the training data's features, if it had any."""
    source: dict[str, Any]
    """How the training data was read: the fields of its `DataSource`."""
    feature_range: Array | None
    """The values that reading turned into 0 and 1, for images and for a data set with `scale_features`."""
    column_range: Array | None
    """Of the training data, if that was a table."""
    weights: Weights
    whole_numbers: bool = False
    """Whether the training data was a table of whole numbers."""
    cluster_means: Array | None = None
    """Of a table's columns, shaped (clusters, d). The gaps of new samples are filled from the nearest."""

    @classmethod
    def of(
        cls, trainer: str, version: int, settings: dict[str, Any], weights: Weights, samples: Samples, labels: Array
    ) -> Self:
        """The model that was trained on `samples`, and gave them `labels`."""
        data = samples.data
        return cls(
            trainer=trainer,
            version=version,
            settings=settings,
            sample_shape=list(data.shape[1:]),
            typical_size=typical_size(data),
            columns=None if samples.columns is None else [str(name) for name in samples.columns],
            source=samples.source or {},
            feature_range=samples.feature_range,
            column_range=column_range(data),
            weights=weights,
            whole_numbers=has_whole_numbers(data),
            cluster_means=_cluster_means(data, labels) if data.ndim == 2 else None,
        )

    def arrays(self) -> dict[str, Array]:
        """As they go into the run's file: numbers and text, and no pickle."""
        description: dict[str, Any] = vars(self) | {"format_version": FORMAT_VERSION}
        arrays = dict(description.pop("weights"))
        for name in _OPTIONAL_ARRAYS:
            if (array := description.pop(name)) is not None:
                arrays[name] = array
        arrays[_DESCRIPTION] = np.array(json.dumps(description))
        return {MODEL_PREFIX + name: array for name, array in arrays.items()}

    @classmethod
    def read(cls, run_file: Path) -> Self | None:
        """None if the run holds no model."""
        arrays = read_group(run_file, MODEL_PREFIX)
        if not arrays:
            return None
        description = json.loads(str(arrays.pop(_DESCRIPTION)))
        require_known_format(run_file, "model", description.pop("format_version"), FORMAT_VERSION)
        optional: dict[str, Any] = {name: arrays.pop(name, None) for name in _OPTIONAL_ARRAYS}
        return cls(**description, **optional, weights=arrays)
