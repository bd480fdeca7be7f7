"""What the user knows about the samples beside the runs: truth, batch and columns to colour by."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from unispace.base.errors import InputError
from unispace.io.formats import is_data_file, is_path, split_key
from unispace.io.formats.anndata_files import AnnDataFile
from unispace.io.formats.contract import DataFile
from unispace.io.labels import classes_of, truth_of
from unispace.io.names import BATCH_NAMES, TRUTH_NAMES
from unispace.io.values import Rows, as_column, as_embedding
from unispace.runs.opening import FileOpener


def references_in(given: Any) -> list[tuple[Path, str | None]]:
    """The file and the key of `given` if it is FILE[:KEY], or of each such entry in a list or a mapping."""
    if isinstance(given, Mapping):
        given = list(given.values())
    entries = given if isinstance(given, list | tuple) else [given]
    return [split_key(entry) for entry in entries if is_path(entry)]


class AnnotationReader:
    """Reads an array, a FILE[:KEY] or, beside AnnData, the bare name of one of its entries."""

    def __init__(self, opener: FileOpener, anndata: AnnDataFile | None, samples: Rows) -> None:
        self.files: list[Path] = []
        self._opener = opener
        self._anndata = anndata
        self._samples = samples

    def truth(self, given: Any) -> Rows:
        return given if isinstance(given, Rows) else truth_of(self._column(given, "the true labels"))

    def batch(self, given: Any) -> Rows:
        return given if isinstance(given, Rows) else classes_of(self._column(given, "the batch", BATCH_NAMES))

    def known(self, given: Any) -> Any:
        """What `read_known` takes: an entry of AnnData is read here, and a file is left to it."""
        if not is_path(given):
            return given
        path = split_key(given)[0]
        if is_data_file(path):
            self.files.append(path)
            return given
        return self._column(given, "the known labels")

    def raw(self, given: Any) -> Rows:
        if not is_path(given):
            return as_embedding(given, "the raw data", flatten=True)
        file, key = self._open(given)
        return file.embedding(key, flatten=True)

    def covariates(self, given: Any) -> dict[str, Rows]:
        """Each column under its name."""
        if isinstance(given, pd.DataFrame | Mapping):
            return {str(name): self._column(values, f"the covariate {name!r}") for name, values in given.items()}
        if isinstance(given, pd.Series):
            return self.covariates({"covariate" if given.name is None else given.name: given})
        if is_path(given):
            given = [given]
        if not isinstance(given, Sequence) or not all(map(is_path, given)):
            raise InputError(
                "covariates must be a DataFrame, a mapping from names to columns, or a list of FILE[:KEY]; "
                f"got {type(given).__name__}"
            )
        columns: dict[str, Rows] = {}
        for reference in dict.fromkeys(given):
            file, key = self._open(reference)
            found = {key: file.column(key, self._samples)} if key else file.columns(self._samples)
            for name, column in found.items():
                columns[f"{split_key(reference)[0].name}:{name}" if name in columns else name] = column
        return columns

    def _column(self, given: Any, source: str, usual_names: Sequence[str] = TRUTH_NAMES) -> Rows:
        if isinstance(given, Rows):
            return given
        if not is_path(given):
            return as_column(given, source)
        file, key = self._open(given)
        return file.column(key, self._samples, usual_names)

    def _open(self, reference: Any) -> tuple[DataFile, str | None]:
        path, key = split_key(reference)
        name = os.fspath(reference)
        if self._anndata and not is_data_file(path):
            is_entry = name in self._anndata.obs_columns or name in self._anndata.obsm_keys
            if is_entry or not path.suffix:
                return self._anndata, name
        self.files.append(path)
        return self._opener.open(path, holds_runs=False), key
