"""Files that hold arrays under names: .npz, .npy, HDF5, .mat and sparse matrices. Nothing is ever unpickled."""

import math
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.lib import format as npy
from scipy import sparse

from unispace.base.arrays import Array
from unispace.base.errors import InputError, first_few
from unispace.base.limits import require_memory, require_sample_count
from unispace.io.files import file_errors, pickle_error
from unispace.io.labels import partition_of
from unispace.io.names import (
    EMBEDDING_NAMES,
    LABEL_NAMES,
    TRUTH_NAMES,
    first_present,
    is_id_name,
    is_partition_name,
    matching,
    plain_name,
    require_key,
)
from unispace.io.options import NO_IDS, NO_OPTIONS, ReadOptions
from unispace.io.roles import choose_partition
from unispace.io.values import ReadAs, Rows, as_column, as_embedding, to_array

# Narrower than for columns: an array called `names` or `index` is as likely to describe something else.
_ID_NAMES = ("ids", "id", "obs_names", "sample_ids", "barcodes")
_TOO_GENERAL = ("index", "name", "names", "sample", "samples", "cell", "cells")
_DATA_NAMES = ("data", "x", "raw", "images", *EMBEDDING_NAMES)
_PICKLE_START = b"\x80"
_OLDEST_VERSION = 0
_HDF5_VERSION = 2
# scipy's names for a string, a table or another object, and for the hidden store of their contents.
_OBJECT_NAMES = ("None", "", "__function_workspace__")
_TENX_FEATURES = ("genes", "features/id", "features/feature_type")

Shape = tuple[int, ...]


