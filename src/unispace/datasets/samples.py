"""A data set: where its samples come from, the form in which trainers read them, and the file that holds them."""

import hashlib
import json
import math
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from unispace.base.arrays import Array
from unispace.base.errors import InputError, require_known_format
from unispace.base.limits import require_memory
from unispace.base.schema import Checked, Count, Natural, Share
from unispace.io.files import atomic_path
from unispace.io.formats import split_key
from unispace.io.options import ReadOptions

# What may stand for a file of labels.
FROM_BUILTIN = "builtin"
FROM_SUBFOLDERS = "subfolders"
FORMAT_VERSION = 1
_SPARSE_FORMAT_VERSION = 2
_CELLS_AT_ONCE = 4_000_000
_SPARSE_PARTS = ("data", "indices", "indptr", "shape")
_OPTIONAL_NUMBERS = ("second_view", "pairs", "feature_range")
_OPTIONAL_TEXTS = ("source_ids", "second_ids", "columns")
_OPTIONAL_JSON = ("source", "read_as", "notes", "encodings", "items")


class DataSource(Checked):
    builtin: str | None = None
    files: list[str] = []
    """Of the built-in data set."""
    paper_shape: bool = False
    """Whether to refuse files that differ from the paper's Table A1."""
    path: str | None = None
    second_view: str | None = None
    pairs: str | None = None
    aligned_share: Share | None = None
    """For views whose rows all correspond: the share of pairs that stay known."""
    scale_features: bool = False
    truth_column: str | None = None
    """A column that holds true labels, and must stay out of the data and of both views."""
    batch_column: str | None = None
    """A column that holds each sample's batch, and stays out of the data likewise."""
    known_column: str | None = None
    ids: str | None = None
    coordinates: str | None = None
    encoding: str | None = None
    """These three are as in `ReadOptions`."""
    transpose: bool | None = None
    """Whether the file has a column for each sample. If that is not said and looks so, reading stops."""
    text: str | None = None
    """The column that holds the samples, as texts."""
    encoder: list[str] = []
    """The pretrained models that turn texts or photos into features."""
    revisions: dict[str, str] = {}
    """Found in encoding, and kept for new samples: the version of each model."""
    image_shape: list[Count] | None = None
    image_size: Count | None = None
    subsample: Count | None = None
    seed: Natural = 0
    white_level: Natural = 65535
    """Found in reading a folder, and kept for new images: the white of its 16-bit files, or 0 if it has none."""

    @property
    def read_options(self) -> ReadOptions:
        options = ReadOptions(ids=self.ids, coordinates=self.coordinates, encoding=self.encoding)
        options = replace(options, rows_are_features=bool(self.transpose))
        return options.reserving(self.truth_column, self.batch_column, self.known_column)

    @property
    def references(self) -> list[str]:
        """The user's own files, as FILE[:KEY]."""
        return [reference for reference in (self.path, self.second_view, self.pairs) if reference]

    @property
    def paths(self) -> list[Path]:
        """Every file or folder that is read."""
        return [*map(Path, self.files), *(split_key(reference)[0] for reference in self.references)]


@dataclass(frozen=True)
class Samples:
    data: Array
    """Images as (n, channels, height, width) in [0, 1], or features as (n, d), which may be a CSR array.

    Of two views, the first.
    """
    rows: Array
    """Where each sample stood in the source."""
    n_source_rows: int
    source_ids: Array | None = None
    second_view: Array | None = None
    pairs: Array | None = None
    """The known pairs, one a row: a row of view 1 and a row of view 2."""
    second_ids: Array | None = None
    columns: Array | None = None
    """The names of the features of `data`, where its file has any."""
    source: dict[str, Any] | None = None
    """The settings of the `DataSource` that it was read from."""
    feature_range: Array | None = None
    """The values that were scaled to 0 and 1: (2, d) for features with `scale_features`, (2, 1) for a user's images."""
    read_as: list[str] | None = None
    """How the columns of the user's files were understood, a line for each file."""
    notes: list[str] | None = None
    """What the user should be told of that reading."""
    encodings: list[str] | None = None
    """Of the files that are not UTF-8."""
    items: list[str] | None = None
    """For an encoder: the texts, or the images' files. Until they are encoded, `data` has no columns."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ids(self) -> Array | None:
        return None if self.source_ids is None else self.source_ids[self.rows]

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {name: value for name, value in vars(self).items() if value is not None}
        arrays |= {name: arrays[name].astype(str) for name in _OPTIONAL_TEXTS if name in arrays}
        arrays |= {name: json.dumps(arrays[name]) for name in _OPTIONAL_JSON if name in arrays}
        if sparse.issparse(self.data):
            matrix = arrays.pop("data")
            arrays |= {f"sparse_{part}": getattr(matrix, part) for part in _SPARSE_PARTS}
        with atomic_path(path) as scratch:
            np.savez(scratch, format_version=FORMAT_VERSION if "data" in arrays else _SPARSE_FORMAT_VERSION, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with Path(path).open("rb") as file, np.load(file) as arrays:
                require_known_format(path, "data", int(arrays["format_version"]), _SPARSE_FORMAT_VERSION)
                optional = {name: arrays[name] for name in _OPTIONAL_NUMBERS if name in arrays}
                optional |= {name: arrays[name].astype(object) for name in _OPTIONAL_TEXTS if name in arrays}
                optional |= {name: json.loads(str(arrays[name])) for name in _OPTIONAL_JSON if name in arrays}
                if "data" in arrays:
                    data = arrays["data"]
                else:
                    *parts, shape = (arrays[f"sparse_{part}"] for part in _SPARSE_PARTS)
                    data = sparse.csr_array(tuple(parts), shape=tuple(shape))
                return cls(data, arrays["rows"], int(arrays["n_source_rows"]), **optional)
        except InputError:
            raise
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path}: this prepared data set is truncated or damaged. "
                "Delete the file, and the workflow prepares it again."
            ) from error


def samples_checksum(samples: Samples) -> str:
    """Of the numbers that a trainer sees. A run records it, so that it is never scored against other samples."""
    total = hashlib.sha256()
    step = _CELLS_AT_ONCE // math.prod(samples.data.shape[1:]) + 1
    for start in range(0, len(samples), step):  # a sparse matrix has the checksum of its dense form
        total.update(np.ascontiguousarray(dense(samples.data[start : start + step])).data)
    for array in (samples.rows, samples.second_view, samples.pairs):
        if array is not None:
            total.update(np.ascontiguousarray(array).data)
    return total.hexdigest()


def dense(data: Any) -> Array:
    """The same values as a numpy array, or a refusal if they would not fit in memory."""
    if isinstance(data, np.ndarray):
        return data
    require_memory(math.prod(data.shape) * data.dtype.itemsize, "the data, made dense,", "Use fewer features.")
    return np.asarray(data.toarray())


@contextmanager
def dense_data_file(path: Path) -> Iterator[Path]:
    """A prepared data set with the array `data`, as a user's command expects. A sparse one is copied for the while."""
    with np.load(path) as arrays:
        is_dense = "data" in arrays
    if is_dense:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        samples = Samples.load(path)
        replace(samples, data=dense(samples.data)).save(Path(folder, path.name))
        yield Path(folder, path.name)
