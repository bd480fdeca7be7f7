"""Rows: what users hand over (arrays, DataFrames, tensors, lists), checked, with a record of how it was read."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from unispace.base.arrays import Array
from unispace.base.errors import InputError, first_few
from unispace.base.limits import require_memory, require_sample_count

_NAMES_SHOWN = 12


@dataclass(frozen=True)
class ReadAs:
    """Which parts of a file got which role, by the names that the user knows them by."""

    ids: tuple[str, ...] = ()
    coordinates: tuple[str, ...] = ()
    column: str = ""
    """The one that holds the partition, or the truth."""
    ignored: tuple[str, ...] = ()
    encodings: tuple[str, ...] = ()
    """Of text that is not UTF-8."""
    competing_column: str = ""
    """Another partition beside a `column` called `labels`, which may therefore be the truth."""
    coordinates_named: bool = field(default=False, compare=False)
    """The user's pattern chose the coordinates."""

    def beside(self, labels: "ReadAs") -> "ReadAs":
        """Of a run whose embedding was read as `self`."""
        used = {*self.ids, *labels.ids, *self.coordinates, labels.column}
        return ReadAs(
            tuple(dict.fromkeys(self.ids + labels.ids)),
            self.coordinates,
            labels.column,
            tuple(name for name in dict.fromkeys(self.ignored + labels.ignored) if name not in used),
            tuple(dict.fromkeys(self.encodings + labels.encodings)),
            labels.competing_column,
            self.coordinates_named,
        )

    def describe(self, column_role: str = "partition", coordinates_role: str = "coordinates") -> str:
        """Such as `ids = barcode; coordinates = PC_1 .. PC_30; partition = leiden`. Empty for a plain array."""
        if not self.coordinates and not self.column:
            return ""
        coordinates = self.coordinates
        parts = {
            "ids": " and ".join(self.ids) or "none (rows match by position)",
            coordinates_role: f"{coordinates[0]} .. {coordinates[-1]}" if len(coordinates) > 3 else listed(coordinates),
            column_role: self.column,
            "ignored": listed(self.ignored),
            "encoding": " and ".join(self.encodings),
        }
        return "; ".join(f"{role} = {names}" for role, names in parts.items() if names)


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_NAMES_SHOWN])
    return shown if len(names) <= _NAMES_SHOWN else f"{shown} and {len(names) - _NAMES_SHOWN:,} more"


HOW_TO_CLUSTER = (
    "unispace ranks partitions, so cluster each embedding first, for example with "
    "sklearn.cluster.KMeans or scanpy.tl.leiden at several settings, and save the result as `labels`."
)


@dataclass(frozen=True, eq=False)
class Rows:
    """One value or vector per sample."""

    values: Array
    source: str
    ids: Array | None = None
    hint: str = ""
    """A choice made in reading, which would explain a wrong number of rows."""
    numbered_header: bool = False
    """The file's header was 0, 1, 2, ..., as pandas writes for unnamed columns."""
    sample_shape: tuple[int, ...] = ()
    """The shape that each row had before it was flattened."""
    names: Array | None = None
    """Where the values number clusters or classes: the user's own name for 0, 1, ..."""
    from_text: bool = False
    """The values come from a text file, which cannot tell the number 1 from the name "1"."""
    line_of: Callable[[int], int] | None = None
    """Finds a row's line in its text file, for messages."""
    feature_names: tuple[str, ...] | None = None
    """Of the columns of `values`, where the file names them."""
    possible_ids: Mapping[str, Array] = field(default_factory=dict)
    """Columns of distinct whole numbers. In one file they may be counts; another file can show them to be ids."""
    read_as: ReadAs = field(default_factory=ReadAs)
    name: str = ""
    """Of the column or Series that it is, if that has one."""
    notes: tuple[str, ...] = ()
    is_reordered: bool = False
    """These are the rows of runs that list them in different orders, so only ids can match them."""

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def with_ids(self, ids: Any) -> Self:
        return self if ids is None else replace(self, ids=as_ids(ids, self.source, len(self)))


def to_array(given: Any, source: str) -> Array:
    """Any array-like, dense and in the host's memory."""
    if np.ma.is_masked(given):
        raise InputError(f"{source}: has masked values; fill or remove them")
    try:
        on_host = _on_host(given)
        if sparse.issparse(on_host):
            needed = 8 * math.prod(on_host.shape)
            require_memory(needed, f"{source}, made dense,", "Reduce its dimension first.")
            on_host = on_host.toarray()
        values = np.asarray(on_host)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{source}: its rows differ in length") from error
    except (TypeError, RuntimeError) as error:
        raise InputError(
            f"{source}: this {type(given).__name__} cannot be copied into a numpy array ({error}). "
            "Convert it first, as with .cpu().numpy(), .get() or jax.device_get()."
        ) from error
    # JAX's bfloat16 and its like are foreign types to numpy.
    return values.astype(np.float32) if "float" in values.dtype.name and values.dtype.kind != "f" else values


