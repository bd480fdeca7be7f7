"""AnnData, as an object, an .h5ad file or a Zarr store. Only the entries that are asked for are read."""

import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any

import pandas as pd

from unispace.base.arrays import spilled
from unispace.base.errors import InputError, first_few
from unispace.base.limits import require_memory, require_sample_count
from unispace.io.arrays import open_for_reading
from unispace.io.files import file_errors
from unispace.io.labels import partition_of
from unispace.io.names import TRUTH_NAMES, require_key
from unispace.io.options import NO_IDS, NO_OPTIONS, ReadOptions
from unispace.io.values import HOW_TO_CLUSTER, ReadAs, Rows, as_column, as_embedding

MATRIX = "X"


class AnnDataFile:
    """It is a `DataFile`, but which of its entries make a run is never guessed."""

    has_embedding = False
    has_labels = False

    def __init__(self, source: str, entries: "_ObjectEntries | _StoredEntries", options: ReadOptions) -> None:
        self.source = source
        self.obsm_keys = entries.names("obsm")
        self.obs_columns = entries.names("obs")
        self._entries = entries
        self._id_column = options.ids if options.ids in self.obs_columns else None
        self._has_ids = options.ids != NO_IDS
        self._embeddings: dict[tuple[str, bool], Rows] = {}
        self._recorded: dict[str, dict[str, Any]] = {}

    @property
    def names(self) -> list[str]:
        return [*self.obsm_keys, *self.obs_columns]

    @cached_property
    def obs_names(self) -> pd.Index:
        names = pd.Index(self._entries.index("obs"))
        require_sample_count(len(names), self.source)
        return names

    @cached_property
    def ids(self) -> Any:
        """None where obs_names repeat. The entries of one object then still match by position."""
        if self._id_column:
            return self._entries.read("obs", self._id_column)
        return self.obs_names if self._has_ids and self.obs_names.is_unique else None

    @property
    def id_title(self) -> tuple[str, ...]:
        return () if self.ids is None else (self._id_column or "obs_names",)

    @cached_property
    def n_features(self) -> int:
        return len(self._entries.index("var"))

    def locate(self, key: str) -> tuple[str, ...]:
        """The path of X, a layer, raw's X or an entry of obsm, named as `counts` or as `layers/counts`."""
        layers = self._entries.names("layers")
        paths = [(MATRIX,), *(("obsm", name) for name in self.obsm_keys), *(("layers", name) for name in layers)]
        paths += [("raw", MATRIX)] * bool(self._entries.names("raw"))
        spelled = re.sub(
            r"^(layers|obsm|raw)[./:](.*)|^raw$", lambda match: f"{match[1] or 'raw'}/{match[2] or MATRIX}", key
        )
        found = [path for path in paths if path[-1] == key] or [path for path in paths if "/".join(path) == spelled]
        if not found:
            raise InputError(f"{self.source}: has no matrix {key!r}. It has {first_few(map('/'.join, paths), 30)}.")
        return found[0]

    def embedding(self, key: str | None = None, flatten: bool = False) -> Rows:
        """An entry of obsm or a layer. Data to train on is X unless a key says otherwise."""
        if key is None and not flatten:
            raise InputError(f"{self.source}: name an obsm entry as FILE:KEY. It has {first_few(self.obsm_keys, 20)}.")
        key = key or MATRIX
        if (key, flatten) not in self._embeddings:
            self._embeddings[key, flatten] = self._read_embedding(key, flatten)
        return self._embeddings[key, flatten]

    def _read_embedding(self, key: str, flatten: bool) -> Rows:
        ids = self.ids
        path = self.locate(key)
        values = self._entries.read(*path)
        if values is None:
            others = [*self.obsm_keys, *self._entries.names("layers")]
            raise InputError(f"{self.source}: has no X. Name one of {first_few(others, 20)} as FILE:KEY.")
        if isinstance(values, pd.DataFrame):
            values = values.reset_index(drop=True)
        rows = as_embedding(values, f"{self.source}:{key}", flatten, keep_sparse=flatten)
        if isinstance(self._entries, _StoredEntries) and not flatten:
            rows = replace(rows, values=spilled(rows.values))
        genes = None if path[0] == "obsm" else self._entries.index("raw/var" if path[0] == "raw" else "var")
        read_as = ReadAs(self.id_title, (key,), coordinates_named=True)
        names = None if genes is None else tuple(map(str, genes))
        return replace(rows, ids=None, read_as=read_as, feature_names=names).with_ids(ids)

    def labels(self, key: str | None = None, partner: Rows | None = None) -> Rows:
        return partition_of(self.column(key))

    def column(
        self, key: str | None = None, partner: Rows | None = None, usual_names: Sequence[str] = TRUTH_NAMES
    ) -> Rows:
        if key is None:
            raise InputError(f"{self.source}: name an obs column as FILE:COLUMN. {self.candidates()}")
        ids = self.ids
        rows = as_column(self._obs(require_key(key, self.obs_columns, f"{self.source}, obs")), f"{self.source}:{key}")
        return replace(rows, ids=None, name=key, read_as=ReadAs(self.id_title, column=key)).with_ids(ids)

    def columns(self, partner: Rows | None = None) -> dict[str, Rows]:
        return {name: self.column(name) for name, _ in self._readable_columns()}

    def recorded(self, name: str) -> dict[str, Any]:
        """The parameters that scanpy keeps in uns for a clustering or a neighbour graph."""
        if name not in self._recorded:
            self._recorded[name] = {}
            with suppress(InputError):
                parameters = self._entries.read("uns", name, "params") if name in self.uns_keys else None
                self._recorded[name] = dict(parameters) if isinstance(parameters, dict) else {}
        return self._recorded[name]

    @cached_property
    def uns_keys(self) -> list[str]:
        return self._entries.names("uns")

    def candidates(self) -> str:
        """A sentence each on the embeddings and the partitions that it holds."""
        counts = {name: column.nunique() for name, column in self._readable_columns() if _may_be_partition(column)}
        embeddings = f"Embeddings in obsm: {', '.join(self.obsm_keys) or 'none'}."
        if not counts:
            return f"{embeddings} No column of obs holds a partition. {HOW_TO_CLUSTER}"
        return f"{embeddings} Partitions in obs: {', '.join(f'{name} ({k} clusters)' for name, k in counts.items())}."

    def _obs(self, name: str) -> pd.Series:
        column = pd.Series(self._entries.read("obs", name))
        # As an array, a categorical of whole numbers with a gap would turn into fractions' type.
        return column.astype(object) if isinstance(column.dtype, pd.CategoricalDtype) else column

    def _readable_columns(self) -> Iterator[tuple[str, pd.Series]]:
        for name in self.obs_columns:
            try:
                yield name, self._obs(name)
            except InputError:
                continue


