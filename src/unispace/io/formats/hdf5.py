"""HDF5, which is also what MATLAB writes with -v7.3."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.base.limits import require_memory
from unispace.io.formats.contract import reading
from unispace.io.formats.named_arrays import NamedArrays, Shape
from unispace.io.options import NO_OPTIONS, ReadOptions


def open_for_reading(path: Path) -> h5py.File:
    """Also where a notebook or another program holds the file open."""
    try:
        return h5py.File(path, locking=False)
    except OSError:
        # Within one process, HDF5 opens a file again only with the lock that it already has.
        return h5py.File(path)


def open_hdf5(path: Path, options: ReadOptions = NO_OPTIONS) -> NamedArrays:
    with reading(path), open_for_reading(path) as file:
        names = list(_array_names(file, "", {file}))
        from_pandas = [name for name in file if "pandas_type" in getattr(file.get(name), "attrs", ())]
        if from_pandas and len(from_pandas) == len(file):
            raise InputError(f"{path}: was written by DataFrame.to_hdf, which pickles. Use to_parquet or to_csv.")

    def shape_of(name: str) -> Shape:
        with open_for_reading(path) as file:
            dataset = _unwrapped(_follow(file, name))
            shape: Shape = dataset.shape or ()
            return shape[::-1] if "MATLAB_class" in dataset.attrs else shape

    def load(name: str) -> Array:
        with open_for_reading(path) as file:
            return _read(_unwrapped(_follow(file, name)), f"{path}:{name}")

    return NamedArrays(path, names, shape_of, load, options)


def _array_names(group: h5py.Group, prefix: str, parents: set[h5py.Group]) -> Iterator[str]:
    """Of every array below `group`, through links too. A broken link is listed, and reported if it is read."""
    for name in group:
        if name.startswith("#"):  # MATLAB's own records
            continue
        item = group.get(name)
        if not isinstance(item, h5py.Group):
            yield prefix + name
        elif item not in parents:
            yield from _array_names(item, f"{prefix}{name}/", {*parents, item})


def _follow(file: h5py.File, name: str) -> h5py.Dataset:
    dataset = file.get(name)
    if dataset is None:
        link = file.get(name, getlink=True)
        target = f"{link.filename}:{link.path}" if isinstance(link, h5py.ExternalLink) else link.path
        raise InputError(f"{file.filename}: {name!r} is a link to {target}, which is not there")
    return dataset


def _unwrapped(dataset: h5py.Dataset) -> h5py.Dataset:
    """What a MATLAB cell of 1 x 1 holds."""
    while dataset.attrs.get("MATLAB_class") == b"cell" and dataset.size == 1:
        inner = dataset.file[dataset[()].item()]
        if inner == dataset or not isinstance(inner, h5py.Dataset):
            break
        dataset = inner
    return dataset


def _read(dataset: Any, source: str) -> Array:
    require_memory(dataset.nbytes, f"{source}, of shape {dataset.shape},", "Rank a sample of the rows.")
    values = np.asarray(dataset[()])
    matlab_class = dataset.attrs.get("MATLAB_class")
    if matlab_class is None:
        return values
    if "MATLAB_object_decode" in dataset.attrs:
        raise InputError(f"{source}: is a MATLAB object. Save it as numbers, or with cellstr.")
    if matlab_class == b"cell":
        return joined_cells([_read(dataset.file[cell], source) for cell in values.ravel()], source)
    if matlab_class == b"char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in values.T])
    return values.T  # MATLAB stores columns first


def joined_cells(cells: list[Array], source: str) -> Array:
    """A MATLAB cell array with one value, or one vector, for each sample."""
    if all(cell.size <= 1 for cell in cells):
        return np.array([cell.item() if cell.size else "" for cell in cells], dtype=object)
    if all(cell.size == cells[0].size == max(cell.shape) for cell in cells):
        return np.stack([cell.ravel() for cell in cells])
    raise InputError(f"{source}: is a cell array of {len(cells)} arrays. Save the one that you mean as a variable.")