class NamedArrays(Mapping[str, Any]):
    """Loads an array only when it is asked for, and checks its shape first. It is a `DataFile`."""

    def __init__(
        self,
        path: Path,
        names: Iterable[str],
        shape_of: Callable[[str], Shape],
        load: Callable[[str], Any],
        options: ReadOptions = NO_OPTIONS,
        feature_names: tuple[str, ...] | None = None,
    ) -> None:
        self._feature_names = feature_names
        self._path = path
        self._names = list(names)
        self._shape_of = shape_of
        self._load = load
        self._options = options

    def __getitem__(self, name: str) -> Any:
        with file_errors(self._path):
            return self._load(require_key(name, self._names, str(self._path)))

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self._names else default

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def shape(self, name: str) -> Shape:
        """An array's shape, without loading it."""
        with file_errors(self._path):
            return self._shape_of(require_key(name, self._names, str(self._path)))

    @property
    def names(self) -> list[str]:
        return self._names

    @property
    def has_embedding(self) -> bool:
        return bool(self._named_coordinates) or any(plain_name(name) in EMBEDDING_NAMES for name in self)

    @property
    def has_labels(self) -> bool:
        return self._options.labels in self or bool(self._partition_candidates)

    def embedding(self, key: str | None = None, flatten: bool = False) -> Rows:
        key = key or self._choose_embedding(_DATA_NAMES if flatten else EMBEDDING_NAMES)
        if {"data", "indices", "indptr"} <= set(self) or {"data", "row", "col"} <= set(self):
            raise InputError(f"{self._path}: holds the parts of a sparse matrix. Save it with scipy.sparse.save_npz.")
        require_sample_count(next(iter(self.shape(key)), 0), self._source(key))
        rows = as_embedding(self[key], self._source(key), flatten, keep_sparse=flatten)
        rows = replace(rows, feature_names=self._feature_names if key == "data" else None)
        return self._described(rows, ReadAs(coordinates=(key,), coordinates_named=key in self._named_coordinates))

    def labels(self, key: str | None = None, partner: Rows | None = None) -> Rows:
        named = key or self._only_array or self._options.labels
        key, competing = (named, "") if named else self._choose_partition()
        rows = self.column(key)
        return partition_of(replace(rows, read_as=replace(rows.read_as, competing_column=competing)))

    def column(
        self, key: str | None = None, partner: Rows | None = None, usual_names: Sequence[str] = TRUTH_NAMES
    ) -> Rows:
        key = key or self._only_array or first_present(self, usual_names)
        if key is None:
            raise InputError(f"{self._path}: cannot tell which array is meant ({first_few(self, 20)}). Use FILE:KEY.")
        rows = replace(as_column(self._vector(key), self._source(key)), name=key if len(self) > 1 else "")
        return self._described(rows, ReadAs(column=key))

    def columns(self, partner: Rows | None = None) -> dict[str, Rows]:
        return {name: self.column(name) for name in self if name != self._id_name and self._has_one_per_sample(name)}

    def _vector(self, name: str) -> Array:
        """An array that should have one value per sample, whether it was saved as a row or as a column."""
        require_sample_count(max(self.shape(name), default=0), self._source(name))
        return to_array(self[name], self._source(name))

    def _source(self, key: str) -> str:
        return str(self._path) if len(self) == 1 else f"{self._path}:{key}"

    @cached_property
    def _id_name(self) -> str | None:
        if self._options.ids in self:
            return self._options.ids
        if self._options.ids == NO_IDS or len(self) == 1:
            return None
        others = (name for name in self if is_id_name(name) and plain_name(name) not in _TOO_GENERAL)
        return first_present(self, _ID_NAMES) or next(filter(self._holds_ids, others), None)

    def _holds_ids(self, name: str) -> bool:
        """For an array with a name such as `CellID`, which may as well be a class, or pickled and of no concern."""
        try:
            values = self._vector(name).ravel() if self._has_one_per_sample(name) else None
        except InputError:
            return False
        return values is not None and len(set(values.tolist())) == len(values)

    @cached_property
    def _embedding_lengths(self) -> list[Shape]:
        names = self._named_coordinates or [name for name in self if plain_name(name) in EMBEDDING_NAMES]
        return [self.shape(name)[:1] for name in names]

    def _has_one_per_sample(self, name: str) -> bool:
        """Whether it is a vector as long as the embedding, if the file has one."""
        lengths = self._embedding_lengths
        try:
            shape = self.shape(name)
        except InputError:  # such as a link that leads nowhere
            return False
        size = math.prod(shape)
        return size > 1 and size == max(shape) and (not lengths or (size,) in lengths)

    def _described(self, rows: Rows, read_as: ReadAs) -> Rows:
        """With their ids, and the record of what was read as what."""
        id_name = self._id_name
        used = {id_name, read_as.column, *read_as.coordinates}
        ignored = tuple(name for name in self if name not in used)
        rows = replace(rows, read_as=replace(read_as, ids=(id_name,) if id_name else (), ignored=ignored))
        return rows.with_ids(self._vector(id_name)) if id_name else rows

    @cached_property
    def _only_array(self) -> str | None:
        names = [name for name in self if name != self._id_name]
        return names[0] if len(names) == 1 else None

    @cached_property
    def _named_coordinates(self) -> list[str]:
        parts = matching(self._options.coordinates, self._names) if self._options.coordinates else []
        return [self._names[position] for part in parts for position in part]

    def _choose_embedding(self, known: Sequence[str]) -> str:
        documented = [name for name in self if plain_name(name) == known[0]]
        usual = [name for name in self if plain_name(name) in known]
        names = self._named_coordinates or documented or usual
        if len(names) > 1:
            raise InputError(
                f"{self._path}: any of {first_few(names)} could be the {known[0]}. "
                f"Say which, such as --coordinates {names[0]}, or as FILE:KEY."
            )
        if name := next(iter(names), self._only_array):
            return name
        raise InputError(
            f"{self._path}: has no array called `{known[0]}`. It has {first_few(self, 20)}. "
            "Name the right one with --coordinates, or as FILE:KEY."
        )

    @cached_property
    def _partition_candidates(self) -> list[str]:
        usual = [name for name in self if plain_name(name) in LABEL_NAMES]
        others = [name for name in self if name not in usual and is_partition_name(name)]
        return [*usual, *filter(self._may_be_labels, others)]

    def _may_be_labels(self, name: str) -> bool:
        if not self._has_one_per_sample(name):
            return False
        try:
            values = self._vector(name)
        except InputError:  # pickled, which matters only if it turns out to be the partition
            return True
        return values.dtype.kind != "f" or not (values[np.isfinite(values)] % 1).any()

    def _choose_partition(self) -> tuple[str, str]:
        candidates = self._partition_candidates
        if not candidates:
            raise InputError(
                f"{self._path}: has no array called `labels`. It has {first_few(self, 20)}. "
                "Name the right one with --labels, or as FILE:KEY."
            )
        # Without probabilities called `prediction`, or centres called `clusters`, beside the labels themselves.
        candidates = list(filter(self._has_one_per_sample, candidates)) or candidates
        return choose_partition(candidates, self._vector, self._options, str(self._path))


def open_npz(path: Path, options: ReadOptions = NO_OPTIONS) -> NamedArrays:
    _refuse_pickle(path)
    with file_errors(path), zipfile.ZipFile(path) as archive:
        members = archive.namelist()
    if any(member.endswith(".pkl") for member in members):  # torch.save under another name
        raise pickle_error(path)
    if {"format.npy", "shape.npy", "data.npy"} <= set(members):
        with file_errors(path):
            return _in_memory(path, {"data": sparse.load_npz(path)}, options)

    @contextmanager
    def open_member(name: str) -> Iterator[IO[bytes]]:
        with zipfile.ZipFile(path) as archive, archive.open(f"{name}.npy") as stream:
            yield stream

    return _arrays(path, [member.removesuffix(".npy") for member in members], open_member, options)