def _may_be_partition(column: pd.Series) -> bool:
    fractional = pd.api.types.is_float_dtype(column) and bool((column.dropna() % 1 != 0).any())
    return not fractional and 1 < column.nunique() <= len(column) / 2


class _ObjectEntries:
    """The parts of an object in memory, by paths such as ("obs", "leiden"), ("X",) or ("uns", "leiden", "params")."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def names(self, part: str) -> list[str]:
        if part == "raw":
            return [MATRIX] * (getattr(self._data, "raw", None) is not None)
        return [str(name) for name in getattr(self._data, part, {}).keys() if name is not None]  # noqa: SIM118

    def index(self, part: str) -> Any:
        return attrgetter(part.replace("/", "."))(self._data).index

    def read(self, *path: str) -> Any:
        entry: Any = getattr(self._data, path[0], None)
        if path[0] == "raw":
            entry, path = entry.X, ()
        for name in path[1:]:
            keys = {str(key): key for key in entry.keys()} if hasattr(entry, "keys") else {}  # noqa: SIM118
            entry = entry[keys[name]] if name in keys else None
        if hasattr(entry, "to_memory"):  # a sparse matrix that is still in its file
            return entry.to_memory()
        return entry.reset_index(drop=True) if isinstance(entry, pd.Series) else entry


class _StoredEntries:
    """The same parts in a file. Each is read alone, so that one that anndata does not know spoils no other."""

    def __init__(self, path: Path, open_store: Callable[[], Any]) -> None:
        self._path = path
        self._open_store = open_store

    def names(self, part: str) -> list[str]:
        with file_errors(self._path), self._open_store() as store:
            if part == "obs":
                return [str(name) for name in store["obs"].attrs["column-order"]]
            return sorted(store[part]) if part in store and hasattr(store[part], "keys") else []

    def index(self, part: str) -> Any:
        with file_errors(self._path), self._open_store() as store:
            name = store[part].attrs["_index"]
            stored = store[part][name]
            if part == "obs":
                require_sample_count(getattr(stored, "shape", (0,))[0], str(self._path))
        return self.read(part, name)

    def read(self, *path: str) -> Any:
        from anndata.io import read_elem

        title = "/".join(path)
        with file_errors(self._path), self._open_store() as store:
            if title not in store:
                return None
            element = store[title]
            if path[0] in ("obs", "obsm", "layers", MATRIX) and getattr(element, "shape", None):
                require_sample_count(element.shape[0], f"{self._path}:{title}")
                needed = math.prod(element.shape) * element.dtype.itemsize
                require_memory(needed, f"{self._path}:{title}", "Rank a sample of the rows.")
            try:
                with warnings.catch_warnings(action="ignore"):  # of the old ways in which elements were written
                    return read_elem(element)
            except (OSError, MemoryError):
                raise
            except Exception as error:
                raise InputError(f"{self._path}: this version of anndata cannot read {title} ({error})") from error

    def is_current(self) -> bool:
        """Whether its obs columns can be read one by one, as since anndata 0.8."""
        with file_errors(self._path), self._open_store() as store:
            if "obs" not in store:
                raise InputError(f"{self._path}: has no obs, so it is not AnnData")
            return store["obs"].attrs.get("encoding-version") not in (None, "0.1.0")


def is_anndata(given: object) -> bool:
    return hasattr(given, "obsm") and hasattr(given, "obs")


def from_object(data: Any, options: ReadOptions = NO_OPTIONS) -> AnnDataFile:
    return AnnDataFile("the AnnData object", _ObjectEntries(data), options)


def open_anndata(path: Path, options: ReadOptions = NO_OPTIONS) -> AnnDataFile:
    """A file from before anndata 0.8 is left to that library as a whole, which knows all its earlier formats."""
    import anndata

    if path.is_dir():
        import zarr

        entries = _StoredEntries(path, lambda: nullcontext(zarr.open_group(path, mode="r")))
    else:
        entries = _StoredEntries(path, lambda: open_for_reading(path))
    if entries.is_current():
        return AnnDataFile(str(path), entries, options)
    with file_errors(path), warnings.catch_warnings(action="ignore"):
        whole = anndata.read_zarr(path) if path.is_dir() else anndata.read_h5ad(path, backed="r")
    return AnnDataFile(str(path), _ObjectEntries(whole), options)
