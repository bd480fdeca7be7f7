"""Reading a data set's samples from its source."""

import math
from pathlib import Path

import numpy as np

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.datasets.builtin import BUILTIN
from unispace.datasets.images import as_images, image_files, read_images, resize
from unispace.datasets.samples import Samples
from unispace.datasets.source import DataSource
from unispace.runs.formats import open_file, split_key
from unispace.runs.run import embedding_fault


def _chosen_rows(n: int, source: DataSource) -> Array:
    if source.subsample is None or source.subsample >= n:
        return np.arange(n)
    return np.sort(np.random.default_rng(source.seed).choice(n, source.subsample, replace=False))


def _read_file(source: DataSource, reference: str) -> tuple[Array, Array | None]:
    path, key = split_key(reference)
    table = open_file(path).embedding(key, flatten=True, truth_key=source.truth_column)
    if fault := embedding_fault(table.values):
        raise InputError(f"{table.source}: {fault[1].replace('embedding', 'data')}")
    shape = tuple(source.image_shape or table.sample_shape)
    if source.image_shape and math.prod(shape) != table.values.shape[1]:
        raise InputError(f"{table.source}: has {table.values.shape[1]} values a row, which is not {list(shape)}")
    if len(shape) < 2:
        if source.image_size:
            raise InputError(f"{table.source}: is not images, so `image_size` does not apply")
        return table.values, table.ids
    return as_images(table.values.reshape(-1, *shape), table.source), table.ids


def read_samples(source: DataSource) -> Samples:
    if source.path is not None and Path(source.path).is_dir():
        files = image_files(Path(source.path))
        rows = _chosen_rows(len(files), source)
        names = np.array([file.relative_to(source.path).as_posix() for file in files], dtype=object)
        return Samples(read_images([files[row] for row in rows], source.image_size), rows, len(files), names)
    data, ids = (BUILTIN[source.builtin].load()[0], None) if source.builtin else _read_file(source, str(source.path))
    rows = _chosen_rows(len(data), source)
    return Samples(resize(data[rows], source.image_size) if source.image_size else data[rows], rows, len(data), ids)