def open_npy(path: Path, options: ReadOptions = NO_OPTIONS) -> NamedArrays:
    _refuse_pickle(path)
    return _arrays(path, ["array"], lambda name: path.open("rb"), options)


def _refuse_pickle(path: Path) -> None:
    with file_errors(path), path.open("rb") as stream:
        if stream.read(1) == _PICKLE_START:
            raise pickle_error(path)


def _arrays(
    path: Path, names: list[str], open_array: Callable[[str], AbstractContextManager[IO[bytes]]], options: ReadOptions
) -> NamedArrays:
    def header(name: str) -> tuple[Shape, np.dtype[Any]]:
        with open_array(name) as stream:
            is_first_version = npy.read_magic(stream) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(stream)
        return shape, dtype

    def load(name: str) -> Array:
        source = str(path) if len(names) == 1 else f"{path}:{name}"
        shape, dtype = header(name)
        if dtype.hasobject:
            raise pickle_error(source)
        require_memory(math.prod(shape) * dtype.itemsize, f"{source}, of shape {shape},", "Rank a sample of the rows.")
        with open_array(name) as stream:
            return npy.read_array(stream, allow_pickle=False)

    return NamedArrays(path, names, lambda name: header(name)[0], load, options)


def open_for_reading(path: Path) -> Any:
    """Also where a notebook or another program holds the file open."""
    import h5py

    try:
        return h5py.File(path, locking=False)
    except OSError:
        # Within one process, HDF5 opens a file again only with the lock that it already has.
        return h5py.File(path)


def open_hdf5(path: Path, options: ReadOptions = NO_OPTIONS) -> NamedArrays:
    with file_errors(path), open_for_reading(path) as file:
        names = list(_array_names(file, "", {file}))
        from_pandas = [name for name in file if "pandas_type" in getattr(file.get(name), "attrs", ())]
        if from_pandas and len(from_pandas) == len(file):
            raise InputError(f"{path}: was written by DataFrame.to_hdf, which pickles. Use to_parquet or to_csv.")
        # Cell Ranger calls the group `matrix`, and before version 3 after the genome.
        groups = [name.removesuffix("/barcodes") for name in names if name.endswith("/barcodes")]
        if len(groups) == 1 and f"{groups[0]}/indptr" in names:
            group = file[groups[0]]
            parts = tuple(group[name][()] for name in ("data", "indices", "indptr"))
            features = [group[name].asstr()[()] for name in _TENX_FEATURES if name in group]
            counts = sparse.csc_array(parts, shape=tuple(group["shape"]))
            return _tenx_counts(path, counts, group["barcodes"].asstr()[()], features, options)

    def shape_of(name: str) -> Shape:
        with open_for_reading(path) as file:
            dataset = _unwrapped(_follow(file, name))
            shape: Shape = dataset.shape or ()
            return shape[::-1] if "MATLAB_class" in dataset.attrs else shape

    def load(name: str) -> Array:
        with open_for_reading(path) as file:
            return _read(_unwrapped(_follow(file, name)), f"{path}:{name}")

    return NamedArrays(path, names, shape_of, load, options)


def _array_names(group: Any, prefix: str, parents: set[Any]) -> Iterator[str]:
    """Of every array below `group`, through links too. A broken link is listed, and reported if it is read."""
    for name in group:
        if name.startswith("#"):  # MATLAB's own records
            continue
        item = group.get(name)
        if not hasattr(item, "keys"):
            yield prefix + name
        elif item not in parents:
            yield from _array_names(item, f"{prefix}{name}/", {*parents, item})


def _follow(file: Any, name: str) -> Any:
    dataset = file.get(name)
    if dataset is None:
        link = file.get(name, getlink=True)
        target = f"{link.filename}:{link.path}" if hasattr(link, "filename") else link.path
        raise InputError(f"{file.filename}: {name!r} is a link to {target}, which is not there")
    return dataset


def _unwrapped(dataset: Any) -> Any:
    """What a MATLAB cell of 1 x 1 holds."""
    while dataset.attrs.get("MATLAB_class") == b"cell" and dataset.size == 1:
        inner = dataset.file[dataset[()].item()]
        if inner == dataset or hasattr(inner, "keys"):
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
        return _joined_cells([_read(dataset.file[cell], source) for cell in values.ravel()], source)
    if matlab_class == b"char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in values.T])
    return values.T  # MATLAB stores columns first