def _on_host(given: Any) -> Any:
    if isinstance(given, pd.DataFrame | pd.Series):
        return given
    if hasattr(given, "detach"):  # a torch tensor, perhaps sparse or in a type that numpy lacks
        tensor = given.detach().cpu()
        if getattr(tensor, "is_sparse", False):
            tensor = tensor.to_dense()
        is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
        return (tensor.float() if is_narrow else tensor).numpy()
    if type(given).__module__.startswith("cupy") or (
        hasattr(given, "__cuda_array_interface__") and hasattr(given, "get")
    ):
        return given.get()
    if isinstance(given, list | tuple) and given and hasattr(given[0], "detach"):
        return [_on_host(row) for row in given]
    return given


def _index_of(given: Any) -> Any:
    return given.index.to_flat_index() if isinstance(given, pd.DataFrame | pd.Series) else None


def as_embedding(given: Any, source: str, flatten: bool = False, keep_sparse: bool = False) -> Rows:
    """n x d floating-point numbers. `flatten` accepts images, and `keep_sparse` keeps a sparse matrix, as CSR."""
    if isinstance(given, Rows):
        return given
    if keep_sparse and sparse.issparse(given) and given.ndim == 2 and all(given.shape) and given.dtype.kind in "fiub":
        require_sample_count(given.shape[0], source)
        matrix = sparse.csr_array(given, dtype=_float_type(given.dtype))
        matrix.sum_duplicates()
        return Rows(matrix, source)
    values = _frame_to_array(given, source) if isinstance(given, pd.DataFrame) else to_array(given, source)
    if values.dtype == object and values.ndim == 1 and values.size and np.ndim(values[0]) == 1:  # a vector a cell
        values = to_array(values.tolist(), source)
    if values.ndim == 0 or values.size == 0:
        raise InputError(f"{source}: expected an array with one row per sample, but it has no rows or no columns")
    if values.dtype.kind not in "fiub":
        raise InputError(f"{source}: expected real numbers; got values of type {values.dtype}")
    sample_shape = values.shape[1:]
    if len(sample_shape) > 1 and not flatten and math.prod(sample_shape) != max(sample_shape):
        raise InputError(f"{source}: expected samples x dimensions; got shape {values.shape}")
    require_sample_count(len(values), source)
    values = values.reshape(len(values), -1).astype(_float_type(values.dtype), copy=False)
    return Rows(values, source, sample_shape=sample_shape).with_ids(_index_of(given))


def _float_type(stored: np.dtype[Any]) -> Any:
    if stored in (np.float16, np.float32, np.float64):
        return stored
    return np.float32 if stored.itemsize <= 2 else np.float64


def _frame_to_array(frame: pd.DataFrame, source: str) -> Array:
    text = [name for name, dtype in frame.dtypes.items() if not pd.api.types.is_numeric_dtype(dtype)]
    if text:
        raise InputError(f"{source}: the columns {first_few(text)} are not numbers; ids belong in the index")
    is_nullable = any(not isinstance(dtype, np.dtype) for dtype in frame.dtypes)
    return np.asarray(frame.to_numpy(float, na_value=np.nan) if is_nullable else frame)


def as_column(given: Any, source: str) -> Rows:
    """One value per sample, of any type."""
    # As objects, or numpy would turn the NaN in ["a", nan] into a label called "nan".
    values = np.array(given, dtype=object) if isinstance(given, list | tuple) else to_array(given, source)
    if values.ndim == 0 or values.size == 0:
        raise InputError(f"{source}: expected one label per sample, but there are none")
    if values.size != max(values.shape):
        raise InputError(
            f"{source}: expected one label per sample; got shape {values.shape}. "
            "For one-hot columns or cluster probabilities, take the most likely cluster of each row."
        )
    require_sample_count(values.size, source)
    name = given.name if isinstance(given, pd.Series) and isinstance(given.name, str) else ""
    return Rows(values.ravel(), source, name=name).with_ids(_index_of(given))


def as_ids(given: Any, source: str, n_rows: int) -> Array:
    """One unique text for each of `n_rows` rows."""
    ids = id_texts(to_array(given, source).ravel().tolist())
    if len(ids) != n_rows:
        raise InputError(f"{source}: has {n_rows:,} rows but {len(ids):,} ids")
    if len(set(ids.tolist())) < n_rows:
        repeated = pd.unique(ids[pd.Index(ids).duplicated()])
        raise InputError(
            f"{source}: sample ids must be unique, but these repeat: {first_few(repeated)}. "
            "Correct them, or name another column with --ids; `--ids none` matches rows by position."
        )
    return ids


def id_texts(values: list[Any]) -> Array:
    return np.array([(value if isinstance(value, str) else as_text(value)).strip() for value in values], dtype=object)


def as_text(value: object) -> str:
    """A label or an id as text. The number 7.0 is 7."""
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def parse_number(text: str) -> float | None:
    """None for text. Python's `float` alone would read the name `1_2` as twelve."""
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return None
