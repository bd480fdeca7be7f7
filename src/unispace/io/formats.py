"""Opening a file of any format. Each reader is imported on first use, as its libraries are slow to load."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from unispace.base.errors import InputError
from unispace.io.files import pickle_error
from unispace.io.options import NO_OPTIONS, ReadOptions

if TYPE_CHECKING:
    from unispace.io.values import Rows

_TEXT = "text.TextFile"
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat", ".data")
_READERS = {
    **{f"{suffix}{packed}": _TEXT for suffix in _TEXT_SUFFIXES for packed in ("", ".gz")},
    ".xlsx": _TEXT,
    **dict.fromkeys((".parquet", ".pq", ".feather", ".arrow", ".jsonl", ".ndjson"), "table.open_arrow"),
    ".npz": "arrays.open_npz",
    ".npy": "arrays.open_npy",
    **dict.fromkeys((".h5", ".hdf5"), "arrays.open_hdf5"),
    ".mat": "arrays.open_mat",
    **dict.fromkeys((".mtx", ".mtx.gz"), "arrays.open_matrix_market"),
    **dict.fromkeys((".h5ad", ".zarr"), "anndata_files.open_anndata"),
}
PICKLE_SUFFIXES = (".pkl", ".pickle", ".pt", ".pth", ".joblib", ".ckpt")


class DataFile(Protocol):
    """An opened file.

    `key` names an array or a column; without one, the rule in `io.roles` decides. `partner` has the same samples,
    which can settle whether a first line is a header, and which of several columns holds the ids.
    """

    @property
    def names(self) -> list[str]:
        """Of its columns or arrays."""

    @property
    def has_embedding(self) -> bool: ...

    @property
    def has_labels(self) -> bool: ...

    def embedding(self, key: str | None = None, flatten: bool = False) -> "Rows":
        """The coordinates. With `flatten`, data to train on: images, or features of any kind, which may be sparse."""

    def labels(self, key: str | None = None, partner: "Rows | None" = None) -> "Rows":
        """A partition."""

    def column(self, key: str | None = None, partner: "Rows | None" = None, usual_names: Sequence[str] = ...) -> "Rows":
        """One value per sample, as the file has it. By default, the true labels."""

    def columns(self, partner: "Rows | None" = None) -> dict[str, "Rows"]:
        """Every column but the ids."""


def open_file(path: Path, options: ReadOptions = NO_OPTIONS) -> DataFile:
    """Open a file by its suffix. Its arrays or columns are read when they are asked for."""
    if not is_data_file(path):
        raise InputError(f"{path}: {'is a folder, not a file' if path.is_dir() else 'no such file'}")
    if path.suffix.lower() in PICKLE_SUFFIXES:
        raise pickle_error(path)
    path = _tenx_matrix(path) or path
    suffix = split_suffix(path)[1]
    if suffix is None:
        raise InputError(
            f"{path}: {path.suffix or 'a file with no suffix'} is not a format that unispace reads. "
            "Save it as .csv, .xlsx, .parquet, .npy, .npz, .h5, .mat, .mtx or .h5ad."
        )
    module, reader = _READERS[suffix].split(".")
    opened: DataFile = getattr(import_module(f"unispace.io.{module}"), reader)(path, options)
    return opened


def split_suffix(path: Path) -> tuple[str, str | None]:
    """The name without its format's suffix, and that suffix. `res.0.2.csv.gz` keeps `res.0.2`."""
    suffix = next((suffix for suffix in _READERS if path.name.lower().endswith(suffix)), None)
    return path.name[: -len(suffix)] if suffix else path.name, suffix


def split_key(reference: str | os.PathLike[str], folder: Path = Path()) -> tuple[Path, str | None]:
    """Read `FILE` or `FILE:KEY`, where KEY names an array or a column. FILE need not exist if its suffix is known."""
    text = os.fspath(reference)
    if not (folder / text).exists():
        splits = [(folder / text[:place], text[place + 1 :]) for place, mark in enumerate(text) if mark == ":"]
        for file, key in sorted(splits, key=lambda split: not is_data_file(split[0])):
            if is_data_file(file) or split_suffix(file)[1]:
                return file, key
    return folder / text, None


def existing_reference(reference: str, where: str) -> Path:
    """The file or folder of a config's `FILE[:KEY]`."""
    path = split_key(reference)[0]
    if not path.exists():
        raise InputError(f"{where}: {path} does not exist. Paths start from the working directory, {Path.cwd()}.")
    return path


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def is_text(path: Path) -> bool:
    """Whether it is read as lines of cells, as a workbook is too."""
    return _READERS.get(split_suffix(path)[1] or "") == _TEXT


def holds_anndata(path: Path) -> bool:
    return split_suffix(path)[1] in (".h5ad", ".zarr")


def is_data_file(path: Path) -> bool:
    """A file, or a folder that stands for one: a Zarr store, or Cell Ranger's matrix."""
    return path.is_file() or (path.is_dir() and (split_suffix(path)[1] == ".zarr" or _tenx_matrix(path) is not None))


def _tenx_matrix(folder: Path) -> Path | None:
    matrices = [*folder.glob("*matrix.mtx"), *folder.glob("*matrix.mtx.gz")] if folder.is_dir() else []
    is_one_matrix = len({split_suffix(file)[0] for file in matrices}) == 1
    return matrices[0] if is_one_matrix and any(folder.glob("*barcodes.tsv*")) else None