def _joined_cells(cells: list[Array], source: str) -> Array:
    """A MATLAB cell array with one value, or one vector, for each sample."""
    if all(cell.size <= 1 for cell in cells):
        return np.array([cell.item() if cell.size else "" for cell in cells], dtype=object)
    if all(cell.size == cells[0].size == max(cell.shape) for cell in cells):
        return np.stack([cell.ravel() for cell in cells])
    raise InputError(f"{source}: is a cell array of {len(cells)} arrays. Save the one that you mean as a variable.")


def open_mat(path: Path, options: ReadOptions = NO_OPTIONS) -> NamedArrays:
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import matfile_version

    with file_errors(path):
        version = matfile_version(str(path))[0]
        if version == _HDF5_VERSION:
            return open_hdf5(path, options)
        variables = _variables(path, version)

    def load(name: str) -> Any:
        values = loadmat(variables[name], variable_names=[name])[name]
        while values.dtype == object and values.size == 1 and hasattr(values.item(), "dtype"):  # a cell of 1 x 1
            values = values.item()
        if values.dtype.names:
            raise InputError(f"{path}:{name}: is a MATLAB struct or object. Save it as numbers, or with cellstr.")
        if values.dtype == object:
            return _joined_cells([np.asarray(cell) for cell in values.ravel()], f"{path}:{name}")
        return values

    def shape_of(name: str) -> Shape:
        shape, matlab_class = next(entry[1:] for entry in whosmat(variables[name]) if entry[0] == name)
        return tuple(load(name).shape if matlab_class == "cell" and max(shape) == 1 else shape)

    return NamedArrays(path, variables, shape_of, load, options)


def _variables(path: Path, version: int) -> dict[str, BytesIO | str]:
    """Each variable as a file of its own, so that one that scipy cannot read spoils no other."""
    from scipy.io.matlab import varmats_from_mat, whosmat

    if version == _OLDEST_VERSION:
        return {name: str(path) for name, _, _ in whosmat(str(path))}
    with path.open("rb") as stream:
        variables = varmats_from_mat(stream)
        if _is_cut_short(variables):
            raise EOFError("it ends inside a variable")
    return {name: content for name, content in variables if name not in _OBJECT_NAMES}


def _is_cut_short(variables: list[tuple[str, BytesIO]]) -> bool:
    """After the header of 128 bytes come a type and the number of bytes that follow."""
    content = variables[-1][1].getvalue() if variables else b""
    byte_order: Any = "little" if content[126:128] == b"IM" else "big"
    return len(content) < 136 + int.from_bytes(content[132:136], byte_order)


def open_matrix_market(path: Path, options: ReadOptions = NO_OPTIONS) -> NamedArrays:
    """A matrix with a row for each sample, or Cell Ranger's, which has barcodes.tsv and features.tsv beside it."""
    from scipy.io import mmread

    def table(*names: str) -> pd.DataFrame | None:
        prefix = path.name.partition("matrix.mtx")[0]
        files = (path.with_name(f"{prefix}{name}.tsv{packed}") for name in names for packed in ("", ".gz"))
        file = next(filter(Path.is_file, files), None)
        with file_errors(file or path):
            return file and pd.read_csv(file, sep="\t", header=None, dtype=str, keep_default_na=False)

    with file_errors(path):
        matrix = mmread(path, spmatrix=False)
    barcodes, genes = table("barcodes"), table("features", "genes")
    if barcodes is None:
        return _in_memory(path, {"data": matrix}, options)
    features = [] if genes is None else [genes[column].to_numpy(object) for column in (0, 2) if column in genes]
    return _tenx_counts(path, matrix, barcodes[0].to_numpy(object), features, options)


def _tenx_counts(path: Path, counts: Any, barcodes: Array, features: list[Array], options: ReadOptions) -> NamedArrays:
    """From features by cells. `features` holds their ids and kinds, if known. Antibodies and peaks are set apart."""
    if len(barcodes) != counts.shape[1] or (features and len(features[0]) != counts.shape[0]):
        raise InputError(
            f"{path}: has {counts.shape[0]:,} features of {counts.shape[1]:,} cells, but not as many names"
        )
    cells = sparse.csr_array(counts.T)
    arrays = {"data": cells, "barcodes": barcodes}
    names = features[0] if features else None
    if len(features) > 1 and (is_gene := features[1] == "Gene Expression").any() and not is_gene.all():
        arrays |= {"data": cells[:, is_gene], "other_features": cells[:, ~is_gene]}
        names = features[0][is_gene]
    return _in_memory(path, arrays, options, None if names is None else tuple(names))


def _in_memory(
    path: Path, arrays: dict[str, Any], options: ReadOptions, feature_names: tuple[str, ...] | None = None
) -> NamedArrays:
    return NamedArrays(path, arrays, lambda name: arrays[name].shape, arrays.__getitem__, options, feature_names)
